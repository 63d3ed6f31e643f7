// Messages to the user, in the style of `cc`. A kernel is compiled once for each configuration,
// so a message that was already given at the same place is not repeated, nor are its notes.
#ifndef LANG_DIAGNOSTICS_H
#define LANG_DIAGNOSTICS_H

#include <stdbool.h>
#include <stdio.h>

#include "lang/source.h"

typedef struct Diagnostics Diagnostics;

// With no stream, errors are only counted, and only one thread may report.
Diagnostics *diagnostics_create(Arena *arena, FILE *stream);
int error_count(const Diagnostics *diagnostics);       // repeats and failures included
bool too_many_errors(const Diagnostics *diagnostics);  // further ones may not be shown

// The program is at fault.
void report_error(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
void report_warning(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// Adds to the last error or warning.
void report_note(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// A note that stands alone.
void report_aside(Diagnostics *diagnostics, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
// The environment is at fault: what, on what, and why.
void report_failure(Diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2, 3);

// The compiler is at fault. Aborts in every build; no input may reach it.
#define INVARIANT(condition, ...) \
  ((condition) ? (void)0 : invariant_failed(__FILE__, __LINE__, __VA_ARGS__))
_Noreturn void invariant_failed(const char *file, int line, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
