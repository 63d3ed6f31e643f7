#include "compiler/passes/configurations.h"

void compile_configurations(Compilation *compilation, Kernels *kernels) {
  for (int index = 0; index < kernels->count && !too_many_errors(compilation->diagnostics); index++)
    run_passes(compilation, kernels->items[index]);
  finish_compilation(compilation);
}
