// Gives each stage with contractions a crew: see ir/products.h. Fast copies need an alignment that
// only the launch can tell, so there are two versions. A third has deeper rings, for GPUs with the
// room.
//   before:  stage { for m, n { sum(a[m, k] * b[k, n] for k) } }
//   after:   if aligned { stage { fillers }  stage { workers } } else { likewise, for any launch }
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/assumptions.h"
#include "compiler/ir/notation.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/products/design.h"
#include "compiler/passes/products/join_rows.h"
#include "compiler/passes/products/limits.h"

bool decline(Design *design, const char *reason) {
  text_format(&design->description, "%s", reason);
  return false;
}

static void add_conjuncts(Design *design, Node *condition) {
  if (condition->operation == IR_AND) {
    add_conjuncts(design, condition->operands[0]);
    add_conjuncts(design, condition->operands[1]);
  } else if (!depends_on(design->condition, condition) &&
             !follows_from(design->kernel, condition, design->condition)) {
    design->condition = make_and(design->kernel, design->condition, condition);
  }
}

// Round sizes and addresses must pass. Bounds on them are taken to.
static bool is_usual(Kernel *kernel, Node *condition) {
  if (condition->operation == IR_AND)
    return is_usual(kernel, condition->operands[0]) && is_usual(kernel, condition->operands[1]);
  return condition->operation == IR_LE || is_typical(kernel, condition);
}

bool demand(Design *design, Node *condition) {
  if (is_integer_constant(condition, true)) return true;
  if (!design->is_fast || !is_host_value(condition) || !is_usual(design->kernel, condition))
    return false;
  add_conjuncts(design, condition);
  return true;
}

bool demand_multiple(Design *design, Node *count, int divisor) {
  Kernel *kernel = design->kernel;
  Nodes limits = limits_of(kernel, count);
  Node *condition = make_bool(kernel, true);
  for (int i = 0; i < limits.count; i++)
    condition = make_and(kernel, condition, make_divides(kernel, divisor, limits.items[i]));
  return demand(design, condition);
}

static void describe_operands(Design *design) {
  static const char *const methods[] = {[BY_FMA] = "fma",
                                        [BY_WARP] = "a warp's matrix instructions",
                                        [BY_WAVE] = "a wave's matrix instructions",
                                        [BY_GROUP] = "a group's asynchronous matrix instructions"};
  Text *text = &design->description;
  for (const Step *step = design->steps.items; step < design->steps.items + design->steps.count;
       step++) {
    text_format(text, "\nproduct, %s: %s by %s, with %s%s",
                place_text(design->kernel, step->contraction.accumulation->span),
                type_name(step->product->types[0]), type_name(step->product->types[1]),
                methods[step->product->method],
                step->operands[0] ? "" : ", the first from registers");
  }
  for (int i = 0; i < design->operands.count; i++) {
    const Operand *operand = design->operands.items[i];
    const char *way = !operand->place         ? "the workers"
                      : !operand->has_box     ? "threads"
                      : !design->is_fast      ? "the copy engine if aligned, else by threads"
                      : operand->is_multicast ? "the copy engine, for a pair of blocks"
                                              : "the copy engine";
    text_format(text, "\n%s, %s: filled by %s", operand->buffer->name,
                place_text(design->kernel, operand->reduced->span), way);
  }
}

static void hire_crew(Design *design) {
  Crew *crew = design->crew;
  int width = design->target->warp_width;
  bool by_threads = fills_by_threads(crew);
  // Registers change hands between whole groups.
  bool in_groups = design->target->has_groups && crew->workers % (GROUP_WARPS * width) == 0;
  crew->fillers = by_threads || in_groups ? GROUP_WARPS * width : width;
  bool is_one_group = crew->method == BY_GROUP && crew->workers == GROUP_WARPS * width;
  crew->teams = is_one_group && crew->rings.count == 1 && crew->registers <= 248 ? 2 : 1;
  crew->signals = new_buffer(
      design->kernel,
      (Buffer){.name = "signals", .element = TYPE_U64, .rank = 1, .space = SPACE_SHARED});
}

static void assume_condition(const Design *design) {
  Node *duties[] = {design->stage->previous, design->stage};
  for (int i = 0; i < COUNT_OF(duties); i++) {
    Rewriter aligned = {.builder = {.kernel = design->kernel}};
    assume(&aligned, design->condition);
    duties[i]->stage->assumed = rewrite_value(&aligned, design->condition);
    rewrite_region(&aligned, duties[i]->regions[0]);
  }
}

// Puts fillers and workers ahead of the stage, and gives their design; or NULL.
static Design *build_version(Kernel *kernel, const Target *target, Node *original, bool is_fast,
                             int most_bytes) {
  Design *design = NEW(kernel->arena, Design);
  *design = (Design){kernel,
                     target,
                     copy_before(kernel, original),
                     .crew = NEW(kernel->arena, Crew),
                     .is_fast = is_fast,
                     .condition = make_bool(kernel, true),
                     .description = {.arena = kernel->arena}};
  design->crew->paired = -1;
  design->crew->warp_width = target->warp_width;
  design->crew->most_bytes = most_bytes;
  speculate_products(design);
  Contractions found = find_contractions(kernel, design->stage, &design->written);
  if (found.count && join_rows(kernel, design->stage, found.items[0].factors[0].axis))
    found = find_contractions(kernel, design->stage, &design->written);
  for (int i = 0; i < found.count; i++)
    APPEND(kernel->arena, design->steps, (Step){.contraction = found.items[i]});
  design->rows = found.count ? found.items[0].factors[0].axis : NULL;
  if (!found.count || !arrange_workers(design) || !plan_operands(design)) {
    if (found.count) {
      kernel->plain_product = text_string(&design->description);
      add_remark(kernel, found.items[0].accumulation->span, "the product runs as a plain loop: %s",
                 kernel->plain_product);
    }
    remove_statement(design->stage);
    return NULL;
  }
  hire_crew(design);
  describe_operands(design);
  design->stage->stage->crew = design->crew;
  design->stage->stage->threads = design->crew->workers;
  build_fillers(design);
  build_workers(design);
  plan_results(design);
  peel_edges(kernel, design->rows);
  design->stage->stage->description = text_string(&design->description);
  if (!is_constant(design->condition)) assume_condition(design);
  return design;
}

static void move_duties(const Design *design, Builder place) {
  Node *duties[] = {design->stage->previous, design->stage};
  for (int i = 0; i < COUNT_OF(duties); i++) move_statement(place.region, place.before, duties[i]);
}

// Moves the version under its condition, and gives the builder for the other launches.
static Builder choose_version(Builder builder, const Design *design, Node *condition) {
  Node *choice = build_if(&builder, condition, TYPE_VOID);
  move_duties(design, builder_in(&builder, choice->regions[0]));
  return builder_in(&builder, choice->regions[1]);
}

static bool lacks_slots(const Crew *crew) {
  for (int i = 0; i < crew->rings.count; i++) {
    if (crew->rings.items[i].depth < crew->rings.items[i].asked && crew->rings.items[i].depth < 3)
      return true;
  }
  return false;
}

static void lower_stage(Kernel *kernel, const Target *target, Node *stage) {
  if (stage->stage->cluster || !may_hold_contractions(stage)) return;
  const Design *last = build_version(kernel, target, stage, true, target->most_shared_bytes);
  if (!last) return;
  Builder rest = builder_after(kernel, stage);
  if (target->ample_shared_bytes && lacks_slots(last->crew)) {
    const Design *deep = build_version(kernel, target, stage, true, target->ample_shared_bytes);
    Node *has_room =
        make_binary(kernel, IR_LT, make_integer(kernel, TYPE_U64, target->ample_shared_bytes),
                    make_context(kernel, CONTEXT_SHARED));
    rest = choose_version(rest, deep, make_and(kernel, has_room, deep->condition));
  }
  if (!is_constant(last->condition)) {
    rest = choose_version(rest, last, last->condition);
    last = build_version(kernel, target, stage, false, target->most_shared_bytes);
  }
  move_duties(last, rest);
  remove_statement(stage);
}

bool lower_products(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) lower_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
