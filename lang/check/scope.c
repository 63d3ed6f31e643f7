// Symbols in scope, and the making of terms.
#include "lang/check/checker.h"

void *fail(Checker *checker, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_format_list(checker->arena, format, arguments);
  va_end(arguments);
  report_error(checker->diagnostics, span, "%s", message);
  return NULL;
}

void open_scope(Checker *checker) { checker->depth++; }

void close_scope(Checker *checker) {
  Symbols *declared = &checker->declared;
  while (declared->count && declared->items[declared->count - 1]->depth == checker->depth) {
    const Symbol *symbol = declared->items[--declared->count];
    bind_name(checker->arena, &checker->locals, symbol->name, symbol->shadowed);
  }
  checker->depth--;
}

void report_duplicate(Checker *checker, const Syntax *name, Span first) {
  fail(checker, name->span, "'%s' is already defined", name->text);
  report_note(checker->diagnostics, first, "the first definition is here");
}

Symbol *declare(Checker *checker, const Syntax *name, SymbolKind kind) {
  Symbol *symbol = NEW(checker->arena, Symbol), *shadowed = find_name(&checker->locals, name->text);
  if (shadowed && shadowed->depth == checker->depth && !same_name(name->text, "_")) {
    report_duplicate(checker, name, shadowed->span);
  }
  *symbol = (Symbol){.kind = kind,
                     .name = name->text,
                     .span = name->span,
                     .slot = checker->slot_count++,
                     .type = scalar_type(TYPE_I64),
                     .in_loop = checker->for_depth > 0,
                     .depth = checker->depth,
                     .shadowed = shadowed};
  bind_name(checker->arena, &checker->locals, symbol->name, symbol);
  APPEND(checker->arena, checker->declared, symbol);
  return symbol;
}

Symbol *find_symbol(const Checker *checker, const char *name) {
  Symbol *local = find_name(&checker->locals, name);
  return local ? local : find_name(&checker->globals->constants, name);
}

static void *report_unknown(Checker *checker, const Syntax *name) {
  if (find_type(checker, name->text)) {
    return fail(checker, name->span, "'%s' is a type; a cast is written %s(x)", name->text,
                name->text);
  }
  if (find_name(&checker->globals->functions, name->text)) {
    return fail(checker, name->span, "'%s' is a function, and needs its arguments", name->text);
  }
  Suggestion suggestion = {.wanted = name->text};
  if (!too_many_errors(checker->diagnostics)) {
    consider_table(&suggestion, &checker->locals);
    consider_table(&suggestion, &checker->globals->constants);
    static const char *const words[] = {"true", "false", "inf", "nan"};
    for (int i = 0; i < COUNT_OF(words); i++) consider_name(&suggestion, words[i]);
  }
  return fail(checker, name->span, "unknown name '%s'%s", name->text,
              suggestion_text(checker->arena, &suggestion));
}

Symbol *use_symbol(Checker *checker, const Syntax *name) {
  Symbol *symbol = find_symbol(checker, name->text);
  if (!symbol) return report_unknown(checker, name);
  if (symbol->kind == SYMBOL_CHECKING) {
    return fail(checker, name->span, "'%s' is defined in terms of itself", name->text);
  }
  check_file_constant(checker, symbol, name->span);
  symbol->uses++;
  return symbol->kind == SYMBOL_INVALID ? NULL : symbol;
}

Symbol *named_symbol(Checker *checker, const Syntax *syntax, SymbolKind kind) {
  syntax = without_parentheses(syntax);
  Symbol *symbol = syntax->kind == SYNTAX_NAME ? find_symbol(checker, syntax->text) : NULL;
  if (symbol) check_file_constant(checker, symbol, syntax->span);
  return symbol && symbol->kind == kind ? use_symbol(checker, syntax) : NULL;
}

const char *symbol_words(const Symbol *symbol) {
  switch (symbol->kind) {
    case SYMBOL_TYPE: return "a type";
    case SYMBOL_BLOCK: return "a block";
    case SYMBOL_SIZE: return "a size";
    case SYMBOL_SCALAR: return "a scalar parameter";
    case SYMBOL_LET: return "a 'let' value";
    case SYMBOL_ITERATOR: return "an iterator";
    case SYMBOL_VARIABLE: return "a variable";
    case SYMBOL_ARRAY: return "an array";
    case SYMBOL_TENSOR: return symbol->rank ? "a tensor" : "a single result";
    case SYMBOL_TABLE: return "a table";
    default: return "a constant";
  }
}

Term *new_term(Checker *checker, TermKind kind, Span span, ValueType type) {
  Term *term = NEW(checker->arena, Term);
  term->kind = kind;
  term->span = span;
  term->type = type;
  checker->term_count++;
  return term;
}

Term *with_operand(Checker *checker, Term *term, const Term *operand) {
  if (!term || !operand) return NULL;
  APPEND(checker->arena, term->operands, operand);
  term->has_effects |= operand->has_effects;
  return term;
}

Term *symbol_term(Checker *checker, TermKind kind, Span span, Symbol *symbol) {
  Term *term = new_term(checker, kind, span, symbol->type);
  term->symbol = symbol;
  return term;
}

Term *literal_term(Checker *checker, Span span, Constant constant) {
  static const Type defaults[] = {
      [CONSTANT_BOOL] = TYPE_BOOL, [CONSTANT_INTEGER] = TYPE_I64, [CONSTANT_FLOAT] = TYPE_F32};
  Term *term = new_term(checker, TERM_CONSTANT, span, scalar_type(defaults[constant.kind]));
  term->constant = constant;
  term->is_literal = true;
  return term;
}
