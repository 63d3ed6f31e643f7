#include "compiler/output/formats.h"

#include <string.h>

static bool package_llvm(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                         Bytes *file) {
  (void)diagnostics, (void)count;
  *file = print_bitcode(arena, builds->code, builds->units.count);
  return true;
}

static const OutputFormat formats[] = {
    {".ptx", "sm_80", .only_code = CODE_NVPTX, .package = package_ptx},
    {".cubin", "sm_80", .only_code = CODE_NVPTX, .package = package_cubin},
    {".hsaco", "gfx942", .only_code = CODE_AMDGPU, .package = package_hsaco},
    {".so", "sm_80,cpu", .holds_many_targets = true, .package = package_shared_library},
    {".o", "sm_80,cpu", .holds_many_targets = true, .package = package_object},
    {".h", "sm_80,cpu", .holds_many_targets = true, .is_header = true, .package = package_header},
    {".ll", "sm_80", .form = FORM_BITCODE, .package = package_llvm},
};

const OutputFormat *find_format(const char *extension) {
  for (int index = 0; index < COUNT_OF(formats); index++)
    if (!strcmp(extension, formats[index].extension)) return &formats[index];
  return NULL;
}

bool add_gpu_images(Arena *arena, Diagnostics *diagnostics, const Build *build, Images *images) {
  return (build->target->code == CODE_NVPTX ? add_nvidia_images : add_amd_image)(arena, diagnostics,
                                                                                 build, images);
}
