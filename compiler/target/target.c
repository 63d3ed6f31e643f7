#include "compiler/target/target.h"

#include <string.h>

#include "compiler/target/gpus.h"

#define SIMULATED_PREFIX "sim:"
#define X86_TRIPLE "x86_64-unknown-linux-gnu"

enum { KIB = 1024 };

enum { X86_64, X86_64_V2, X86_64_V3, X86_64_V4, AARCH64 };

static const struct {
  const char *name, *triple, *processor, *features;
  const char *architecture;
  int vector_bytes, vector_registers;
} hosts[] = {
    [X86_64] = {"x86-64", X86_TRIPLE, "x86-64", "", "x86-64", 16, 16},
    [X86_64_V2] = {"x86-64-v2", X86_TRIPLE, "x86-64-v2", "", "x86-64 sse4.2 popcnt", 16, 16},
    [X86_64_V3] = {"x86-64-v3", X86_TRIPLE, "x86-64-v3", "", "x86-64 avx2 fma bmi2", 32, 16},
    [X86_64_V4] = {"x86-64-v4", X86_TRIPLE, "x86-64-v4", "-prefer-256-bit",
                   "x86-64 avx2 fma bmi2 avx512f avx512bw avx512dq avx512vl", 64, 32},
    [AARCH64] = {"aarch64", "aarch64-unknown-linux-gnu", "generic", "+neon", "aarch64 neon", 16,
                 32},
};

static const char *const references[] = {[SUMS_AS_WRITTEN] = "ref",
                                         [SUMS_F64] = "ref:f64",
                                         [SUMS_F64_HIGH] = "ref:high",
                                         [SUMS_F64_LOW] = "ref:low"};

// An index into `hosts`.
static int this_machine(void) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return X86_64;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return X86_64_V2;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? X86_64_V4 : X86_64_V3;
#else
  return AARCH64;
#endif
}

static Target host_target(int host) {
  return (Target){.backend = "cpu",
                  .level = LEVEL_LOOPS,
                  .code = CODE_HOST,
                  .triple = hosts[host].triple,
                  .processor = hosts[host].processor,
                  .features = hosts[host].features,
                  .architecture = hosts[host].architecture,
                  .converts_f16 = host >= X86_64_V3,
                  .warp_width = 1,
                  .max_threads = 1,
                  .max_cluster = 1,
                  .registers = hosts[host].vector_registers * hosts[host].vector_bytes / 4,
                  .private_bytes = 64 * KIB,
                  .widest_access = hosts[host].vector_bytes,
                  .line_bytes = 64};
}

// What every processor of this machine's family runs.
static Target plainest_host(void) {
  return host_target(this_machine() == AARCH64 ? AARCH64 : X86_64);
}

static bool describe_host(const char *name, Target *target) {
  if (!strcmp(name, "cpu")) name = hosts[this_machine()].name;
  for (int host = 0; host < COUNT_OF(hosts); host++) {
    if (strcmp(name, hosts[host].name) != 0) continue;
    *target = host_target(host);
    return true;
  }
  for (int sums = 0; sums < COUNT_OF(references); sums++) {
    if (strcmp(name, references[sums]) != 0) continue;
    *target = plainest_host();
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
  Target host = plainest_host();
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
  for (int index = 0; index < COUNT_OF(hosts); index++)
    text_format(&names, "%s, ", hosts[index].name);
  for (int index = 0; index < COUNT_OF(references); index++)
    text_format(&names, "%s, ", references[index]);
  text_format(&names, "and " SIMULATED_PREFIX " before any GPU");
  return text_string(&names);
}
