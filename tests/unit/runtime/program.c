#include "runtime/program.h"

#include <math.h>

#include "runtime/value.h"
#include "tests/unit/unit.h"

static uint64_t apply(Opcode opcode, tilert_type type, uint64_t a, uint64_t b) {
  uint64_t registers[] = {0, a, b};
  Instruction instruction = {.opcode = opcode, .type = type, .registers = {0, 1, 2}};
  tilert_compute(&(Program){&instruction, 1, 3}, 0, NULL, registers);
  return registers[0];
}

static int64_t on_integers(Opcode opcode, tilert_type type, int64_t a, int64_t b) {
  return (int64_t)apply(opcode, type, (uint64_t)a, (uint64_t)b);
}

static uint64_t f64(double real) { return tilert_from_real(TILERT_F64, real); }
static uint64_t f32(double real) { return tilert_from_real(TILERT_F32, real); }

static void division_never_traps_and_rounds_as_named(void) {
  static const int64_t rows[][6] = {
      // a, b, then div, rem, mod and cdiv
      {7, 2, 3, 1, 1, 4},     {-7, 2, -3, -1, 1, -3}, {7, -2, -3, 1, -1, -3},
      {-7, -2, 3, -1, -1, 4}, {5, 0, 0, 0, 0, 0},     {INT64_MIN, -1, INT64_MIN, 0, 0, INT64_MIN}};
  static const Opcode opcodes[] = {PLAN_DIV, PLAN_REM, PLAN_MOD, PLAN_CDIV};
  for (int row = 0; row < 6; row++) {
    for (int i = 0; i < 4; i++) {
      CU_ASSERT_EQUAL(on_integers(opcodes[i], TILERT_I64, rows[row][0], rows[row][1]),
                      rows[row][2 + i]);
    }
  }
  CU_ASSERT_EQUAL(on_integers(PLAN_DIV, TILERT_I32, INT32_MIN, -1), INT32_MIN);
  CU_ASSERT_EQUAL(apply(PLAN_CDIV, TILERT_U64, UINT64_MAX, 2), UINT64_C(1) << 63);
}

static void integers_keep_their_width_and_sign(void) {
  CU_ASSERT_EQUAL(on_integers(PLAN_ADD, TILERT_I32, INT32_MAX, 1), INT32_MIN);
  CU_ASSERT_EQUAL(on_integers(PLAN_SUB, TILERT_U32, 0, 1), UINT32_MAX);
  CU_ASSERT_EQUAL(on_integers(PLAN_SHL, TILERT_I32, 1, 33), 2);
  CU_ASSERT_EQUAL(on_integers(PLAN_SHR, TILERT_I64, -8, 1), -4);
  CU_ASSERT_EQUAL(on_integers(PLAN_SHR, TILERT_U64, -8, 63), 1);
  CU_ASSERT_EQUAL(on_integers(PLAN_LT, TILERT_U64, -1, 1), 0);
  CU_ASSERT_EQUAL(on_integers(PLAN_MULHI, TILERT_I32, -1, 1), -1);
  CU_ASSERT_EQUAL(on_integers(PLAN_MULHI, TILERT_U64, -1, -1), -2);
  CU_ASSERT_EQUAL(on_integers(PLAN_CLZ, TILERT_I32, 0, 0), 32);
  CU_ASSERT_EQUAL(on_integers(PLAN_CLZ, TILERT_I32, 1, 0), 31);
  CU_ASSERT_EQUAL(on_integers(PLAN_POPCOUNT, TILERT_I32, -1, 0), 32);
  CU_ASSERT_EQUAL(on_integers(PLAN_NOT, TILERT_BOOL, 1, 0), 0);
}

static void rounding_agrees_with_libm(void) {
  static const double reals[] = {
      0, 0.3, 0.5, 0.49999999999999994, 1.5, 2.5, 2.6, 0x1p52 - 0.5, 1e300, INFINITY};
  for (int i = 0; i < 20; i++) {
    double real = i % 2 ? -reals[i / 2] : reals[i / 2];
    CU_ASSERT_EQUAL(apply(PLAN_FLOOR, TILERT_F64, f64(real), 0), f64(floor(real)));
    CU_ASSERT_EQUAL(apply(PLAN_CEIL, TILERT_F64, f64(real), 0), f64(ceil(real)));
    CU_ASSERT_EQUAL(apply(PLAN_ROUND, TILERT_F64, f64(real), 0), f64(nearbyint(real)));
    CU_ASSERT_EQUAL(apply(PLAN_TRUNC, TILERT_F64, f64(real), 0), f64(trunc(real)));
  }
}

static void min_and_max_keep_nan_and_order_zeros(void) {
  CU_ASSERT(isnan(tilert_as_real(TILERT_F32, apply(PLAN_MAX, TILERT_F32, f32(1), f32(NAN)))));
  for (int i = 0; i < 2; i++) {
    uint64_t a = f32(i ? 0.0 : -0.0), b = f32(i ? -0.0 : 0.0);
    CU_ASSERT_EQUAL(apply(PLAN_MIN, TILERT_F32, a, b), f32(-0.0));
    CU_ASSERT_EQUAL(apply(PLAN_MAX, TILERT_F32, a, b), f32(0.0));
  }
}

static void casts_saturate_and_round_once(void) {
  CU_ASSERT_EQUAL(tilert_convert(TILERT_I32, f32(-1e20), TILERT_F32), (uint64_t)(int64_t)INT32_MIN);
  CU_ASSERT_EQUAL(tilert_convert(TILERT_I64, f64(0x1p63), TILERT_F64), INT64_MAX);
  CU_ASSERT_EQUAL(tilert_convert(TILERT_U32, f64(-3), TILERT_F64), 0);
  CU_ASSERT_EQUAL(tilert_convert(TILERT_I64, f64(NAN), TILERT_F64), 0);
  uint64_t just_above_a_tie = (UINT64_C(1) << 60) + (UINT64_C(1) << 36) + 1;
  CU_ASSERT_EQUAL(tilert_convert(TILERT_F32, just_above_a_tie, TILERT_I64), f32(0x1p60 + 0x1p37));
}

UNIT_SUITE(UNIT_TEST(division_never_traps_and_rounds_as_named),
           UNIT_TEST(integers_keep_their_width_and_sign), UNIT_TEST(rounding_agrees_with_libm),
           UNIT_TEST(min_and_max_keep_nan_and_order_zeros),
           UNIT_TEST(casts_saturate_and_round_once))
