// Roughly how an index moves along an axis, for choosing layouts. Nothing is proved with it.
//
// `3 * n + 1` has the slope 3, and `n / 2` has 0.5. What changes only at the ends of rows of fused
// iterators, such as `ids[n / D]`, has 0.
#ifndef COMPILER_ANALYSIS_SLOPE_H
#define COMPILER_ANALYSIS_SLOPE_H

#include "compiler/ir/kernel.h"

// Infinite for a stride that the launch decides, and `nan` for no pattern. The lengths of those
// rows are added to `rows_or_null`.
double slope_along(Kernel *kernel, Node *index, const Node *axis, Nodes *rows_or_null);

#endif
