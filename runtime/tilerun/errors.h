// How tilerun ends early, as `cc` does.
#ifndef RUNTIME_TILERUN_ERRORS_H
#define RUNTIME_TILERUN_ERRORS_H

#include "runtime/status.h"

enum { EXIT_USAGE = 2 };

void report_error(const char *format, ...) FORMATS;
#define FATAL(...) (report_error(__VA_ARGS__), stop(1))
#define WRONG_USAGE(...) (report_error(__VA_ARGS__), stop(EXIT_USAGE))
_Noreturn void stop(int exit_status);
void before_stopping(void (*clean_up)(void));

void require_ok(tilert_status status);
void *allocate_zeroed(size_t count, size_t size);    // never NULL
char *format_text(const char *format, ...) FORMATS;  // from `malloc`, never NULL

// Makes a list from `malloc` one item longer, and gives the address of that item.
#define APPEND_TO(items, count) \
  ((items) = lengthen(items, (size_t)(count) + 1, sizeof *(items)), &(items)[(count)++])
void *lengthen(void *items, size_t count, size_t size);  // never NULL

#endif
