// Seeded inputs. They depend on the seed and the name only, so every device gets the same.
#ifndef RUNTIME_TILERUN_RANDOM_H
#define RUNTIME_TILERUN_RANDOM_H

#include "runtime/tilerun/array.h"

typedef struct {
  uint64_t state;
} Random;

Random random_for(uint64_t seed, const char *name);
double random_real(Random *random);  // bell-shaped within 3 of 0, with a variance of 1

// Elements from `low` up to but not `high`, or if those are equal of `random_real`.
typedef struct {
  Random random;
  int64_t low, high;
} Draws;

// Bytes take any value, other integers -100 to 99 or 0 to 199, and floats are `random_real`.
Draws usual_draws(tilert_type type, Random random);
void draw_part(const Draws *draws, size_t first, Array *part);  // the elements from `first` on

#endif
