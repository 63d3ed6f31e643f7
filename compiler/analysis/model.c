#include "compiler/analysis/model.h"

#include "compiler/ir/build.h"

// A product that wraps with a larger factor is a hash, which would only waste the solver's effort.
enum { MAX_WRAPPING_FACTOR = 1 << 16, MAX_CONDITION_SIZE = 256 };

static Wide wrap_modulus(Type type) { return (Wide)1 << (8 * type_bytes(type)); }

static Interval type_interval(Type type) {
  if (type == TYPE_BOOL) return (Interval){0, 1};
  Wide modulus = wrap_modulus(type), low = is_signed(type) ? -modulus / 2 : 0;
  return (Interval){low, low + modulus - 1};
}

static Interval interval_of(const Value *value) {
  const Node *node = value->node;
  if (node->type == TYPE_U64 && is_constant(node)) return (Interval){node->number, node->number};
  if (node->type == TYPE_U64 && node->range.low < 0) return type_interval(TYPE_U64);
  return (Interval){node->range.low, node->range.high};
}

static bool fits(Interval interval, Type type) {
  return type_interval(type).low <= interval.low && interval.high <= type_interval(type).high;
}

static Wide magnitude(Wide value) { return value < 0 ? -value : value; }

static Affine unknown(System *system, const Value *value) {
  return new_variable(system, interval_of(value));
}

static Affine named(System *system, const Value *value, Affine affine) {
  Affine name = unknown(system, value);
  add_fact(system, formula_equal(system, name, affine));
  return name;
}

// `exact`, which lies in `interval`, in the value's type.
static Affine wrapped(System *system, const Value *value, Affine exact, Interval interval) {
  Type type = value->node->type;
  if (fits(interval, type)) return exact;
  Wide modulus = wrap_modulus(type);
  Interval turns = {interval.low / modulus - 1, interval.high / modulus + 1};
  return named(system, value, affine_add(system, exact, -modulus, new_variable(system, turns)));
}

// base + factor * scaled
static Affine linear(System *system, const Value *value, Value *base_or_null, Wide factor,
                     Value *scaled) {
  if (magnitude(factor) > (Wide)1 << 62) return unknown(system, value);
  Interval base = base_or_null ? interval_of(base_or_null) : (Interval){0, 0};
  Interval part = interval_of(scaled);
  Interval sum = {base.low + factor * (factor < 0 ? part.high : part.low),
                  base.high + factor * (factor < 0 ? part.low : part.high)};
  if (!fits(sum, value->node->type) && magnitude(factor) > MAX_WRAPPING_FACTOR) {
    return unknown(system, value);
  }
  Affine start = base_or_null ? model_integer(system, base_or_null) : affine_constant(0);
  return wrapped(system, value, affine_add(system, start, factor, model_integer(system, scaled)),
                 sum);
}

static Affine choice(System *system, const Value *value, const Formula *first_applies, Affine first,
                     const Formula *second_applies, Affine second) {
  Affine result = unknown(system, value);
  const Formula *is_first =
      formula_both(system, first_applies, formula_equal(system, result, first));
  const Formula *is_second =
      formula_both(system, second_applies, formula_equal(system, result, second));
  add_fact(system, formula_either(system, is_first, is_second));
  return result;
}

static Affine extreme(System *system, const Value *value, Affine left, Affine right) {
  const Formula *always = formula_constant(true);
  Affine result = choice(system, value, always, left, always, right);
  // Stated outside the `or`, these often settle a question without splitting it.
  bool least = value->operation == IR_MIN;
  add_fact(system, formula_at_most(system, least ? result : left, least ? left : result));
  add_fact(system, formula_at_most(system, least ? result : right, least ? right : result));
  return result;
}

// The quotient or remainder of `dividend` by a constant.
static Affine division(System *system, const Value *value, Operation operation, Wide divisor) {
  if (divisor == 0) return affine_constant(0);
  Affine dividend = model_integer(system, value->operands[0]), zero = affine_constant(0);
  Interval dividends = interval_of(value->operands[0]), remainders;
  Wide most = magnitude(divisor) - 1;
  bool truncates = operation == IR_DIV || operation == IR_REM;
  if (truncates) {
    remainders = (Interval){dividends.low < 0 ? -most : 0, dividends.high > 0 ? most : 0};
  } else {
    remainders =
        (divisor > 0) == (operation == IR_CDIV) ? (Interval){-most, 0} : (Interval){0, most};
  }
  Wide one_end = dividends.low / divisor, other_end = dividends.high / divisor;
  Interval quotients = {(divisor > 0 ? one_end : other_end) - !truncates,
                        (divisor > 0 ? other_end : one_end) + !truncates};
  Affine quotient = new_variable(system, quotients), remainder = new_variable(system, remainders);
  add_fact(system,
           formula_equal(system, dividend, affine_add(system, remainder, divisor, quotient)));
  if (remainders.low < 0 && remainders.high > 0) {
    const Formula *rising = formula_both(system, formula_at_most(system, zero, dividend),
                                         formula_at_most(system, zero, remainder));
    const Formula *falling = formula_both(system, formula_less(system, dividend, zero),
                                          formula_at_most(system, remainder, zero));
    add_fact(system, formula_either(system, rising, falling));
  }
  if (operation == IR_REM || operation == IR_MOD) return remainder;
  return divisor == -1 ? wrapped(system, value, quotient, quotients) : quotient;
}

// Not affine, but bounded well enough to keep `x[i % N]` and `x[i & (N - 1)]` inside N.
static Affine bounded_by_right(System *system, const Value *value) {
  Affine result = unknown(system, value), zero = affine_constant(0);
  Affine left = model_integer(system, value->operands[0]);
  Affine end = affine_offset(model_integer(system, value->operands[1]), value->operation == IR_AND);
  const Formula *exempt = formula_at_most(system, end, zero);
  if (value->operation == IR_REM) {
    exempt = formula_either(system, exempt, formula_less(system, left, zero));
  }
  add_fact(system, formula_either(system, formula_between(system, zero, result, end), exempt));
  return result;
}

static bool constant_operand(const Value *value, int position, Wide *constant) {
  Interval interval = interval_of(value->operands[position]);
  *constant = interval.low;
  return interval.low == interval.high;
}

static Affine with_constant(System *system, const Value *value, Value *other, Wide constant) {
  Wide power = (Wide)1 << (int)(constant & (8 * type_bytes(value->node->type) - 1));
  switch (value->operation) {
    case IR_MUL: return linear(system, value, NULL, constant, other);
    case IR_SHL: return linear(system, value, NULL, power, other);
    case IR_SHR: return division(system, value, IR_SHR, power);
    case IR_AND:
      if (constant < 0 || (constant & (constant + 1)) != 0) return unknown(system, value);
      return division(system, value, IR_MOD, constant + 1);
    default: return division(system, value, value->operation, constant);
  }
}

static Affine product_or_quotient(System *system, const Value *value) {
  Wide constant;
  if (constant_operand(value, 1, &constant)) {
    return with_constant(system, value, value->operands[0], constant);
  }
  if (value->operation == IR_MUL && constant_operand(value, 0, &constant)) {
    return with_constant(system, value, value->operands[1], constant);
  }
  if (value->operation == IR_AND) {
    Value swapped = *value;
    swapped.operands[0] = value->operands[1];
    swapped.operands[1] = value->operands[0];
    if (constant_operand(value, 0, &constant)) return product_or_quotient(system, &swapped);
    Affine result = bounded_by_right(system, value);
    add_fact(system, formula_equal(system, result, bounded_by_right(system, &swapped)));
    return result;
  }
  bool remainder = value->operation == IR_REM || value->operation == IR_MOD;
  return remainder ? bounded_by_right(system, value) : unknown(system, value);
}

static Affine selection(System *system, const Value *value, Affine if_true, Affine if_false) {
  const Formula *holds = model_condition(system, value->operands[0], true);
  const Formula *fails = model_condition(system, value->operands[0], false);
  return choice(system, value, holds, if_true, fails, if_false);
}

static Affine translate_integer(System *system, const Value *value) {
  Value *left = value->operands[0], *right = value->operands[1];
  switch (value->operation) {
    case IR_ADD: return linear(system, value, left, 1, right);
    case IR_SUB: return linear(system, value, left, -1, right);
    case IR_NEG: return linear(system, value, NULL, -1, left);
    case IR_NOT: {
      Interval all = type_interval(value->node->type);
      return affine_add(system, affine_constant(all.low + all.high), -1,
                        model_integer(system, left));
    }
    case IR_MUL:
    case IR_DIV:
    case IR_REM:
    case IR_MOD:
    case IR_CDIV:
    case IR_SHL:
    case IR_SHR:
    case IR_AND: return product_or_quotient(system, value);
    case IR_MIN:
    case IR_MAX: {
      Affine first = model_integer(system, left);
      return extreme(system, value, first, model_integer(system, right));
    }
    case IR_ABS: {
      Affine operand = model_integer(system, left), zero = affine_constant(0);
      Value negated = {
          .node = &(Node){.type = value->node->type, .range = type_range(value->node->type)}};
      Affine opposite = linear(system, &negated, NULL, -1, left);
      return choice(system, value, formula_at_most(system, zero, operand), operand,
                    formula_less(system, operand, zero), opposite);
    }
    case IR_SELECT: {
      Affine if_true = model_integer(system, right);
      return selection(system, value, if_true, model_integer(system, value->operands[2]));
    }
    case IR_CONVERT:
    case IR_BITCAST:
      if (is_float(left->node->type)) return unknown(system, value);
      if (left->node->type != TYPE_BOOL) return linear(system, value, NULL, 1, left);
      return selection(system, value, affine_constant(1), affine_constant(0));
    default: return unknown(system, value);
  }
}

// So that the next product cannot overflow.
static bool is_small(Affine affine) {
  bool small = magnitude(affine.constant) <= UINT64_MAX;
  for (int i = 0; i < affine.count; i++)
    small &= magnitude(affine.terms[i].coefficient) <= INT64_MAX;
  return small;
}

Affine model_integer(System *system, Value *value) {
  if (!value->affine) {
    Affine affine = translate_integer(system, value);
    if (!is_small(affine)) affine = named(system, value, affine);
    value->affine = arena_copy(system->arena, &affine, sizeof affine);
  }
  return *value->affine;
}

static const Formula *logical_choice(System *system, Value *condition, const Formula *if_true,
                                     const Formula *if_false) {
  const Formula *taken = formula_both(system, model_condition(system, condition, true), if_true);
  return formula_either(system, taken,
                        formula_both(system, model_condition(system, condition, false), if_false));
}

static const Formula *comparison(System *system, Operation operation, Affine first, Affine second,
                                 bool outcome) {
  if (operation == IR_LT || operation == IR_LE) {
    Affine end = affine_offset(second, operation == IR_LE);
    return outcome ? formula_less(system, first, end) : formula_at_most(system, end, first);
  }
  return (operation == IR_EQ) == outcome ? formula_equal(system, first, second)
                                         : formula_unequal(system, first, second);
}

// NULL for a condition that is not affine.
static const Formula *translate_condition(System *system, const Value *value, bool outcome) {
  Value *left = value->operands[0], *right = value->operands[1];
  Operation operation = value->operation;
  if (!left || operation == IR_LOAD || is_float(left->node->type)) return NULL;
  if (left->node->type != TYPE_BOOL) {
    Affine first = model_integer(system, left);
    if (!right) return comparison(system, IR_NE, first, affine_constant(0), outcome);  // a cast
    return comparison(system, operation, first, model_integer(system, right), outcome);
  }
  if (operation == IR_NOT) return model_condition(system, left, !outcome);
  if (!right) return NULL;
  const Formula *second = model_condition(system, right, outcome);
  switch (operation) {
    case IR_AND:
    case IR_OR: {
      const Formula *first = model_condition(system, left, outcome);
      return (operation == IR_AND) == outcome ? formula_both(system, first, second)
                                              : formula_either(system, first, second);
    }
    case IR_EQ:
      return logical_choice(system, left, second, model_condition(system, right, !outcome));
    case IR_NE:
    case IR_XOR:
      return logical_choice(system, left, model_condition(system, right, !outcome), second);
    case IR_SELECT:
      return logical_choice(system, left, second,
                            model_condition(system, value->operands[2], outcome));
    default: return NULL;
  }
}

const Formula *model_condition(System *system, Value *value, bool outcome) {
  if (value->formulas[outcome]) return value->formulas[outcome];
  const Formula *formula = translate_condition(system, value, outcome);
  if (!formula || formula->size > MAX_CONDITION_SIZE) {
    if (!value->affine) {
      Affine bit = unknown(system, value);
      value->affine = arena_copy(system->arena, &bit, sizeof bit);
    }
    formula = formula_equal(system, *value->affine, affine_constant(outcome));
  }
  value->formulas[outcome] = formula;
  return formula;
}
