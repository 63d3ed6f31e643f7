// How far the results of two correct configurations may differ, which the tuner must know to
// compare them: docs/manifest.md.
#ifndef COMPILER_OUTPUT_ORDER_H
#define COMPILER_OUTPUT_ORDER_H

#include "compiler/ir/kernel.h"

typedef enum { ORDER_FIXED, ORDER_F64_SUMS, ORDER_SUMS, ORDER_NARROW_SUMS, ORDER_ANY } Order;

// By the number of the specialisation, from kernels that no pass has changed.
const Order *find_orders(Arena *arena, const Kernels *kernels);

#endif
