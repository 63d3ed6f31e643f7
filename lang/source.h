// Source files, and places in them.
#ifndef LANG_SOURCE_H
#define LANG_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "lang/arena.h"

typedef struct Source {
  const char *path;  // as messages show it
  const char *text;  // UTF-8 with no BOM and only '\n' line ends, zero-terminated
  uint32_t size;
  LIST(uint32_t) line_starts;
  bool from_library;
} Source;

// Bytes `start` up to `end` of a source. All zeros is nowhere.
typedef struct {
  const Source *source;
  uint32_t start, end;
} Span;

static inline bool starts_character(char byte) { return ((unsigned char)byte & 0xc0) != 0x80; }

int span_line(Span span);                        // from 1; 0 for nowhere
int span_column(Span span);                      // from 1, in characters
const char *span_text(Arena *arena, Span span);  // on one line, with white space folded

#endif
