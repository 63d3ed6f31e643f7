// Values known at compile time. A literal has no type yet: its integers are exact, and its floats
// are `f64`. A typed constant wraps and rounds as the same arithmetic would at run time.
#ifndef LANG_CONSTANT_H
#define LANG_CONSTANT_H

#include <stdint.h>

#include "lang/arena.h"
#include "lang/operators.h"

__extension__ typedef __int128 Exact;

typedef enum { CONSTANT_BOOL, CONSTANT_INTEGER, CONSTANT_FLOAT } ConstantKind;

typedef struct {
  ConstantKind kind;
  double real;
  Exact integer;  // a `bool` too
} Constant;

Constant bool_constant(bool value);
Constant integer_constant(Exact value);
Constant float_constant(double value);
bool parse_number(const char *text, Constant *result);  // a token; false if it is too large

bool same_constant(Constant constant, Constant other);
bool fits_type(Constant constant, Type type);  // rounding aside, converting it changes nothing
Constant convert_constant(Constant constant, Type type);  // as a cast does
uint64_t constant_bits(Constant constant, Type type);     // as a register holds that value type
Constant constant_from_bits(uint64_t bits, Type type);
const char *constant_text(Arena *arena, Constant constant);  // as Tile and `-D` spell it

// The operands have one kind, and `type`: TYPE_VOID for literals. False if an exact integer passes
// 127 bits.
bool fold_operator(Operator op, Type type, const Constant *operands, Constant *result);

#endif
