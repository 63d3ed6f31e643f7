// Compile-time values: their evaluation, `const`, and what `-D` does to one.
#include "lang/check/checker.h"

typedef struct {
  const Term *obstacle;  // what is not known at compile time
  bool varies;
} Evaluation;

static bool evaluate(Evaluation *evaluation, const Term *term, Constant *result);

static bool evaluate_operator(Evaluation *evaluation, const Term *term, Constant *result) {
  Constant operands[MAX_OPERANDS];
  for (int i = 0; i < term->operands.count; i++) {
    if (!evaluate(evaluation, operand_of(term, i), &operands[i])) return false;
    *result = operands[i];
    if (term->op == (result->integer ? OPERATOR_OR : OPERATOR_AND)) return true;
  }
  return fold_operator(term->op, scalar_of(operand_of(term, 0)), operands, result);
}

static bool evaluate(Evaluation *evaluation, const Term *term, Constant *result) {
  evaluation->obstacle = term;
  if (term->type.count != 1) return false;
  switch (term->kind) {
    case TERM_CONSTANT:
      evaluation->varies |= term->varies;
      *result = term->constant;
      return true;
    case TERM_VALUE:
      return term->symbol->known && evaluate(evaluation, term->symbol->known, result);
    case TERM_OPERATOR: return evaluate_operator(evaluation, term, result);
    case TERM_CHOICE:
      return evaluate(evaluation, operand_of(term, 0), result) &&
             evaluate(evaluation, operand_of(term, result->integer ? 1 : 2), result);
    case TERM_CONVERT:
      if (!evaluate(evaluation, operand_of(term, 0), result)) return false;
      *result = convert_constant(*result, term->target.parts[0]);
      return true;
    case TERM_BITCAST:
      if (!evaluate(evaluation, operand_of(term, 0), result)) return false;
      *result = constant_from_bits(constant_bits(*result, scalar_of(operand_of(term, 0))),
                                   scalar_of(term));
      return true;
    default: return false;
  }
}

static const Term *fold(Checker *checker, Evaluation *evaluation, const Term *term) {
  if (term->kind == TERM_CONSTANT) return term;
  Term *result = new_term(checker, term->kind, term->span, term->type);
  if (term->kind == TERM_TUPLE) {
    for (int i = 0; result && i < term->operands.count; i++) {
      result = with_operand(checker, result, fold(checker, evaluation, operand_of(term, i)));
    }
    return result;
  }
  if (!evaluate(evaluation, term, &result->constant)) return NULL;
  result->kind = TERM_CONSTANT;
  result->varies = evaluation->varies;
  return result;
}

const Term *try_constant(Checker *checker, const Term *term) {
  return fold(checker, &(Evaluation){0}, term);
}

const Term *require_constant(Checker *checker, const Term *term, const char *purpose) {
  if (!term) return NULL;
  Evaluation evaluation = {0};
  const Term *result = fold(checker, &evaluation, term);
  if (result) return result;
  const Term *obstacle = evaluation.obstacle ? evaluation.obstacle : term;
  if (obstacle->kind == TERM_LOAD && operand_of(obstacle, 0)->symbol->kind == SYMBOL_TABLE &&
      try_constant(checker, operand_of(operand_of(obstacle, 0), 0))) {
    return fail(checker, obstacle->span, "this index is outside the table");
  }
  return fail(checker, obstacle->span, "%s must be known at compile time, but '%.60s' is not",
              purpose, span_text(checker->arena, obstacle->span));
}

bool check_constant_integer(Checker *checker, const Syntax *syntax, const char *purpose,
                            int64_t *result) {
  const Term *term = require_constant(checker, check_index(checker, syntax, purpose), purpose);
  if (term) *result = (int64_t)term->constant.integer;
  return term != NULL;
}

static const Term *as_literal(Checker *checker, const Term *term) {
  if (!term || term->is_literal) return term;
  if (term->kind == TERM_CONSTANT) {
    Term *literal = literal_term(checker, term->span, term->constant);
    literal->varies = term->varies;
    return literal;
  }
  Type *parts = NEW_ARRAY(checker->arena, Type, term->type.count);
  Term *tuple = new_term(checker, TERM_TUPLE, term->span, (ValueType){term->type.count, parts});
  for (int i = 0; i < term->type.count; i++) {
    with_operand(checker, tuple, as_literal(checker, operand_of(term, i)));
    parts[i] = scalar_of(operand_of(tuple, i));
  }
  return tuple;
}

const Term *check_literal(Checker *checker, const Syntax *syntax, const char *purpose) {
  return as_literal(checker, require_constant(checker, check_value(checker, syntax), purpose));
}

// An integer takes the place of a float as a float, or `-DSCALE=2` would make `1 / SCALE` zero.
const Term *check_pin(Checker *checker, const Syntax *pin, const Term *original) {
  const Term *value = check_literal(checker, pin, "a -D value");
  if (!value || !original) return NULL;
  if (same_type(value->type, original->type)) return value;
  if (value->is_literal && original->is_literal) {
    ConstantKind kind = value->constant.kind, wanted = original->constant.kind;
    if (kind == CONSTANT_INTEGER && wanted == CONSTANT_FLOAT) {
      return literal_term(checker, value->span, convert_constant(value->constant, TYPE_F64));
    }
    if (kind == CONSTANT_FLOAT && wanted == CONSTANT_INTEGER) return value;
  }
  return fail(checker, pin->span, "this -D value is %s, but it replaces %s",
              type_words(checker, value->type), type_words(checker, original->type));
}

static void define_table(Checker *checker, Symbol *symbol, const Syntax *syntax) {
  if (syntax->items.count > MAX_TABLE) {
    fail(checker, syntax->span, "a table may have at most %d elements", MAX_TABLE);
    return;
  }
  Term *elements = new_term(checker, TERM_TUPLE, syntax->span, NO_VALUE);
  Type type = TYPE_I64;
  for (int i = 0; i < syntax->items.count; i++) {
    const Term *element = check_literal(checker, syntax->items.items[i], "a table's element");
    if (element && (element->type.count > 1 || scalar_of(element) == TYPE_BOOL)) {
      element = fail(checker, element->span, "a table holds numbers, but this is %s",
                     type_words(checker, element->type));
    }
    if (!with_operand(checker, elements, element)) return;
    if (is_float(scalar_of(element))) type = TYPE_F32;
  }
  for (int i = 0; i < elements->operands.count; i++) {
    const Term *element = operand_of(elements, i);
    elements->varies |= element->varies;
    if (!fits_type(element->constant, type)) {
      fail(checker, element->span, "this element does not fit in an i64");
      return;
    }
    if (scalar_of(element) == type) continue;
    warn_of_lost_fraction(checker, element);
    elements->operands.items[i] =
        literal_term(checker, element->span, convert_constant(element->constant, TYPE_F64));
  }
  symbol->kind = SYMBOL_TABLE;
  symbol->type = scalar_type(type);
  symbol->rank = 1;
  symbol->known = elements;
}

void define_constant(Checker *checker, Symbol *symbol, const Syntax *definition) {
  const Syntax *pin = find_name(&checker->globals->pins, definition->name->text);
  const Syntax *value = definition->value;
  const Symbol *table = named_symbol(checker, value, SYMBOL_TABLE);
  if (pin && (pin->kind == SYNTAX_TABLE) != (table || value->kind == SYNTAX_TABLE)) {
    fail(checker, pin->span, "only a table can replace a table, and nothing else");
  } else if (value->kind == SYNTAX_TABLE || (table && pin)) {
    define_table(checker, symbol, pin ? pin : value);
  } else if (table) {
    *symbol = (Symbol){.kind = SYMBOL_TABLE,
                       .type = table->type,
                       .rank = 1,
                       .known = table->known,
                       .name = definition->name->text,
                       .span = definition->name->span};
  } else {
    const Term *known = check_literal(checker, value, "a 'const'");
    symbol->known = pin ? check_pin(checker, pin, known) : known;
    if (symbol->known) symbol->kind = SYMBOL_CONSTANT;
  }
  if (!symbol->known) symbol->kind = SYMBOL_INVALID;
}

// A file's constants may come in any order, so each is checked when it is first needed.
void check_file_constant(Checker *checker, Symbol *symbol, Span use) {
  if (symbol->kind != SYMBOL_UNCHECKED) return;
  const Syntax *definition = symbol->syntax;
  if (checker->constant_height > MAX_NESTING) {
    fail(checker, use, "too many constants wait on later ones; define '%s' earlier", symbol->name);
    symbol->kind = SYMBOL_INVALID;
    return;
  }
  symbol->kind = SYMBOL_CHECKING;
  checker->constant_height += definition->height;
  define_constant(checker, symbol, definition);
  checker->constant_height -= definition->height;
}
