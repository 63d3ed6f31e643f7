// A contraction as it was written, before any tiles:
//
//   for m in M, n in N { ...  for r in R, k in K { s += a[m, r, k] * b[r, k, n]; }  ... }
#ifndef COMPILER_PASSES_HOST_PRODUCT_NEST_H
#define COMPILER_PASSES_HOST_PRODUCT_NEST_H

#include "compiler/passes/products/contractions.h"

enum { ROWS, COLUMNS };

typedef struct {
  Factor factors[2];  // with their axes: `m`, and `n` directly inside it
  Node *sum;          // the outermost reduced loop, `r`; each holds nothing but the next
  Node *reduced;      // the innermost, `k`
  Node *accumulation;
} ProductNest;

// True if `rows` starts such a nest, in which no range and no factor depends on what it writes.
bool find_product_nest(Kernel *kernel, Node *rows, ProductNest *nest);

#endif
