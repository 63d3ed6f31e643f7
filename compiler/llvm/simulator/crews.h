// The arguments of `tile_simulate_crew`, which simulated_crews.c writes as 64-bit words.
#ifndef COMPILER_LLVM_SIMULATOR_CREWS_H
#define COMPILER_LLVM_SIMULATOR_CREWS_H

#include "compiler/llvm/simulator/interface.h"

enum { MOST_WORDS = 1024, BOX_RANK = 5 };

typedef struct {
  char *array;
  int64_t index, extent;
} Location;

// Also the argument of LOADS_MATRICES, whose `number` says whether it transposes.
typedef struct {
  Location signal;
  int64_t number;  // a count, whether the other block is meant too, a parity, or bytes
} OnSignal;

typedef struct {
  Location tile;
  const char *source;  // NULL for zeros
  uint64_t trip;
} VectorCopy;

typedef struct {
  Location tile;
  int64_t rank, span, lines, line_dimension, has_windows, steps[2];
  char *address;
  int64_t extents[BOX_RANK], strides[BOX_RANK - 1];
  int64_t lower[2], upper[2];
  int64_t coordinates[BOX_RANK + 2];
  // Of a load.
  Location signal;
  int64_t is_multicast;
} BoxCopy;

typedef enum { AS_F16, AS_BF16, AS_TF32, AS_E4M3, AS_E5M2, AS_I8, AS_U8 } Encoding;

typedef struct {
  Location start;
  int64_t lines, span, is_turned;
} Matrix;

typedef struct {
  int64_t encodings[2], blocks, columns, depth, is_fresh;
  int64_t tiles;  // how many factors are in shared memory, from the second; with any, it is awaited
  int64_t wave_depth;  // of AMD's instructions, the elements of a factor in each lane; else 0
  int64_t mask;
  Matrix matrices[2];
  uintptr_t rest[];  // where the thread's totals are, and then the words of the other factors
} Multiply;

#endif
