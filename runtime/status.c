#include "runtime/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };
static _Thread_local char thread_message[MESSAGE_BYTES];

const char *tilert_message(void) { return thread_message; }

static void write_message_at(size_t offset, const char *format, va_list values) {
  vsnprintf(thread_message + offset, MESSAGE_BYTES - offset, format, values);
}

void tilert_set_message(const char *format, ...) {
  va_list values;
  va_start(values, format);
  write_message_at(0, format, values);
  va_end(values);
}

void tilert_blame_host_memory(void) { tilert_set_message("out of memory on the host"); }

void tilert_append_message(const char *format, ...) {
  va_list values;
  va_start(values, format);
  write_message_at(strlen(thread_message), format, values);
  va_end(values);
}

void tilert_prefix_message(const char *format, ...) {
  char rest[MESSAGE_BYTES];
  memcpy(rest, thread_message, sizeof rest);
  va_list values;
  va_start(values, format);
  write_message_at(0, format, values);
  va_end(values);
  tilert_append_message("%s", rest);
}
