// Moves to shared memory each array that one thread writes and another may read, or that is too
// large for every thread to have a copy. It gains an index for each axis around its declaration.
//   before:  axis m in 8 { array s[128]; axis n in 128 { s[n] = ...; } ... s[0] ... }
//   after:   shared s[8, 128]; axis m in 8 { axis n in 128 { s[m, n] = ...; } ... s[m, 0] ... }
// An array that only twin axes touch, each at its own element, is dealt out to the registers.
#include <string.h>

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/build.h"
#include "compiler/passes/passes.h"

static Node **prefixed(Arena *arena, int extra, Node *const *nodes, int count) {
  Node **longer = NEW_ARRAY(arena, Node *, extra + count);
  if (count) memcpy(longer + extra, nodes, sizeof(Node *) * (size_t)count);
  return longer;
}

static Node *build_shared(Kernel *kernel, const Node *stage, const Node *array) {
  Nodes axes = axes_around(kernel->arena, array);
  Buffer buffer = *array->buffer;
  Node **extents = prefixed(kernel->arena, axes.count, array->operands, buffer.rank);
  buffer.rank += axes.count;
  buffer.space = SPACE_SHARED;
  for (int i = 0; i < buffer.rank; i++) {
    extents[i] =
        make_index(kernel, i < axes.count ? loop_bound(axes.items[i]) : extents[i]->range.high);
  }
  Builder top = builder_before(kernel, grid_body(stage)->first);
  top.span = array->span;
  return build_array(&top, new_buffer(kernel, buffer), extents);
}

static void redirect(Kernel *kernel, Node *access, Node *shared) {
  Nodes axes = axes_around(kernel->arena, access->operands[0]);
  access->operands = prefixed(kernel->arena, axes.count, access->operands, access->operand_count);
  access->operand_count += axes.count;
  access->operands[0] = shared;
  for (int i = 0; i < axes.count; i++) access->operands[1 + i] = axes.items[i];
}

static bool is_dealt_at(Nodes statements, const Node *array, int position) {
  const Node *first = NULL;
  for (int i = 0; i < statements.count; i++) {
    const Node *access = statements.items[i];
    if (!is_access(access) || access->operands[0] != array) continue;
    const Node *axis = axis_around(access);
    if (!first) first = axis;
    if (access->operation == IR_ATOMIC || access_indices(access)[position] != axis ||
        !are_twins(axis, first) || axis_around(axis) != axis_around(array))
      return false;
  }
  return true;
}

static bool deal(Kernel *kernel, Nodes statements, Node *array) {
  Buffer buffer = *array->buffer;
  for (int position = 0; position < buffer.rank && !buffer.dealt; position++) {
    if (is_dealt_at(statements, array, position)) buffer.dealt = position + 1;
  }
  if (buffer.dealt) array->buffer = new_buffer(kernel, buffer);
  return buffer.dealt > 0;
}

static void share_in_stage(Kernel *kernel, const Target *target, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]), moved = {0};
  NodeMap shared = {0};
  for (int i = 0; i < statements.count; i++) {
    const Node *node = statements.items[i];
    if (node->operation != IR_STORE && node->operation != IR_ATOMIC) continue;
    Node *array = node->operands[0];
    if (!is_private(array) || array->buffer->dealt || map_get(&shared, array)) continue;
    if (!crosses_axis(node, array) && array_bytes(array) <= target->private_bytes) continue;
    if (deal(kernel, statements, array)) continue;
    map_put(kernel->arena, &shared, array, build_shared(kernel, stage, array));
    APPEND(kernel->arena, moved, array);
  }
  for (int i = 0; i < statements.count; i++) {
    Node *access = statements.items[i];
    Node *replacement = is_access(access) ? map_get(&shared, access->operands[0]) : NULL;
    if (replacement) redirect(kernel, access, replacement);
  }
  for (int i = 0; i < moved.count; i++) remove_statement(moved.items[i]);
}

bool share_arrays(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    share_in_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
