// Writes out `min_at` and `max_at` of floats as comparisons and selections. A CPU has no single
// instruction for Tile's `min` and `max`, and the general form needs more comparisons after those.
//   before:  accumulate.max_at top, at, x, n
//   after:   let wins = n < at ? x reaches top : x beats top;  top, at = wins ? (x, n) : (top, at);
#include "compiler/ir/combine.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

static void select_extreme(Kernel *kernel, Node *accumulation) {
  Builder builder = builder_before(kernel, accumulation);
  Node **buffers = accumulation->operands, **indices = access_indices(accumulation);
  Node *value = access_values(accumulation)[0], *rank = access_values(accumulation)[1];
  Node *held = build_load(&builder, buffers[0], indices);
  Node *held_rank = build_load(&builder, buffers[1], indices);
  bool is_max = accumulation->combiner->kind == COMBINE_MAX_AT;
  Node *low = is_max ? held : value, *high = is_max ? value : held;
  Node *reaches = make_binary(kernel, IR_OR, make_binary(kernel, IR_LE, low, high),
                              make_binary(kernel, IR_NE, value, value));
  Node *beats = make_beats(kernel, is_max, value, held);
  Node *wins = make_binary(kernel, IR_OR, beats,
                           make_and(kernel, reaches, make_binary(kernel, IR_LT, rank, held_rank)));
  Node *kept = make_tie(kernel, is_max, value, held);
  build_store(&builder, buffers[0], indices, make_select(kernel, beats, value, kept));
  build_store(&builder, buffers[1], indices, make_select(kernel, wins, rank, held_rank));
  remove_statement(accumulation);
}

bool select_extremes(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation != IR_ACCUMULATE || !is_ranked(node->combiner)) continue;
    Type type = access_values(node)[0]->type;
    if (is_float(type) && node->operands[0]->buffer->element == type) select_extreme(kernel, node);
  }
  return true;
}
