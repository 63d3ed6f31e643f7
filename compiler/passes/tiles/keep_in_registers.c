// Asks for the small loops over an array to be unrolled, where the block is full without them. As
// axes they would send the array to shared memory; now it is dealt out to the registers.
//   before:  for y in 16 { array t[2, 16]; for i in 2 { for f in 16 { t[i, f] = ...; } } }
//   after:   for y in 16 { array t[2, 16]; for i in 2 @unroll(2) { for f in 16 { ... } } }
#include <math.h>

#include "compiler/analysis/nest.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"

static bool is_long_axis(Node *node, void *unused) {
  (void)unused;
  return may_be_axis(node) && !is_small_loop(node);
}

static bool may_go(const Node *loop) {
  return is_small_loop(loop) && (!loop->loop->unroll || loop->loop->unroll >= loop_bound(loop));
}

// The count of the innermost axis that gives this index, if small loops give the others; or NULL.
static const Node *count_along(const Node *access, int position) {
  const Node *array = access->operands[0];
  for (int i = 0; i < access_rank(access); i++) {
    Node *index = access_indices(access)[i];
    if (i != position && is_constant(index)) continue;
    if (index->operation != IR_FOR || is_inside(array, index)) return NULL;
    bool fits = i == position ? is_long_axis(index, NULL) &&
                                    !find_statement(index->regions[0], is_long_axis, NULL)
                              : may_go(index);
    if (!fits) return NULL;
  }
  return loop_count(access_indices(access)[position]);
}

static bool can_be_dealt(Nodes accesses, int position) {
  const Node *count = count_along(accesses.items[0], position);
  for (int i = 1; count && i < accesses.count; i++) {
    if (count_along(accesses.items[i], position) != count) return false;
  }
  return count != NULL;
}

// Of the axes that stay.
static double count_elements(const Node *array, const Node *axis) {
  double elements = (double)loop_bound(axis);
  for (const Node *outer = owner_of(array); outer; outer = owner_of(outer)) {
    if (may_be_axis(outer) && stage_around(outer)) elements *= (double)loop_bound(outer);
  }
  return elements;
}

static bool suits_the_block(const Node *array, const Node *axis, int threads) {
  double elements = count_elements(array, axis), window = 1 / (double)loop_bound(axis);
  for (int i = 0; i < array->buffer->rank; i++)
    window *= (double)buffer_extent(array, i)->range.high;
  return 2 * elements >= threads && window * fmax(1, elements / threads) <= MOST_REGISTERS;
}

// The axes that stay look like less work than they are, and would get fewer threads.
static void keep_block_full(const Node *array, const Node *axis) {
  const Node *stage = stage_around(array);
  int threads = USUAL_THREADS;
  while (threads > count_elements(array, axis) && threads > 1) threads /= 2;
  if (stage && threads > stage->stage->fewest_threads) stage->stage->fewest_threads = threads;
}

static Nodes accesses_of(Arena *arena, Nodes statements, const Node *array) {
  Nodes accesses = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (is_access(node) && node->operands[0] == array) APPEND(arena, accesses, node);
  }
  return accesses;
}

static void ask_to_unroll(const Node *access, int position) {
  Node *const *indices = access_indices(access);
  for (int i = 0; i < access_rank(access); i++) {
    if (!is_constant(indices[i]) && i != position && is_inside(indices[position], indices[i]))
      indices[i]->loop->unroll = (int)loop_bound(indices[i]);
  }
}

bool keep_in_registers(Compilation *compilation, Kernel *kernel) {
  int threads = kernel->warps ? kernel->warps * compilation->target->warp_width : USUAL_THREADS;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    const Node *array = statements.items[i];
    if (array->operation != IR_ARRAY || !is_private(array) || array->buffer->rank < 2) continue;
    Nodes accesses = accesses_of(kernel->arena, statements, array);
    for (int position = 0; accesses.count && position < array->buffer->rank; position++) {
      const Node *axis = access_indices(accesses.items[0])[position];
      if (!can_be_dealt(accesses, position) || !suits_the_block(array, axis, threads)) continue;
      keep_block_full(array, axis);
      for (int j = 0; j < accesses.count; j++) ask_to_unroll(accesses.items[j], position);
    }
  }
  return true;
}
