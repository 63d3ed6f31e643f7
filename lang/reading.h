// Turns the bytes of a file into a `Source`, however its editor saved it.
#ifndef LANG_READING_H
#define LANG_READING_H

#include "lang/diagnostics.h"

// Both give NULL once an error is reported.
Source *read_source(Arena *arena, Diagnostics *diagnostics, const char *path);
Source *decode_source(Arena *arena, Diagnostics *diagnostics, const char *path, const char *bytes,
                      size_t size);

#endif
