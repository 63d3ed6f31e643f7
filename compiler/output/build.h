// Everything that was compiled for one target.
#ifndef COMPILER_OUTPUT_BUILD_H
#define COMPILER_OUTPUT_BUILD_H

#include "compiler/llvm/code.h"
#include "lang/diagnostics.h"

typedef struct {
  const Target *target;
  Kernels units;  // the configurations that are kept, in order
  Bytes *code;    // of each
  const char *manifest;
} Build;

// From kernels that the passes have finished with. False once an error is reported.
bool make_build(Arena *arena, Diagnostics *diagnostics, const Target *target,
                const Kernels *kernels, CodeForm form, Build *build);

#endif
