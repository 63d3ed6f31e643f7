// A module's bytes: read from a file, or compiled from a source by running tilec.
#ifndef RUNTIME_TILERUN_CODE_H
#define RUNTIME_TILERUN_CODE_H

#include "runtime/tilerun/options.h"

typedef struct {
  const char *path;
  char *bytes;  // from `malloc`
  size_t size;
} Code;

bool is_source(const char *path);
const char *temporary_folder(void);
Code read_code(const char *path);
// `extension` picks the format. If tilec fails, the program ends with its exit status.
Code compile_code(const Options *options, const char *path, const char *arch,
                  const char *extension);

#endif
