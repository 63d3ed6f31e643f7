// Gives each lane its own accumulators, for the reductions that LLVM would not: those that find a
// position, commutative functions, and those that prefetch. The lanes are combined by halves.
//   before:  for n in N { top max_at= x[n], n; }
//   after:   for g in N / 32 { lanes j in 32 { own[j] max_at= x[32 * g + j], 32 * g + j; } }
//            top max_at= own[0], ..., own[31];  for n in N / 32 * 32..N { top max_at= x[n], n; }
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { PLAIN_VECTORS = 4, TUPLE_VECTORS = 2 };  // of `f32`, for each accumulator

typedef struct {
  const Node *model;  // one of the accumulations
  Node *lanes[MAX_TUPLE];
  // If ranks grow along the loop, the first extreme stays, so a lane only notes the group it was
  // in.
  bool notes_groups;
  Node *groups;
} Accumulator;

typedef struct {
  LIST(Accumulator) accumulators;
  int64_t width;
  int line_bytes;
  Node *loop, *group, *lane;
} Reduction;

static Accumulator *find_lanes(const Reduction *reduction, const Node *variable) {
  for (int i = 0; i < reduction->accumulators.count; i++) {
    Accumulator *accumulator = &reduction->accumulators.items[i];
    if (accumulator->model->operands[0] == variable) return accumulator;
  }
  return NULL;
}

static bool has_growing_rank(Kernel *kernel, const Node *accumulation, Node *loop) {
  if (!is_ranked(accumulation->combiner) || owner_of(accumulation) != loop ||
      loop_bound(loop) > INT32_MAX)
    return false;
  Node *rank = access_values(accumulation)[1];
  if (rank->operation != IR_CONVERT || rank->operands[0]->type != TYPE_I64 ||
      needs_body(rank, loop))
    return false;
  Node *stride = stride_along(kernel, rank->operands[0], loop);
  return stride && is_integer_constant(stride, 1);
}

// Gives whether one of them is unknown to LLVM.
static bool find_accumulators(Kernel *kernel, Reduction *reduction) {
  Nodes statements = collect_statements(kernel->arena, reduction->loop->regions[0]);
  bool is_unknown = false;
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation != IR_ACCUMULATE || is_inside(node->operands[0], reduction->loop)) continue;
    is_unknown |= is_ranked(node->combiner) || node->combiner->kind == COMBINE_FUNCTION;
    Accumulator *known = find_lanes(reduction, node->operands[0]);
    Accumulator found = {node, .notes_groups = has_growing_rank(kernel, node, reduction->loop)};
    if (known)
      known->notes_groups = false;
    else
      APPEND(kernel->arena, reduction->accumulators, found);
  }
  return is_unknown;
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
  if (accumulator->notes_groups)
    accumulator->groups = build_local_array(&builder, "groups", TYPE_I32, 1, &count);
  Node *lane = open_lanes(&builder, count);
  if (accumulator->notes_groups)
    build_store(&builder, accumulator->groups, &lane, make_integer(builder.kernel, TYPE_I32, 0));
  for (int i = 0; i < model->combiner->count; i++) {
    build_store(&builder, accumulator->lanes[i], &lane,
                make_neutral(builder.kernel, model->combiner, i, access_values(model)[i]->type));
  }
}

static Node *iteration(Kernel *kernel, const Reduction *reduction, Node *group, Node *lane) {
  return make_add(kernel, make_with(kernel, IR_MUL, group, reduction->width), lane);
}

static void note_group(Rewriter *rewriter, const Accumulator *accumulator) {
  const Reduction *reduction = rewriter->state;
  Builder *builder = &rewriter->builder;
  Kernel *kernel = builder->kernel;
  bool is_max = accumulator->model->combiner->kind == COMBINE_MAX_AT;
  Node *value = rewrite_value(rewriter, access_values(accumulator->model)[0]);
  Node *held = build_load(builder, accumulator->lanes[0], &reduction->lane);
  Node *noted = build_load(builder, accumulator->groups, &reduction->lane);
  Node *beats = make_beats(kernel, is_max, value, held);
  build_store(builder, accumulator->lanes[0], &reduction->lane,
              make_select(kernel, beats, value, make_tie(kernel, is_max, value, held)));
  build_store(builder, accumulator->groups, &reduction->lane,
              make_select(kernel, beats, make_convert(kernel, TYPE_I32, reduction->group), noted));
}

static void rank_groups(Builder builder, const Reduction *reduction,
                        const Accumulator *accumulator) {
  Kernel *kernel = builder.kernel;
  Node *lane = open_lanes(&builder, reduction->width);
  Node *group = make_convert(kernel, TYPE_I64, build_load(&builder, accumulator->groups, &lane));
  build_store(&builder, accumulator->lanes[1], &lane,
              substitute(kernel, access_values(accumulator->model)[1], reduction->loop,
                         iteration(kernel, reduction, group, lane)));
}

static bool skip_prefetch(Rewriter *rewriter, Node *statement) {
  (void)rewriter;
  return statement->operation == IR_PREFETCH;
}

static void prefetch_lines(Builder builder, const Reduction *reduction) {
  EACH_STATEMENT (statement, reduction->loop->regions[0]) {
    if (statement->operation != IR_PREFETCH) continue;
    int in_line = reduction->line_bytes / type_bytes(statement->operands[0]->buffer->element);
    for (int lane = 0; lane < reduction->width; lane += in_line) {
      Rewriter rewriter = {.builder = builder};
      rewriter_bind(
          &rewriter, reduction->loop,
          iteration(builder.kernel, reduction, reduction->group, make_index(builder.kernel, lane)));
      copy_head(&rewriter, statement);
    }
  }
}

static bool accumulate_in_lane(Rewriter *rewriter, Node *statement) {
  const Reduction *reduction = rewriter->state;
  if (statement->operation != IR_ACCUMULATE) return skip_prefetch(rewriter, statement);
  const Accumulator *accumulator = find_lanes(reduction, statement->operands[0]);
  if (!accumulator) return false;
  if (accumulator->notes_groups) {
    note_group(rewriter, accumulator);
    return true;
  }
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

static void build_groups(Builder builder, Reduction *reduction, Node *groups) {
  Node *loop = reduction->loop;
  for (int i = 0; i < reduction->accumulators.count; i++)
    start_lanes(builder, &reduction->accumulators.items[i], reduction->width);
  Rewriter rewriter = {builder, accumulate_in_lane, .state = reduction};
  reduction->group = open_inner_loop(&rewriter.builder, loop->loop->name, groups);
  prefetch_lines(rewriter.builder, reduction);
  reduction->lane = open_lanes(&rewriter.builder, reduction->width);
  rewriter_bind(&rewriter, loop,
                iteration(builder.kernel, reduction, reduction->group, reduction->lane));
  rewrite_statements(&rewriter, loop->regions[0]);
  for (int i = 0; i < reduction->accumulators.count; i++) {
    const Accumulator *accumulator = &reduction->accumulators.items[i];
    if (accumulator->notes_groups) rank_groups(builder, reduction, accumulator);
    combine_lanes(&builder, *accumulator, reduction->width);
  }
}

static void reduce_loop(Kernel *kernel, const Target *target, Node *loop) {
  Reduction reduction = {.loop = loop, .line_bytes = target->line_bytes};
  bool is_unknown = find_accumulators(kernel, &reduction);
  int width = (is_unknown ? TUPLE_VECTORS : PLAIN_VECTORS) * vector_lanes(target, TYPE_F32);
  if (loop_bound(loop) < width || (!is_unknown && !find_operation(loop->regions[0], IR_PREFETCH)))
    return;
  reduction.width = width;
  Rewriter rest = {builder_before(kernel, loop), .hook = skip_prefetch};
  Node *count = make_with(kernel, IR_MAX, loop_count(loop), 0);
  Node *groups = make_with(kernel, IR_DIV, count, width);
  Node *has_groups = make_binary(kernel, IR_LT, make_index(kernel, 0), groups);
  build_groups(build_when(&rest.builder, has_groups), &reduction, groups);
  Node *left =
      open_inner_loop(&rest.builder, loop->loop->name, make_with(kernel, IR_REM, count, width));
  left->loop->carries = CARRIES_REDUCTION;
  rewriter_bind(&rest, loop, iteration(kernel, &reduction, groups, left));
  rewrite_statements(&rest, loop->regions[0]);
  add_remark(kernel, loop->span, "'%s' reduces in %d lanes", loop->loop->name, width);
  remove_statement(loop);
}

bool reduce_in_lanes(Compilation *compilation, Kernel *kernel) {
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = statements.count - 1; i >= 0; i--) {
    if (can_reduce_in_lanes(kernel, statements.items[i]))
      reduce_loop(kernel, compilation->target, statements.items[i]);
  }
  return true;
}
