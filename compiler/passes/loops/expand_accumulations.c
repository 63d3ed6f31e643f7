// Writes out the accumulations that are left, each of which now belongs to one thread.
//   before:  accumulate.max top, x
//   after:   store top, max(load top, x)
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static bool expand(Rewriter *rewriter, Node *statement) {
  if (statement->operation != IR_ACCUMULATE) return false;
  // The operator's own region may hold accumulations, so it is copied, and expanded, first.
  copy_statement(rewriter, statement);
  Node *copy = rewrite_value(rewriter, statement);
  build_update(&rewriter->builder, copy, copy->operands, access_indices(copy), access_values(copy));
  remove_statement(copy);
  return true;
}

bool expand_accumulations(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  if (find_operation(kernel->body, IR_ACCUMULATE)) rewrite_kernel(kernel, expand, NULL);
  return true;
}
