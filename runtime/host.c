// The back ends that run on the host: `cpu` on a thread pool, `ref` and `sim` in one call.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/objects.h"
#include "runtime/pool.h"
#include "runtime/processor.h"

enum {
  HOST_ALIGNMENT = 256,
  BRIEF_NANOSECONDS = 30000,  // about what waking the pool and waiting for it cost
  SIMULATED_PROCESSORS = 4,
};

static int64_t nanoseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static tilert_status describe_host(tilert_device *device, const char *variant, void *context,
                                   int processors) {
  const char *backend = device->backend->name;
  if (context) return REFUSE("device %s has no contexts", backend);
  tilert_properties *properties = &device->properties;
  snprintf(properties->name, sizeof properties->name, variant ? "%s:%s" : "%s", backend, variant);
  memcpy(properties->arch, properties->name, sizeof properties->arch);
  tilert_describe_processor(properties->description, sizeof properties->description);
  properties->is_host = true;
  properties->processors = processors;
  properties->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  return TILERT_OK;
}

static tilert_status cpu_open(tilert_device *device, const char *variant, void *context) {
  if (variant) return REFUSE("unknown device 'cpu:%s'; use cpu", variant);
  cpu_set_t allowed;
  bool knows = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  int threads = knows ? CPU_COUNT(&allowed) : (int)sysconf(_SC_NPROCESSORS_ONLN);
  TRY(describe_host(device, NULL, context, threads));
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

static void host_close(tilert_device *device) { tilert_destroy_pool(device->driver); }

static int rate_features(const tilert_image *image, const Manifest *manifest) {
  for (int i = 0; i < manifest->feature_count; i++) {
    if (!tilert_lacks_feature(manifest->features[i])) continue;
    return FAIL(0, "this processor lacks %s", manifest->features[i]);
  }
  if (!image->entries && manifest->unit_count > 0) return FAIL(0, "it has no host code");
  return 1 + manifest->feature_count;
}

static int cpu_rate(const tilert_device *device, const tilert_image *image,
                    const Manifest *manifest) {
  (void)device;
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

static tilert_status serial_launch(tilert_device *device, void *stream, Stage *stage,
                                   int64_t blocks, uint64_t *arguments) {
  (void)device, (void)stream;
  ((tilert_host_stage *)stage->function)(arguments, 0, blocks);
  return TILERT_OK;
}

// A stage that was brief last time starts on the calling thread, in doubling pieces, and goes to
// the pool if it turns out not to be brief now.
static tilert_status cpu_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                uint64_t *arguments) {
  if (blocks == 1 || device->properties.processors == 1) {
    return serial_launch(device, stream, stage, blocks, arguments);
  }
  tilert_host_stage *function = (tilert_host_stage *)stage->function;
  int64_t deadline = nanoseconds_now() + BRIEF_NANOSECONDS, done = 0;
  bool is_brief = atomic_load(&stage->was_brief);
  while (is_brief && done < blocks) {
    int64_t end = done < blocks / 2 ? 2 * done + 1 : blocks;
    function(arguments, done, end);
    done = end;
    is_brief = nanoseconds_now() < deadline;
  }
  if (done < blocks) tilert_run_on_pool(device->driver, function, arguments, done, blocks);
  atomic_store(&stage->was_brief, nanoseconds_now() < deadline);
  return TILERT_OK;
}

static tilert_status host_copy(tilert_device *device, void *stream, void *to, const void *from,
                               size_t bytes) {
  (void)device, (void)stream;
  memmove(to, from, bytes);
  return TILERT_OK;
}

static tilert_status host_zero(tilert_device *device, void *stream, void *memory, size_t bytes) {
  (void)device, (void)stream;
  memset(memory, 0, bytes);
  return TILERT_OK;
}

static tilert_status cpu_create_event(tilert_device *device, void **event) {
  (void)device;
  *event = malloc(sizeof(int64_t));
  return *event ? TILERT_OK : NO_HOST_MEMORY();
}

static void cpu_destroy_event(tilert_device *device, void *event) {
  (void)device;
  free(event);
}

static tilert_status cpu_record(tilert_device *device, void *stream, void *event) {
  (void)device, (void)stream;
  *(int64_t *)event = nanoseconds_now();
  return TILERT_OK;
}

static tilert_status cpu_elapsed(tilert_device *device, void *start, void *stop,
                                 double *microseconds) {
  (void)device;
  *microseconds = (double)(*(int64_t *)stop - *(int64_t *)start) / 1000;
  return TILERT_OK;
}

#define HOST_FUNCTIONS                                                                        \
  .close = host_close, .load = host_load, .allocate = host_allocate, .release = host_release, \
  .copy = host_copy, .zero = host_zero

const Backend tilert_cpu_backend = {
    .name = "cpu",
    .open = cpu_open,
    .rate = cpu_rate,
    .launch = cpu_launch,
    .create_event = cpu_create_event,
    .destroy_event = cpu_destroy_event,
    .record = cpu_record,
    .elapsed = cpu_elapsed,
    HOST_FUNCTIONS,
};

const Backend tilert_ref_backend = {
    .name = "ref", .open = ref_open, .rate = serial_rate, .launch = serial_launch, HOST_FUNCTIONS};

const Backend tilert_sim_backend = {
    .name = "sim", .open = sim_open, .rate = serial_rate, .launch = serial_launch, HOST_FUNCTIONS};
