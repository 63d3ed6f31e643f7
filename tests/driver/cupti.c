// A stand-in for CUPTI, on top of the one for libcuda. The environment sets it up:
//   - STAND_IN_COUNTERS names a file of lines `METRIC VALUE`, which each launch gives;
//   - STAND_IN_REFUSES is `FUNCTION RESULT`, for a function that is to fail;
//   - STAND_IN_MEMORY is the device's bytes, and STAND_IN_LOCAL each thread's local bytes.
// A pass holds four metrics. `sm__ctas_launched.sum` is the launch's blocks, and `lts__cold.sum` 1
// if the cache had been flushed in every pass. A kernel adds 1 to the first word of each tensor.
// Like the real one, it takes no more metrics after a wrong one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/profile/cupti_api.h"
#include "tests/driver/model.h"

enum { MOST_METRICS = 128, MOST_RANGES = 1024, METRICS_IN_A_PASS = 4 };
enum { INVALID_PARAMETER = 1, INVALID_OPERATION = 7, NOT_INITIALIZED = 15, INVALID_NAME = 17 };

struct CUpti_Profiler_Host_Object {
  size_t metric_count;
  bool is_spoiled;
};

struct CUpti_RangeProfiler_Object {
  bool is_enabled, is_started, is_decoded;
  size_t passes, pass, most_ranges, launched;
  double blocks[MOST_RANGES];
  bool was_warm[MOST_RANGES];
};

static CuptiRanges session;
static bool is_initialized;
static struct {
  char name[128], base[128];
  double value;
} metrics[MOST_METRICS];
static size_t metric_count;

static void add_range(unsigned blocks, bool is_cache_cold) {
  if (!session.is_started || session.launched++ >= session.most_ranges) return;
  session.blocks[session.launched - 1] = blocks;
  session.was_warm[session.launched - 1] |= !is_cache_cold;
}

static void note_eviction(void) { add_range(0, false); }

static double run_kernel(const StandInLaunch *launch) {
  for (int i = 0; i < launch->argument_count; i++) {
    int first = 0;
    while (launch->arguments[first] != launch->arguments[i]) first++;
    uint32_t *tensor = (uint32_t *)(uintptr_t)launch->arguments[i];
    if (first == i && owner_of_memory(tensor)) ++*tensor;
  }
  add_range(launch->blocks, launch->is_cache_cold);
  return 100;
}

__attribute__((constructor)) static void set_up(void) {
  const char *path = getenv("STAND_IN_COUNTERS"), *memory = getenv("STAND_IN_MEMORY");
  if (memory) stand_in.memory_bytes = strtoull(memory, NULL, 10);
  const char *local = getenv("STAND_IN_LOCAL");
  if (local) stand_in.local_bytes = (int)strtol(local, NULL, 10);
  stand_in.kernel = run_kernel;
  stand_in.on_eviction = note_eviction;
  FILE *file = path ? fopen(path, "r") : NULL;
  for (char value[64]; file && metric_count < MOST_METRICS &&
                       fscanf(file, "%127s %63s", metrics[metric_count].name, value) == 2;
       metric_count++) {
    const char *name = metrics[metric_count].name;
    memcpy(metrics[metric_count].base, name, strcspn(name, "."));
    metrics[metric_count].value = strtod(value, NULL);
  }
  if (file) fclose(file);
}

static int find_metric(const char *name, bool or_base) {
  for (size_t i = 0; i < metric_count; i++) {
    if (!strcmp(metrics[i].name, name) || (or_base && !strcmp(metrics[i].base, name)))
      return (int)i;
  }
  return -1;
}

static GpuResult refusal_of(const char *function) {
  const char *refused = getenv("STAND_IN_REFUSES");
  size_t length = strlen(function);
  bool is_named = refused && !strncmp(refused, function, length) && refused[length] == ' ';
  return is_named ? (GpuResult)strtol(refused + length, NULL, 10) : 0;
}

// Each exported function checks its structure, and calls `serve_NAME`, whose body follows SERVES.
#define SERVES(name) static GpuResult serve_##name(struct cupti_##name *call)
#define AS_EXPORT(name, symbol, ...)                                                   \
  SERVES(name);                                                                        \
  GpuResult symbol(struct cupti_##name *call);                                         \
  GpuResult symbol(struct cupti_##name *call) {                                        \
    if (call->size != cupti_##name##_size || call->reserved) return INVALID_PARAMETER; \
    return refusal_of(#symbol) ? refusal_of(#symbol) : serve_##name(call);             \
  }
CUPTI_FUNCTIONS(AS_EXPORT, AS_CUPTI_FIELD)

GpuResult cuptiGetResultString(GpuResult result, const char **text);
GpuResult cuptiGetResultString(GpuResult result, const char **text) {
  *text = result ? "the stand-in refused" : "success";
  return 0;
}

SERVES(initialize) {
  is_initialized = call != NULL;
  return 0;
}

SERVES(find_chip) {
  call->chip = "GH100";
  return is_initialized ? 0 : NOT_INITIALIZED;
}

SERVES(find_available) {
  call->bytes = 16;
  return call->context == current_context() ? 0 : INVALID_PARAMETER;
}

SERVES(list_chips) {
  static const char *const chips[] = {"GH100"};
  call->chips = chips;
  call->count = 1;
  return 0;
}

SERVES(open_host) {
  call->host = calloc(1, sizeof *call->host);
  return 0;
}

SERVES(close_host) {
  free(call->host);
  return 0;
}

SERVES(list_metrics) {
  static const char *names[MOST_METRICS];
  call->names = names;
  for (size_t i = 0; call->type == METRIC_COUNTER && i < metric_count; i++) {
    if (find_metric(metrics[i].base, true) == (int)i) names[call->count++] = metrics[i].base;
  }
  return 0;
}

SERVES(list_suffixes) {
  static const char *suffixes[MOST_METRICS];
  call->suffixes = suffixes;
  for (size_t i = 0; i < metric_count; i++) {
    if (!strcmp(metrics[i].base, call->name))
      suffixes[call->count++] = metrics[i].name + strlen(call->name);
  }
  return 0;
}

SERVES(describe) {
  call->description = "what the stand-in was told";
  call->unit = "unit";
  call->type = METRIC_COUNTER;
  return find_metric(call->name, true) >= 0 ? 0 : INVALID_NAME;
}

SERVES(add_metrics) {
  for (size_t i = 0; i < call->count; i++)
    call->host->is_spoiled |= find_metric(call->names[i], false) < 0;
  call->host->metric_count += call->count;
  return call->host->is_spoiled ? INVALID_PARAMETER : 0;
}

SERVES(size_schedule) {
  call->bytes = 1;
  return 0;
}

SERVES(write_schedule) {
  *call->image = (uint8_t)((call->host->metric_count + METRICS_IN_A_PASS - 1) / METRICS_IN_A_PASS);
  return 0;
}

SERVES(count_passes) {
  call->passes = *call->image;
  return 0;
}

SERVES(enable) {
  if (session.is_enabled || call->context != current_context()) return INVALID_OPERATION;
  session = (CuptiRanges){.is_enabled = true};
  call->ranges = &session;
  return 0;
}

SERVES(disable) {
  *call->ranges = (CuptiRanges){0};
  return 0;
}

SERVES(size_data) {
  call->bytes = 1;
  return call->most_nodes >= call->most_ranges ? 0 : INVALID_PARAMETER;
}

SERVES(clear_data) {
  *call->data = 1;
  return 0;
}

SERVES(configure) {
  call->ranges->passes = *call->image;
  call->ranges->most_ranges = call->most_ranges;
  bool is_valid = *call->data == 1 && call->most_ranges <= MOST_RANGES && call->levels == 1 &&
                  call->first_level == 1 && call->replay == PROFILER_USER_REPLAY;
  return is_valid ? 0 : INVALID_PARAMETER;
}

SERVES(start) {
  CuptiRanges *ranges = call->ranges;
  if (ranges->is_started || ranges->pass >= ranges->passes) return INVALID_OPERATION;
  ranges->is_started = true;
  ranges->launched = 0;
  return 0;
}

SERVES(stop) {
  if (!call->ranges->is_started) return INVALID_OPERATION;
  call->ranges->is_started = false;
  call->was_last = ++call->ranges->pass == call->ranges->passes;
  return 0;
}

SERVES(decode) {
  CuptiRanges *ranges = call->ranges;
  ranges->is_decoded = ranges->pass == ranges->passes;
  if (ranges->launched > ranges->most_ranges)
    call->dropped = ranges->launched - ranges->most_ranges;
  return 0;
}

SERVES(count_ranges) {
  call->count = session.is_decoded ? session.launched : 0;
  return 0;
}

SERVES(evaluate) {
  for (size_t i = 0; i < call->count; i++) {
    const char *name = call->names[i];
    call->values[i] = !strcmp(name, "sm__ctas_launched.sum") ? session.blocks[call->range]
                      : !strcmp(name, "lts__cold.sum")       ? !session.was_warm[call->range]
                                                       : metrics[find_metric(name, false)].value;
  }
  return 0;
}
