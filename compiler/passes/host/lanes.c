#include "compiler/passes/host/lanes.h"

int vector_lanes(const Target *target, Type type) {
  return target->widest_access / type_bytes(type);
}

int vector_registers(const Target *target) {
  return target->registers / vector_lanes(target, TYPE_I32);
}

static Node *open_loop(Builder *builder, const char *name, Node *count, Runs how) {
  Loop loop = {.name = name, .over_block = true, .may_be_empty = true, .runs = how};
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
