// Expressions: names, operators and tuples. Those of literals alone are folded here.
#include <math.h>

#include "lang/check/checker.h"

static bool takes(Checker *checker, Operator op, const Term *operand) {
  static const char *const words[] = {[TAKES_NUMBERS] = "numbers",
                                      [TAKES_INTEGERS] = "integers",
                                      [TAKES_FLOATS] = "numbers",
                                      [TAKES_BITS] = "integers or bools",
                                      [TAKES_BOOLS] = "bools"};
  Takes wanted = operators[op].takes;
  Type type = scalar_of(operand);
  const char *advice = "";
  if (wanted == TAKES_ANY) return true;
  if (type == TYPE_BOOL) {
    if (wanted == TAKES_BITS || wanted == TAKES_BOOLS) return true;
    advice =
        operators[op].gives_bool ? "; join comparisons with '&&'" : "; cast it, as in i32(...)";
  } else if (wanted == TAKES_BOOLS) {
    advice = "; compare it with 0";
  } else if (is_integer(type) || wanted == TAKES_NUMBERS || wanted == TAKES_FLOATS) {
    return true;
  }
  fail(checker, operand->span, "'%s' takes %s, but this is %s%s", operators[op].spelling,
       words[wanted], type_name(type), advice);
  return false;
}

static Constant as_float(Checker *checker, const Term *literal) {
  warn_of_lost_fraction(checker, literal);
  return convert_constant(literal->constant, TYPE_F64);
}

static const Term *fold_literals(Checker *checker, Span span, Operator op,
                                 const Term *const *operands) {
  int count = operators[op].operands;
  bool in_floats = operators[op].takes == TAKES_FLOATS, varies = false, lost_fraction = false;
  for (int i = 0; i < count; i++) {
    if ((scalar_of(operands[i]) == TYPE_BOOL) != (scalar_of(operands[0]) == TYPE_BOOL)) {
      return fail(checker, span, "mixing bool with a number needs a cast");
    }
    in_floats |= is_float(scalar_of(operands[i]));
    varies |= operands[i]->varies;
    lost_fraction |= operands[i]->lost_fraction;
  }
  Constant values[MAX_OPERANDS] = {0}, value;
  for (int i = 0; i < count; i++) {
    values[i] = in_floats ? as_float(checker, operands[i]) : operands[i]->constant;
  }
  if (!fold_operator(op, TYPE_VOID, values, &value)) {
    return fail(checker, span, "this literal expression passes the limit of 127 bits");
  }
  if (op == OPERATOR_DIVIDE && !in_floats) {
    lost_fraction |= values[1].integer && value.integer * values[1].integer != values[0].integer;
  }
  Term *result = literal_term(checker, span, value);
  result->varies = varies;
  result->lost_fraction =
      lost_fraction && !in_floats && (op <= OPERATOR_DIVIDE || op == OPERATOR_NEGATE);
  return result;
}

const Term *apply_operator(Checker *checker, Span span, Operator op, const Term *const *operands) {
  int count = operators[op].operands;
  bool all_literal = true;
  for (int i = 0; i < count; i++) {
    if (!operands[i] || !takes(checker, op, operands[i])) return NULL;
    all_literal &= operands[i]->is_literal;
  }
  if (all_literal) return fold_literals(checker, span, op, operands);
  bool keeps_left_type = is_shift(op) && !operands[0]->is_literal;
  Type type = common_type(checker, span, operands, keeps_left_type ? 1 : count);
  if (!type) return NULL;
  if (operators[op].takes == TAKES_FLOATS && !is_float(type)) type = TYPE_F32;
  Term *result = new_term(checker, TERM_OPERATOR, span,
                          scalar_type(operators[op].gives_bool ? TYPE_BOOL : type));
  result->op = op;
  for (int i = 0; i < count; i++)
    with_operand(checker, result, convert_term(checker, operands[i], type));
  return result;
}

const Term *check_operator(Checker *checker, Span span, Operator op, const SyntaxList *operands) {
  const Term *terms[MAX_OPERANDS] = {0};
  for (int i = 0; i < operands->count; i++) terms[i] = check_scalar(checker, operands->items[i]);
  return apply_operator(checker, span, op, terms);
}

static const Term *choose_literal(Checker *checker, Span span, const Term *condition,
                                  const Term *const *arms) {
  const Term *chosen = arms[!condition->constant.integer];
  bool in_floats = is_float(scalar_of(arms[0])) || is_float(scalar_of(arms[1]));
  Term *result =
      literal_term(checker, span, in_floats ? as_float(checker, chosen) : chosen->constant);
  result->varies = condition->varies || chosen->varies;
  return result;
}

static const Term *check_choice(Checker *checker, const Syntax *syntax) {
  const Term *condition = check_condition(checker, syntax->condition), *arms[2];
  arms[0] = check_value(checker, syntax->value);
  arms[1] = check_value(checker, syntax->otherwise);
  if (!condition || !arms[0] || !arms[1]) return NULL;
  int count = arms[0]->type.count;
  if (count != arms[1]->type.count) {
    return fail(checker, syntax->span, "the results of '?:' differ: %s and %s",
                type_words(checker, arms[0]->type), type_words(checker, arms[1]->type));
  }
  if (condition->is_literal && arms[0]->is_literal && arms[1]->is_literal &&
      (scalar_of(arms[0]) == TYPE_BOOL) == (scalar_of(arms[1]) == TYPE_BOOL)) {
    return choose_literal(checker, syntax->span, condition, arms);
  }
  Type *parts = NEW_ARRAY(checker->arena, Type, count);
  for (int i = 0; i < count; i++) {
    const Term *pair[] = {part_term(checker, arms[0], i), part_term(checker, arms[1], i)};
    parts[i] = common_type(checker, syntax->span, pair, 2);
    if (!parts[i]) return NULL;
  }
  Term *choice = new_term(checker, TERM_CHOICE, syntax->span, (ValueType){count, parts});
  with_operand(checker, choice, condition);
  for (int i = 0; i < 2; i++)
    with_operand(checker, choice, assign_as(checker, arms[i], choice->type));
  return choice;
}

static const Term *check_tuple(Checker *checker, const Syntax *syntax) {
  int count = syntax->items.count;
  if (count == 1) return check_value(checker, syntax->items.items[0]);
  if (count > MAX_TUPLE) {
    return fail(checker, syntax->span, "a tuple may have at most %d parts", MAX_TUPLE);
  }
  Type *parts = NEW_ARRAY(checker->arena, Type, count);
  Term *tuple = new_term(checker, TERM_TUPLE, syntax->span, (ValueType){count, parts});
  for (int i = 0; i < count; i++) {
    const Term *part = check_scalar(checker, syntax->items.items[i]);
    if (part) parts[i] = scalar_of(part);
    tuple = with_operand(checker, tuple, part);
  }
  return tuple;
}

static const Term *check_name(Checker *checker, const Syntax *name) {
  if (!find_symbol(checker, name->text)) {
    if (same_name(name->text, "inf"))
      return literal_term(checker, name->span, float_constant(INFINITY));
    if (same_name(name->text, "nan")) return literal_term(checker, name->span, float_constant(NAN));
  }
  Symbol *symbol = use_symbol(checker, name);
  if (!symbol) return NULL;
  if (is_memory(symbol)) return load_term(checker, check_element(checker, name));
  if (symbol->kind == SYMBOL_TYPE) {
    return fail(checker, name->span, "'%s' is a type; a cast is written %s(x)", name->text,
                name->text);
  }
  if (symbol->kind == SYMBOL_BLOCK) {
    return fail(checker, name->span, "'%s' is a block; loop over it, or use %s.start or %s.end",
                name->text, name->text, name->text);
  }
  if (symbol->kind != SYMBOL_CONSTANT) return symbol_term(checker, TERM_VALUE, name->span, symbol);
  Term *use = new_term(checker, TERM_CONSTANT, name->span, NO_VALUE);
  *use = *symbol->known;
  use->span = name->span;
  // A named count is truncated on purpose, but a named zero hardly is.
  use->lost_fraction = use->lost_fraction && use->constant.integer == 0;
  return use;
}

static const Term *check_field(Checker *checker, const Syntax *syntax) {
  const char *field = syntax->name->text;
  Symbol *block = named_symbol(checker, syntax->value, SYMBOL_BLOCK);
  if (!block) {
    if (syntax->value->kind == SYNTAX_NAME && !use_symbol(checker, syntax->value)) return NULL;
    return fail(checker, syntax->span, "only a block of 'tiles' has fields");
  }
  if (same_name(field, "start")) return symbol_term(checker, TERM_BLOCK_START, syntax->span, block);
  if (same_name(field, "end")) return symbol_term(checker, TERM_BLOCK_END, syntax->span, block);
  return fail(checker, syntax->name->span, "a block has '.start' and '.end', but no '.%s'", field);
}

static const Term *check_number(Checker *checker, const Syntax *syntax) {
  Constant value;
  if (parse_number(syntax->text, &value)) return literal_term(checker, syntax->span, value);
  return fail(checker, syntax->span, "this number is too large");
}

static Type type_in(Checker *checker, const Syntax *syntax) {
  if (syntax->kind != SYNTAX_NAME) return TYPE_VOID;
  const Symbol *symbol = find_symbol(checker, syntax->text);
  return symbol && symbol->kind != SYMBOL_TYPE ? TYPE_VOID : find_type(checker, syntax->text);
}

// `T == f32` is a constant of each specialisation.
static const Term *check_operation(Checker *checker, const Syntax *syntax) {
  bool compares = syntax->op == OPERATOR_EQUAL || syntax->op == OPERATOR_NOT_EQUAL;
  Type left = compares ? type_in(checker, syntax->items.items[0]) : TYPE_VOID;
  Type right = left ? type_in(checker, syntax->items.items[1]) : TYPE_VOID;
  if (!right) return check_operator(checker, syntax->span, syntax->op, &syntax->items);
  Term *literal = literal_term(checker, syntax->span,
                               bool_constant((left == right) == (syntax->op == OPERATOR_EQUAL)));
  literal->varies = true;
  return literal;
}

const Term *check_value(Checker *checker, const Syntax *syntax) {
  switch (syntax->kind) {
    case SYNTAX_NAME: return check_name(checker, syntax);
    case SYNTAX_NUMBER: return check_number(checker, syntax);
    case SYNTAX_BOOL:
      return literal_term(checker, syntax->span, bool_constant(same_name(syntax->text, "true")));
    case SYNTAX_GROUP: return check_tuple(checker, syntax);
    case SYNTAX_OPERATOR: return check_operation(checker, syntax);
    case SYNTAX_CHOICE: return check_choice(checker, syntax);
    case SYNTAX_INDEX: return load_term(checker, check_element(checker, syntax));
    case SYNTAX_FIELD: return check_field(checker, syntax);
    case SYNTAX_REDUCTION: return check_reduction(checker, syntax);
    case SYNTAX_CALL: {
      const Term *call = check_call(checker, syntax);
      if (!call || call->type.count) return call;
      return fail(checker, syntax->span, "'%s' gives no value", syntax->name->text);
    }
    case SYNTAX_STRING:
      return fail(checker, syntax->span, "only 'print' and 'assert' take a string");
    case SYNTAX_TABLE:
      return fail(checker, syntax->span, "a table must be the whole value of a 'const'");
    default: return fail(checker, syntax->span, "a range is not a value; it belongs after 'in'");
  }
}

const Term *check_scalar(Checker *checker, const Syntax *syntax) {
  const Term *term = check_value(checker, syntax);
  if (!term || term->type.count == 1) return term;
  return fail(checker, syntax->span,
              "expected one value, but this is the tuple %s; take it apart with 'let (a, b) = ...'",
              type_words(checker, term->type));
}

const Term *check_condition(Checker *checker, const Syntax *syntax) {
  const Term *term = check_scalar(checker, syntax);
  if (!term || scalar_of(term) == TYPE_BOOL) return term;
  return fail(checker, syntax->span, "a condition must be bool, but this is %s; compare it with 0",
              type_name(scalar_of(term)));
}

const Term *check_index(Checker *checker, const Syntax *syntax, const char *purpose) {
  const Term *term = check_scalar(checker, syntax);
  if (!term || is_integer(scalar_of(term)))
    return convert_term(checker, settle(checker, term), TYPE_I64);
  return fail(checker, syntax->span, "%s must be an integer, but this is %s; cast it with i64(...)",
              purpose, type_name(scalar_of(term)));
}
