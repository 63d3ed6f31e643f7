// Writes what the runtime needs to know of a build: docs/manifest.md.
#ifndef COMPILER_OUTPUT_MANIFEST_H
#define COMPILER_OUTPUT_MANIFEST_H

#include "compiler/output/build.h"

enum { MAX_SIZES = 63 };  // of a kernel: each is a bit of a mask

const char *write_manifest(Arena *arena, const Build *build);

#endif
