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

// Three uniform values from 0 to 2. The odd divisor fills the low bits, so that sums round.
static inline double real_of(uint64_t bits) {
  enum { MASK = (1 << 21) - 1 };
  return (int32_t)((bits & MASK) + (bits >> 21 & MASK) + (bits >> 42 & MASK)) * (2.0 / MASK) - 3;
}

double random_real(Random *random) { return real_of(next_bits(random)); }

// The inner loop has a fixed length, so that -O2 makes vectors of it.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
__attribute__((target_clones("arch=x86-64-v4", "default")))
#endif
static void
draw_floats(Random random, float *reals, size_t count) {
  enum { BATCH = 64 };
  for (; count >= BATCH; count -= BATCH, reals += BATCH) {
    for (int i = 0; i < BATCH; i++) reals[i] = (float)real_of(next_bits(&random));
  }
  for (size_t i = 0; i < count; i++) reals[i] = (float)random_real(&random);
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
    draw_floats(random, (float *)part->bytes, part->count);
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
