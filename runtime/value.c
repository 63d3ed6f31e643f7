#include "runtime/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/status.h"

// In the order of `tilert_type`.
static const struct {
  char name[8];
  uint8_t bytes;
} type_table[] = {{"any", 0}, {"bool", 1}, {"i32", 4},    {"u32", 4},   {"i64", 8}, {"u64", 8},
                  {"f32", 4}, {"f64", 8},  {"i8", 1},     {"u8", 1},    {"i16", 2}, {"u16", 2},
                  {"f16", 2}, {"bf16", 2}, {"f8e4m3", 1}, {"f8e5m2", 1}};

static bool is_known_type(tilert_type type) { return (unsigned)type < COUNT_OF(type_table); }

const char *tilert_type_name(tilert_type type) {
  return is_known_type(type) ? type_table[type].name : "unknown";
}

int tilert_type_bytes(tilert_type type) { return is_known_type(type) ? type_table[type].bytes : 0; }

tilert_type tilert_type_named(const char *name) {
  for (int type = TILERT_BOOL; type < COUNT_OF(type_table); type++) {
    if (strcmp(name, type_table[type].name) == 0) return (tilert_type)type;
  }
  return TILERT_ANY_TYPE;
}

uint64_t tilert_wrap_narrower(tilert_type type, uint64_t bits) {
  int spare = 64 - 8 * type_table[type].bytes;
  bits <<= spare;
  return tilert_is_signed(type) ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

typedef union {
  float real;
  uint32_t bits;
} SingleBits;

typedef union {
  double real;
  uint64_t bits;
} DoubleBits;

double tilert_as_real(tilert_type type, uint64_t bits) {
  if (type == TILERT_F32) return (SingleBits){.bits = (uint32_t)bits}.real;
  return (DoubleBits){.bits = bits}.real;
}

uint64_t tilert_from_real(tilert_type type, double real) {
  if (type == TILERT_F32) return (SingleBits){.real = (float)real}.bits;
  return (DoubleBits){.real = real}.bits;
}

static uint64_t saturate(tilert_type type, double real) {
  if (__builtin_isnan(real)) return 0;
  bool is_signed = tilert_is_signed(type);
  uint64_t highest = UINT64_MAX >> (64 - 8 * type_table[type].bytes + is_signed);
  if (real >= (double)highest) return highest;
  if (!is_signed) return real <= 0 ? 0 : (uint64_t)real;
  return real <= (double)(int64_t)~highest ? ~highest : (uint64_t)(int64_t)real;
}

uint64_t tilert_convert(tilert_type to, uint64_t bits, tilert_type from) {
  if (tilert_is_float(from)) {
    double real = tilert_as_real(from, bits);
    if (to == TILERT_BOOL) return real != 0;
    return tilert_is_float(to) ? tilert_from_real(to, real) : saturate(to, real);
  }
  if (to == TILERT_BOOL) return bits != 0;
  bool is_signed = tilert_is_signed(from);
  // Going through a double on the way to an f32 would round twice.
  if (to == TILERT_F32) return tilert_from_real(to, is_signed ? (float)(int64_t)bits : (float)bits);
  if (to != TILERT_F64) return tilert_wrap(to, bits);
  return tilert_from_real(to, is_signed ? (double)(int64_t)bits : (double)bits);
}

static void format_real(char *text, tilert_type type, double real) {
  // %g drops trailing zeros, and with six digits it spells 100000 out.
  for (int digits = 6; digits <= 17; digits++) {
    snprintf(text, VALUE_TEXT_BYTES, "%.*g", digits, real);
    if ((type == TILERT_F32 ? strtof(text, NULL) : strtod(text, NULL)) == real) break;
  }
  char *comma = strchr(text, ',');  // the application's locale may have put one
  if (comma) *comma = '.';
}

char *tilert_format_value(char text[VALUE_TEXT_BYTES], tilert_type type, uint64_t bits) {
  bits = tilert_wrap(type, bits);
  if (type == TILERT_BOOL) {
    snprintf(text, VALUE_TEXT_BYTES, "%s", bits ? "true" : "false");
  } else if (tilert_is_signed(type)) {
    snprintf(text, VALUE_TEXT_BYTES, "%" PRId64, (int64_t)bits);
  } else if (!tilert_is_float(type)) {
    snprintf(text, VALUE_TEXT_BYTES, "%" PRIu64, bits);
  } else if (__builtin_isnan(tilert_as_real(type, bits))) {
    snprintf(text, VALUE_TEXT_BYTES, "nan");
  } else {
    format_real(text, type, tilert_as_real(type, bits));
  }
  return text;
}
