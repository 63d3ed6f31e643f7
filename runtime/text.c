#include "runtime/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void tilert_write(Text *text, const char *format, ...) {
  if (text->failed) return;
  va_list values;
  va_start(values, format);
  size_t length = (size_t)vsnprintf(NULL, 0, format, values);
  va_end(values);
  char *longer = realloc(text->bytes, text->size + length + 1);
  if (!longer) {
    free(text->bytes);
    *text = (Text){.failed = true};
    return;
  }
  va_start(values, format);
  vsnprintf(longer + text->size, length + 1, format, values);
  va_end(values);
  text->bytes = longer;
  text->size += length;
}
