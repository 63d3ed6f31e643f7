// `--explain`: what the compiler made of each configuration, in terms of the source.
#ifndef COMPILER_OUTPUT_EXPLAIN_H
#define COMPILER_OUTPUT_EXPLAIN_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

// `usages` has a `Usage` for each stage that was assembled.
const char *explain_kernels(Arena *arena, const Target *target, const Kernels *kernels,
                            const NodeMap *usages);

#endif
