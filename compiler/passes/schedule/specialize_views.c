#include "compiler/passes/passes.h"

bool specialize_views(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  (void)kernel;
  return true;
}
