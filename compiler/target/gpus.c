#include "compiler/target/gpus.h"

#include <string.h>

#include "lang/type.h"

enum { KIB = 1024 };

static const struct {
  const char *name;
  int generation;
  const char *ptx;                // the oldest version that the rest of the compiler can use
  int warps, blocks, shared_kib;  // of a multiprocessor
} nvidia_gpus[] = {
    {"sm_75", 75, "+ptx87", 32, 16, 64},    {"sm_80", 80, "+ptx87", 64, 32, 164},
    {"sm_86", 86, "+ptx87", 48, 16, 100},   {"sm_87", 87, "+ptx87", 48, 16, 164},
    {"sm_88", 88, "+ptx90", 48, 16, 100},   {"sm_89", 89, "+ptx87", 48, 24, 100},
    {"sm_90", 90, "+ptx87", 64, 32, 228},   {"sm_90a", 90, "+ptx87", 64, 32, 228},
    {"sm_100", 100, "+ptx87", 64, 32, 228}, {"sm_103", 103, "+ptx88", 64, 32, 228},
    {"sm_110", 110, "+ptx90", 48, 24, 228}, {"sm_120", 120, "+ptx87", 48, 24, 100},
    {"sm_121", 121, "+ptx88", 48, 24, 100},
};

static const struct {
  const char *name;
  int generation, wave, shared_kib, matrix_run, matrix_depth;
  Capacity capacity;
} amd_gpus[] = {
    {"gfx90a", 0x90a, 64, 64, 4, 4, {32, 16, 512, 8, 64 * KIB, 512, 0}},
    {"gfx942", 0x942, 64, 64, 4, 4, {32, 16, 512, 8, 64 * KIB, 512, 0}},
    {"gfx950", 0x950, 64, 160, 4, 4, {32, 16, 512, 8, 160 * KIB, 1280, 0}},
    {"gfx1100", 0x1100, 32, 64, 1, 16, {64, 32, 1536, 24, 128 * KIB, 512, 0}},
    {"gfx1201", 0x1201, 32, 64, 8, 8, {64, 32, 1536, 24, 128 * KIB, 512, 0}},
};

// PTX also runs on later GPUs, and the smallest of those from sm_86 on give a block 99 KiB.
static void describe_products(Target *target) {
  int generation = target->generation;
  target->sizes_shared_at_launch = true;
  target->has_groups = !strcmp(target->processor, "sm_90a");
  target->has_copy_engine = target->starts_early = generation >= 90;
  target->copies_in_flight = generation >= 80;
  target->most_shared_bytes = (target->has_groups ? 227 : generation >= 80 ? 99 : 64) * KIB;
  if (generation >= 80 && generation <= 110 && !target->has_groups)
    target->ample_shared_bytes = (generation >= 90 ? 227 : 163) * KIB;
  target->matrix_types = 1U << TYPE_F16 | 1U << TYPE_I8 | 1U << TYPE_U8;
  if (generation >= 80) target->matrix_types |= 1U << TYPE_BF16 | 1U << TYPE_TF32;
  if (generation >= 89) target->matrix_types |= 1U << TYPE_F8E4M3 | 1U << TYPE_F8E5M2;
}

static bool describe_nvidia(const char *name, Target *target) {
  for (int index = 0; index < COUNT_OF(nvidia_gpus); index++) {
    if (strcmp(name, nvidia_gpus[index].name) != 0) continue;
    *target = (Target){.backend = "cuda",
                       .level = LEVEL_THREADS,
                       .code = CODE_NVPTX,
                       .triple = "nvptx64-nvidia-cuda",
                       .processor = nvidia_gpus[index].name,
                       .features = nvidia_gpus[index].ptx,
                       .architecture = nvidia_gpus[index].name,
                       .converts_f16 = true,
                       .converts_bf16 = nvidia_gpus[index].generation >= 80,
                       .generation = nvidia_gpus[index].generation,
                       .warp_width = 32,
                       .max_threads = 1024,
                       .max_cluster = nvidia_gpus[index].generation >= 90 ? 8 : 1,
                       .registers = 64 * KIB,
                       .shared_bytes = 48 * KIB,
                       .private_bytes = 2 * KIB,
                       .widest_access = 16,
                       .masks_accesses = true,
                       .line_bytes = 128};
    bool is_turing = target->generation < 80;
    target->capacity = (Capacity){nvidia_gpus[index].warps,
                                  nvidia_gpus[index].blocks,
                                  .quarter_registers = 512,
                                  .register_grain = 8,
                                  .shared_bytes = nvidia_gpus[index].shared_kib * KIB,
                                  .shared_grain = is_turing ? 256 : 128,
                                  .shared_overhead = is_turing ? 0 : KIB};
    describe_products(target);
    return true;
  }
  return false;
}

static bool describe_amd(const char *name, Target *target) {
  enum { RESERVED = 320 };  // bytes of shared memory: a word for each lane, and padding
  for (int index = 0; index < COUNT_OF(amd_gpus); index++) {
    if (strcmp(name, amd_gpus[index].name) != 0) continue;
    int shared_bytes = amd_gpus[index].shared_kib * KIB - RESERVED;
    *target = (Target){.backend = "hip",
                       .level = LEVEL_THREADS,
                       .code = CODE_AMDGPU,
                       .triple = "amdgcn-amd-amdhsa",
                       .processor = amd_gpus[index].name,
                       .features = "",  // so that the code loads with or without xnack and sramecc
                       .architecture = amd_gpus[index].name,
                       .converts_f16 = true,
                       .converts_bf16 = amd_gpus[index].generation == 0x950,
                       .generation = amd_gpus[index].generation,
                       .warp_width = amd_gpus[index].wave,
                       .max_threads = 1024,
                       .max_cluster = 1,
                       .registers = 128 * KIB,
                       .shared_bytes = 64 * KIB - RESERVED,
                       .private_bytes = 2 * KIB,
                       .widest_access = 16,
                       .line_bytes = 128,
                       .capacity = amd_gpus[index].capacity,
                       .most_shared_bytes = shared_bytes,
                       .matrix_types = 1U << TYPE_F16 | 1U << TYPE_BF16,
                       .matrix_run = amd_gpus[index].matrix_run,
                       .matrix_depth = amd_gpus[index].matrix_depth};
    return true;
  }
  return false;
}

bool describe_gpu(const char *name, Target *target) {
  return describe_nvidia(name, target) || describe_amd(name, target);
}

void list_gpus(Text *names) {
  for (int index = 0; index < COUNT_OF(nvidia_gpus); index++)
    text_format(names, "%s, ", nvidia_gpus[index].name);
  for (int index = 0; index < COUNT_OF(amd_gpus); index++)
    text_format(names, "%s, ", amd_gpus[index].name);
}
