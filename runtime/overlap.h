// Whether strided tensors share a byte. x[0::2] and x[1::2] do not, though their spans do: that
// asks whether 8i = 4 + 8j has a solution within the bounds, give or take the elements' width.
#ifndef RUNTIME_OVERLAP_H
#define RUNTIME_OVERLAP_H

#include "runtime/tilert.h"

#define MAX_SPAN (INT64_C(1) << 48)

typedef struct {
  uint64_t address;
  int element_bytes, rank;
  int64_t shape[TILERT_MAX_RANK], strides[TILERT_MAX_RANK];  // in elements
  uint64_t low, bytes;                                       // its span; 0 bytes if it is empty
} View;

typedef enum { OVERLAP_NO, OVERLAP_YES, OVERLAP_UNDECIDED } Overlap;

void tilert_make_dense(View *view);  // sets row-major strides
// Sets `low` and `bytes`. False if the span is above MAX_SPAN elements.
bool tilert_measure_span(View *view);
Overlap tilert_overlaps_itself(const View *view);
Overlap tilert_overlap(const View *a, const View *b);

#endif
