// The operators, and the built-in functions that compute a value from values alone.
#ifndef LANG_OPERATORS_H
#define LANG_OPERATORS_H

#include "lang/type.h"

// What the operands may be. All of them are first widened to one type, except in a shift.
typedef enum {
  TAKES_NUMBERS,
  TAKES_INTEGERS,
  TAKES_FLOATS,  // an integer becomes an `f32`
  TAKES_BITS,    // integers or `bool`
  TAKES_BOOLS,
  TAKES_ANY,
} Takes;

// clang-format off
#define OPERATORS(X) /* spelling, operands, takes, gives a bool */  \
  X(OPERATOR_NONE,          "",          0, TAKES_ANY,      false)  \
  X(OPERATOR_ADD,           "+",         2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_SUBTRACT,      "-",         2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_MULTIPLY,      "*",         2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_DIVIDE,        "/",         2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_REMAINDER,     "%",         2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_BIT_AND,       "&",         2, TAKES_BITS,     false)  \
  X(OPERATOR_BIT_OR,        "|",         2, TAKES_BITS,     false)  \
  X(OPERATOR_BIT_XOR,       "^",         2, TAKES_BITS,     false)  \
  X(OPERATOR_SHIFT_LEFT,    "<<",        2, TAKES_INTEGERS, false)  \
  X(OPERATOR_SHIFT_RIGHT,   ">>",        2, TAKES_INTEGERS, false)  \
  X(OPERATOR_EQUAL,         "==",        2, TAKES_ANY,      true)   \
  X(OPERATOR_NOT_EQUAL,     "!=",        2, TAKES_ANY,      true)   \
  X(OPERATOR_LESS,          "<",         2, TAKES_NUMBERS,  true)   \
  X(OPERATOR_AT_MOST,       "<=",        2, TAKES_NUMBERS,  true)   \
  X(OPERATOR_GREATER,       ">",         2, TAKES_NUMBERS,  true)   \
  X(OPERATOR_AT_LEAST,      ">=",        2, TAKES_NUMBERS,  true)   \
  X(OPERATOR_AND,           "&&",        2, TAKES_BOOLS,    true)   \
  X(OPERATOR_OR,            "||",        2, TAKES_BOOLS,    true)   \
  X(OPERATOR_PLUS,          "+",         1, TAKES_NUMBERS,  false)  \
  X(OPERATOR_NEGATE,        "-",         1, TAKES_NUMBERS,  false)  \
  X(OPERATOR_NOT,           "!",         1, TAKES_BOOLS,    true)   \
  X(OPERATOR_COMPLEMENT,    "~",         1, TAKES_INTEGERS, false)  \
  X(OPERATOR_ABS,           "abs",       1, TAKES_NUMBERS,  false)  \
  X(OPERATOR_MIN,           "min",       2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_MAX,           "max",       2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_CLAMP,         "clamp",     3, TAKES_NUMBERS,  false)  \
  X(OPERATOR_MOD,           "mod",       2, TAKES_NUMBERS,  false)  \
  X(OPERATOR_CDIV,          "cdiv",      2, TAKES_INTEGERS, false)  \
  X(OPERATOR_NEXT_POW2,     "next_pow2", 1, TAKES_INTEGERS, false)  \
  X(OPERATOR_POPCOUNT,      "popcount",  1, TAKES_INTEGERS, false)  \
  X(OPERATOR_CLZ,           "clz",       1, TAKES_INTEGERS, false)  \
  X(OPERATOR_MULHI,         "mulhi",     2, TAKES_INTEGERS, false)  \
  X(OPERATOR_FLOOR,         "floor",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_CEIL,          "ceil",      1, TAKES_FLOATS,   false)  \
  X(OPERATOR_ROUND,         "round",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_TRUNC,         "trunc",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_FMA,           "fma",       3, TAKES_FLOATS,   false)  \
  X(OPERATOR_SQRT,          "sqrt",      1, TAKES_FLOATS,   false)  \
  X(OPERATOR_RSQRT,         "rsqrt",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_EXP,           "exp",       1, TAKES_FLOATS,   false)  \
  X(OPERATOR_EXP2,          "exp2",      1, TAKES_FLOATS,   false)  \
  X(OPERATOR_EXPM1,         "expm1",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_LOG,           "log",       1, TAKES_FLOATS,   false)  \
  X(OPERATOR_LOG2,          "log2",      1, TAKES_FLOATS,   false)  \
  X(OPERATOR_LOG1P,         "log1p",     1, TAKES_FLOATS,   false)  \
  X(OPERATOR_POW,           "pow",       2, TAKES_FLOATS,   false)  \
  X(OPERATOR_SIN,           "sin",       1, TAKES_FLOATS,   false)  \
  X(OPERATOR_COS,           "cos",       1, TAKES_FLOATS,   false)  \
  X(OPERATOR_ATAN2,         "atan2",     2, TAKES_FLOATS,   false)  \
  X(OPERATOR_TANH,          "tanh",      1, TAKES_FLOATS,   false)  \
  X(OPERATOR_ERF,           "erf",       1, TAKES_FLOATS,   false)  \
  X(OPERATOR_ISNAN,         "isnan",     1, TAKES_FLOATS,   true)   \
  X(OPERATOR_ISINF,         "isinf",     1, TAKES_FLOATS,   true)
// clang-format on

typedef enum { OPERATORS(AS_ENUMERATOR) OPERATOR_COUNT } Operator;
enum { FIRST_NAMED_OPERATOR = OPERATOR_ABS, MAX_OPERANDS = 3 };

typedef struct {
  const char *spelling;
  int operands;
  Takes takes;
  bool gives_bool;
} OperatorInfo;

extern const OperatorInfo operators[OPERATOR_COUNT];

Operator operator_named(const char *name);  // a built-in function, or OPERATOR_NONE

static inline bool is_shift(Operator op) {
  return op == OPERATOR_SHIFT_LEFT || op == OPERATOR_SHIFT_RIGHT;
}

#endif
