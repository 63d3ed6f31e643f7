// Gives each lane its own accumulators, for the reductions that LLVM does not know: those that
// find a position, and commutative functions. The lanes are combined by halves.
//   before:  for n in N { top max_at= x[n], n; }
//   after:   var own[32];  for g in N / 32 { lanes j { own[j] max_at= x[32 * g + j], 32 * g + j; } }
//            top max_at= own[0], ..., own[31];  for n in N / 32 * 32..N { top max_at= x[n], n; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { VECTORS = 2, MOST_STATEMENTS = 128 };

typedef struct {
  const Node *model;  // one of the accumulations
  Node *lanes[MAX_TUPLE];
} Accumulator;

typedef struct {
  LIST(Accumulator) accumulators;
  Node *lane;
} Reduction;

static const Accumulator *find_lanes(const Reduction *reduction, const Node *variable) {
  for (int i = 0; i < reduction->accumulators.count; i++) {
    const Accumulator *accumulator = &reduction->accumulators.items[i];
    if (accumulator->model->operands[0] == variable) return accumulator;
  }
  return NULL;
}

// False if the loop has no use for lanes, or cannot have them.
static bool find_accumulators(Kernel *kernel, Node *loop, Reduction *reduction) {
  Nodes statements = collect_statements(kernel->arena, loop->regions[0]);
  bool is_needed = false;
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation == IR_LEAVE || node->operation == IR_PRINT) return false;
    if (node->operation != IR_ACCUMULATE || is_inside(node->operands[0], loop)) continue;
    if (access_rank(node) > 0 || !node->combiner->commutative) return false;
    is_needed |= is_ranked(node->combiner) || node->combiner->kind == COMBINE_FUNCTION;
    if (!find_lanes(reduction, node->operands[0]))
      APPEND(kernel->arena, reduction->accumulators, (Accumulator){.model = node});
  }
  return is_needed && statements.count <= MOST_STATEMENTS;
}

static void declare_lanes(Builder *builder, Accumulator *accumulator, int64_t count) {
  const Node *model = accumulator->model;
  for (int i = 0; i < model->combiner->count; i++) {
    accumulator->lanes[i] = build_local_array(builder, model->operands[i]->buffer->name,
                                              access_values(model)[i]->type, 1, &count);
  }
}

static void start_lanes(Builder builder, Accumulator *accumulator, int64_t count) {
  const Node *model = accumulator->model;
  declare_lanes(&builder, accumulator, count);
  Node *lane = open_lanes(&builder, count);
  for (int i = 0; i < model->combiner->count; i++) {
    build_store(&builder, accumulator->lanes[i], &lane,
                make_neutral(builder.kernel, model->combiner, i, access_values(model)[i]->type));
  }
}

static bool accumulate_in_lane(Rewriter *rewriter, Node *statement) {
  const Reduction *reduction = rewriter->state;
  if (statement->operation != IR_ACCUMULATE) return false;
  const Accumulator *accumulator = find_lanes(reduction, statement->operands[0]);
  if (!accumulator) return false;
  build_accumulate_like(&rewriter->builder, statement, accumulator->lanes, &reduction->lane,
                        rewrite_operands(rewriter, statement) + statement->combiner->count);
  return true;
}

static void load_lane(Builder *builder, const Accumulator *accumulator, Node *lane, Node **values) {
  for (int i = 0; i < accumulator->model->combiner->count; i++)
    values[i] = build_load(builder, accumulator->lanes[i], &lane);
}

static void combine_lanes(Builder *builder, Accumulator whole, int64_t count) {
  const Node *model = whole.model;
  Node *values[MAX_TUPLE] = {0};
  for (int64_t half = count / 2; half > 0; half /= 2) {
    Accumulator halved = {.model = model};
    declare_lanes(builder, &halved, half);
    Builder inside = *builder;
    Node *lane = open_lanes(&inside, half);
    load_lane(&inside, &whole, lane, values);
    for (int i = 0; i < model->combiner->count; i++)
      build_store(&inside, halved.lanes[i], &lane, values[i]);
    load_lane(&inside, &whole, make_with(builder->kernel, IR_ADD, lane, half), values);
    build_accumulate_like(&inside, model, halved.lanes, &lane, values);
    whole = halved;
  }
  load_lane(builder, &whole, make_index(builder->kernel, 0), values);
  build_accumulate_like(builder, model, model->operands, NULL, values);
}

// Runs the first `groups * width` iterations.
static void build_groups(Builder builder, Node *loop, Reduction *reduction, Node *groups,
                         int64_t width) {
  Kernel *kernel = builder.kernel;
  for (int i = 0; i < reduction->accumulators.count; i++)
    start_lanes(builder, &reduction->accumulators.items[i], width);
  Rewriter rewriter = {builder, accumulate_in_lane, .state = reduction};
  Node *group = open_inner_loop(&rewriter.builder, loop->loop->name, groups);
  reduction->lane = open_lanes(&rewriter.builder, width);
  rewriter_bind(&rewriter, loop,
                make_add(kernel, make_with(kernel, IR_MUL, group, width), reduction->lane));
  rewrite_statements(&rewriter, loop->regions[0]);
  for (int i = 0; i < reduction->accumulators.count; i++)
    combine_lanes(&builder, reduction->accumulators.items[i], width);
}

static void reduce_loop(Kernel *kernel, Node *loop, int64_t width) {
  Reduction reduction = {0};
  if (!runs(loop, RUNS_IN_ORDER) || loop->loop->carries != CARRIES_REDUCTION ||
      loop->loop->serial || loop_bound(loop) < width || holds_loop(loop->regions[0]) ||
      !stage_around(loop) || !find_accumulators(kernel, loop, &reduction))
    return;
  Rewriter rest = {.builder = builder_before(kernel, loop)};
  Node *count = make_with(kernel, IR_MAX, loop_count(loop), 0);
  Node *groups = make_with(kernel, IR_DIV, count, width);
  Node *has_groups = make_binary(kernel, IR_LT, make_index(kernel, 0), groups);
  build_groups(build_when(&rest.builder, has_groups), loop, &reduction, groups, width);
  Node *left =
      open_inner_loop(&rest.builder, loop->loop->name, make_with(kernel, IR_REM, count, width));
  rewriter_bind(&rest, loop, make_add(kernel, make_with(kernel, IR_MUL, groups, width), left));
  rewrite_statements(&rest, loop->regions[0]);
  add_remark(kernel, loop->span, "'%s' reduces in %d lanes", loop->loop->name, (int)width);
  remove_statement(loop);
}

bool reduce_in_lanes(Compilation *compilation, Kernel *kernel) {
  int width = VECTORS * vector_lanes(compilation->target, TYPE_F32);
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = statements.count - 1; i >= 0; i--) reduce_loop(kernel, statements.items[i], width);
  return true;
}
