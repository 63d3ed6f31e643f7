// The back end for the host: `cpu` runs on a thread pool, and `ref` and `sim` in one call.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/pool.h"
#include "runtime/processor.h"
#include "runtime/recording.h"

enum {
  HOST_ALIGNMENT = 256,
  BRIEF_NANOSECONDS = 30000,  // about what waking the pool and waiting for it cost
  SIMULATED_PROCESSORS = 4,
};

int64_t tilert_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static tilert_status describe_host(tilert_device *device, const char *variant, void *context,
                                   int processors) {
  const char *kind = device->kind;
  if (context) return REFUSE("device %s has no contexts", kind);
  tilert_properties *properties = &device->properties;
  snprintf(properties->name, sizeof properties->name, variant ? "%s:%s" : "%s", kind, variant);
  memcpy(properties->arch, properties->name, sizeof properties->arch);
  tilert_describe_processor(properties->description, sizeof properties->description);
  properties->is_host = true;
  properties->processors = processors;
  properties->warp_width = properties->threads_per_processor = 1;
  properties->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  return TILERT_OK;
}

static tilert_status cpu_open(tilert_device *device, const char *variant, void *context) {
  if (variant) return REFUSE("unknown device 'cpu:%s'; use cpu", variant);
  cpu_set_t allowed;
  bool knows = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  int threads = knows ? CPU_COUNT(&allowed) : (int)sysconf(_SC_NPROCESSORS_ONLN);
  const char *limit = getenv("TILERT_THREADS");
  long most = limit ? strtol(limit, NULL, 10) : 0;
  if (most > 0 && most < threads) threads = (int)most;
  TRY(describe_host(device, NULL, context, threads));
  device->is_timed = true;
  device->driver = tilert_create_pool(threads);
  return device->driver ? TILERT_OK : NO_HOST_MEMORY();
}

static tilert_status ref_open(tilert_device *device, const char *variant, void *context) {
  if (variant && strcmp(variant, "f64") != 0 && strcmp(variant, "high") != 0 &&
      strcmp(variant, "low") != 0) {
    return REFUSE("unknown device 'ref:%s'; use ref, ref:f64, ref:high or ref:low", variant);
  }
  return describe_host(device, variant, context, 1);
}

static tilert_status sim_open(tilert_device *device, const char *variant, void *context) {
  if (!variant || !*variant) return REFUSE("device sim needs an architecture, as in sim:sm_80");
  return describe_host(device, variant, context, SIMULATED_PROCESSORS);
}

static tilert_status host_open(tilert_device *device, const char *variant, void *context) {
  if (strcmp(device->kind, "cpu") == 0) return cpu_open(device, variant, context);
  if (strcmp(device->kind, "ref") == 0) return ref_open(device, variant, context);
  return sim_open(device, variant, context);
}

static bool has_pool(const tilert_device *device) { return device->driver; }

static void host_close(tilert_device *device) { tilert_destroy_pool(device->driver); }

static int rate_features(const tilert_image *image, const Manifest *manifest) {
  for (int i = 0; i < manifest->feature_count; i++) {
    if (!tilert_lacks_feature(manifest->features[i])) continue;
    return FAIL(0, "this processor lacks %s", manifest->features[i]);
  }
  if (!image->entries && !image->code && manifest->unit_count > 0)
    return FAIL(0, "it has no host code");
  return 1 + manifest->feature_count;
}

static int cpu_rate(const tilert_image *image, const Manifest *manifest) {
  const char *family = tilert_processor_family();
  if (strncmp(manifest->arch, family, strlen(family)) != 0)
    return FAIL(0, "this processor is %s", family);
  return rate_features(image, manifest);
}

// The image's ARCH is the device's name, or what follows its colon.
static int serial_rate(const tilert_device *device, const tilert_image *image,
                       const Manifest *manifest) {
  const char *name = device->properties.name, *colon = strchr(name, ':');
  if (strcmp(manifest->arch, name) != 0 && (!colon || strcmp(manifest->arch, colon + 1) != 0)) {
    return FAIL(0, "another variant");
  }
  return rate_features(image, manifest);
}

static int host_rate(const tilert_device *device, const tilert_image *image,
                     const Manifest *manifest) {
  return has_pool(device) ? cpu_rate(image, manifest) : serial_rate(device, image, manifest);
}

static tilert_status host_load(tilert_module *module, Configuration *configuration) {
  for (int i = 0; i < configuration->stage_count; i++) {
    Stage *stage = &configuration->stages[i];
    stage->function = (void *)module->image.entries[stage->entry];
    if (!stage->function) return FAIL(TILERT_BAD_MODULE, "stage %s has no code", stage->symbol);
  }
  return TILERT_OK;
}

static tilert_status host_allocate(tilert_device *device, MemoryKind kind, size_t bytes,
                                   void **memory) {
  (void)kind;
  // The system may promise more than it has, and kill the process when it is touched.
  if (bytes <= device->properties.memory_bytes &&
      posix_memalign(memory, HOST_ALIGNMENT, bytes) == 0) {
    return TILERT_OK;
  }
  return FAIL(TILERT_OUT_OF_MEMORY, "out of memory on the host, for %zu bytes", bytes);
}

static void host_release(tilert_device *device, MemoryKind kind, void *memory) {
  (void)device, (void)kind;
  free(memory);
}

// A stage that was brief last time starts on the calling thread, in doubling pieces, and goes to
// the pool if it turns out not to be brief now.
static tilert_status host_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                 uint64_t *arguments, bool early) {
  (void)early;
  if (tilert_is_recording(device, stream)) {
    return tilert_add_command(device, stream, &(Command){.stage = stage, .blocks = blocks},
                              arguments);
  }
  tilert_host_stage *function = (tilert_host_stage *)stage->function;
  if (blocks == 1 || device->properties.processors == 1 || !has_pool(device)) {
    function(arguments, 0, blocks);
    return TILERT_OK;
  }
  int64_t deadline = tilert_nanoseconds() + BRIEF_NANOSECONDS, done = 0;
  bool is_brief = atomic_load(&stage->was_brief);
  while (is_brief && done < blocks) {
    int64_t end = done < blocks / 2 ? 2 * done + 1 : blocks;
    function(arguments, done, end);
    done = end;
    is_brief = tilert_nanoseconds() < deadline;
  }
  if (done < blocks) tilert_run_on_pool(device->driver, function, arguments, done, blocks);
  atomic_store(&stage->was_brief, tilert_nanoseconds() < deadline);
  return TILERT_OK;
}

static tilert_status host_copy(tilert_device *device, void *stream, void *to, const void *from,
                               size_t bytes) {
  if (tilert_is_recording(device, stream)) {
    return tilert_add_command(device, stream, &(Command){.to = to, .from = from, .bytes = bytes},
                              NULL);
  }
  memmove(to, from, bytes);
  return TILERT_OK;
}

static tilert_status host_zero(tilert_device *device, void *stream, void *memory, size_t bytes) {
  if (tilert_is_recording(device, stream)) {
    return tilert_add_command(device, stream, &(Command){.to = memory, .bytes = bytes}, NULL);
  }
  memset(memory, 0, bytes);
  return TILERT_OK;
}

// A stream and an event are both a `Mark`.
static tilert_status host_create_mark(tilert_device *device, void **mark) {
  (void)device;
  *mark = calloc(1, sizeof(Mark));
  return *mark ? TILERT_OK : NO_HOST_MEMORY();
}

static void host_destroy_mark(tilert_device *device, void *mark) {
  (void)device;
  free(mark);
}

static tilert_status host_record(tilert_device *device, void *stream, void *event) {
  Mark *mark = event;
  mark->recording = tilert_is_recording(device, stream) ? ((Mark *)stream)->recording : 0;
  mark->nanoseconds = tilert_nanoseconds();
  return TILERT_OK;
}

// Work has ended when it is queued, so all that is left to do is to join a capture.
static tilert_status host_follow(tilert_device *device, void *stream, void *event) {
  if (!tilert_is_recording(device, event)) return TILERT_OK;
  if (!stream) return REFUSE("a default stream cannot be captured");
  ((Mark *)stream)->recording = ((Mark *)event)->recording;
  return TILERT_OK;
}

static tilert_status host_elapsed(tilert_device *device, void *start, void *stop,
                                  double *microseconds) {
  (void)device;
  *microseconds = (double)(((Mark *)stop)->nanoseconds - ((Mark *)start)->nanoseconds) / 1000;
  return TILERT_OK;
}

const Backend tilert_host_backend = {
    .open = host_open,
    .close = host_close,
    .rate = host_rate,
    .load = host_load,
    .allocate = host_allocate,
    .release = host_release,
    .launch = host_launch,
    .copy = host_copy,
    .zero = host_zero,
    .create_stream = host_create_mark,
    .destroy_stream = host_destroy_mark,
    .create_event = host_create_mark,
    .destroy_event = host_destroy_mark,
    .record = host_record,
    .follow = host_follow,
    .elapsed = host_elapsed,
    .find_capture = tilert_find_recording,
    .watch_graph = tilert_watch_recording,
    .begin_capture = tilert_begin_recording,
    .end_capture = tilert_end_recording,
    .destroy_part = tilert_destroy_recording,
    .run_graph = tilert_replay,
};
