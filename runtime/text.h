// Text under construction. All zeros is the empty one; `bytes` is from `malloc`.
#ifndef RUNTIME_TEXT_H
#define RUNTIME_TEXT_H

#include "runtime/tilert.h"

typedef struct {
  char *bytes;
  size_t size;
  bool failed;  // memory ran out, and `bytes` is NULL from then on
} Text;

void tilert_write(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
