// Narrow floats, and the tolerance of `tilerun check`.
#include <math.h>

#include "runtime/tilerun/compare.h"
#include "tests/unit/unit.h"

static uint64_t encode(tilert_type type, double real) {
  uint64_t bits = 0;
  set_element_real(&(Array){.type = type, .count = 1, .bytes = (unsigned char *)&bits}, 0, real);
  return bits;
}

static double decode(tilert_type type, uint64_t bits) {
  return element_real(&(Array){.type = type, .count = 1, .bytes = (unsigned char *)&bits}, 0);
}

static void every_narrow_float_survives_and_ties_go_to_even(void) {
  int wrong = 0;
  for (tilert_type type = TILERT_F16; type <= TILERT_F8E5M2; type++) {
    for (uint64_t bits = 0; bits < UINT64_C(1) << 8 * tilert_type_bytes(type); bits++) {
      double real = decode(type, bits), next = decode(type, bits + 1);
      wrong += !isnan(real) && encode(type, real) != bits;
      wrong +=
          isfinite(real) && isfinite(next) && encode(type, (real + next) / 2) != bits + bits % 2;
    }
  }
  CU_ASSERT_EQUAL(wrong, 0);
}

static void narrow_floats_have_their_known_limits(void) {
  CU_ASSERT(decode(TILERT_F16, 0x7bff) == 65504 && decode(TILERT_F16, 1) == 0x1p-24);
  CU_ASSERT(encode(TILERT_F16, 65519) == 0x7bff && encode(TILERT_F16, 65520) == 0x7c00);
  CU_ASSERT(encode(TILERT_BF16, -1) == 0xbf80 && isinf(decode(TILERT_BF16, 0x7f80)));
  CU_ASSERT(decode(TILERT_F8E4M3, 0x7e) == 448 && isnan(decode(TILERT_F8E4M3, 0x7f)));
  CU_ASSERT(encode(TILERT_F8E4M3, 1e9) == 0x7e && encode(TILERT_F8E4M3, -INFINITY) == 0xfe);
  CU_ASSERT(decode(TILERT_F8E5M2, 0x7b) == 57344 && encode(TILERT_F8E5M2, 1e9) == 0x7c);
}

static Array two_floats(float *values) {
  return (Array){
      .type = TILERT_F32, .rank = 1, .shape = {2}, .count = 2, .bytes = (unsigned char *)values};
}

// Beside an element of 1.
static bool accepts(float got, float want, float spread) {
  Array tested = two_floats((float[]){got, 1}), exact = two_floats((float[]){want, 1});
  Array high = two_floats((float[]){want + spread, 1}),
        low = two_floats((float[]){want - spread, 1});
  return compare_arrays("y", &tested, &(Expected){.values = &exact, .high = &high, .low = &low}) ==
         TILERT_OK;
}

static void the_tolerance_follows_the_spread_of_the_sums(void) {
  CU_ASSERT(accepts(1.0000005F, 1, 0) && !accepts(1.0001F, 1, 0));
  CU_ASSERT(accepts(0.003F, 0, 0.001F) && !accepts(0.005F, 0, 0.001F));
  CU_ASSERT_STRING_EQUAL(tilert_message(), "y[0] is 0.005, expected 0; 1 of 2 elements differ");
}

static void nan_and_infinity_match_only_themselves(void) {
  CU_ASSERT(accepts(-NAN, NAN, 0) && !accepts(1, NAN, 0) && !accepts(NAN, 1, 1));
  CU_ASSERT(!accepts(3e38F, INFINITY, 0) && !accepts(-INFINITY, INFINITY, 0) &&
            !accepts(5, 1, INFINITY));
}

UNIT_SUITE(UNIT_TEST(every_narrow_float_survives_and_ties_go_to_even),
           UNIT_TEST(narrow_floats_have_their_known_limits),
           UNIT_TEST(the_tolerance_follows_the_spread_of_the_sums),
           UNIT_TEST(nan_and_infinity_match_only_themselves))
