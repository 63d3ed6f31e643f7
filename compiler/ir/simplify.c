// Algebra on integers and conditions. Floats are left as written, since nearly no law holds for
// them. Constants move outward, so `(i + 1) * 4 + j` is `(i * 4 + j) + 4` and neighbours share a
// base.
#include "compiler/ir/fold.h"

static bool is(const Node *node, Operation operation) { return node->operation == operation; }

static bool has_constant(const Node *node, Operation operation) {
  return is(node, operation) && is_constant(node->operands[1]);
}

// What remains of a sum without `term`, or NULL if that is not one of its two terms.
static Node *other_term(const Node *sum, const Node *term) {
  if (!is(sum, IR_ADD)) return NULL;
  return sum->operands[0] == term   ? sum->operands[1]
         : sum->operands[1] == term ? sum->operands[0]
                                    : NULL;
}

static Node *simplify_add(Kernel *kernel, Node *a, Node *b) {
  if (is_integer_constant(b, 0)) return a;
  if (has_constant(a, IR_ADD)) {
    if (is_constant(b))
      return make_add(kernel, a->operands[0], make_add(kernel, a->operands[1], b));
    return make_add(kernel, make_add(kernel, a->operands[0], b), a->operands[1]);
  }
  if (has_constant(b, IR_ADD)) return simplify_add(kernel, b, a);
  if (is(a, IR_SUB) && a->operands[1] == b) return a->operands[0];
  if (is(b, IR_SUB) && b->operands[1] == a) return b->operands[0];
  return NULL;
}

static Node *simplify_sub(Kernel *kernel, Node *a, Node *b) {
  if (a == b) return make_integer(kernel, a->type, 0);
  if (is_constant(b)) return make_add(kernel, a, make_unary(kernel, IR_NEG, b));
  if (has_constant(a, IR_ADD)) {
    return make_add(kernel, make_sub(kernel, a->operands[0], b), a->operands[1]);
  }
  if (has_constant(b, IR_ADD)) {
    return make_sub(kernel, make_sub(kernel, a, b->operands[0]), b->operands[1]);
  }
  if (other_term(a, b)) return other_term(a, b);
  if (other_term(b, a)) return make_unary(kernel, IR_NEG, other_term(b, a));
  if (is(b, IR_SUB) && b->operands[0] == a) return b->operands[1];
  for (int i = 0; is(b, IR_ADD) && i < 2; i++) {
    Node *rest = other_term(a, b->operands[i]);
    if (rest) return make_sub(kernel, rest, b->operands[1 - i]);
  }
  return NULL;
}

static Node *simplify_mul(Kernel *kernel, Node *a, Node *b) {
  if (!is_constant(b)) return NULL;
  if (is_integer_constant(b, 0)) return b;
  if (is_integer_constant(b, 1)) return a;
  if (has_constant(a, IR_MUL))
    return make_mul(kernel, a->operands[0], make_mul(kernel, a->operands[1], b));
  if (has_constant(a, IR_ADD)) {
    return make_add(kernel, make_mul(kernel, a->operands[0], b),
                    make_mul(kernel, a->operands[1], b));
  }
  return NULL;
}

static bool is_at_most(const Node *a, const Node *b) {
  if (a == b || (is(a, IR_MIN) && (a->operands[0] == b || a->operands[1] == b))) return true;
  if (is(b, IR_MAX) && (b->operands[0] == a || b->operands[1] == a)) return true;
  return has_order(a) && has_order(b) && a->range.high <= b->range.low;
}

// The lowest bits of `c` in `a + c`, of the `bits` that are zero in `a`. They cannot carry, so the
// elements of a vector share their quotients and comparisons.
static int64_t loose_bits(const Node *sum, int bits) {
  if (!has_constant(sum, IR_ADD) || !is_signed(sum->type)) return 0;
  if (sum->operands[0]->range.zeros < bits) bits = sum->operands[0]->range.zeros;
  return integer_of(sum->operands[1]) & (((int64_t)1 << (bits < 30 ? bits : 30)) - 1);
}

static Node *simplify_natural_division(Kernel *kernel, Operation operation, Node *a, Node *b) {
  int64_t loose = operation == IR_DIV || b->range.low > 0 ? loose_bits(a, b->range.zeros) : 0;
  if (loose) {
    Node *result = make_binary(kernel, operation, make_with(kernel, IR_SUB, a, loose), b);
    return operation == IR_DIV ? result : make_with(kernel, IR_ADD, result, loose);
  }
  if (!is_constant(b) || !b->number) return NULL;
  bool is_power = (b->number & (b->number - 1)) == 0;
  if (operation == IR_REM)
    return is_power && a->range.zeros >= b->range.zeros ? make_integer(kernel, a->type, 0) : NULL;
  if (!has_constant(a, IR_ADD) || !is_signed(a->type) || a->operands[0]->range.low < 0 ||
      integer_of(a->operands[1]) < 0 || a->operands[1]->number % b->number)
    return NULL;
  return make_add(kernel, make_binary(kernel, IR_DIV, a->operands[0], b),
                  make_binary(kernel, IR_DIV, a->operands[1], b));
}

static Node *simplify_division(Kernel *kernel, Operation operation, Node *a, Node *b) {
  bool is_quotient = operation == IR_DIV || operation == IR_CDIV;
  if (is_integer_constant(b, 1)) return is_quotient ? a : make_integer(kernel, a->type, 0);
  if (operation == IR_CDIV || a->range.low < 0 || b->range.low < 0) return NULL;
  if (!is_quotient && a->range.high < b->range.low) return a;
  if (operation == IR_MOD) return make_binary(kernel, IR_REM, a, b);
  return simplify_natural_division(kernel, operation, a, b);
}

Node *make_written_out_digit(Kernel *kernel, Node *number, Node *base) {
  return make_sub(kernel, number,
                  make_mul(kernel, make_binary(kernel, IR_DIV, number, base), base));
}

static Node *simplify_digit(Kernel *kernel, Node *a, Node *b) {
  if (is_constant(a) || b->range.high <= 1) return make_written_out_digit(kernel, a, b);
  int64_t loose = a->range.low >= 0 ? loose_bits(a, b->range.zeros) : 0;
  if (!loose) return NULL;
  return make_with(kernel, IR_ADD,
                   make_binary(kernel, IR_DIGIT, make_with(kernel, IR_SUB, a, loose), b), loose);
}

static Node *simplify_shift(Kernel *kernel, Operation operation, Node *a, Node *b) {
  if (is_integer_constant(b, 0)) return a;
  if (operation != IR_SHR || !is_constant(b) || b->number >= 31 || !is_signed(a->type) ||
      !has_constant(a, IR_ADD) || a->range.low < 0 || a->operands[0]->range.low < 0)
    return NULL;
  int64_t loose = loose_bits(a, (int)b->number);
  if (loose) return make_binary(kernel, IR_SHR, make_with(kernel, IR_SUB, a, loose), b);
  if (a->operands[1]->range.zeros < (int)b->number || integer_of(a->operands[1]) < 0) return NULL;
  return make_add(kernel, make_binary(kernel, IR_SHR, a->operands[0], b),
                  make_binary(kernel, IR_SHR, a->operands[1], b));
}

static bool are_opposite(const Node *a, const Node *b) {
  return (is(a, IR_NOT) && a->operands[0] == b) || (is(b, IR_NOT) && b->operands[0] == a);
}

static Node *simplify_bitwise(Kernel *kernel, Operation operation, Node *a, Node *b) {
  Node *zeros = make_integer(kernel, a->type, 0), *ones = make_integer(kernel, a->type, -1);
  if (operation == IR_XOR)
    return a == b ? zeros : b == zeros ? a : b == ones ? make_not(kernel, a) : NULL;
  Node *neutral = operation == IR_AND ? ones : zeros,
       *absorbing = operation == IR_AND ? zeros : ones;
  if (a == b || b == neutral) return a;
  if (operation == IR_AND && is_constant(b) && b->number >> a->range.zeros == 0) return zeros;
  if (operation == IR_AND && is_constant(b) && has_constant(a, IR_ADD) &&
      b->number >> a->operands[0]->range.zeros == 0)
    return make_and(kernel, a->operands[1], b);
  if (b == absorbing || are_opposite(a, b)) return absorbing;
  if (is(a, operation) && (a->operands[0] == b || a->operands[1] == b)) return a;
  if (is(b, operation) && (b->operands[0] == a || b->operands[1] == a)) return b;
  return NULL;
}

static Node *simplify_not(Kernel *kernel, Node *a) {
  if (is(a, IR_NOT)) return a->operands[0];
  if (!has_trait(a, COMPARES)) return NULL;
  Node *left = a->operands[0], *right = a->operands[1];
  if (is(a, IR_EQ) || is(a, IR_NE))
    return make_binary(kernel, is(a, IR_EQ) ? IR_NE : IR_EQ, left, right);
  return is_float(left->type) ? NULL
                              : make_binary(kernel, is(a, IR_LT) ? IR_LE : IR_LT, right, left);
}

static Node *without_loose_bits(Kernel *kernel, Node *sum, const Node *other) {
  return make_with(kernel, IR_SUB, sum, loose_bits(sum, other->range.zeros));
}

static Node *simplify_comparison(Kernel *kernel, Operation operation, Node *a, Node *b) {
  if (a == b) return make_bool(kernel, operation == IR_EQ || operation == IR_LE);
  if (operation == IR_LT && is(a, IR_DIGIT) && a->operands[1] == b) return make_bool(kernel, true);
  if (operation == IR_LT && loose_bits(a, b->range.zeros))
    return make_binary(kernel, IR_LT, without_loose_bits(kernel, a, b), b);
  if (operation == IR_LE && loose_bits(b, a->range.zeros))
    return make_binary(kernel, IR_LE, a, without_loose_bits(kernel, b, a));
  if (a->type != TYPE_BOOL || !is_constant(b)) return NULL;
  return is_integer_constant(b, operation == IR_EQ) ? a : make_not(kernel, a);
}

static Node *simplify_select(Kernel *kernel, Node *condition, Node *a, Node *b) {
  if (is_constant(condition)) return condition->number ? a : b;
  if (a == b) return a;
  if (is(condition, IR_NOT)) return make_select(kernel, condition->operands[0], b, a);
  if (a->type != TYPE_BOOL) return NULL;
  if (is_integer_constant(b, false)) return make_and(kernel, condition, a);
  return is_integer_constant(a, true) ? make_binary(kernel, IR_OR, condition, b) : NULL;
}

static Node *simplify_convert(Kernel *kernel, Type type, Node *a) {
  if (a->type == type) return a;
  if (!is(a, IR_CONVERT) || !is_integer(a->type)) return NULL;
  Node *original = a->operands[0];
  bool kept =
      is_integer(original->type) && has_order(original) && range_fits(original->range, a->type);
  return kept ? make_convert(kernel, type, original) : NULL;
}

Node *simplify(Kernel *kernel, const Node *sketch) {
  Operation operation = sketch->operation;
  Node *a = sketch->operands[0], *b = sketch->operands[sketch->operand_count > 1];
  if (operation == IR_SELECT) return simplify_select(kernel, a, b, sketch->operands[2]);
  if (operation == IR_CONVERT) return simplify_convert(kernel, sketch->type, a);
  if (operation == IR_BITCAST) return a->type == sketch->type ? a : NULL;
  if (is_float(a->type)) return NULL;
  switch (operation) {
    case IR_ADD: return simplify_add(kernel, a, b);
    case IR_SUB: return simplify_sub(kernel, a, b);
    case IR_MUL: return simplify_mul(kernel, a, b);
    case IR_DIV:
    case IR_CDIV:
    case IR_REM:
    case IR_MOD: return simplify_division(kernel, operation, a, b);
    case IR_DIGIT: return simplify_digit(kernel, a, b);
    case IR_MIN: return is_at_most(a, b) ? a : is_at_most(b, a) ? b : NULL;
    case IR_MAX: return is_at_most(a, b) ? b : is_at_most(b, a) ? a : NULL;
    case IR_AND:
    case IR_OR:
    case IR_XOR: return simplify_bitwise(kernel, operation, a, b);
    case IR_NOT: return simplify_not(kernel, a);
    case IR_SHL:
    case IR_SHR: return simplify_shift(kernel, operation, a, b);
    case IR_EQ:
    case IR_NE:
    case IR_LT:
    case IR_LE: return simplify_comparison(kernel, operation, a, b);
    default: return NULL;
  }
}
