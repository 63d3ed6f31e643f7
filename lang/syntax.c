#include "lang/syntax.h"

#include "lang/limits.h"
#include "lang/names.h"
#include "lang/parsing.h"

static void each_child(const Syntax *syntax, void (*visit)(const Syntax *, void *), void *state) {
  const Syntax *children[] = {syntax->name,      syntax->type,  syntax->header,
                              syntax->condition, syntax->value, syntax->otherwise};
  for (int i = 0; i < COUNT_OF(children); i++) {
    if (children[i]) visit(children[i], state);
  }
  for (int i = 0; i < syntax->items.count; i++) visit(syntax->items.items[i], state);
  for (int i = 0; i < syntax->extras.count; i++) visit(syntax->extras.items[i], state);
  if (syntax->body) visit(syntax->body, state);
}

typedef struct {
  void (*visit)(const Syntax *, void *);
  void *state;
} Walk;

static void walk_below(const Syntax *syntax, void *state) {
  Walk *walk = state;
  walk->visit(syntax, walk->state);
  each_child(syntax, walk_below, walk);
}

void walk_syntax(const Syntax *syntax, void (*visit)(const Syntax *, void *), void *state) {
  walk_below(syntax, &(Walk){visit, state});
}

const Syntax *without_parentheses(const Syntax *syntax) {
  while (syntax->kind == SYNTAX_GROUP && syntax->items.count == 1) syntax = syntax->items.items[0];
  return syntax;
}

static void stand_above(const Syntax *child, void *state) {
  Syntax *parent = state;
  if (parent->height <= child->height) parent->height = child->height + 1;
}

void report_too_deep(Parser *parser, Span span) {
  if (parser->gave_up) return;
  parser->gave_up = true;
  report_error(parser->diagnostics, span, "this is nested more than %d levels deep", MAX_NESTING);
}

const Syntax *new_syntax(Parser *parser, Syntax syntax) {
  each_child(&syntax, stand_above, &syntax);
  if (syntax.height > MAX_NESTING) report_too_deep(parser, syntax.span);
  return arena_copy(parser->arena, &syntax, sizeof(syntax));
}

SyntaxList appended(Parser *parser, SyntaxList list, const Syntax *item) {
  APPEND(parser->arena, list, item);
  return list;
}

const Syntax *token_syntax(Parser *parser, SyntaxKind kind, Span span) {
  if (span.end - span.start > MAX_NAME_BYTES) {
    report_error(parser->diagnostics, span, "a name or number may have at most %d characters",
                 MAX_NAME_BYTES);
    return NULL;
  }
  const char *text = span_text(parser->arena, span);
  return new_syntax(parser, (Syntax){.kind = kind, .span = span, .text = text});
}

const Syntax *string_syntax(Parser *parser, Span span) {
  static const char escapes[] = "nt\"'\\", meanings[] = "\n\t\"'\\";
  char *text = arena_allocate(parser->arena, span.end - span.start), *next = text;
  for (uint32_t at = span.start + 1; at < span.end - 1; at++) {
    *next = parser->source->text[at];
    if (*next == '\\') {
      const char *escape = strchr(escapes, parser->source->text[++at]);
      if (!escape) {
        report_error(parser->diagnostics, (Span){span.source, at - 1, at + 1},
                     "unknown escape; a string takes \\n, \\t, \\\" and \\\\");
        return NULL;
      }
      *next = meanings[escape - escapes];
    }
    next++;
  }
  return new_syntax(parser, (Syntax){.kind = SYNTAX_STRING, .span = span, .text = text});
}

// What word processors, web pages and other languages leave in pasted code.
static const struct {
  const char *character, *advice;
} strays[] = {
    {"\u201c", "curly quote; write a plain '\"'"},
    {"\u201d", "curly quote; write a plain '\"'"},
    {"\u2018", "curly quote; write a plain '\"'"},
    {"\u2019", "curly quote; write a plain '\"'"},
    {"\u00a0", "no-break space; write a plain space"},
    {"\u202f", "no-break space; write a plain space"},
    {"\u3000", "wide space; write a plain space"},
    {"\u200b", "zero-width space; delete it"},
    {"\ufeff", "byte order mark in the middle of a file; delete it"},
    {"\u2013", "dash; write a plain '-'"},
    {"\u2014", "dash; write a plain '-'"},
    {"\u2212", "minus sign; write a plain '-'"},
    {"\u00d7", "multiplication sign; write '*'"},
    {"\u2026", "ellipsis; a range is written 'a..b'"},
    {"\u2264", "'\u2264'; write '<='"},
    {"\u2265", "'\u2265'; write '>='"},
    {"'", "single quote; a string is written in double quotes"},
    {"#", "'#'; a comment starts with '//'"},
};

void report_stray_character(Parser *parser, Span span) {
  const char *text =
      arena_copy(parser->arena, span.source->text + span.start, span.end - span.start);
  for (int i = 0; i < COUNT_OF(strays); i++) {
    if (!same_name(text, strays[i].character)) continue;
    report_error(parser->diagnostics, span, "unexpected %s", strays[i].advice);
    return;
  }
  unsigned char first = (unsigned char)text[0];
  if (first < ' ' || first == 0x7f) {
    report_error(parser->diagnostics, span, "unexpected control character 0x%02x", first);
  } else {
    report_error(parser->diagnostics, span, "unexpected character '%s'%s", text,
                 first > 0x7f ? "; only comments and strings may hold more than ASCII" : "");
  }
}
