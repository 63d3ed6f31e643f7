#include "compiler/passes/host/lanes.h"

#include "compiler/analysis/nest.h"

enum { MOST_STATEMENTS = 128 };

int vector_lanes(const Target *target, Type type) {
  return target->widest_access / type_bytes(type);
}

int vector_registers(const Target *target) {
  return target->registers / vector_lanes(target, TYPE_I32);
}

static Node *open_loop(Builder *builder, const char *name, Node *count, Runs how) {
  Loop loop = {.name = name, .over_block = true, .may_be_empty = true, .unroll = 1, .runs = how};
  Node *node = build_counted(builder, count, &loop);
  *builder = builder_in(builder, node->regions[0]);
  return node;
}

Node *open_lanes(Builder *builder, int64_t count) {
  return open_loop(builder, "lane", make_index(builder->kernel, count), RUNS_AS_AXIS);
}

Node *open_inner_loop(Builder *builder, const char *name, Node *count) {
  return open_loop(builder, name, count, RUNS_IN_ORDER);
}

Node *build_local_array(Builder *builder, const char *name, Type element, int rank,
                        const int64_t *extents) {
  Node *sizes[MAX_RANK];
  for (int axis = 0; axis < rank; axis++) sizes[axis] = make_index(builder->kernel, extents[axis]);
  Buffer buffer = {.name = name, .element = element, .rank = rank, .space = SPACE_PRIVATE};
  return build_array(builder, new_buffer(builder->kernel, buffer), sizes);
}

bool is_free_loop(const Node *node_or_null) {
  if (!node_or_null || node_or_null->operation != IR_FOR) return false;
  const Loop *loop = node_or_null->loop;
  return loop->carries == CARRIES_NOTHING && !loop->serial && !loop->left_early;
}

static bool needs_one_lane(Node *node, void *loop) {
  if (node->operation == IR_ACCUMULATE && !is_inside(node->operands[0], loop))
    return access_rank(node) > 0 || !node->combiner->commutative;
  return node->operation == IR_LEAVE || node->operation == IR_PRINT;
}

bool can_reduce_in_lanes(Kernel *kernel, Node *node) {
  return runs(node, RUNS_IN_ORDER) && node->loop->carries == CARRIES_REDUCTION &&
         !node->loop->serial && stage_around(node) && !holds_loop(node->regions[0]) &&
         !find_within(node, needs_one_lane, node) &&
         collect_within(kernel->arena, node).count <= MOST_STATEMENTS;
}

Node *make_tie(Kernel *kernel, bool is_max, Node *value, Node *held) {
  if (!is_float(value->type)) return held;
  Type bits = value->type == TYPE_F32 ? TYPE_U32 : TYPE_U64;
  Node *joined = make_binary(kernel, is_max ? IR_AND : IR_OR, make_bitcast(kernel, bits, value),
                             make_bitcast(kernel, bits, held));
  return make_select(kernel, make_binary(kernel, IR_EQ, value, held),
                     make_bitcast(kernel, value->type, joined), held);
}

Node *make_beats(Kernel *kernel, bool is_max, Node *value, Node *held) {
  Node *loses = make_binary(kernel, IR_LE, is_max ? value : held, is_max ? held : value);
  return make_and(kernel, make_not(kernel, loses), make_binary(kernel, IR_EQ, held, held));
}
