// The arguments of a header's annotations. Whether they are legal is for the dependence analysis.
#include "lang/check/checker.h"

enum { MAX_TILE_ELEMENTS = 1 << 24, EACH_ITERATOR = -1 };

static const struct {
  const char *name;
  DirectiveKind kind;
  int arguments;
  int64_t largest;
} forms[] = {
    {"tile", DIRECTIVE_TILE, EACH_ITERATOR, MAX_TILE_ELEMENTS},
    {"split", DIRECTIVE_SPLIT, 1, 1 << 20},
    {"vectorize", DIRECTIVE_VECTORIZE, 1, 256},
    {"pipeline", DIRECTIVE_PIPELINE, 1, 64},
    {"unroll", DIRECTIVE_UNROLL, 1, 1024},
    {"group", DIRECTIVE_GROUP, 1, 1 << 20},
    {"order", DIRECTIVE_ORDER, EACH_ITERATOR, 0},
    {"fuse", DIRECTIVE_FUSE, 0, 0},
    {"serial", DIRECTIVE_SERIAL, 0, 0},
    {"independent", DIRECTIVE_INDEPENDENT, 0, 0},
};

static void check_counts(Checker *checker, const Syntax *syntax, int64_t largest,
                         Directive *directive) {
  const char *purpose = arena_format(checker->arena, "an argument of @%s", syntax->name->text);
  int64_t product = 1;
  for (int i = 0; i < syntax->items.count; i++) {
    int64_t value = 0;
    if (!check_constant_integer(checker, syntax->items.items[i], purpose, &value)) return;
    if (value < 1 || value > largest) {
      fail(checker, syntax->items.items[i]->span, "%s must be %s %lld, but this is %lld", purpose,
           value < 1 ? "at least" : "at most", value < 1 ? 1 : (long long)largest,
           (long long)value);
      return;
    }
    product *= value;
    if (product > largest) {
      fail(checker, syntax->span, "a tile may have at most %lld elements", (long long)largest);
      return;
    }
    APPEND(checker->arena, directive->values, value);
  }
}

static void check_fused_arrays(Checker *checker, const Syntax *syntax, Directive *directive) {
  for (int i = 0; i < syntax->items.count; i++) {
    const Term *place = check_place(checker, syntax->items.items[i]);
    if (!place) continue;
    if (place->symbol->kind == SYMBOL_ARRAY && !place->symbol->writable && !place->operands.count) {
      APPEND(checker->arena, directive->arrays, place->symbol);
    } else {
      fail(checker, place->span, "@fuse takes the names of 'let' arrays");
    }
  }
}

// Also puts `order` in the new order.
static void check_order(Checker *checker, const Syntax *syntax, Symbols *order,
                        Directive *directive) {
  Symbols reordered = {0};
  for (int i = 0; i < order->count; i++) {
    const Syntax *name = syntax->items.items[i];
    const Symbol *symbol = name->kind == SYNTAX_NAME ? find_symbol(checker, name->text) : NULL;
    int at = 0;
    while (at < order->count && !(symbol && order->items[at] == symbol)) at++;
    if (at == order->count) {
      fail(checker, name->span, "@order takes each iterator of its header once");
      return;
    }
    APPEND(checker->arena, directive->values, at);
    APPEND(checker->arena, reordered, order->items[at]);
    order->items[at] = NULL;
  }
  *order = reordered;
}

static int find_form(Checker *checker, const Syntax *name) {
  Suggestion suggestion = {.wanted = name->text};
  for (int i = 0; i < COUNT_OF(forms); i++) {
    if (same_name(name->text, forms[i].name)) return i;
  }
  for (int i = 0; i < COUNT_OF(forms); i++) consider_name(&suggestion, forms[i].name);
  fail(checker, name->span, "unknown annotation '@%s'%s", name->text,
       suggestion_text(checker->arena, &suggestion));
  return -1;
}

static void check_annotation(Checker *checker, const Syntax *syntax, Symbols *order, Nest *nest) {
  int form = find_form(checker, syntax->name);
  if (form < 0) return;
  Directive directive = {.kind = forms[form].kind, .span = syntax->span};
  bool for_each = forms[form].arguments == EACH_ITERATOR;
  int wanted = for_each ? order->count : forms[form].arguments, given = syntax->items.count;
  if (directive.kind == DIRECTIVE_FUSE && given) {
    directive.kind = DIRECTIVE_FUSE_ARRAYS;
    check_fused_arrays(checker, syntax, &directive);
  } else if (given != wanted) {
    fail(checker, syntax->span, "@%s takes %d argument%s%s, but is given %d", forms[form].name,
         wanted, wanted == 1 ? "" : "s", for_each ? " here, one for each iterator" : "", given);
  } else if (directive.kind == DIRECTIVE_ORDER) {
    check_order(checker, syntax, order, &directive);
  } else if (directive.kind == DIRECTIVE_FUSE) {
    order->count = 1;
  } else {
    check_counts(checker, syntax, forms[form].largest, &directive);
  }
  APPEND(checker->arena, nest->directives, directive);
}

void check_annotation_arguments(Checker *checker, const Syntax *header, Nest *nest) {
  Symbols order = {0};
  for (int i = 0; i < nest->iterators.count; i++) {
    APPEND(checker->arena, order, nest->iterators.items[i].symbol);
  }
  for (int i = 0; i < header->extras.count; i++) {
    check_annotation(checker, header->extras.items[i], &order, nest);
  }
}
