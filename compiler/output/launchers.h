// A C header with a typed function for each kernel: docs/embedding.md.
#ifndef COMPILER_OUTPUT_LAUNCHERS_H
#define COMPILER_OUTPUT_LAUNCHERS_H

#include "compiler/output/build.h"

// `prefix` goes before every name, and `code` is what `package_header` gave, or else empty. False
// once an error is reported.
bool write_launchers(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                     const char *prefix, Bytes code, Bytes *file);

#endif
