// Writes .npy files so that a failure leaves every existing one as it was.
#ifndef RUNTIME_TILERUN_SAVE_H
#define RUNTIME_TILERUN_SAVE_H

#include "runtime/tilerun/array.h"

typedef struct {
  const char *path;
  Array *array;          // becomes f32 if .npy lacks its type
  char *target, *draft;  // `save_all` fills these
} Save;

void save_all(Save *saves, int count);  // a failure ends the program

#endif
