#include "compiler/passes/passes.h"

bool fuse_arrays(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  (void)kernel;
  return true;
}
