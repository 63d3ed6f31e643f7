// Lays out each tiled stage, twice if wide accesses need an alignment that only the launch can
// tell.
//   before:  stage { axis n { load x, m, n } }
//   after:   if x % 16 == 0 && N % 4 == 0 { stage { axis n {register 4, lane 32} { load x, m, n } }
//   }
//            else                         { stage { axis n {lane 32, register 4} { load x, m, n } }
//            }
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/assumptions.h"
#include "compiler/analysis/nest.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/layouts.h"

typedef struct {
  Kernel *kernel;
  const Target *target;
  Node *condition;
} Widening;

static bool widen(Node *access, void *state) {
  Widening *widening = state;
  if (!may_move_wide(access)) return false;
  for (const Node *axis = axis_around(access); axis && !access->number; axis = axis_around(axis)) {
    int width = widest_for(widening->target, access, layout_vector(&axis->loop->layout));
    if (width == 1) continue;
    Node *condition = alignment_condition(widening->kernel, access, axis, width);
    if (is_integer_constant(condition, false)) continue;
    access->number = (uint64_t)width;
    widening->condition = make_and(widening->kernel, widening->condition, condition);
  }
  return false;
}

static void lay_out_stage(Kernel *kernel, const Target *target, Node *stage) {
  Rewriter copier = {.builder = builder_before(kernel, stage)};
  copy_statement(&copier, stage);
  Node *wide = stage->previous;
  assign_layouts(kernel, target, wide, true);
  Widening widening = {kernel, target, make_bool(kernel, true)};
  find_within(wide, widen, &widening);
  remove_statement(stage);
  if (is_integer_constant(widening.condition, true)) return;

  assign_layouts(kernel, target, stage, false);
  Rewriter aligned = {.builder = builder_before(kernel, wide)};
  Node *choice = build_if(&aligned.builder, widening.condition, TYPE_VOID);
  remove_statement(wide);
  insert_statement(choice->regions[0], NULL, wide);
  insert_statement(choice->regions[1], NULL, stage);
  // Rows that are whole vectors need one mask for each.
  assume(&aligned, widening.condition);
  rewrite_region(&aligned, wide->regions[0]);
}

bool choose_layouts(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    lay_out_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
