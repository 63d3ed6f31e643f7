#include "lang/constant.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lang/limits.h"

__extension__ typedef unsigned __int128 ExactBits;

Constant bool_constant(bool value) { return (Constant){.kind = CONSTANT_BOOL, .integer = value}; }
Constant integer_constant(Exact value) {
  return (Constant){.kind = CONSTANT_INTEGER, .integer = value};
}
Constant float_constant(double value) { return (Constant){.kind = CONSTANT_FLOAT, .real = value}; }

bool parse_number(const char *text, Constant *result) {
  char digits[MAX_NAME_BYTES + 1] = {0};
  for (int size = 0; *text && size < MAX_NAME_BYTES; text++) {
    if (*text != '_') digits[size++] = (char)tolower((unsigned char)*text);
  }
  bool is_hex = digits[1] == 'x';
  if (!is_hex && strpbrk(digits, ".e")) {
    *result = float_constant(strtod(digits, NULL));
    return !isinf(result->real);
  }
  Exact value = 0;
  for (const char *at = digits + (is_hex ? 2 : 0); *at; at++) {
    int digit = *at >= 'a' ? *at - 'a' + 10 : *at - '0';
    if (__builtin_mul_overflow(value, is_hex ? 16 : 10, &value) ||
        __builtin_add_overflow(value, digit, &value)) {
      return false;
    }
  }
  *result = integer_constant(value);
  return true;
}

bool same_constant(Constant constant, Constant other) {
  if (constant.kind != other.kind) return false;
  if (constant.kind != CONSTANT_FLOAT) return constant.integer == other.integer;
  return constant_bits(constant, TYPE_F64) == constant_bits(other, TYPE_F64);
}

static int width_of(Type type) { return type == TYPE_VOID ? 64 : 8 * type_bytes(type); }
static Exact lowest(Type type) { return is_signed(type) ? -((Exact)1 << (width_of(type) - 1)) : 0; }
static Exact highest(Type type) { return ((Exact)1 << (width_of(type) - is_signed(type))) - 1; }

static Exact wrap(Exact value, Type type) {
  Exact span = (Exact)1 << width_of(type);
  value &= span - 1;
  return value > highest(type) ? value - span : value;
}

bool fits_type(Constant constant, Type type) {
  if (constant.kind == CONSTANT_BOOL || type == TYPE_BOOL) {
    return constant.kind == CONSTANT_BOOL && type == TYPE_BOOL;
  }
  if (is_float(type)) return true;
  return constant.kind == CONSTANT_INTEGER && constant.integer >= lowest(type) &&
         constant.integer <= highest(type);
}

// To nearest, ties to even, with subnormals. A `long double` holds every 64-bit integer.
static double round_to(long double value, Type type) {
  static const struct {
    int digits, lowest_exponent;
    double largest;
  } formats[TYPE_COUNT] = {
      [TYPE_F32] = {24, -125, FLT_MAX},    [TYPE_TF32] = {11, -125, 0x1.ffcp127},
      [TYPE_BF16] = {8, -125, 0x1.fep127}, [TYPE_F16] = {11, -13, 65504},
      [TYPE_F8E4M3] = {4, -5, 448},        [TYPE_F8E5M2] = {3, -13, 57344},
  };
  if (type == TYPE_F64 || isnan(value)) return (double)value;
  int exponent = 0;
  frexpl(value, &exponent);
  if (exponent < formats[type].lowest_exponent) exponent = formats[type].lowest_exponent;
  int unit = exponent - formats[type].digits;
  double rounded = (double)ldexpl(nearbyintl(ldexpl(value, -unit)), unit);
  if (fabs(rounded) <= formats[type].largest) return rounded;
  return copysign(type == TYPE_F8E4M3 ? formats[type].largest : INFINITY, rounded);
}

Constant convert_constant(Constant constant, Type type) {
  bool was_float = constant.kind == CONSTANT_FLOAT;
  if (type == TYPE_BOOL)
    return bool_constant(was_float ? constant.real != 0 : constant.integer != 0);
  if (is_float(type)) {
    return float_constant(
        round_to(was_float ? constant.real : (long double)constant.integer, type));
  }
  if (!was_float) return integer_constant(wrap(constant.integer, type));
  if (isnan(constant.real)) return integer_constant(0);
  if (constant.real <= (double)lowest(type)) return integer_constant(lowest(type));
  if (constant.real >= (double)highest(type)) return integer_constant(highest(type));
  return integer_constant((Exact)constant.real);
}

typedef union {
  double real;
  uint64_t bits;
} DoubleBits;

typedef union {
  float real;
  uint32_t bits;
} FloatBits;

uint64_t constant_bits(Constant constant, Type type) {
  if (type == TYPE_F64) return (DoubleBits){.real = constant.real}.bits;
  if (type == TYPE_F32) return (FloatBits){.real = (float)constant.real}.bits;
  return (uint64_t)constant.integer;
}

Constant constant_from_bits(uint64_t bits, Type type) {
  if (type == TYPE_F64) return float_constant((DoubleBits){.bits = bits}.real);
  if (type == TYPE_F32) return float_constant((FloatBits){.bits = (uint32_t)bits}.real);
  return convert_constant(integer_constant(bits), type);
}

static const char *float_text(Arena *arena, double value) {
  if (isnan(value)) return "nan";
  if (isinf(value)) return value < 0 ? "-inf" : "inf";
  if (value == trunc(value) && fabs(value) < 1e15) return arena_format(arena, "%.1f", value);
  for (int digits = 1;; digits++) {
    const char *text = arena_format(arena, "%.*g", digits, value);
    if (strtod(text, NULL) == value)
      return strpbrk(text, ".e") ? text : arena_format(arena, "%s.0", text);
  }
}

const char *constant_text(Arena *arena, Constant constant) {
  if (constant.kind == CONSTANT_BOOL) return constant.integer ? "true" : "false";
  if (constant.kind == CONSTANT_FLOAT) return float_text(arena, constant.real);
  char digits[48], *first = digits + sizeof(digits);
  ExactBits rest =
      constant.integer < 0 ? -(ExactBits)constant.integer : (ExactBits)constant.integer;
  do {
    *--first = (char)('0' + rest % 10);
    rest /= 10;
  } while (rest);
  if (constant.integer < 0) *--first = '-';
  return arena_copy(arena, first, (size_t)(digits + sizeof(digits) - first));
}

static int significant_bits(Exact value) {
  int count = 0;
  for (; value > 0; value >>= 1) count++;
  return count;
}

static bool shift(Operator op, Type type, Exact value, Exact count, Exact *result) {
  if (type != TYPE_VOID || count < 0) count &= width_of(type) - 1;
  if (op == OPERATOR_SHIFT_RIGHT) {
    *result = value >> (count < 127 ? count : 127);
    return true;
  }
  *result = 0;
  return value == 0 || (count < 127 && !__builtin_mul_overflow(value, (Exact)1 << count, result));
}

static bool divide(Operator op, Exact left, Exact right, Exact *result) {
  *result = 0;
  if (right == 0) return true;
  bool wants_quotient = op == OPERATOR_DIVIDE || op == OPERATOR_CDIV;
  if (right == -1) return !wants_quotient || !__builtin_sub_overflow(0, left, result);
  Exact remainder = left % right;
  bool same_sign = (remainder < 0) == (right < 0);
  *result = wants_quotient ? left / right : remainder;
  if (remainder && op == OPERATOR_CDIV && same_sign) ++*result;
  if (remainder && op == OPERATOR_MOD && !same_sign) *result += right;
  return true;
}

// On overflow the result still has the right low bits.
static bool fold_integers(Operator op, Type type, const Constant *operands, Exact *result) {
  Exact left = operands[0].integer, right = operands[operators[op].operands > 1].integer;
  uint64_t bits = (uint64_t)left & (UINT64_MAX >> (64 - width_of(type)));
  switch (op) {
    case OPERATOR_ADD: return !__builtin_add_overflow(left, right, result);
    case OPERATOR_SUBTRACT: return !__builtin_sub_overflow(left, right, result);
    case OPERATOR_MULTIPLY: return !__builtin_mul_overflow(left, right, result);
    case OPERATOR_NEGATE: return !__builtin_sub_overflow(0, left, result);
    case OPERATOR_ABS: return !__builtin_mul_overflow(left, left < 0 ? -1 : 1, result);
    case OPERATOR_DIVIDE:
    case OPERATOR_REMAINDER:
    case OPERATOR_CDIV:
    case OPERATOR_MOD: return divide(op, left, right, result);
    case OPERATOR_SHIFT_LEFT:
    case OPERATOR_SHIFT_RIGHT: return shift(op, type, left, right, result);
    case OPERATOR_NEXT_POW2:
      return shift(OPERATOR_SHIFT_LEFT, type, 1, left > 1 ? significant_bits(left - 1) : 0, result);
    case OPERATOR_AND:
    case OPERATOR_BIT_AND: *result = left & right; break;
    case OPERATOR_OR:
    case OPERATOR_BIT_OR: *result = left | right; break;
    case OPERATOR_BIT_XOR: *result = left ^ right; break;
    case OPERATOR_NOT: *result = !left; break;
    case OPERATOR_COMPLEMENT: *result = ~left; break;
    case OPERATOR_MIN: *result = left < right ? left : right; break;
    case OPERATOR_MAX: *result = left > right ? left : right; break;
    case OPERATOR_POPCOUNT: *result = __builtin_popcountll(bits); break;
    case OPERATOR_CLZ: *result = width_of(type) - significant_bits(bits); break;
    case OPERATOR_MULHI:
      *result = (Exact)((ExactBits)left * (ExactBits)right) >> width_of(type);
      break;
    default: *result = left; break;
  }
  return true;
}

static double float_extreme(double left, double right, bool wants_lower) {
  if (isnan(left) || isnan(right)) return NAN;
  bool left_is_lower = left < right || (left == right && signbit(left));
  return left_is_lower == wants_lower ? left : right;
}

static double floored_remainder(double left, double right) {
  double remainder = fmod(left, right);
  if (remainder == 0) return copysign(0, right);
  return (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

static double fold_floats(Operator op, Type type, const Constant *operands) {
  static double (*const unary[OPERATOR_COUNT])(double) = {
      [OPERATOR_ABS] = fabs,   [OPERATOR_FLOOR] = floor, [OPERATOR_CEIL] = ceil,
      [OPERATOR_ROUND] = rint, [OPERATOR_TRUNC] = trunc, [OPERATOR_SQRT] = sqrt,
      [OPERATOR_EXP] = exp,    [OPERATOR_EXP2] = exp2,   [OPERATOR_EXPM1] = expm1,
      [OPERATOR_LOG] = log,    [OPERATOR_LOG2] = log2,   [OPERATOR_LOG1P] = log1p,
      [OPERATOR_SIN] = sin,    [OPERATOR_COS] = cos,     [OPERATOR_TANH] = tanh,
      [OPERATOR_ERF] = erf,
  };
  double left = operands[0].real, right = operands[operators[op].operands > 1].real;
  switch (op) {
    case OPERATOR_ADD: return left + right;
    case OPERATOR_SUBTRACT: return left - right;
    case OPERATOR_MULTIPLY: return left * right;
    case OPERATOR_DIVIDE: return left / right;
    case OPERATOR_REMAINDER: return fmod(left, right);
    case OPERATOR_MOD: return floored_remainder(left, right);
    case OPERATOR_NEGATE: return -left;
    case OPERATOR_MIN:
    case OPERATOR_MAX: return float_extreme(left, right, op == OPERATOR_MIN);
    case OPERATOR_RSQRT: return 1 / sqrt(left);
    case OPERATOR_POW: return pow(left, right);
    case OPERATOR_ATAN2: return atan2(left, right);
    case OPERATOR_FMA:
      if (type == TYPE_F32) return fmaf((float)left, (float)right, (float)operands[2].real);
      return fma(left, right, operands[2].real);
    default: return unary[op] ? unary[op](left) : left;
  }
}

static bool is_below(Constant left, Constant right) {
  return left.kind == CONSTANT_FLOAT ? left.real < right.real : left.integer < right.integer;
}

static bool is_equal(Constant left, Constant right) {
  return left.kind == CONSTANT_FLOAT ? left.real == right.real : left.integer == right.integer;
}

static bool test(Operator op, Constant left, Constant right) {
  switch (op) {
    case OPERATOR_EQUAL: return is_equal(left, right);
    case OPERATOR_NOT_EQUAL: return !is_equal(left, right);
    case OPERATOR_LESS: return is_below(left, right);
    case OPERATOR_GREATER: return is_below(right, left);
    case OPERATOR_AT_MOST: return is_below(left, right) || is_equal(left, right);
    case OPERATOR_AT_LEAST: return is_below(right, left) || is_equal(left, right);
    case OPERATOR_ISNAN: return isnan(left.real);
    default: return isinf(left.real);
  }
}

bool fold_operator(Operator op, Type type, const Constant *operands, Constant *result) {
  if (op == OPERATOR_CLAMP) {
    Constant pair[] = {operands[0], operands[2]};
    return fold_operator(OPERATOR_MAX, type, operands, &pair[0]) &&
           fold_operator(OPERATOR_MIN, type, pair, result);
  }
  if (operators[op].gives_bool && operators[op].takes != TAKES_BOOLS) {
    *result = bool_constant(test(op, operands[0], operands[operators[op].operands - 1]));
    return true;
  }
  Constant folded = {.kind = operands[0].kind};
  bool is_exact = true;
  if (folded.kind == CONSTANT_FLOAT) {
    folded.real = fold_floats(op, type, operands);
  } else {
    is_exact = fold_integers(op, type, operands, &folded.integer);
  }
  *result = type == TYPE_VOID ? folded : convert_constant(folded, type);
  return is_exact || type != TYPE_VOID;
}
