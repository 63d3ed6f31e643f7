#include "runtime/tilerun/random.h"

#define STEP UINT64_C(0x9e3779b97f4a7c15)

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

Draws usual_draws(tilert_type type, Random random) {
  int64_t values = type == TILERT_BOOL ? 2 : tilert_type_bytes(type) == 1 ? 256 : 200;
  if (tilert_is_float(type)) values = 0;
  int64_t low = tilert_is_signed(type) ? -values / 2 : 0;
  return (Draws){random, low, low + values};
}

// Each element takes one draw.
void draw_part(const Draws *draws, size_t first, Array *part) {
  Random random = {draws->random.state + first * STEP};
  uint64_t span = (uint64_t)draws->high - (uint64_t)draws->low;
  if (!span && part->type == TILERT_F32) {
    float *reals = (float *)part->bytes;
    for (size_t i = 0, count = part->count; i < count; i++) reals[i] = (float)random_real(&random);
    return;
  }
  for (size_t i = 0; i < part->count; i++) {
    if (!span) {
      set_element_real(part, i, random_real(&random));
      continue;
    }
    uint64_t bits = (uint64_t)draws->low + next_bits(&random) % span;
    if (tilert_is_float(part->type)) {
      set_element_real(part, i, (double)(int64_t)bits);
    } else {
      set_element_bits(part, i, bits);
    }
  }
}
