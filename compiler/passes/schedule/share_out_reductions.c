#include "compiler/passes/passes.h"

bool share_out_reductions(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  (void)kernel;
  return true;
}
