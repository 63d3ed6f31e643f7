// Places: variables, and the elements and parts of tensors, arrays and tables.
#include "lang/check/checker.h"

static const Term *check_subscript(Checker *checker, const Term *place, const Syntax *syntax) {
  bool takes_block = place && (place->symbol->block_axes >> place->operands.count & 1U);
  Symbol *block = takes_block ? named_symbol(checker, syntax, SYMBOL_BLOCK) : NULL;
  if (block) return symbol_term(checker, TERM_BLOCK_START, syntax->span, block);
  if (syntax->kind != SYNTAX_RANGE) return check_index(checker, syntax, "an index");
  return fail(checker, syntax->span, "an index is one value, and not a range; loop over the range");
}

static void *report_rank(Checker *checker, Span span, const Symbol *symbol, int given) {
  if (!symbol->rank) {
    return fail(checker, span, "'%s' is %s, and takes no index", symbol->name,
                symbol_words(symbol));
  }
  return fail(checker, span, "'%s' takes %d %s, but is given %d", symbol->name, symbol->rank,
              symbol->rank == 1 ? "index" : "indices", given);
}

const Term *check_place(Checker *checker, const Syntax *syntax) {
  const Syntax *whole = without_parentheses(syntax);
  bool is_indexed = whole->kind == SYNTAX_INDEX;
  const Syntax *name = is_indexed ? without_parentheses(whole->value) : whole;
  if (name->kind == SYNTAX_INDEX) {
    return fail(checker, whole->span, "indices go in one pair of brackets, as in x[i, j]");
  }
  if (name->kind != SYNTAX_NAME) {
    return fail(checker, name->span, "expected a variable, a tensor or an array");
  }
  Symbol *symbol = use_symbol(checker, name);
  int count = is_indexed ? whole->items.count : 0;
  if (symbol && count > symbol->rank) return report_rank(checker, whole->span, symbol, count);
  Term *place = symbol ? symbol_term(checker, TERM_PLACE, whole->span, symbol) : NULL;
  for (int i = 0; i < count; i++) {
    place = with_operand(checker, place, check_subscript(checker, place, whole->items.items[i]));
  }
  return place;
}

const Term *check_element(Checker *checker, const Syntax *syntax) {
  const Term *place = check_place(checker, syntax);
  if (!place || place->operands.count == place->symbol->rank) return place;
  return report_rank(checker, place->span, place->symbol, place->operands.count);
}

bool require_writable(Checker *checker, const Term *place) {
  const Symbol *symbol = place->symbol;
  if (symbol->writable) return true;
  if (symbol->kind == SYMBOL_TENSOR) {
    fail(checker, place->span, "'%s' is read-only; declare it 'out' or 'inout'", symbol->name);
  } else if (symbol->kind == SYMBOL_LET || symbol->kind == SYMBOL_ARRAY) {
    fail(checker, place->span, "'%s' is read-only; declare it with 'var'", symbol->name);
  } else {
    fail(checker, place->span, "'%s' is %s, and is read-only", symbol->name, symbol_words(symbol));
  }
  return false;
}

// One outside the table is left as a load: it may be in code that never runs.
static const Term *table_literal(Checker *checker, const Term *place) {
  const Term *elements = place->symbol->known, *index = try_constant(checker, operand_of(place, 0));
  if (!index || index->constant.integer < 0 ||
      index->constant.integer >= elements->operands.count) {
    return NULL;
  }
  const Term *element = operand_of(elements, (int)index->constant.integer);
  Term *literal = literal_term(checker, place->span, element->constant);
  literal->varies = elements->varies || index->varies;
  return literal;
}

const Term *load_term(Checker *checker, const Term *place) {
  if (!place) return NULL;
  const Term *literal = place->symbol->kind == SYMBOL_TABLE ? table_literal(checker, place) : NULL;
  if (literal) return literal;
  Term *load = new_term(checker, TERM_LOAD, place->span, read_type(checker, place->type));
  return with_operand(checker, load, place);
}
