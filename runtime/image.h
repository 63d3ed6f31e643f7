// Finds the images in a .ptx, .cubin, .hsaco or .so file, and the units in PTX.
#ifndef RUNTIME_IMAGE_H
#define RUNTIME_IMAGE_H

#include "runtime/tilert.h"

typedef struct {
  const tilert_images *images;
  // A .ptx, .cubin or .hsaco file.
  tilert_images only_images;
  tilert_image only_image;
  char *bytes, *manifest;
  // A .so file.
  void *library;
  int descriptor;
} ModuleFile;

// Gives the contents from `malloc`, with a zero after them.
tilert_status tilert_read_file(const char *path, char **bytes, size_t *size);
// Takes such contents over. `file` must not move, and must be closed even after a failure.
tilert_status tilert_open_file(ModuleFile *file, char *bytes, size_t size);
// Gives a host image of a .h or .o file, whose `code` is a whole .so file, its entries.
tilert_status tilert_open_embedded(ModuleFile *file, tilert_image *image);
void tilert_close_file(ModuleFile *file);

bool tilert_is_elf(const void *bytes, size_t size);
int tilert_cubin_capability(const void *cubin, size_t size);  // 90 for sm_90; 0 if it does not say
// The header and one unit: a whole PTX module, from `malloc`.
tilert_status tilert_cut_unit(const char *ptx, int unit, char **text);

#endif
