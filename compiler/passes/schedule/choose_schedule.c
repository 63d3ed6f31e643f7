#include "compiler/passes/passes.h"

bool choose_schedule(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  (void)kernel;
  return true;
}
