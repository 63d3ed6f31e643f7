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
  bool holds_many_targets;
  CodeKind only_code;  // CODE_HOST if it holds any
  bool is_header;      // what its packager gives goes below the launchers
  CodeForm form;
  Packager *package;
} OutputFormat;

const OutputFormat *find_format(const char *extension);  // or NULL

Packager package_ptx, package_cubin, package_hsaco, package_shared_library, package_object,
    package_header;

typedef LIST(Image) Images;
bool add_nvidia_images(Arena *arena, Diagnostics *diagnostics, const Build *build, Images *images);
bool add_amd_image(Arena *arena, Diagnostics *diagnostics, const Build *build, Images *images);
bool add_gpu_images(Arena *arena, Diagnostics *diagnostics, const Build *build, Images *images);
// The name of a .o or .h file's `tilert_images`, which only the same code shares.
const char *module_symbol(Arena *arena, const Build *builds, int count);

const char *after_ptx_header(const char *module);
const char *find_ptxas(Arena *arena);  // or NULL
// What `ptxas --verbose` says of every entry.
bool ask_ptxas(Arena *arena, Diagnostics *diagnostics, const Build *build, Bytes *report);

#endif
