// Turns the results of many shapes into a small rule for any shape:
//   when M*K <= 96 use PARTS=64 warps=8
//   when N <= 45 use BM=128 warps=4 or BM=32 warps=8
//   use BM=1 warps=4
// It grows a decision tree over sizes, their products and alignment, to lose as little time as it
// can, and stops where a split gains little. A leaf lists choices, of which the first allowed runs.
#ifndef RUNTIME_TILERUN_DISTIL_H
#define RUNTIME_TILERUN_DISTIL_H

#include "runtime/results.h"
#include "runtime/text.h"

typedef struct {
  int lines;
  double mean, worst;  // its time over the winners', on the shapes given; the mean is geometric
} Fit;

// The results are of one specialisation on one device. Adds the rule's lines to `text`.
Fit distil(const Result *const *results, int count, Text *text);

#endif
