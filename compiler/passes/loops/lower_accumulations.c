// Leaves `accumulate` only for variables that a loop reduces into. An element that a loop reduces
// into becomes such a variable, a scatter becomes atomic, and the rest are loads and stores.
//   before:  for k in K { c[m] += a[m, k]; }
//   after:   var part = -0.0;  for k in K { part += a[m, k]; }  if 0 < K { c[m] = c[m] + part; }
#include "compiler/analysis/dependence.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

// What the loops around an accumulation need of it.
typedef struct {
  Node *reducing_loop;  // the outermost
  bool atomic;          // for a loop outside that one
  struct Promotion *promotion;
} Treatment;

// An element that lives in variables while a loop runs.
typedef struct Promotion {
  Node *model;  // the first of its accumulations
  bool needs_flag, atomic;
  Node *variables[MAX_TUPLE], *touched;
} Promotion;
typedef LIST(Promotion *) Promotions;

typedef struct {
  const Survey *survey;
  NodeMap treatments;  // of accumulations
  NodeMap promotions;  // of loops
} Lowering;

static Treatment *treatment_of(Lowering *lowering, const Node *accumulation) {
  Treatment *treatment = map_get(&lowering->treatments, accumulation);
  if (!treatment) {
    treatment = NEW(lowering->survey->arena, Treatment);
    map_put(lowering->survey->arena, &lowering->treatments, accumulation, treatment);
  }
  return treatment;
}

static bool is_reduction(Carries carries) {
  return carries == CARRIES_REDUCTION || carries == CARRIES_ORDERED_REDUCTION;
}

static void bind_loop(Loop *loop, Carries carries) {
  if (carries > loop->carries) loop->carries = carries;
}

// Atomics buy nothing where one thread will run the loop, as it will if nobody asks otherwise and
// the array belongs to one iteration of a parallel loop.
static bool is_worth_atomics(const Loop *loop, const Node *buffer) {
  if (loop->serial) return false;
  bool asked = loop->tile > 1 || loop->parts > 1 || loop->vector > 1 || loop->over_block;
  if (asked || buffer->operation != IR_ARRAY) return true;
  for (const Node *outer = loop_around(buffer); outer; outer = loop_around(outer)) {
    if (outer->operation == IR_FOR && outer->loop->carries == CARRIES_NOTHING) return false;
  }
  return true;
}

// Outer loops come first.
static void plan_loop(Lowering *lowering, Node *loop) {
  const Survey *survey = lowering->survey;
  Nodes buffers = buffers_written_in(survey, loop), scattered = {0}, reduced = {0};
  for (int i = 0; i < buffers.count; i++) {
    Accesses writes = writes_in(survey, buffers.items[i], stretch_of(survey, loop));
    bool accumulated = false;
    for (int j = 0; j < writes.count; j++)
      accumulated |= writes.items[j].statement->operation == IR_ACCUMULATE;
    if (!accumulated) continue;
    Carried carried = carried_through(survey, loop, buffers.items[i]);
    bool in_order = carried.scatter && !is_worth_atomics(loop->loop, buffers.items[i]);
    bind_loop(loop->loop, in_order ? CARRIES_ARRAY_REDUCTION : carried.carries);
    for (int j = 0; j < carried.accumulations.count; j++) {
      Node *accumulation = carried.accumulations.items[j];
      if (carried.scatter) APPEND(survey->arena, scattered, accumulation);
      if (is_reduction(carried.carries)) APPEND(survey->arena, reduced, accumulation);
    }
  }
  if (loop->loop->carries >= CARRIES_ARRAY_REDUCTION) return;  // it runs in order
  for (int i = 0; i < scattered.count; i++) {
    Treatment *treatment = treatment_of(lowering, scattered.items[i]);
    if (!treatment->reducing_loop) treatment->atomic = true;
  }
  for (int i = 0; i < reduced.count; i++) {
    Treatment *treatment = treatment_of(lowering, reduced.items[i]);
    if (!treatment->reducing_loop) treatment->reducing_loop = loop;
  }
}

// Whether it runs whenever none of the loops around it, up to `outermost`, is empty.
static bool is_unconditional(const Node *accumulation, const Node *outermost) {
  for (Node *loop = owner_of(accumulation); loop != outermost; loop = owner_of(loop)) {
    if (loop->operation != IR_FOR || varies_within(loop->operands[0], outermost) ||
        varies_within(loop->operands[1], outermost)) {
      return false;
    }
  }
  return true;
}

static bool needs_promotion(const Node *accumulation) {
  for (int i = 0; i < accumulation->combiner->count; i++) {
    const Node *buffer = accumulation->operands[i];
    if (!is_variable(buffer) || buffer->buffer->element != access_values(accumulation)[i]->type) {
      return true;
    }
  }
  return false;
}

static bool may_share_promotion(const Node *accumulation, const Node *model) {
  return accumulation->operands[0] == model->operands[0] && same_indices(accumulation, model) &&
         access_values(accumulation)[0]->type == access_values(model)[0]->type &&
         same_combiner(accumulation->combiner, model->combiner);
}

static void plan_promotion(Lowering *lowering, Node *accumulation, Treatment *treatment) {
  Arena *arena = lowering->survey->arena;
  Node *outermost = treatment->reducing_loop;
  Carries carries =
      accumulation->combiner->commutative ? CARRIES_REDUCTION : CARRIES_ORDERED_REDUCTION;
  for (Node *loop = loop_around(accumulation); loop != outermost; loop = loop_around(loop)) {
    if (loop->operation == IR_FOR) bind_loop(loop->loop, carries);
  }
  Promotions *promotions = map_get(&lowering->promotions, outermost);
  if (!promotions) {
    promotions = NEW(arena, Promotions);
    map_put(arena, &lowering->promotions, outermost, promotions);
  }
  for (int i = 0; i < promotions->count; i++) {
    Promotion *promotion = promotions->items[i];
    if (!may_share_promotion(accumulation, promotion->model)) continue;
    promotion->needs_flag |= accumulation->parent != promotion->model->parent;
    promotion->atomic |= treatment->atomic;
    treatment->promotion = promotion;
    return;
  }
  treatment->promotion = NEW(arena, Promotion);
  *treatment->promotion = (Promotion){.model = accumulation,
                                      .atomic = treatment->atomic,
                                      .needs_flag = !is_unconditional(accumulation, outermost)};
  APPEND(arena, *promotions, treatment->promotion);
}

static void build_element_update(Builder *builder, const Node *accumulation, bool atomic,
                                 Node *const *operands, Node *const *values) {
  Node *const *indices = operands + accumulation->combiner->count;
  if (!atomic) {
    build_update(builder, accumulation, operands, indices, values);
    return;
  }
  Node *value = make_convert(builder->kernel, value_type(operands[0]->buffer->element), values[0]);
  build_atomic(builder, accumulation->combiner->kind, operands[0], indices, &value);
}

static void begin_promotion(Builder *builder, Promotion *promotion) {
  const Node *model = promotion->model;
  for (int i = 0; i < model->combiner->count; i++) {
    Node *neutral =
        make_neutral(builder->kernel, model->combiner, i, access_values(model)[i]->type);
    promotion->variables[i] = build_variable(builder, model->operands[i]->buffer->name, neutral);
  }
  if (promotion->needs_flag) {
    promotion->touched = build_variable(builder, "touched", make_bool(builder->kernel, false));
  }
}

// An element that nothing was accumulated into may be out of bounds, or another iteration's.
static void end_promotion(Rewriter *rewriter, const Promotion *promotion, const Node *outermost) {
  Kernel *kernel = rewriter->builder.kernel;
  const Node *model = promotion->model;
  Node *touched = make_bool(kernel, true);
  if (promotion->needs_flag) touched = build_load(&rewriter->builder, promotion->touched, NULL);
  for (const Node *loop = model; !promotion->needs_flag && loop != outermost;) {
    loop = owner_of(loop);
    Node *start = rewrite_value(rewriter, loop->operands[0]);
    Node *end = rewrite_value(rewriter, loop->operands[1]);
    touched = make_and(kernel, touched, make_binary(kernel, IR_LT, start, end));
  }
  Builder builder = build_when(&rewriter->builder, touched);
  builder.span = model->span;
  Node **place = NEW_ARRAY(kernel->arena, Node *, model->operand_count);
  Node **values = place + model->combiner->count + access_rank(model);
  for (int i = 0; i < model->combiner->count + access_rank(model); i++) {
    place[i] = rewrite_value(rewriter, model->operands[i]);
  }
  for (int i = 0; i < model->combiner->count; i++) {
    values[i] = build_load(&builder, promotion->variables[i], NULL);
  }
  build_element_update(&builder, model, promotion->atomic, place, values);
}

static void lower_accumulation(Rewriter *rewriter, Node *accumulation) {
  const Treatment *treatment = treatment_of(rewriter->state, accumulation);
  const Promotion *promotion = treatment->promotion;
  Builder *builder = &rewriter->builder;
  Node **operands = rewrite_operands(rewriter, accumulation);
  Node **values = operands + accumulation->combiner->count + access_rank(accumulation);
  if (!treatment->reducing_loop) {
    build_element_update(builder, accumulation, treatment->atomic, operands, values);
    return;
  }
  build_accumulate_like(builder, accumulation, promotion ? promotion->variables : operands, NULL,
                        values);
  if (promotion && promotion->needs_flag) {
    Node *raised = make_bool(builder->kernel, true);
    build_accumulate(builder, builtin_combiner(COMBINE_OR), &promotion->touched, NULL, &raised);
  }
}

static bool lower(Rewriter *rewriter, Node *statement) {
  const Lowering *lowering = rewriter->state;
  if (statement->operation == IR_ACCUMULATE) {
    lower_accumulation(rewriter, statement);
    return true;
  }
  const Promotions *promotions = map_get(&lowering->promotions, statement);
  if (!promotions) return false;
  for (int i = 0; i < promotions->count; i++)
    begin_promotion(&rewriter->builder, promotions->items[i]);
  copy_statement(rewriter, statement);
  for (int i = 0; i < promotions->count; i++)
    end_promotion(rewriter, promotions->items[i], statement);
  return true;
}

bool lower_accumulations(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  Lowering lowering = {.survey = survey};
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    const Treatment *treatment = map_get(&lowering.treatments, statement);
    if (statement->operation == IR_FOR && statement->loop->carries < CARRIES_ARRAY_REDUCTION) {
      plan_loop(&lowering, statement);
    } else if (treatment && treatment->reducing_loop && needs_promotion(statement)) {
      plan_promotion(&lowering, statement, treatment_of(&lowering, statement));
    }
  }
  rewrite_kernel(kernel, lower, &lowering);
  survey_free(survey);
  return true;
}
