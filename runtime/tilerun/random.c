#include "runtime/tilerun/random.h"

// SplitMix64.
static uint64_t next_bits(Random *random) {
  uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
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

void fill_between(Array *array, Random random, int64_t low, int64_t high) {
  for (size_t i = 0; i < array->count; i++) {
    uint64_t bits = (uint64_t)low + next_bits(&random) % ((uint64_t)high - (uint64_t)low);
    if (tilert_is_float(array->type)) {
      set_element_real(array, i, (double)(int64_t)bits);
    } else {
      set_element_bits(array, i, bits);
    }
  }
}

void fill_random(Array *array, Random random) {
  if (tilert_is_float(array->type)) {
    for (size_t i = 0; i < array->count; i++) set_element_real(array, i, random_real(&random));
    return;
  }
  int64_t values = array->type == TILERT_BOOL ? 2 : tilert_type_bytes(array->type) == 1 ? 256 : 200;
  int64_t low = tilert_is_signed(array->type) ? -values / 2 : 0;
  fill_between(array, random, low, low + values);
}
