// Writes the syntax tree back as text. A comment goes ahead of the first node that followed it, and
// stays at the end of a line, or on a line of its own, as it was.
#include "lang/format.h"

#include <string.h>

#include "lang/format/page.h"
#include "lang/syntax.h"

typedef struct {
  Arena *arena;
  const Source *source;
  ParsedFile file;
  Page page;
  int next_comment, last_word;
  bool follows_blank;  // the next word does
} Formatter;

static void add(Formatter *formatter, PieceKind kind) {
  APPEND(formatter->arena, formatter->page, (Piece){.kind = kind});
}

static void add_text(Formatter *formatter, PieceKind kind, const char *text) {
  Page *page = &formatter->page;
  const char *before = page->count ? page->items[formatter->last_word].text : "";
  // Neither `- -x` nor `1. ..2` may close up into another token.
  if (*before && before[strlen(before) - 1] == *text && strchr("+-.", *text))
    add(formatter, PIECE_SPACE);
  bool follows_blank = formatter->follows_blank && strcmp(before, "{") != 0;
  formatter->follows_blank = false;
  formatter->last_word = page->count;
  APPEND(
      formatter->arena, *page,
      (Piece){kind, text, .remark = {.arena = formatter->arena}, .follows_blank = follows_blank});
}

// In the pattern ' ' is a space, '_' a break, '\n' a new line, and the rest are words.
static void put(Formatter *formatter, const char *pattern) {
  while (*pattern) {
    size_t size = strcspn(pattern, " _\n");
    if (size) {
      add_text(formatter, PIECE_WORD, arena_copy(formatter->arena, pattern, size));
    } else {
      add(formatter, *pattern == ' ' ? PIECE_SPACE : *pattern == '_' ? PIECE_BREAK : PIECE_LINE);
    }
    pattern += size ? size : 1;
  }
}

// How many lines end in the white space before `offset`. The start of the file counts as one.
static int line_ends_before(const Formatter *formatter, uint32_t offset) {
  int count = 0;
  for (; offset > 0 && strchr(" \t\n\f\v", formatter->source->text[offset - 1]); offset--) {
    count += formatter->source->text[offset - 1] == '\n';
  }
  return count + (offset == 0);
}

static bool has_comment_before(const Formatter *formatter, uint32_t offset) {
  return formatter->next_comment < formatter->file.comments.count &&
         formatter->file.comments.items[formatter->next_comment].start < offset;
}

static void put_comments_before(Formatter *formatter, uint32_t offset) {
  while (has_comment_before(formatter, offset)) {
    Span span = formatter->file.comments.items[formatter->next_comment++];
    while (strchr(" \t\f\v", span.source->text[span.end - 1])) span.end--;
    const char *text =
        arena_copy(formatter->arena, span.source->text + span.start, span.end - span.start);
    int line_ends = line_ends_before(formatter, span.start);
    if (line_ends || formatter->page.items[formatter->last_word].ends_line) {
      formatter->follows_blank = line_ends > 1;
      add_text(formatter, PIECE_COMMENT, text);
    } else {
      text_format(&formatter->page.items[formatter->last_word].remark, "%s%s",
                  text[1] == '/' ? "  " : " ", text);
    }
    formatter->page.items[formatter->last_word].ends_line = text[1] == '/';
  }
}

static void put_node(Formatter *formatter, const Syntax *syntax);

static void put_part(Formatter *formatter, const char *before, const Syntax *part) {
  if (!part) return;
  put(formatter, before);
  put_node(formatter, part);
}

static void put_each(Formatter *formatter, const char *first, const char *between,
                     const SyntaxList *list) {
  for (int i = 0; i < list->count; i++) put_part(formatter, i ? between : first, list->items[i]);
}

static void put_enclosed(Formatter *formatter, const char *open, const SyntaxList *items,
                         const char *close) {
  put(formatter, open);
  add(formatter, PIECE_ALIGN);
  put_each(formatter, "", ",_", items);
  put(formatter, close);
  add(formatter, PIECE_CLOSE);
}

static void put_set(Formatter *formatter, const Syntax *set) {
  put(formatter, "{");
  add(formatter, PIECE_LIST);
  put_each(formatter, "", ",_", &set->items);
  put_comments_before(formatter, set->span.end);
  add(formatter, PIECE_CLOSE);
  put(formatter, "}");
}

static void put_block(Formatter *formatter, const Syntax *block) {
  bool is_empty = !block->items.count && !has_comment_before(formatter, block->span.end);
  put(formatter, "{");
  add(formatter, PIECE_INDENT);
  put_each(formatter, "\n", "\n", &block->items);
  put_comments_before(formatter, block->span.end);
  add(formatter, PIECE_CLOSE);
  put(formatter, is_empty ? "}" : "\n}");
}

static void put_operator(Formatter *formatter, const Syntax *syntax) {
  const char *spelling = operators[syntax->op].spelling;
  if (syntax->items.count == 1) {
    put_part(formatter, spelling, syntax->items.items[0]);
    return;
  }
  add(formatter, PIECE_ALIGN);
  put_each(formatter, "", arena_format(formatter->arena, " %s_", spelling), &syntax->items);
  add(formatter, PIECE_CLOSE);
}

static void put_reduction(Formatter *formatter, const Syntax *syntax) {
  put_node(formatter, syntax->name);
  put(formatter, "(");
  add(formatter, PIECE_ALIGN);
  put_node(formatter, syntax->value);
  put_part(formatter, "_for ", syntax->header);
  put_part(formatter, "_if ", syntax->condition);
  put(formatter, ")");
  add(formatter, PIECE_CLOSE);
}

static void put_modifiers(Formatter *formatter, unsigned modifiers) {
  if (modifiers & MODIFIER_OUT) put(formatter, "out ");
  if (modifiers & MODIFIER_INOUT) put(formatter, "inout ");
  if (modifiers & MODIFIER_OPTIONAL) put(formatter, "optional ");
  if (modifiers & MODIFIER_STRIDED) put(formatter, "strided ");
}

// A definition, an assignment or a clause: its keyword, and then whichever parts it has.
static void put_simple(Formatter *formatter, const Syntax *syntax) {
  static const char *const keywords[] = {
      [SYNTAX_LET] = "let ",         [SYNTAX_VAR] = "var ",       [SYNTAX_ASSIGN] = "",
      [SYNTAX_PERFORM] = "",         [SYNTAX_BREAK] = "break",    [SYNTAX_CONTINUE] = "continue",
      [SYNTAX_RETURN] = "return",    [SYNTAX_SPAWN] = "spawn ",   [SYNTAX_TUNE] = "tune ",
      [SYNTAX_PICK] = "pick ",       [SYNTAX_CASE] = "case ",     [SYNTAX_WHERE] = "where ",
      [SYNTAX_REQUIRE] = "require ", [SYNTAX_ALIAS] = "alias ",   [SYNTAX_KEY] = "key",
      [SYNTAX_MATH] = "math ",       [SYNTAX_IMPORT] = "import ", [SYNTAX_CONST] = "const "};
  const Syntax *value = syntax->value;
  put(formatter, keywords[syntax->kind]);
  put_part(formatter, "", syntax->name);
  put_part(formatter, "[", syntax->header);
  if (syntax->header) put(formatter, "]");
  put_part(formatter, ": ", syntax->type);
  if (syntax->kind == SYNTAX_SPAWN) put_enclosed(formatter, "(", &syntax->items, ")");
  if (syntax->kind == SYNTAX_KEY && syntax->items.count)
    put_enclosed(formatter, " ", &syntax->items, "");
  if (syntax->name && value)
    put(formatter, arena_format(formatter->arena, " %s=", operators[syntax->op].spelling));
  bool hangs = syntax->name && value && value->kind != SYNTAX_SET && value->kind != SYNTAX_TABLE;
  for (int i = 0; hangs && i < 2; i++) add(formatter, PIECE_INDENT);
  put_part(formatter,
           hangs                                           ? "_"
           : syntax->name || syntax->kind == SYNTAX_RETURN ? " "
                                                           : "",
           value);
  put_part(formatter, " fits ", syntax->condition);
  put(formatter, ";");
  for (int i = 0; hangs && i < 2; i++) add(formatter, PIECE_CLOSE);
}

static void put_definition(Formatter *formatter, const Syntax *syntax) {
  bool has_clauses = syntax->kind == SYNTAX_KERNEL && syntax->extras.count;
  put_part(formatter, syntax->kind == SYNTAX_KERNEL ? "kernel " : "fn ", syntax->name);
  put_enclosed(formatter, "(", &syntax->items, ")");
  add(formatter, PIECE_INDENT);
  put_part(formatter, " -> ", syntax->type);
  put_each(formatter, has_clauses ? "\n" : "_", has_clauses ? "\n" : " ", &syntax->extras);
  put_comments_before(formatter, syntax->body->span.start);
  add(formatter, PIECE_CLOSE);
  put_part(formatter, has_clauses ? "\n" : " ", syntax->body);
}

static void put_statement(Formatter *formatter, const Syntax *syntax) {
  switch (syntax->kind) {
    case SYNTAX_BLOCK: put_block(formatter, syntax); break;
    case SYNTAX_IF:
    case SYNTAX_WHILE:
    case SYNTAX_FOR:
      put_part(formatter, syntax->kind == SYNTAX_IF ? "if " : "while ", syntax->condition);
      put_part(formatter, "for ", syntax->header);
      put_part(formatter, " ", syntax->body);
      if (syntax->otherwise) put_comments_before(formatter, syntax->otherwise->span.start);
      put_part(formatter, " else ", syntax->otherwise);
      break;
    case SYNTAX_FUNCTION:
    case SYNTAX_KERNEL: put_definition(formatter, syntax); break;
    default: put_simple(formatter, syntax);
  }
}

static void put_node(Formatter *formatter, const Syntax *syntax) {
  Span span = syntax->span;
  const SyntaxList *items = &syntax->items;
  put_comments_before(formatter, span.start);
  bool is_statement = syntax->kind >= SYNTAX_LET;
  if (is_statement && syntax->kind != SYNTAX_BLOCK)
    formatter->follows_blank = line_ends_before(formatter, span.start) > 1;
  switch (syntax->kind) {
    case SYNTAX_NAME:
    case SYNTAX_NUMBER:
    case SYNTAX_BOOL:
    case SYNTAX_STRING:
      add_text(formatter, PIECE_WORD,
               arena_copy(formatter->arena, span.source->text + span.start, span.end - span.start));
      break;
    case SYNTAX_GROUP: put_enclosed(formatter, "(", items, ")"); break;
    case SYNTAX_TABLE: put_enclosed(formatter, "[", items, "]"); break;
    case SYNTAX_SET: put_set(formatter, syntax); break;
    case SYNTAX_OPERATOR: put_operator(formatter, syntax); break;
    case SYNTAX_REDUCTION: put_reduction(formatter, syntax); break;
    case SYNTAX_CHOICE:
      add(formatter, PIECE_ALIGN);
      put_node(formatter, syntax->condition);
      put_part(formatter, "_? ", syntax->value);
      put_part(formatter, "_: ", syntax->otherwise);
      add(formatter, PIECE_CLOSE);
      break;
    case SYNTAX_CALL:
    case SYNTAX_ANNOTATION:
      put_part(formatter, syntax->kind == SYNTAX_CALL ? "" : "@", syntax->name);
      if (syntax->kind == SYNTAX_CALL || items->count) put_enclosed(formatter, "(", items, ")");
      break;
    case SYNTAX_INDEX:
    case SYNTAX_TYPE:
      put_modifiers(formatter, syntax->modifiers);
      put_node(formatter, syntax->value ? syntax->value : syntax->name);
      if (items->count) put_enclosed(formatter, "[", items, "]");
      break;
    case SYNTAX_FIELD:
      put_node(formatter, syntax->value);
      put_part(formatter, syntax->value->kind == SYNTAX_NUMBER ? " ." : ".", syntax->name);
      break;
    case SYNTAX_RANGE:
      for (int i = 0; i < items->count; i++)
        put_part(formatter, i == 0 ? "" : i == 1 ? ".." : " step ", items->items[i]);
      break;
    case SYNTAX_HEADER:
      add(formatter, PIECE_ALIGN);
      put_each(formatter, "", ",_", items);
      put_each(formatter, "_", "_", &syntax->extras);
      add(formatter, PIECE_CLOSE);
      break;
    case SYNTAX_ITERATOR:
    case SYNTAX_PARAMETER:
      put_modifiers(formatter, syntax->modifiers);
      put_node(formatter, syntax->name);
      put_part(formatter, ": ", syntax->type);
      put_part(formatter, syntax->type ? " = " : " in ", syntax->value);
      break;
    default: put_statement(formatter, syntax);
  }
}

const char *format_source(Arena *arena, Diagnostics *diagnostics, const Source *source) {
  Formatter formatter = {.arena = arena, .source = source};
  if (!parse_source(arena, diagnostics, source, &formatter.file)) return NULL;
  const SyntaxList *items = &formatter.file.items;
  for (int i = 0; i < items->count; i++) {
    if (i > 0)
      add(&formatter,
          items->items[i - 1]->body || items->items[i]->body ? PIECE_BLANK_LINE : PIECE_LINE);
    put_node(&formatter, items->items[i]);
  }
  put_comments_before(&formatter, source->size);
  return lay_out(arena, &formatter.page);
}
