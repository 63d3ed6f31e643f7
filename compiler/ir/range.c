// Intervals and alignment of integers, worked out from the operands' as each node is made.
#include "compiler/ir/fold.h"

__extension__ typedef __int128 Exact;

typedef struct {
  Exact low, high;
} Interval;

static const Interval anything = {-((Exact)1 << 100), (Exact)1 << 100};

static Exact lesser(Exact a, Exact b) { return a < b ? a : b; }
static Exact greater(Exact a, Exact b) { return a < b ? b : a; }

Range type_range(Type type) {
  if (type == TYPE_BOOL) return (Range){0, 1, 0};
  if (!is_integer(type) || type_bytes(type) == 8) return (Range){INT64_MIN, INT64_MAX, 0};
  int64_t values = (int64_t)1 << (8 * type_bytes(type));
  return is_signed(type) ? (Range){-values / 2, values / 2 - 1, 0} : (Range){0, values - 1, 0};
}

bool has_order(const Node *integer) { return integer->type != TYPE_U64 || integer->range.low >= 0; }

static bool interval_fits(Interval interval, Type type) {
  Range all = type_range(type);
  return interval.low >= (type == TYPE_U64 ? 0 : all.low) && interval.high <= all.high;
}

bool range_fits(Range range, Type type) {
  return interval_fits((Interval){range.low, range.high}, type);
}

static Interval interval_of(const Node *node) {
  if (is_constant(node) && node->type == TYPE_U64) return (Interval){node->number, node->number};
  if (is_constant(node)) return (Interval){integer_of(node), integer_of(node)};
  return has_order(node) ? (Interval){node->range.low, node->range.high}
                         : (Interval){0, UINT64_MAX};
}

static Interval product(Interval a, Interval b) {
  if (a.high > INT64_MAX || b.high > INT64_MAX) return anything;
  Exact corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  Interval result = {corners[0], corners[0]};
  for (int i = 1; i < 4; i++) {
    result = (Interval){lesser(result.low, corners[i]), greater(result.high, corners[i])};
  }
  return result;
}

static Interval quotient(Interval a, Interval b, bool rounds_up) {
  if (b.low < 0) return anything;
  Exact least = greater(b.low, 1), most = greater(b.high, 1);
  Exact high = a.high <= 0 ? a.high / most : (a.high + (rounds_up ? least - 1 : 0)) / least;
  Exact low = a.low <= 0 ? a.low / least : (a.low + (rounds_up ? most - 1 : 0)) / most;
  if (b.low == 0) return (Interval){lesser(low, 0), greater(high, 0)};
  return (Interval){low, high};
}

static Interval remainder_of(Interval a, Interval b, bool follows_divisor) {
  Exact most = greater(greater(b.high, -b.low) - 1, 0);
  if (follows_divisor) return (Interval){b.low < 0 ? -most : 0, b.high > 0 ? most : 0};
  return (Interval){a.low < 0 ? greater(a.low, -most) : 0, a.high > 0 ? lesser(a.high, most) : 0};
}

static Interval bitwise(Operation operation, Interval a, Interval b) {
  if (operation == IR_AND && (a.low >= 0 || b.low >= 0)) {
    return (Interval){0, a.low < 0 ? b.high : b.low < 0 ? a.high : lesser(a.high, b.high)};
  }
  if (a.low < 0 || b.low < 0) return anything;
  Exact ones = 0;
  while (ones < a.high || ones < b.high) ones = 2 * ones + 1;
  return (Interval){operation == IR_OR ? greater(a.low, b.low) : 0, ones};
}

static Interval truth(bool always, bool never) { return (Interval){always, !never}; }

// The shift count if it is a constant, else -1.
static int shift_count(const Node *shift) {
  const Node *count = shift->operands[1];
  return is_constant(count) ? (int)(count->number % (8U * (unsigned)type_bytes(shift->type))) : -1;
}

static Interval interval_of_result(const Node *node) {
  const Node *last = node->operands[node->operand_count - 1];
  if (is_float(last->type)) return anything;
  Interval a = interval_of(node->operands[node->operation == IR_SELECT]), b = interval_of(last);
  bool apart = a.high < b.low || b.high < a.low;
  switch (node->operation) {
    case IR_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case IR_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case IR_MUL: return product(a, b);
    case IR_DIV:
    case IR_CDIV: return quotient(a, b, node->operation == IR_CDIV);
    case IR_REM:
    case IR_MOD: return remainder_of(a, b, node->operation == IR_MOD);
    case IR_DIGIT: return (Interval){0, greater(lesser(a.high, b.high - 1), 0)};
    case IR_MIN: return (Interval){lesser(a.low, b.low), lesser(a.high, b.high)};
    case IR_MAX: return (Interval){greater(a.low, b.low), greater(a.high, b.high)};
    case IR_NEG: return (Interval){-a.high, -a.low};
    case IR_ABS: return (Interval){greater(0, greater(a.low, -a.high)), greater(a.high, -a.low)};
    case IR_EQ: return truth(false, apart);
    case IR_NE: return truth(apart, false);
    case IR_LT: return truth(a.high < b.low, a.low >= b.high);
    case IR_LE: return truth(a.high <= b.low, a.low > b.high);
    case IR_SELECT: return (Interval){lesser(a.low, b.low), greater(a.high, b.high)};
    case IR_AND:
    case IR_OR:
    case IR_XOR: return bitwise(node->operation, a, b);
    case IR_SHL: {
      if (shift_count(node) < 0) return anything;
      Exact factor = (Exact)1 << shift_count(node);
      return product(a, (Interval){factor, factor});
    }
    case IR_SHR:
      if (shift_count(node) < 0) return (Interval){lesser(a.low, 0), greater(a.high, 0)};
      return (Interval){a.low >> shift_count(node), a.high >> shift_count(node)};
    case IR_CLZ:
    case IR_POPCOUNT: return (Interval){0, (Exact)8 * type_bytes(node->type)};
    case IR_CONVERT:
    case IR_BITCAST: return a;
    default: return anything;
  }
}

static int zeros_of_result(const Node *node) {
  const Node *last = node->operands[node->operand_count - 1];
  if (!is_integer(node->type) || !is_integer(last->type)) return 0;
  int a = node->operands[node->operation == IR_SELECT]->range.zeros, b = last->range.zeros;
  switch (node->operation) {
    case IR_ADD:
    case IR_SUB:
    case IR_MIN:
    case IR_MAX:
    case IR_NEG:
    case IR_ABS:
    case IR_OR:
    case IR_XOR:
    case IR_REM:
    case IR_MOD:
    case IR_DIGIT:
    case IR_SELECT:
    case IR_CONVERT: return a < b ? a : b;
    case IR_AND: return a < b ? b : a;
    case IR_MUL: return a + b;
    case IR_DIV:
    case IR_CDIV:
      return is_constant(last) && last->number == (uint64_t)1 << b && a > b && a < 32 ? a - b : 0;
    case IR_SHR:
      return shift_count(node) >= 0 && a > shift_count(node) && a < 32 ? a - shift_count(node) : 0;
    case IR_SHL: return a + (shift_count(node) < 0 ? 0 : shift_count(node));
    default: return 0;
  }
}

Range range_of(const Node *sketch) {
  Type type = sketch->type;
  if (!is_integer(type) && type != TYPE_BOOL) return type_range(type);
  if (sketch->operation == IR_NARROW) return type_range((Type)sketch->number);
  if (sketch->operation == IR_ELEMENT) {
    return type_range(sketch->operands[0]->operands[0]->buffer->element);
  }
  bool constant = is_constant(sketch);
  Interval interval = constant ? interval_of(sketch) : interval_of_result(sketch);
  int zeros = !constant        ? zeros_of_result(sketch)
              : sketch->number ? __builtin_ctzll(sketch->number)
                               : 63;
  Range range = type_range(type);
  if (interval_fits(interval, type))
    range = (Range){(int64_t)interval.low, (int64_t)interval.high, 0};
  range.zeros = zeros < 63 ? zeros : 63;
  return range;
}
