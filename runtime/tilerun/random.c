#include "runtime/tilerun/random.h"

#include "runtime/tilerun/threads.h"

#define STEP UINT64_C(0x9e3779b97f4a7c15)
enum { LEAST_SHARE = 1 << 20 };

// SplitMix64, which can start at any place in its sequence.
static uint64_t next_bits(Random *random) {
  uint64_t bits = random->state += STEP;
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

Random random_for(uint64_t seed, const char *name) {
  Random random = {seed};
  for (; *name; name++) random.state = next_bits(&random) ^ (unsigned char)*name;
  return random;
}

double random_real(Random *random) {
  // Three uniform values from 0 to 2. The odd divisor fills the low bits, so that sums round.
  uint64_t bits = next_bits(random), mask = (1 << 21) - 1;
  return (double)((bits & mask) + (bits >> 21 & mask) + (bits >> 42 & mask)) *
             (2.0 / (double)mask) -
         3;
}

// Elements from `low` up to `high`, or if those are equal of `random_real`. Each takes one draw.
typedef struct {
  Array *array;
  Random random;
  int64_t low, high;
} Filling;

static void fill_part(const void *user, size_t first, size_t end) {
  const Filling *filling = user;
  Array *array = filling->array;
  Random random = {filling->random.state + first * STEP};
  uint64_t span = (uint64_t)filling->high - (uint64_t)filling->low;
  if (!span && array->type == TILERT_F32) {
    float *reals = (float *)array->bytes;
    for (size_t i = first; i < end; i++) reals[i] = (float)random_real(&random);
    return;
  }
  for (size_t i = first; i < end; i++) {
    if (!span) {
      set_element_real(array, i, random_real(&random));
      continue;
    }
    uint64_t bits = (uint64_t)filling->low + next_bits(&random) % span;
    if (tilert_is_float(array->type)) {
      set_element_real(array, i, (double)(int64_t)bits);
    } else {
      set_element_bits(array, i, bits);
    }
  }
}

void fill_between(Array *array, Random random, int64_t low, int64_t high) {
  share_out(array->count, LEAST_SHARE, fill_part, &(Filling){array, random, low, high});
}

void fill_random(Array *array, Random random) {
  int64_t values = array->type == TILERT_BOOL ? 2 : tilert_type_bytes(array->type) == 1 ? 256 : 200;
  if (tilert_is_float(array->type)) values = 0;
  int64_t low = tilert_is_signed(array->type) ? -values / 2 : 0;
  share_out(array->count, LEAST_SHARE, fill_part, &(Filling){array, random, low, low + values});
}
