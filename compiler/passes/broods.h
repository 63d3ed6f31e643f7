// A brood runs many children of one spawned kernel in one launch, straight from their records.
// To the passes and the manifest it is one more kernel, named NAME$children: docs/manifest.md.
#ifndef COMPILER_PASSES_BROODS_H
#define COMPILER_PASSES_BROODS_H

#include "compiler/passes/passes.h"

// Appends a brood for each spawned kernel that can have one. No pass may have run yet.
void add_broods(const Compilation *compilation, Kernels *kernels);
// Whether a brood that has been through the passes is better than a launch for each child.
bool is_useful_brood(const Kernel *kernel);

#endif
