// Lets narrow elements move in vectors whatever their addresses. A row's axis becomes a body of
// whole vectors, which starts where the row's stores are aligned, and an axis for the two ends.
//   before:  axis n in count { y[start + n] = f(x[start + n]); }
//   after:   axis j in body { y[aligned + j] = f(x[start + head + j]); }
//            axis e in 4 * vector { the same, for the elements before and after }
// Each end is at least a vector long. So a load that is out of step with the stores can read the
// two aligned vectors around its own, and stay inside its row. A scan's axis stays whole,
// and its stores go through a box.
#ifndef COMPILER_PASSES_TILES_PEELING_H
#define COMPILER_PASSES_TILES_PEELING_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

// Gives the condition under which the stage is then right: that its results are in step with each
// other, and with `loads_in_step` also the inputs that have the same indices. NULL if nothing is
// peeled.
Node *peel_rows(Kernel *kernel, const Target *target, const Node *stage, bool loads_in_step);

#endif
