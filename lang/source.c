#include "lang/source.h"

#include <string.h>

int span_line(Span span) {
  if (!span.source) return 0;
  int low = 0, high = span.source->line_starts.count;
  while (high - low > 1) {
    int middle = low + (high - low) / 2;
    if (span.source->line_starts.items[middle] <= span.start) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low + 1;
}

int span_column(Span span) {
  if (!span.source) return 0;
  int column = 1;
  for (uint32_t at = span.source->line_starts.items[span_line(span) - 1]; at < span.start; at++) {
    column += starts_character(span.source->text[at]);
  }
  return column;
}

const char *span_text(Arena *arena, Span span) {
  if (!span.source) return "";
  char *text = arena_allocate(arena, span.end - span.start + 1);
  size_t size = 0;
  bool pending_space = false;
  for (uint32_t at = span.start; at < span.end; at++) {
    char byte = span.source->text[at];
    if (strchr(" \t\n\f\v", byte)) {
      pending_space = size > 0;
      continue;
    }
    if (pending_space) text[size++] = ' ';
    pending_space = false;
    text[size++] = byte;
  }
  return text;
}
