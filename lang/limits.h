// How large a program may be. Past these it is refused quickly; docs/language.md lists them.
#ifndef LANG_LIMITS_H
#define LANG_LIMITS_H

#include <stdint.h>

#define MAX_SIZE ((int64_t)1 << 48)  // of a size, an extent or a tensor's span

enum {
  MAX_SOURCE_BYTES = 4 << 20,  // of a file and its imports together
  MAX_TOKENS = 1000000,        // of one file
  MAX_NAME_BYTES = 255,
  MAX_IMPORT_DEPTH = 100,
  MAX_NESTING = 1000,  // levels of the syntax tree, with functions inlined too
  MAX_LOOP_DEPTH = 32,
  MAX_RANK = 8,
  MAX_TUPLE = 16,
  MAX_TABLE = 1 << 17,
  MAX_PARAMETERS = 256,
  MAX_SIZES = 63,             // of a kernel: the manifest has a bit for each
  MAX_CONFIGURATIONS = 1024,  // of a kernel, after `where`
  MAX_COMBINATIONS = 32768,   // and before it
  SCHEDULES = 2,              // automatic ones, for the tuner to try
  MAX_KERNEL_TERMS = 250000,  // in one configuration, with functions inlined
  MAX_PROGRAM_TERMS = 4000000,
  CONFIGURATION_TERMS = 400,  // what an empty configuration costs, and so counts as
};

#endif
