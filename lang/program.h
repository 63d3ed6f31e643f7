// A source file and all that it imports, parsed. Names and types are checked later, once `-D` has
// given its values: see lang/check.h.
#ifndef LANG_PROGRAM_H
#define LANG_PROGRAM_H

#include "lang/diagnostics.h"

typedef struct Syntax Syntax;

typedef struct Program {
  const Source *source;        // the file that was asked for
  LIST(const Syntax *) items;  // every `const`, `fn` and `kernel`; imported ones first
  LIST(const char *) files;    // the paths read, for `-MD`; the standard library is built in
} Program;

// NULL once an error is reported.
Program *load_program(Arena *arena, Diagnostics *diagnostics, const char *path,
                      const char *const *include_directories, int include_count);

#endif
