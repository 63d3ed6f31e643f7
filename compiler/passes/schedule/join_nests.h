// Joins neighbouring nests over the same ranges, where they meet only in an iteration's own
// elements.
//   before:  for i in N { y[i] = 2 * x[i]; }  for j in N { z[j] = y[j] + x[j]; }
//   after:   for i in N { let t = 2 * x[i];  y[i] = t;  z[i] = t + x[i]; }
#ifndef COMPILER_PASSES_SCHEDULE_JOIN_NESTS_H
#define COMPILER_PASSES_SCHEDULE_JOIN_NESTS_H

#include "compiler/ir/kernel.h"

void join_nests(Kernel *kernel, Region *region);  // and in the loops of it that run in order

#endif
