#include "runtime/tolerance.h"

#include "runtime/value.h"

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

static double power_of_two(int exponent) {
  return tilert_as_real(TILERT_F64, (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

// f8e4m3 has no infinity, and only its last pattern is nan.
Encoding tilert_encoding(tilert_type type) {
  static const uint8_t fractions[] = {[TILERT_F32] = 23, [TILERT_F64] = 52,   [TILERT_F16] = 10,
                                      [TILERT_BF16] = 7, [TILERT_F8E4M3] = 3, [TILERT_F8E5M2] = 2};
  int bytes = tilert_type_bytes(type), fraction_bits = fractions[type];
  uint64_t mask = UINT64_MAX >> (64 - 8 * bytes);
  Encoding encoding = {.bytes = (uint64_t)bytes, .mask = mask, .magnitude = mask, .infinity = mask};
  if (!tilert_is_float(type)) return encoding;
  encoding.magnitude >>= 1;
  encoding.infinity = encoding.magnitude >> fraction_bits << fraction_bits;
  encoding.largest = encoding.infinity - 1;
  if (type == TILERT_F8E4M3) encoding.largest = encoding.infinity = encoding.magnitude - 1;
  encoding.shift = (uint64_t)(DOUBLE_FRACTION_BITS - fraction_bits);
  encoding.scale = power_of_two(DOUBLE_BIAS - (int)(encoding.magnitude >> fraction_bits >> 1));
  return encoding;
}

double tilert_decode(const Encoding *encoding, uint64_t bits) {
  uint64_t magnitude = bits & encoding->magnitude;
  if (magnitude > encoding->infinity) return __builtin_nan("");
  double real = magnitude > encoding->largest
                    ? __builtin_inf()
                    : tilert_as_real(TILERT_F64, magnitude << encoding->shift) * encoding->scale;
  return bits == magnitude ? real : -real;
}

double tilert_epsilon(const Encoding *encoding) {
  return power_of_two((int)encoding->shift - DOUBLE_FRACTION_BITS);
}

// A narrow result is computed in f32, so it lands on a neighbour at worst, but a narrow value on
// the way to it may do so too. The errors of an f32 or f64 computation show in full.
Slack tilert_slack(tilert_type type, double typical) {
  Encoding encoding = tilert_encoding(type);
  double unit = tilert_epsilon(&encoding), smallest = tilert_decode(&encoding, 1);
  if (tilert_is_value_type(type)) return (Slack){16 * unit, 64 * unit * typical + smallest};
  return (Slack){unit, (unit < 0x1p-7 ? unit : 0x1p-7) * typical + smallest};
}

bool tilert_agrees(const Comparison *comparison, uint64_t got, uint64_t want) {
  const Encoding *encoding = &comparison->encoding;
  if (got == want) return true;
  uint64_t a = got & encoding->magnitude, b = want & encoding->magnitude;
  if (a > encoding->infinity && b > encoding->infinity) return true;
  if (a > encoding->largest || b > encoding->largest) return false;
  double wanted = tilert_decode(encoding, want);
  return __builtin_fabs(tilert_decode(encoding, got) - wanted) <=
         comparison->slack.relative * __builtin_fabs(wanted) + comparison->slack.absolute;
}
