// Seeded inputs. They depend on the seed and the name only, so every device gets the same.
#ifndef RUNTIME_TILERUN_RANDOM_H
#define RUNTIME_TILERUN_RANDOM_H

#include "runtime/tilerun/array.h"

typedef struct {
  uint64_t state;
} Random;

Random random_for(uint64_t seed, const char *name);
double random_real(Random *random);  // bell-shaped within 3 of 0, with a variance of 1
// Bytes take any value, other integers -100 to 99 or 0 to 199, and floats are `random_real`.
void fill_random(Array *array, Random random);
void fill_between(Array *array, Random random, int64_t low, int64_t high);  // `high` is excluded

#endif
