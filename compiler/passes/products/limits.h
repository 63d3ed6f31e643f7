// The count of a loop over a tile, as the least of several polynomials.
//
// `min(x + min(S - x, 128) - y, 64)` is the least of `S - y`, `x + 128 - y` and `64`.
#ifndef COMPILER_PASSES_PRODUCTS_LIMITS_H
#define COMPILER_PASSES_PRODUCTS_LIMITS_H

#include "compiler/ir/kernel.h"

Nodes limits_of(Kernel *kernel, Node *count);
// A host value under which `value` is a multiple of `divisor`; false if there is none.
Node *make_divides(Kernel *kernel, int divisor, Node *value);

#endif
