// The files that tilec writes, each chosen by its extension.
#ifndef COMPILER_OUTPUT_FORMATS_H
#define COMPILER_OUTPUT_FORMATS_H

#include "compiler/output/build.h"

// False once an error is reported.
typedef bool Packager(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                      Bytes *file);

typedef struct {
  const char *extension;
  const char *default_targets;  // as `--arch` spells them
  bool holds_many_targets, holds_only_nvidia;
  CodeForm form;
  Packager *package;
} OutputFormat;

const OutputFormat *find_format(const char *extension);  // or NULL

Packager package_ptx, package_cubin, package_shared_library;
Bytes ptx_file(Arena *arena, const Build *build);

#endif
