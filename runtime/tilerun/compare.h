// Whether a result is right. Integers must be equal, and nan matches nan. A float may be off by
//   4 times its distance to `high` and `low`, where every sum was moved by a rounding error
//   + a few units in the last place of its type
//   + a small share of the tensor's typical magnitude, for what cancels outside a sum.
#ifndef RUNTIME_TILERUN_COMPARE_H
#define RUNTIME_TILERUN_COMPARE_H

#include "runtime/tilerun/array.h"

typedef struct {
  const Array *values;
  const Array *high, *low;  // or NULL
  double tolerance;         // more, as a share of the value and of the typical magnitude
  bool keeps_minus_zero;    // an expected -0 is not matched by +0
} Expected;

// The arrays have one shape and order. A difference is TILERT_FAULT, with a message.
tilert_status compare_arrays(const char *name, const Array *got, const Expected *expected);

#endif
