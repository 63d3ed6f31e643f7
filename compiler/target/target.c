#include "compiler/target/target.h"

#include <string.h>

#include "compiler/target/gpus.h"

#define SIMULATED_PREFIX "sim:"
#define X86_TRIPLE "x86_64-unknown-linux-gnu"

enum { KIB = 1024 };

static const struct {
  const char *name;
  const char *architecture;
} x86_levels[] = {
    {"x86-64", "x86-64"},
    {"x86-64-v2", "x86-64 sse4.2 popcnt"},
    {"x86-64-v3", "x86-64 avx2 fma bmi2"},
    {"x86-64-v4", "x86-64 avx2 fma bmi2 avx512f avx512bw avx512dq avx512vl"},
};

static const char *const references[] = {[SUMS_AS_WRITTEN] = "ref",
                                         [SUMS_F64] = "ref:f64",
                                         [SUMS_F64_HIGH] = "ref:high",
                                         [SUMS_F64_LOW] = "ref:low"};

// An index into `x86_levels`.
static int level_of_this_machine(void) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return 0;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return 1;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? 3 : 2;
#else
  return 0;
#endif
}

static Target x86_target(int level) {
  return (Target){.backend = "cpu",
                  .level = LEVEL_LOOPS,
                  .code = CODE_HOST,
                  .triple = X86_TRIPLE,
                  .processor = x86_levels[level].name,
                  .features = "",
                  .architecture = x86_levels[level].architecture,
                  .converts_f16 = level >= 2,
                  .warp_width = 1,
                  .max_threads = 1,
                  .max_cluster = 1,
                  .private_bytes = 64 * KIB,
                  .widest_access = 16};
}

static bool describe_host(const char *name, Target *target) {
  if (!strcmp(name, "cpu")) name = x86_levels[level_of_this_machine()].name;
  for (int level = 0; level < COUNT_OF(x86_levels); level++) {
    if (strcmp(name, x86_levels[level].name) != 0) continue;
    *target = x86_target(level);
    return true;
  }
  for (int sums = 0; sums < COUNT_OF(references); sums++) {
    if (strcmp(name, references[sums]) != 0) continue;
    *target = x86_target(0);
    target->backend = "ref";
    target->architecture = references[sums];
    target->level = LEVEL_MEANING;
    target->sums = (Sums)sums;
    return true;
  }
  return false;
}

// The passes see the GPU; only the code is the host's.
static bool describe_simulated(const char *name, Target *target) {
  size_t prefix = strlen(SIMULATED_PREFIX);
  if (strncmp(name, SIMULATED_PREFIX, prefix) != 0 || !describe_gpu(name + prefix, target))
    return false;
  Target host = x86_target(0);
  target->backend = "sim";
  target->code = CODE_SIMULATED;
  target->ample_shared_bytes = 0;
  target->triple = host.triple;
  target->processor = host.processor;
  target->features = host.features;
  target->converts_f16 = host.converts_f16;
  target->converts_bf16 = host.converts_bf16;
  return true;
}

const Target *find_target(Arena *arena, const char *name) {
  Target *target = NEW(arena, Target);
  if (!describe_host(name, target) && !describe_gpu(name, target) &&
      !describe_simulated(name, target))
    return NULL;
  target->name = arena_format(arena, "%s", name);
  return target;
}

const char *target_names(Arena *arena) {
  Text names = {.arena = arena};
  list_gpus(&names);
  text_format(&names, "cpu, ");
  for (int index = 0; index < COUNT_OF(x86_levels); index++)
    text_format(&names, "%s, ", x86_levels[index].name);
  for (int index = 0; index < COUNT_OF(references); index++)
    text_format(&names, "%s, ", references[index]);
  text_format(&names, "and " SIMULATED_PREFIX " before any GPU");
  return text_string(&names);
}
