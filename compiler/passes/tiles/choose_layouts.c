// Lays out each tiled stage, twice if wide accesses need an alignment that only the launch can
// tell.
//   before:  stage { axis n { load x, m, n } }
//   after:   if x % 16 == 0 && N % 4 == 0 { stage { axis n {register 4, lane 32} { ... } } }
//            else                         { stage { axis n {lane 32, register 4} { ... } } }
// Narrow elements are too slow one at a time, so their rows are peeled instead.
#include <math.h>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/assumptions.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/slope.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/boxes.h"
#include "compiler/passes/tiles/layouts.h"
#include "compiler/passes/tiles/peeling.h"
#include "compiler/passes/tiles/traffic.h"

typedef struct {
  Kernel *kernel;
  const Target *target;
  NodeMap lines;  // a load for each offset without its constant
  Node *condition;
  bool has_vectors;
} Demand;

static Node *without_what_follows(Kernel *kernel, Node *condition, const Node *given) {
  if (condition->operation != IR_AND)
    return follows_from(kernel, condition, given) ? make_bool(kernel, true) : condition;
  return make_and(kernel, without_what_follows(kernel, condition->operands[0], given),
                  without_what_follows(kernel, condition->operands[1], given));
}

static bool demand(Demand *demands, Node *condition) {
  Kernel *kernel = demands->kernel;
  if (!is_typical(kernel, condition)) return false;
  if (condition->operation == IR_AND) {
    demand(demands, condition->operands[0]);
    demand(demands, condition->operands[1]);
  } else if (!follows_from(kernel, condition, demands->condition)) {
    demands->condition =
        make_and(kernel, without_what_follows(kernel, demands->condition, condition), condition);
  }
  return true;
}

// The axis around the access along which it moves least, of those that give a thread neighbours.
static const Node *vector_axis(Kernel *kernel, const Node *access, Nodes *rows, double *slope) {
  for (const Node *axis = axis_around(access); axis; axis = axis_around(axis)) {
    if (layout_vector(&axis->loop->layout) == 1) continue;
    *slope = slope_along(kernel, access_offset(kernel, access), axis, rows);
    if (rows->count || (*slope > 0 && *slope <= LONGEST_RECORD)) return axis;
  }
  return NULL;
}

static bool has_other_field(Demand *demands, Node *load) {
  Kernel *kernel = demands->kernel;
  Node *offset = access_offset(kernel, load), *base = without_constant(kernel, offset, NULL);
  const Node *other = map_get(&demands->lines, base);
  map_put(kernel->arena, &demands->lines, base, load);
  return other && other->operands[0] == load->operands[0] && access_offset(kernel, other) != offset;
}

static bool demand_alignment(Node *access, void *state) {
  Demand *demands = state;
  Kernel *kernel = demands->kernel;
  if (!may_move_wide(access) || access->operands[0]->buffer->space != SPACE_GLOBAL) return false;
  Nodes rows = {0};
  double slope = 0;
  const Node *axis = vector_axis(kernel, access, &rows, &slope);
  int vector = axis ? layout_vector(&axis->loop->layout) : 1;
  vector &= -vector;
  for (int i = 0; i < rows.count; i++)
    demand(demands, make_is_multiple(kernel, rows.items[i], vector));
  int width = demands->target->widest_access / type_bytes(access->operands[0]->buffer->element);
  bool is_record = access->operation == IR_LOAD && has_other_field(demands, access);
  while (!is_record && width > 1 && !(axis && width <= vector * slope)) width /= 2;
  Node *offset =
      axis ? offset_of_vector(kernel, access, axis, vector) : access_offset(kernel, access);
  offset = without_constant(kernel, offset, NULL);
  while (width > 1 &&
         !demand(demands, alignment_condition(kernel, access->operands[0], offset, width)))
    width /= 2;
  demands->has_vectors |= width > 1 && vector > 1 && !access->operands[0]->buffer->whole;
  return false;
}

// `preferred` stands just before `stage`, and takes its place where the condition holds.
static void prefer(Kernel *kernel, Node *preferred, Node *condition, Node *stage) {
  remove_statement(stage);
  if (is_integer_constant(condition, true)) return;
  Builder builder = builder_before(kernel, preferred);
  Node *choice = build_if(&builder, condition, TYPE_VOID);
  move_statement(choice->regions[0], NULL, preferred);
  insert_statement(choice->regions[1], NULL, stage);
}

// False if no launch is left for `stage`.
static bool prefer_aligned(Kernel *kernel, const Target *target, Node *stage, bool can_peel) {
  Node *wide = copy_before(kernel, stage);
  assign_layouts(kernel, target, wide, true);
  Demand demands = {kernel, target, .condition = make_bool(kernel, true)};
  find_within(wide, demand_alignment, &demands);
  if (can_peel && !demands.has_vectors) {
    remove_statement(wide);
    return true;
  }
  prefer(kernel, wide, demands.condition, stage);
  if (is_constant(demands.condition)) return false;
  // Rows that are whole vectors need one mask for each.
  Rewriter aligned = {.builder = {.kernel = kernel}};
  assume(&aligned, demands.condition);
  wide->stage->assumed = rewrite_value(&aligned, demands.condition);
  rewrite_region(&aligned, wide->regions[0]);
  return true;
}

typedef struct {
  Node *stage, *condition;
} Peeled;

static Peeled peel_copy(Kernel *kernel, const Target *target, Node *stage, bool loads_in_step) {
  Peeled peeled = {copy_before(kernel, stage), NULL};
  peeled.condition = peel_rows(kernel, target, peeled.stage, loads_in_step);
  remove_statement(peeled.stage);
  return peeled;
}

static void prefer_peeled(Kernel *kernel, const Target *target, Peeled peeled, Node *stage) {
  insert_statement(stage->parent, stage, peeled.stage);
  assign_layouts(kernel, target, peeled.stage, false);
  prefer(kernel, peeled.stage, peeled.condition, stage);
}

static bool is_laid_out(Node *node, void *unused) {
  (void)unused;
  return runs(node, RUNS_AS_AXIS) && node->loop->layout.count;
}

// The products have their layouts, and their versions.
static void lay_out_the_rest(Kernel *kernel, const Target *target, const Node *stage) {
  Node *rows = find_statement(stage->regions[0], is_laid_out, NULL), *next = rows->next;
  Region *parent = rows->parent;
  remove_statement(rows);
  assign_layouts(kernel, target, stage, stage->stage->assumed != NULL);
  insert_statement(parent, next, rows);
}

static void lay_out_stage(Kernel *kernel, const Target *target, Node *stage) {
  if (stage->stage->crew) {
    if (!stage->stage->fills) lay_out_the_rest(kernel, target, stage);
    return;
  }
  stage_boxes(kernel, target, stage);
  Peeled in_step = peel_copy(kernel, target, stage, true);
  if (!prefer_aligned(kernel, target, stage, in_step.condition != NULL)) return;
  if (in_step.condition) {
    prefer_peeled(kernel, target, in_step, stage);
    if (!stage->parent) return;
    Peeled shifted = peel_copy(kernel, target, stage, false);
    if (is_integer_constant(shifted.condition, true)) prefer_peeled(kernel, target, shifted, stage);
    if (!stage->parent) return;
  }
  assign_layouts(kernel, target, stage, false);
}

bool choose_layouts(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    lay_out_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
