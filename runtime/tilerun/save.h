// Writes files so that a failure leaves every existing one as it was.
#ifndef RUNTIME_TILERUN_SAVE_H
#define RUNTIME_TILERUN_SAVE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  const char *path;
  bool (*write)(FILE *file, const void *content);  // false leaves the cause in `errno`
  const void *content;
  char *target, *draft;  // `save_all` fills these
} Save;

void save_all(Save *saves, int count);  // a failure ends the program

#endif
