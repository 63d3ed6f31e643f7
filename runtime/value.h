// Values as a register holds them: integers sign- or zero-extended, an f32 in the low half.
#ifndef RUNTIME_VALUE_H
#define RUNTIME_VALUE_H

#include "runtime/tilert.h"

enum { VALUE_TEXT_BYTES = 32 };

static inline bool tilert_is_float(tilert_type type) {
  return type == TILERT_F32 || type == TILERT_F64 || type >= TILERT_F16;
}

static inline bool tilert_is_signed(tilert_type type) {  // a signed integer
  return type == TILERT_I32 || type == TILERT_I64 || type == TILERT_I8 || type == TILERT_I16;
}

static inline bool tilert_is_value_type(tilert_type type) {  // not narrow
  return type >= TILERT_BOOL && type <= TILERT_F64;
}

uint64_t tilert_wrap_narrower(tilert_type type, uint64_t bits);

// Drops what `type` has no room for. Plans mostly compute in 64 bits, where that is nothing.
static inline uint64_t tilert_wrap(tilert_type type, uint64_t bits) {
  if (type == TILERT_I64 || type == TILERT_U64) return bits;
  return type == TILERT_BOOL ? bits & 1 : tilert_wrap_narrower(type, bits);
}

double tilert_as_real(tilert_type type, uint64_t bits);  // of an f32 or f64
uint64_t tilert_from_real(tilert_type type, double real);
uint64_t tilert_convert(tilert_type to, uint64_t bits, tilert_type from);  // a Tile cast

// A float gets the fewest digits that read back as the same value. Returns `text`.
char *tilert_format_value(char text[VALUE_TEXT_BYTES], tilert_type type, uint64_t bits);

#endif
