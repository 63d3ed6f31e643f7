#include "compiler/target/gpus.h"

#include <string.h>

#include "lang/type.h"

enum { KIB = 1024 };

static const struct {
  const char *name;
  int generation;
  const char *ptx;  // the oldest version that the rest of the compiler can use
} nvidia_gpus[] = {
    {"sm_75", 75, "+ptx87"},   {"sm_80", 80, "+ptx87"},   {"sm_86", 86, "+ptx87"},
    {"sm_87", 87, "+ptx87"},   {"sm_88", 88, "+ptx90"},   {"sm_89", 89, "+ptx87"},
    {"sm_90", 90, "+ptx87"},   {"sm_90a", 90, "+ptx87"},  {"sm_100", 100, "+ptx87"},
    {"sm_103", 103, "+ptx88"}, {"sm_110", 110, "+ptx90"}, {"sm_120", 120, "+ptx87"},
    {"sm_121", 121, "+ptx88"},
};

// PTX also runs on later GPUs, and the smallest of those from sm_86 on give a block 99 KiB.
static void describe_products(Target *target) {
  int generation = target->generation;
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

bool describe_gpu(const char *name, Target *target) {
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
                       .line_bytes = 128};
    describe_products(target);
    return true;
  }
  return false;
}

void list_gpus(Text *names) {
  for (int index = 0; index < COUNT_OF(nvidia_gpus); index++)
    text_format(names, "%s, ", nvidia_gpus[index].name);
}
