// The statements that a value is computed from, so that other threads can compute it too.
#ifndef COMPILER_PASSES_PRODUCTS_SLICE_H
#define COMPILER_PASSES_PRODUCTS_SLICE_H

#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"

typedef struct {
  Kernel *kernel;
  const Nodes *written;  // the buffers that the stage writes
  NodeMap seen;          // the nodes in it: expressions, loads, `if`s, and the loops they name
  Nodes statements;      // loads, and `if`s that give a value, in no order
  Nodes own;             // the arrays and written tensors that it reads: only the workers have them
  bool is_opaque;        // it needs something else, such as an atomic
} Slice;

void extend_slice(Slice *slice, Node *value);
Slice slice_of(Kernel *kernel, const Nodes *written, Node *value);
static inline bool slice_holds(const Slice *slice, const Node *node) {
  return map_get(&slice->seen, node) != NULL;
}
static inline bool is_portable(const Slice *slice) {
  return !slice->is_opaque && !slice->own.count;
}
// Copies its statements in their order. With `within`, only those inside that statement.
void copy_slice(Rewriter *rewriter, const Slice *slice, const Node *within_or_null);

#endif
