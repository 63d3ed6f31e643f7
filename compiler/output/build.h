// Everything that was compiled for one target.
#ifndef COMPILER_OUTPUT_BUILD_H
#define COMPILER_OUTPUT_BUILD_H

#include "compiler/llvm/code.h"
#include "compiler/output/files.h"
#include "compiler/output/order.h"
#include "lang/diagnostics.h"

typedef struct {
  const Target *target;
  Kernels units;  // the configurations that are kept, in order
  Bytes *code;    // of each
  Words files;    // that the lines of PTX are in
  // What the command may add; the first two go by the number of the specialisation.
  const Order *orders;
  const char **rules;  // records of the manifest, or NULL
  bool wants_cubin;    // beside the PTX
} Build;

// A configuration whose product does not fit the target gives way to those whose products do.
void drop_plain_products(Arena *arena, const Kernels *kernels);

// From kernels that the passes have finished with. False once an error is reported.
bool make_build(Arena *arena, Diagnostics *diagnostics, const Target *target,
                const Kernels *kernels, CodeForm form, bool verifies, Build *build);
int specialization_end(const Kernels *kernels, int first);  // where the next one starts

#endif
