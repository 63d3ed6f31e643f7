// What each stage takes of a GPU: from ptxas for NVIDIA, and from the code object for AMD.
#ifndef COMPILER_OUTPUT_USAGE_H
#define COMPILER_OUTPUT_USAGE_H

#include "compiler/output/build.h"

// Maps each stage to its `Usage`; with no ptxas, none of NVIDIA's. False once an error is reported.
bool measure_stages(Arena *arena, Diagnostics *diagnostics, const Build *build, NodeMap *usages);

#endif
