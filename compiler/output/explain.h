// `--explain`: what the compiler made of each configuration, in terms of the source.
#ifndef COMPILER_OUTPUT_EXPLAIN_H
#define COMPILER_OUTPUT_EXPLAIN_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

void explain_kernels(Text *text, const Target *target, const Kernels *kernels);

#endif
