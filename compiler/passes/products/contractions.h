// Finds sums of products whose two factors each lack one of the loops around them.
//
//   for m { for n { var s = 0; for k { s += a[m, k] * b[k, n]; } } }
//
// `m` runs along the rows, `n` along the columns, and `k` is the reduced loop.
#ifndef COMPILER_PASSES_PRODUCTS_CONTRACTIONS_H
#define COMPILER_PASSES_PRODUCTS_CONTRACTIONS_H

#include "compiler/passes/products/slice.h"
#include "compiler/target/target.h"

typedef struct {
  Node *value;
  Slice slice;
  Node *axis;  // the loop along the rows or the columns
  Node *load;  // the one that tells how it lies in memory, or NULL
} Factor;

typedef struct {
  Node *accumulation, *reduced;
  Factor factors[2];  // of the rows, and of the columns
} Contraction;

typedef LIST(Contraction) Contractions;

// False unless the statement adds a product to a variable, directly in a loop that reduces.
bool split_product(Kernel *kernel, const Nodes *written, Node *statement, Factor *factors);
bool varies_along(const Factor *factor, Node *loop);

bool may_hold_contractions(Node *stage);  // a quick test
// Those of the stage that its fillers can supply, and that have the rows of the first. The
// buffers that the stage writes are added to `written`, which must outlive them.
Contractions find_contractions(Kernel *kernel, Node *stage, Nodes *written);

// Gives the narrowest types, of those in the mask, that hold both factors exactly.
bool choose_matrix_types(const Factor *factors, unsigned allowed, Type *types);
// Whether matrix instructions add such factors with fewer bits than the kernel's math allows.
bool is_coarse(const Kernel *kernel, Type factor);
// The load of a factor that is just one, or is zero where `guard` fails; else NULL.
Node *plain_load(Node *value, Node **guard);
bool is_contiguous_along(Kernel *kernel, const Node *access_or_null, const Node *loop);

#endif
