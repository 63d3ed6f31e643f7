// `case`, `tune` and `pick`: the values that each offers, and the one that a configuration takes.
#include <stdlib.h>

#include "lang/check/checker.h"

int choose(Configuration *configuration, ChoiceKind kind, int count) {
  Choices *choices = &configuration->choices;
  if (choices->next == choices->made.count) {
    APPEND(configuration->checker.arena, choices->made, (Choice){.kind = kind, .count = count});
  }
  return choices->made.items[choices->next++].chosen;
}

static const Syntax *pin_of(const Checker *checker, const Syntax *name) {
  return find_name(&checker->globals->pins, name->text);
}

static void record(Configuration *configuration, ChoiceKind kind, const Symbol *symbol,
                   const char *text) {
  APPEND(configuration->checker.arena, configuration->kernel->chosen, (Chosen){kind, symbol, text});
}

static void give_value(Configuration *configuration, ChoiceKind kind, Symbol *symbol,
                       const Term *value) {
  Arena *arena = configuration->checker.arena;
  Term *known = arena_copy(arena, value, sizeof(Term));
  known->varies = true;
  symbol->known = known;
  record(configuration, kind, symbol, constant_text(arena, value->constant));
}

static bool is_pow2_call(const Syntax *syntax) {
  return syntax->kind == SYNTAX_CALL && same_name(syntax->name->text, "pow2");
}

static bool list_sequence(Checker *checker, const Syntax *syntax, Terms *values) {
  bool doubles = is_pow2_call(syntax);
  if (doubles && !has_arguments(checker, syntax, 2)) return false;
  int64_t bounds[] = {0, 0, 1};
  for (int i = 0; i < syntax->items.count; i++) {
    if (!check_constant_integer(checker, syntax->items.items[i], "a bound", &bounds[i]))
      return false;
  }
  if (doubles ? bounds[0] < 1 || bounds[1] < 1 || (bounds[0] & (bounds[0] - 1)) ||
                    (bounds[1] & (bounds[1] - 1))
              : bounds[2] < 1) {
    fail(checker, syntax->span,
         doubles ? "'pow2' takes two powers of two" : "a step must be positive");
    return false;
  }
  for (Exact value = bounds[0];
       value < (Exact)bounds[1] + doubles && values->count <= MAX_CONFIGURATIONS;
       value += doubles ? value : bounds[2]) {
    APPEND(checker->arena, *values, literal_term(checker, syntax->span, integer_constant(value)));
  }
  return true;
}

static bool list_into(Checker *checker, const Syntax *syntax, int width, Terms *values) {
  if (syntax->kind == SYNTAX_SET) {
    bool valid = true;
    for (int i = 0; i < syntax->items.count; i++) {
      valid &= list_into(checker, syntax->items.items[i], width, values);
    }
    return valid;
  }
  if (width == 1 && (syntax->kind == SYNTAX_RANGE || is_pow2_call(syntax))) {
    return list_sequence(checker, syntax, values);
  }
  const Term *value = check_literal(checker, syntax, "a listed value");
  if (value && value->type.count != width) {
    value = fail(checker, syntax->span, "expected %d value%s here, but there %s %d", width,
                 width == 1 ? "" : "s", value->type.count == 1 ? "is" : "are", value->type.count);
  }
  if (value) APPEND(checker->arena, *values, value);
  return value != NULL;
}

// Literals, or tuples of `width` of them. Empty after an error.
static Terms list_values(Checker *checker, const Syntax *syntax, int width) {
  Terms values = {0};
  if (!list_into(checker, syntax, width, &values)) return (Terms){0};
  if (!values.count) fail(checker, syntax->span, "this lists no value");
  if (values.count <= MAX_CONFIGURATIONS) return values;
  fail(checker, syntax->span, "this lists more than %d values", MAX_CONFIGURATIONS);
  return (Terms){0};
}

static const char *row_text(Checker *checker, const Term *row) {
  Text text = {.arena = checker->arena};
  for (int i = 0; i < row->type.count; i++) {
    text_format(&text, "%s,", constant_text(checker->arena, part_term(checker, row, i)->constant));
  }
  return text_string(&text);
}

static Terms without_repeats(Checker *checker, Terms rows) {
  Terms distinct = {0};
  NameTable seen = {0};
  for (int i = 0; i < rows.count; i++) {
    const char *text = row_text(checker, rows.items[i]);
    if (find_name(&seen, text)) continue;
    bind_name(checker->arena, &seen, text, checker);
    APPEND(checker->arena, distinct, rows.items[i]);
  }
  return distinct;
}

// Keeps the rows that list the pinned value in that column, or else overrides it in all.
static Terms pin_column(Checker *checker, Terms rows, const Syntax *name, int column) {
  const Syntax *pin = pin_of(checker, name);
  if (!pin || !rows.count) return rows;
  const Term *value = check_pin(checker, pin, part_term(checker, rows.items[0], column));
  Terms listed = {0}, overridden = {0};
  for (int i = 0; value && i < rows.count; i++) {
    const Term *row = rows.items[i];
    if (same_constant(part_term(checker, row, column)->constant, value->constant)) {
      APPEND(checker->arena, listed, row);
    }
    Term *changed = new_term(checker, TERM_TUPLE, row->span, row->type);
    for (int j = 0; j < row->operands.count; j++) {
      with_operand(checker, changed, j == column ? value : operand_of(row, j));
    }
    APPEND(checker->arena, overridden, row->type.count == 1 ? value : changed);
  }
  return listed.count ? listed : overridden;
}

void check_tune(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  int width = part_count(clause->name);
  Terms rows = list_values(checker, clause->value, width);
  for (int i = 0; i < width; i++) rows = pin_column(checker, rows, part_of(clause->name, i), i);
  rows = without_repeats(checker, rows);
  const Term *row = rows.count ? rows.items[choose(configuration, CHOICE_TUNE, rows.count)] : NULL;
  for (int i = 0; i < width; i++) {
    Symbol *symbol =
        declare(checker, part_of(clause->name, i), row ? SYMBOL_CONSTANT : SYMBOL_INVALID);
    if (row) give_value(configuration, CHOICE_TUNE, symbol, part_term(checker, row, i));
  }
}

static int compare_integers(const void *left, const void *right) {
  Exact first = (*(const Term *const *)left)->constant.integer;
  Exact second = (*(const Term *const *)right)->constant.integer;
  return (first > second) - (first < second);
}

static void add_bound(Configuration *configuration, Operator op, const Term *need,
                      const Term *bound) {
  Checker *checker = &configuration->checker;
  const Term *test = apply_operator(checker, need->span, op, (const Term *[]){need, bound});
  if (test) APPEND(checker->arena, configuration->kernel->clauses, (Clause){CLAUSE_FITS, test});
}

void check_pick(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  Terms values = list_values(checker, clause->value, 1);
  values = without_repeats(checker, pin_column(checker, values, clause->name, 0));
  const Term *need = check_index(checker, clause->condition, "what a 'pick' fits");
  for (int i = 0; need && i < values.count; i++) {
    if (values.items[i]->constant.kind == CONSTANT_INTEGER) continue;
    need = fail(checker, values.items[i]->span, "a 'pick' lists integers");
  }
  Symbol *symbol = declare(checker, clause->name, SYMBOL_INVALID);
  if (!need || !values.count) return;
  qsort(values.items, (size_t)values.count, sizeof(const Term *), compare_integers);
  int at = choose(configuration, CHOICE_PICK, values.count);
  symbol->kind = SYMBOL_CONSTANT;
  give_value(configuration, CHOICE_PICK, symbol, values.items[at]);
  if (at > 0) add_bound(configuration, OPERATOR_GREATER, need, values.items[at - 1]);
  if (at + 1 < values.count) add_bound(configuration, OPERATOR_AT_MOST, need, values.items[at]);
}

static const Term *check_case_value(Checker *checker, const Symbol *symbol, const Term *value) {
  Type type = symbol->type.parts[0];
  Exact number = value->constant.integer;
  if (fits_type(value->constant, type) &&
      (symbol->kind != SYMBOL_SIZE || (number >= 0 && number <= MAX_SIZE))) {
    return convert_term(checker, value, type);
  }
  return fail(checker, value->span, "'%s' is %s of type %s, and cannot be %s", symbol->name,
              symbol_words(symbol), type_name(type),
              constant_text(checker->arena, value->constant));
}

void check_value_case(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  Symbol *symbol = use_symbol(checker, clause->name);
  if (!symbol) return;
  if ((symbol->kind != SYMBOL_SIZE && symbol->kind != SYMBOL_SCALAR) || symbol->known) {
    fail(checker, clause->name->span,
         "a 'case' fixes a size, a scalar parameter or a type, and only once");
    return;
  }
  Terms values = pin_column(checker, list_values(checker, clause->value, 1), clause->name, 0);
  for (int i = 0; i < values.count; i++) {
    values.items[i] = check_case_value(checker, symbol, values.items[i]);
    if (!values.items[i]) values.count = 0;
  }
  values = without_repeats(checker, values);
  if (!values.count) {
    symbol->kind = SYMBOL_INVALID;
    return;
  }
  give_value(configuration, CHOICE_CASE, symbol,
             values.items[choose(configuration, CHOICE_CASE, values.count)]);
}

bool is_type_case(const Syntax *clause) {
  if (clause->kind != SYNTAX_CASE || clause->value->kind != SYNTAX_SET) return false;
  for (int i = 0; i < clause->value->items.count; i++) {
    const Syntax *item = clause->value->items.items[i];
    if (item->kind == SYNTAX_NAME && type_named(item->text)) return true;
  }
  return false;
}

void check_type_case(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  const Syntax *pin = pin_of(checker, clause->name);
  Type types[TYPE_COUNT];
  int count = 0;
  bool listed[TYPE_COUNT] = {false};
  for (int i = 0; i < (pin ? 1 : clause->value->items.count); i++) {
    const Syntax *item = pin ? pin : clause->value->items.items[i];
    if (item->kind != SYNTAX_NAME) fail(checker, item->span, "expected a type");
    Type type = item->kind == SYNTAX_NAME ? check_element_type(checker, item) : TYPE_VOID;
    if (type && !listed[type]) types[count++] = type;
    listed[type] = true;
  }
  if (is_builtin_name(clause->name->text)) {
    fail(checker, clause->name->span, "'%s' is built in, and cannot name a type",
         clause->name->text);
  }
  Symbol *symbol = declare(checker, clause->name, count ? SYMBOL_TYPE : SYMBOL_INVALID);
  if (!count) return;
  Type type = types[choose(configuration, CHOICE_CASE, count)];
  symbol->type = scalar_type(type);
  record(configuration, CHOICE_CASE, symbol, type_name(type));
}
