// Gives back its margins to a tiled loop along memory, so that its vectors are aligned where its
// rows are.
//   before:  for x in 1..W - 1 @tile(128) { y[m, x] = ...; }
//   after:   for x in W @tile(128) { if 1 <= x && x + 1 < W { y[m, x] = ...; } }
#ifndef COMPILER_PASSES_SCHEDULE_ALIGN_RANGES_H
#define COMPILER_PASSES_SCHEDULE_ALIGN_RANGES_H

#include "compiler/ir/kernel.h"

void align_ranges(Kernel *kernel);

#endif
