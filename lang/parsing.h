// What lexer.l, parser.y and syntax.c share.
#ifndef LANG_PARSING_H
#define LANG_PARSING_H

#include "lang/syntax.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Source *source;
  ParsedFile *file;
  uint32_t offset;       // of the next byte to scan
  Span token, previous;  // the last two tokens
  uint32_t comment_start;
  int token_count;
  bool gave_up;  // at a limit
} Parser;

const Syntax *new_syntax(Parser *parser, Syntax syntax);
SyntaxList appended(Parser *parser, SyntaxList list, const Syntax *item);
void report_too_deep(Parser *parser, Span span);

// For the token just scanned. The first two give NULL once they have reported an error.
const Syntax *token_syntax(Parser *parser, SyntaxKind kind, Span span);
const Syntax *string_syntax(Parser *parser, Span span);
void report_stray_character(Parser *parser, Span span);

#endif
