// Narrows the ranges of sizes and scalars to what `require`, `where` and `pick` allow, and lets the
// builder fold what follows.
//   before:  where K == 1; pick B = {256} fits N;   for k in K { for t in cdiv(N, 256) { ... } }
//   after:                                          for k in 1 { for t in 0 or 1 { ... } }
#include "compiler/analysis/assumptions.h"
#include "compiler/passes/passes.h"

bool assume_conditions(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Node *condition = kernel->allowed;
  for (int i = 0; i < kernel->requirements.count; i++) {
    condition = make_and(kernel, condition, kernel->requirements.items[i].condition);
  }
  Rewriter rewriter = {.builder = {.kernel = kernel}};
  assume(&rewriter, condition);
  rewrite_body(&rewriter);
  return true;
}
