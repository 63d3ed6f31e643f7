// How many blocks of a stage one processor holds at once, and what keeps it from holding more.
#ifndef COMPILER_TARGET_OCCUPANCY_H
#define COMPILER_TARGET_OCCUPANCY_H

#include <stdint.h>

#include "compiler/target/target.h"

typedef enum { LIMIT_WARPS, LIMIT_BLOCKS, LIMIT_REGISTERS, LIMIT_SHARED, LIMIT_COUNT } Limit;

typedef struct {
  int blocks, warps;
  unsigned limits;  // a bit for each that allows no more
} Occupancy;

Occupancy find_occupancy(const Target *target, int threads, int registers, int64_t shared_bytes);

#endif
