// Arithmetic on constants, exactly as a device would do it.
#include <math.h>

#include "compiler/ir/fold.h"

__extension__ typedef __int128 Exact;
__extension__ typedef unsigned __int128 ExactUnsigned;

static Exact exact(const Node *constant) {
  return constant->type == TYPE_U64 ? (Exact)constant->number : (Exact)integer_of(constant);
}

static Exact divide(Operation operation, Exact a, Exact b) {
  if (b == 0) return 0;
  Exact rest = a % b;
  bool same_sign = (rest < 0) == (b < 0);
  switch (operation) {
    case IR_DIV: return a / b;
    case IR_CDIV: return a / b + (rest != 0 && same_sign);
    case IR_MOD: return rest != 0 && !same_sign ? rest + b : rest;
    default: return rest;
  }
}

static Node *evaluate_integer(Kernel *kernel, const Node *sketch) {
  Type type = sketch->operands[0]->type;
  int width = 8 * type_bytes(type);
  Exact a = exact(sketch->operands[0]), b = exact(sketch->operands[sketch->operand_count - 1]);
  uint64_t bits = width == 64 ? (uint64_t)a : (uint32_t)a;
  ExactUnsigned product = (ExactUnsigned)a * (ExactUnsigned)b;
  Exact result;
  switch (sketch->operation) {
    case IR_ADD: result = a + b; break;
    case IR_SUB: result = a - b; break;
    case IR_MUL: result = (uint64_t)product; break;
    case IR_MULHI: result = (uint64_t)(product >> width); break;
    case IR_DIV:
    case IR_CDIV:
    case IR_REM:
    case IR_MOD: result = divide(sketch->operation, a, b); break;
    case IR_MIN: result = a < b ? a : b; break;
    case IR_MAX: result = a < b ? b : a; break;
    case IR_NEG: result = -a; break;
    case IR_ABS: result = a < 0 ? -a : a; break;
    case IR_EQ: result = a == b; break;
    case IR_NE: result = a != b; break;
    case IR_LT: result = a < b; break;
    case IR_LE: result = a <= b; break;
    case IR_AND: result = a & b; break;
    case IR_OR: result = a | b; break;
    case IR_XOR: result = a ^ b; break;
    case IR_NOT: result = type == TYPE_BOOL ? !a : ~a; break;
    case IR_SHL: result = bits << (int)(b & (width - 1)); break;
    case IR_SHR: result = a >> (int)(b & (width - 1)); break;
    case IR_CLZ: result = bits ? __builtin_clzll(bits) - (64 - width) : width; break;
    case IR_POPCOUNT: result = __builtin_popcountll(bits); break;
    default: return NULL;
  }
  return make_constant(kernel, sketch->type, (uint64_t)result);
}

static double extreme(double a, double b, bool largest) {
  if (isnan(a) || isnan(b)) return NAN;
  bool a_is_less = a == b ? signbit(a) != 0 : a < b;
  return a_is_less == largest ? b : a;
}

// Rounding an f64 result to f32 gives the correctly rounded f32 one for all of these.
static Node *evaluate_float(Kernel *kernel, const Node *sketch) {
  double a = float_of(sketch->operands[0]);
  double b = float_of(sketch->operands[sketch->operand_count - 1]);
  double result;
  switch (sketch->operation) {
    case IR_EQ: return make_bool(kernel, a == b);
    case IR_NE: return make_bool(kernel, a != b);
    case IR_LT: return make_bool(kernel, a < b);
    case IR_LE: return make_bool(kernel, a <= b);
    case IR_ADD: result = a + b; break;
    case IR_SUB: result = a - b; break;
    case IR_MUL: result = a * b; break;
    case IR_DIV: result = a / b; break;
    case IR_MIN: result = extreme(a, b, false); break;
    case IR_MAX: result = extreme(a, b, true); break;
    case IR_NEG: result = -a; break;
    case IR_ABS: result = fabs(a); break;
    case IR_FLOOR: result = floor(a); break;
    case IR_CEIL: result = ceil(a); break;
    case IR_ROUND: result = nearbyint(a); break;
    case IR_TRUNC: result = trunc(a); break;
    case IR_SQRT: result = sqrt(a); break;
    default: return NULL;
  }
  return make_float(kernel, sketch->type, result);
}

static Node *convert(Kernel *kernel, Type type, const Node *from) {
  if (!is_float(from->type)) {
    if (type == TYPE_F32) return make_float(kernel, type, (float)exact(from));
    if (type == TYPE_F64) return make_float(kernel, type, (double)exact(from));
    return make_constant(kernel, type, from->number);
  }
  double value = float_of(from);
  if (is_float(type)) return make_float(kernel, type, value);
  if (type == TYPE_BOOL) return make_bool(kernel, value != 0);
  int magnitude = 8 * type_bytes(type) - is_signed(type);
  Exact limit = (Exact)1 << magnitude, lowest = is_signed(type) ? -limit : 0;
  Exact result = isnan(value)              ? 0
                 : value >= (double)limit  ? limit - 1
                 : value <= (double)lowest ? lowest
                                           : (Exact)value;
  return make_constant(kernel, type, (uint64_t)result);
}

Node *evaluate(Kernel *kernel, const Node *sketch) {
  for (int i = 0; i < sketch->operand_count; i++) {
    if (!is_constant(sketch->operands[i])) return NULL;
  }
  const Node *first = sketch->operands[0];
  if (sketch->operation == IR_CONVERT) return convert(kernel, sketch->type, first);
  if (sketch->operation == IR_BITCAST) return make_constant(kernel, sketch->type, first->number);
  return is_float(first->type) ? evaluate_float(kernel, sketch) : evaluate_integer(kernel, sketch);
}
