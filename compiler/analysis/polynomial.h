// An index multiplied out, so that terms cancel and an iterator's stride can be read off.
//
// `(b * H + y) * W + x` is the three terms `b H W`, `y W` and `x`. Integers wrap, so this is exact.
// Whatever is not a sum or a product is an atom, and so is anything that would grow too large.
#ifndef COMPILER_ANALYSIS_POLYNOMIAL_H
#define COMPILER_ANALYSIS_POLYNOMIAL_H

#include "compiler/ir/build.h"

enum { MAX_DEGREE = 10 };

typedef struct {
  uint64_t factor;
  int degree;
  Node *atoms[MAX_DEGREE];  // in order of creation
} Term;

typedef LIST(Term) Polynomial;

Polynomial polynomial_of(Kernel *kernel, Node *index);
// Nests the terms by their latest atoms, so that what outer loops fix is one subexpression.
Node *make_polynomial(Kernel *kernel, Polynomial polynomial);
Node *multiplied_out(Kernel *kernel, Node *value);  // those two in turn

Node *without_constant(Kernel *kernel, Node *index, int64_t *constant_or_null);  // multiplied out

// Moves the terms that hold `atom` out of `polynomial`, and returns them divided by it.
Polynomial take_multiples(Kernel *kernel, Polynomial *polynomial, const Node *atom);
// How far `index` moves when `iterator` grows by 1; NULL if that depends on the iterator.
Node *stride_along(Kernel *kernel, Node *index, const Node *iterator);

// A buffer's layout in memory. An array has room for the largest extents that it may have.
int64_t array_bytes(const Node *array);                     // MAX_SIZE if it has no bound
Node *buffer_elements(Kernel *kernel, const Node *buffer);  // from its first to its last
Node *tensor_span(Kernel *kernel, const Node *tensor);      // the same, or MAX_SIZE for any strides
Node *access_offset(Kernel *kernel, const Node *access);    // in elements

#endif
