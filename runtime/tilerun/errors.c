#include "runtime/tilerun/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

void report_error(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fflush(stdout);
  fputs("tilerun: error: ", stderr);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
}

static void (*last_words)(void);

void before_stopping(void (*clean_up)(void)) { last_words = clean_up; }

// No exit handlers: the driver's could wait for a device that has failed.
void stop(int exit_status) {
  if (last_words) last_words();
  fflush(stdout);
  _exit(exit_status);
}

void require_ok(tilert_status status) {
  if (status != TILERT_OK) FATAL("%s", tilert_message());
}

void *allocate_zeroed(size_t count, size_t size) {
  // The system may promise more than it has, and kill the process when it is touched.
  size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  void *memory = count <= installed / size ? calloc(count ? count : 1, size) : NULL;
  if (!memory) FATAL("out of memory, for %zu elements of %zu bytes", count, size);
  // Small pages make a tensor of gigabytes slow to fill and to free.
  size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
  if (count * size >= 16 * HUGE_PAGE)
    madvise((char *)memory + skipped, (count * size - skipped) / HUGE_PAGE * HUGE_PAGE,
            MADV_HUGEPAGE);
  return memory;
}

void *lengthen(void *items, size_t count, size_t size) {
  void *longer = reallocarray(items, count, size);
  if (!longer) FATAL("out of memory");
  return longer;
}

char *format_text(const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *text;
  if (vasprintf(&text, format, values) < 0) FATAL("out of memory");
  va_end(values);
  return text;
}
