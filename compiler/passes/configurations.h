// Takes every configuration of a program through the passes.
#ifndef COMPILER_PASSES_CONFIGURATIONS_H
#define COMPILER_PASSES_CONFIGURATIONS_H

#include "compiler/passes/pipeline.h"

// The list gains the automatic schedules that are worth tuning, each after its kernel.
void compile_configurations(Compilation *compilation, Kernels *kernels);

#endif
