#include "lang/diagnostics.h"

#include <stdlib.h>

#include "lang/names.h"

enum {
  MAX_SHOWN = 50,       // errors, and as many warnings
  CONTEXT_BYTES = 120,  // of a long line, on each side of the caret
  MESSAGE_BYTES = 2000,
};

struct Diagnostics {
  Arena *arena;
  FILE *stream;  // its lock guards the rest
  NameTable given;
  int errors, errors_shown, warnings_shown, asides_shown;
  bool notes_wanted;  // the last error or warning was shown
};

Diagnostics *diagnostics_create(Arena *arena, FILE *stream) {
  Diagnostics *diagnostics = NEW(arena, Diagnostics);
  diagnostics->arena = arena_create(arena);
  diagnostics->stream = stream;
  return diagnostics;
}

int error_count(const Diagnostics *diagnostics) { return diagnostics->errors; }
bool too_many_errors(const Diagnostics *diagnostics) { return diagnostics->errors > MAX_SHOWN; }

// Control characters of the user's would act on the terminal.
static void put_visible(FILE *stream, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    unsigned char byte = (unsigned char)bytes[i];
    bool is_control = (byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7f;
    fputc(is_control ? '?' : byte, stream);
  }
}

static void show_line(FILE *stream, Span span) {
  const char *text = span.source->text;
  int line = span_line(span);
  uint32_t line_start = span.source->line_starts.items[line - 1];
  uint32_t first =
      span.start - line_start > CONTEXT_BYTES ? span.start - CONTEXT_BYTES : line_start;
  while (first < span.start && !starts_character(text[first])) first++;
  uint32_t end = span.start;
  while (end < span.source->size && text[end] != '\n' &&
         (end - span.start < CONTEXT_BYTES || !starts_character(text[end]))) {
    end++;
  }
  int margin = fprintf(stream, "%5d", line);
  fputs(first > line_start ? " | ..." : " | ", stream);
  put_visible(stream, text + first, end - first);
  if (end < span.source->size && text[end] != '\n') fputs("...", stream);
  fprintf(stream, "\n%*s | %s", margin, "", first > line_start ? "   " : "");
  for (uint32_t at = first; at < span.start; at++) {
    if (starts_character(text[at])) fputc(text[at] == '\t' ? '\t' : ' ', stream);
  }
  fputc('^', stream);
  for (uint32_t at = span.start + 1; at < span.end && at < end; at++) {
    if (starts_character(text[at])) fputc('~', stream);
  }
  fputc('\n', stream);
}

PRINTF_LIKE(5, 0)
static void compose(char *line, size_t size, Span span, const char *kind, const char *format,
                    va_list arguments) {
  char message[MESSAGE_BYTES];
  vsnprintf(message, sizeof(message), format, arguments);
  if (span.source) {
    snprintf(line, size, "%s:%d:%d: %s: %s\n", span.source->path, span_line(span),
             span_column(span), kind, message);
  } else {
    snprintf(line, size, "tilec: %s: %s\n", kind, message);
  }
}

// `shown` counts the messages of this kind; a note has none.
PRINTF_LIKE(5, 0)
static void report(Diagnostics *diagnostics, Span span, const char *kind, int *shown,
                   const char *format, va_list arguments) {
  char line[MESSAGE_BYTES + 2 * FILENAME_MAX];
  if (diagnostics->stream) flockfile(diagnostics->stream);
  diagnostics->errors += shown == &diagnostics->errors_shown;
  if (!diagnostics->stream) return;
  if (shown) diagnostics->notes_wanted = *shown <= MAX_SHOWN;
  if (diagnostics->notes_wanted) compose(line, sizeof(line), span, kind, format, arguments);
  if (shown && diagnostics->notes_wanted) {
    bool is_new = !find_name(&diagnostics->given, line);
    if (is_new) {
      char *kept = arena_copy(diagnostics->arena, line, strlen(line));
      bind_name(diagnostics->arena, &diagnostics->given, kept, kept);
      if (++*shown > MAX_SHOWN) fprintf(diagnostics->stream, "tilec: too many %ss to show\n", kind);
    }
    diagnostics->notes_wanted = is_new && *shown <= MAX_SHOWN;
  }
  if (diagnostics->notes_wanted) {
    put_visible(diagnostics->stream, line, strlen(line));
    if (span.source) show_line(diagnostics->stream, span);
  }
  funlockfile(diagnostics->stream);
}

#define REPORT(span, kind, shown)                            \
  va_list arguments;                                         \
  va_start(arguments, format);                               \
  report(diagnostics, span, kind, shown, format, arguments); \
  va_end(arguments)

void report_error(Diagnostics *diagnostics, Span span, const char *format, ...) {
  REPORT(span, "error", &diagnostics->errors_shown);
}

void report_warning(Diagnostics *diagnostics, Span span, const char *format, ...) {
  REPORT(span, "warning", &diagnostics->warnings_shown);
}

void report_note(Diagnostics *diagnostics, Span span, const char *format, ...) {
  REPORT(span, "note", NULL);
}

void report_aside(Diagnostics *diagnostics, Span span, const char *format, ...) {
  REPORT(span, "note", &diagnostics->asides_shown);
}

void report_failure(Diagnostics *diagnostics, const char *format, ...) {
  REPORT((Span){0}, "error", &diagnostics->errors_shown);
}

_Noreturn void invariant_failed(const char *file, int line, const char *format, ...) {
  fprintf(stderr, "tilec: internal error at %s:%d: ", file, line);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  abort();
}
