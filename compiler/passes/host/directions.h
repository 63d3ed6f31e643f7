// Which loop of a nest runs along memory. These choose between schedules, and prove nothing.
#ifndef COMPILER_PASSES_HOST_DIRECTIONS_H
#define COMPILER_PASSES_HOST_DIRECTIONS_H

#include "compiler/ir/kernel.h"

// A load or store of a tensor that moves by one element along `along`, and by rows along `across`.
bool runs_along(Kernel *kernel, const Node *statement, const Node *along, const Node *across);

bool holds_rolled_loop(const Node *loop);  // one that will not be unrolled

// The loops inside it walk down the columns of a tensor, and it goes from one column to the next:
//   for n in N { total[n] = sum(x[m, n] for m in M); }
bool walks_over_columns(Kernel *kernel, Node *loop);

// Of two loops, one directly inside the other, each runs along one tensor and across another.
bool transposes(Kernel *kernel, Node *outer, Node *inner);

#endif
