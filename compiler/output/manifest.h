// Writes what the runtime needs to know of a build: docs/manifest.md.
#ifndef COMPILER_OUTPUT_MANIFEST_H
#define COMPILER_OUTPUT_MANIFEST_H

#include "compiler/output/build.h"

const char *write_manifest(Arena *arena, const Build *build);

#endif
