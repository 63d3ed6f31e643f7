// Headers, their ranges, and the reductions over them.
#include "lang/check/checker.h"

// A sum of multiples of symbols, and a constant.
typedef struct {
  Exact constant;
  Symbols symbols;
  LIST(int) counts;
} Sum;

static bool add_to_sum(Checker *checker, Sum *sum, const Term *term, int sign) {
  if (term->kind == TERM_CONSTANT) {
    sum->constant += sign * term->constant.integer;
    return !term->varies;
  }
  if (term->kind == TERM_OPERATOR && (term->op == OPERATOR_ADD || term->op == OPERATOR_SUBTRACT)) {
    return add_to_sum(checker, sum, operand_of(term, 0), sign) &&
           add_to_sum(checker, sum, operand_of(term, 1), term->op == OPERATOR_ADD ? sign : -sign);
  }
  if (term->kind != TERM_VALUE) return false;
  int at = 0;
  while (at < sum->symbols.count && sum->symbols.items[at] != term->symbol) at++;
  if (at == sum->symbols.count) {
    APPEND(checker->arena, sum->symbols, term->symbol);
    APPEND(checker->arena, sum->counts, 0);
  }
  sum->counts.items[at] += sign;
  return at < MAX_SIZES;
}

static bool is_always_empty(Checker *checker, const Term *start, const Term *end) {
  Sum length = {0};
  if (!add_to_sum(checker, &length, end, 1) || !add_to_sum(checker, &length, start, -1))
    return false;
  for (int i = 0; i < length.counts.count; i++) {
    int count = length.counts.items[i];
    if (count > 0 || (count < 0 && length.symbols.items[i]->kind != SYMBOL_SIZE)) return false;
  }
  return length.constant <= 0;
}

static const Term *index_constant(Checker *checker, Span span, int value) {
  return settle(checker, literal_term(checker, span, integer_constant(value)));
}

static const Term *check_interval(Checker *checker, const Syntax *syntax) {
  const Syntax *const *bounds = syntax->items.items;
  int count = syntax->kind == SYNTAX_RANGE ? syntax->items.count : 1;
  const Term *start = count > 1 ? check_index(checker, bounds[0], "a range's start")
                                : index_constant(checker, syntax->span, 0);
  const Term *end = check_index(checker, count > 1 ? bounds[1] : syntax, "a range's end");
  const Term *step = count > 2 ? check_index(checker, bounds[2], "a step")
                               : index_constant(checker, syntax->span, 1);
  if (!start || !end || !step) return NULL;
  if (step->kind == TERM_CONSTANT && !step->varies && step->constant.integer <= 0) {
    return fail(checker, step->span, "a step must be positive; to count down, write reverse(a..b)");
  }
  if (is_always_empty(checker, start, end)) {
    report_warning(checker->diagnostics, syntax->span, "this range is always empty%s",
                   count > 1 ? "; to count down, write reverse(a..b)" : "");
  }
  Term *range = with_operand(checker, new_term(checker, TERM_RANGE, syntax->span, NO_VALUE), start);
  return with_operand(checker, with_operand(checker, range, end), step);
}

bool is_tiling(const Term *range) {
  return range->kind == TERM_REVERSE ? is_tiling(operand_of(range, 0)) : range->kind == TERM_TILES;
}

static const Term *check_range(Checker *checker, const Syntax *syntax) {
  syntax = without_parentheses(syntax);
  Symbol *block = named_symbol(checker, syntax, SYMBOL_BLOCK);
  if (block) return symbol_term(checker, TERM_BLOCK, syntax->span, block);
  bool cuts = syntax->kind == SYNTAX_CALL && same_name(syntax->name->text, "tiles");
  bool reverses = syntax->kind == SYNTAX_CALL && same_name(syntax->name->text, "reverse");
  if (!cuts && !reverses) return check_interval(checker, syntax);
  if (!has_arguments(checker, syntax, cuts ? 2 : 1)) return NULL;
  const Term *inner = check_range(checker, syntax->items.items[0]);
  Term *range = new_term(checker, cuts ? TERM_TILES : TERM_REVERSE, syntax->span, NO_VALUE);
  range = with_operand(checker, range, inner);
  if (!cuts) return range;
  if (inner && is_tiling(inner)) {
    return fail(checker, inner->span, "this is cut already; loop over it, and cut each block");
  }
  const Term *size = check_index(checker, syntax->items.items[1], "a block's size");
  if (size && size->kind == TERM_CONSTANT && size->constant.integer <= 0) {
    return fail(checker, size->span, "a block's size must be at least 1");
  }
  return with_operand(checker, range, size);
}

static int iterator_uses(const Nest *nest) {
  int uses = 0;
  for (int i = 0; i < nest->iterators.count; i++) uses += nest->iterators.items[i].symbol->uses;
  return uses;
}

const Nest *open_header(Checker *checker, const Syntax *header) {
  open_scope(checker);
  Nest *nest = NEW(checker->arena, Nest);
  nest->span = header->span;
  bool valid = header->items.count <= MAX_LOOP_DEPTH;
  if (!valid) fail(checker, header->span, "loops may be nested at most %d deep", MAX_LOOP_DEPTH);
  for (int i = 0; i < header->items.count; i++) {
    const Syntax *syntax = header->items.items[i];
    int uses = valid ? iterator_uses(nest) : 0;
    const Term *range = check_range(checker, syntax->value);
    SymbolKind kind = !range ? SYMBOL_INVALID : is_tiling(range) ? SYMBOL_BLOCK : SYMBOL_ITERATOR;
    Iterator iterator = {.range = range, .span = syntax->span};
    iterator.dependent = valid && iterator_uses(nest) > uses;
    iterator.symbol = declare(checker, syntax->name, kind);
    APPEND(checker->arena, nest->iterators, iterator);
    valid &= range != NULL;
  }
  if (valid) check_annotation_arguments(checker, header, nest);
  return valid ? nest : NULL;
}

#define AS_SPELLING(name, spelling) spelling,
static const char *const reducer_names[] = {REDUCERS(AS_SPELLING)};

Reducer reducer_named(const char *name) {
  Reducer reducer = REDUCER_SUM;
  while (reducer < REDUCER_FUNCTION && !same_name(name, reducer_names[reducer])) reducer++;
  return reducer;
}

static const Function *check_reducing_function(Checker *checker, const Syntax *name) {
  if (!find_name(&checker->globals->functions, name->text)) {
    Suggestion suggestion = {.wanted = name->text};
    for (int i = 0; i < COUNT_OF(reducer_names); i++) consider_name(&suggestion, reducer_names[i]);
    if (!too_many_errors(checker->diagnostics))
      consider_table(&suggestion, &checker->globals->functions);
    return fail(checker, name->span, "'%s' is not a reduction%s", name->text,
                suggestion_text(checker->arena, &suggestion));
  }
  const Function *function = use_function(checker, name);
  if (!function || function->identity) return function;
  return fail(checker, name->span,
              "to be a reduction, '%s' must be declared @associative(identity)", name->text);
}

static const Term *check_reduced(Checker *checker, const Syntax *syntax, Term *reduction) {
  if (reduction->reducer == REDUCER_FUNCTION) {
    reduction->function = check_reducing_function(checker, syntax->name);
    const Term *value = check_value(checker, syntax->value);
    return reduction->function ? assign_as(checker, value, reduction->function->result) : NULL;
  }
  const Term *value = settle(checker, check_scalar(checker, syntax->value));
  bool takes_bools = reduction->reducer == REDUCER_ANY || reduction->reducer == REDUCER_ALL;
  if (!value || takes_bools == (scalar_of(value) == TYPE_BOOL)) return value;
  return fail(checker, value->span, "'%s' takes %s, but this is %s; %s", syntax->name->text,
              takes_bools ? "bools" : "numbers", type_name(scalar_of(value)),
              takes_bools ? "compare it with 0" : "cast it, as in i32(...)");
}

const Term *check_reduction(Checker *checker, const Syntax *syntax) {
  Term *reduction = new_term(checker, TERM_REDUCTION, syntax->span, NO_VALUE);
  Reducer reducer = reduction->reducer = reducer_named(syntax->name->text);
  const Nest *nest = reduction->nest = open_header(checker, syntax->header);
  reduction = with_operand(checker, reduction, check_reduced(checker, syntax, reduction));
  if (syntax->condition) {
    reduction = with_operand(checker, reduction, check_condition(checker, syntax->condition));
  }
  close_scope(checker);
  if (!reduction || !nest) return NULL;
  for (int i = 0; i < nest->iterators.count; i++) {
    reduction->has_effects |= nest->iterators.items[i].range->has_effects;
  }
  reduction->type = operand_of(reduction, 0)->type;
  if (reducer < REDUCER_ARGMIN || reducer == REDUCER_FUNCTION) return reduction;
  if (nest->iterators.count > 1 || is_tiling(nest->iterators.items[0].range)) {
    return fail(checker, nest->span, "'%s' takes one iterator, whose values are integers",
                syntax->name->text);
  }
  Type pair[] = {scalar_of(reduction), TYPE_I64};
  reduction->type = reducer < REDUCER_MIN_AT
                        ? scalar_type(TYPE_I64)
                        : (ValueType){2, arena_copy(checker->arena, pair, sizeof(pair))};
  return reduction;
}
