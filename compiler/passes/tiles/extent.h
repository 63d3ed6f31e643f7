// Which loops could run all at once across a block, and how much work that would be.
#ifndef COMPILER_PASSES_TILES_EXTENT_H
#define COMPILER_PASSES_TILES_EXTENT_H

#include "compiler/ir/kernel.h"

enum {
  MOST_REGISTERS = 64,  // elements of one value in one thread
  USUAL_THREADS = 256,  // the most in a block, unless `warps` says otherwise
};

typedef struct {
  int64_t elements;                      // of the largest nest of axes
  int loads, bytes_read, bytes_written;  // of tensors, by each of those
  const Node *last_read;
  bool is_asked;      // one of them is over a block
  int scanned_bytes;  // of the accumulators, if one of them is a scan
  bool is_heavy;      // each element runs a loop
} Extent;

bool may_be_axis(const Node *node);
Extent measure_axes(const Region *region);

#endif
