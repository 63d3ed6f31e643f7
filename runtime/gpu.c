// The back end for GPUs, on a driver that is found at run time.
#include "runtime/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A piece of a grid must be whole clusters.
enum { MAX_GRID_BLOCKS = INT32_MAX / 16 * 16 };

typedef struct Watcher {
  void (*ended)(void *user);
  void *user;
  struct Watcher *next;
} Watcher;

static const char *symbol_in(const Vendor *vendor, int slot) {
  const char *symbol = vendor->symbols;
  for (; slot > 0; slot--) symbol += strlen(symbol) + 1;
  return symbol;
}

// Apart, so that a call that succeeds does not pay for this one's registers.
__attribute__((noinline)) static tilert_status explain_failure(const Gpu *gpu, int slot,
                                                               GpuResult result) {
  tilert_set_message("%s failed: ", symbol_in(gpu->vendor, slot));
  gpu->vendor->explain(gpu, result);
  return result == DRIVER_OUT_OF_MEMORY ? TILERT_OUT_OF_MEMORY : TILERT_DRIVER_ERROR;
}

tilert_status tilert_explain(const Gpu *gpu, int slot, GpuResult result) {
  return result == 0 ? TILERT_OK : explain_failure(gpu, slot, result);
}

tilert_status tilert_enter_gpu(const Gpu *gpu, Visit *visit) {
  visit->gpu = gpu;
  visit->switched = visit->relaxed = false;
  TRY(gpu->vendor->enter(gpu, visit));
  visit->capture_mode = DRIVER_RELAXED_CAPTURE;
  TRY(DRIVER(exchange_mode, &visit->capture_mode));
  visit->relaxed = true;
  return TILERT_OK;
}

tilert_status tilert_leave_gpu(Visit *visit, tilert_status status) {
  if (visit->relaxed) visit->gpu->exchange_mode(&visit->capture_mode);
  if (visit->switched) visit->gpu->vendor->leave(visit->gpu, visit);
  return status;
}

typedef GpuResult AnyFunction(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static AnyFunction *function_in(const Gpu *gpu, int slot) {
  AnyFunction *function;
  memcpy(&function, (void *const *)gpu + slot, sizeof function);
  return function;
}

tilert_status tilert_call_on_device(const Gpu *gpu, int slot, uintptr_t first, uintptr_t second,
                                    uintptr_t third, uintptr_t fourth) {
  return ON_DEVICE(tilert_explain(gpu, slot, function_in(gpu, slot)(first, second, third, fourth)));
}

void tilert_clean_up(const Gpu *gpu, int slot, uintptr_t first, uintptr_t second, uintptr_t third,
                     uintptr_t fourth) {
  Visit visit;
  tilert_enter_gpu(gpu, &visit);
  function_in(gpu, slot)(first, second, third, fourth);
  tilert_leave_gpu(&visit, TILERT_OK);
}

// The library is never closed: its threads outlive our use of it.
static tilert_status load_driver(Gpu *gpu, const Vendor *vendor) {
  gpu->vendor = vendor;
  void *library = vendor->open_library();
  if (!library) return TILERT_NO_DEVICE;
  const char *symbol = vendor->symbols;
  int slot = 0;
  do {
    void *function = dlsym(library, symbol);
    if (!function && !(vendor->optional >> slot & 1)) {
      return FAIL(TILERT_NO_DEVICE, "%s: it lacks %s", vendor->too_old, symbol);
    }
    memcpy((void **)gpu + slot++, &function, sizeof function);
    symbol += strlen(symbol) + 1;
  } while (*symbol);
  return DRIVER(init, 0) == TILERT_OK ? TILERT_OK : TILERT_NO_DEVICE;
}

tilert_status tilert_count_gpus(const Vendor *vendor, int *count) {
  Gpu driver, *gpu = &driver;
  *count = 0;
  return load_driver(gpu, vendor) == TILERT_OK ? DRIVER(count_devices, count) : TILERT_OK;
}

static tilert_status describe_gpu(const Gpu *gpu, tilert_properties *properties) {
  const AttributeNumbers *numbers = &gpu->vendor->attributes;
  int cache_bytes = 0, handle = gpu->handle;
  size_t memory_bytes;
  TRY(DRIVER(device_name, properties->description, sizeof properties->description, handle));
  const struct {
    int *value;
    GpuEnum name;
  } attributes[] = {{&cache_bytes, numbers->cache_bytes},
                    {&properties->processors, numbers->processors},
                    {&properties->warp_width, numbers->warp_width},
                    {&properties->threads_per_processor, numbers->threads},
                    {&properties->shared_bytes_per_processor, numbers->shared_bytes}};
  for (int i = 0; i < COUNT_OF(attributes); i++) {
    TRY(DRIVER(device_attribute, attributes[i].value, attributes[i].name, handle));
  }
  TRY(DRIVER(device_memory, &memory_bytes, handle));
  properties->cache_bytes = (uint64_t)cache_bytes;
  properties->memory_bytes = memory_bytes;
  snprintf(properties->name, sizeof properties->name, "%s:%d", gpu->vendor->name, handle);
  return TILERT_OK;
}

static tilert_status gpu_open(tilert_device *device, const char *variant, void *context) {
  const char *name = device->kind;
  if (variant && (!*variant || variant[strspn(variant, "0123456789")])) {
    return REFUSE("unknown device '%s:%s'; use %s:N", name, variant, name);
  }
  Gpu *gpu = device->driver = calloc(1, sizeof *gpu);
  if (!gpu) return NO_HOST_MEMORY();
  TRY(load_driver(gpu, device->vendor));
  int count = 0;
  long long ordinal = variant ? strtoll(variant, NULL, 10) : 0;
  if (!context && DRIVER(count_devices, &count) != TILERT_OK) return TILERT_NO_DEVICE;
  if (!context && ordinal >= count) {
    return FAIL(TILERT_NO_DEVICE, "there is no device %s:%lld; this machine has %d", name, ordinal,
                count);
  }
  TRY(gpu->vendor->open(device, variant ? (int)ordinal : -1, context));
  device->is_timed = true;
  device->compare = gpu->vendor->compare;
  return ON_DEVICE(describe_gpu(gpu, &device->properties));
}

static void gpu_close(tilert_device *device) {
  Gpu *gpu = device->driver;
  if (!gpu) return;
  for (Watcher *watcher = gpu->watchers, *next; watcher; watcher = next) {
    next = watcher->next;
    watcher->ended(watcher->user);
    free(watcher);
  }
  if (gpu->vendor->close) gpu->vendor->close(gpu);
  free(gpu);
}

static int gpu_rate(const tilert_device *device, const tilert_image *image,
                    const Manifest *manifest) {
  return device->vendor->rate(device, image, manifest);
}

tilert_status tilert_find_stages(const Gpu *gpu, GpuModule unit, Configuration *configuration) {
  for (int i = 0; i < configuration->stage_count; i++) {
    GpuFunction function;
    TRY(DRIVER(find_function, &function, unit, configuration->stages[i].symbol));
    configuration->stages[i].function = function;
  }
  return TILERT_OK;
}

static tilert_status gpu_load(tilert_module *module, Configuration *configuration) {
  const Gpu *gpu = module->device->driver;
  return ON_DEVICE(gpu->vendor->load(gpu, module, configuration));
}

static void gpu_unload(tilert_module *module) {
  const Gpu *gpu = module->device->driver;
  for (int i = 0; i < module->manifest.unit_count; i++) {
    if (module->units[i]) CLEAN_UP(unload_module, module->units[i]);
  }
}

// 64-bit Linux has unified addressing, so mapped memory has one address on both sides.
static tilert_status gpu_allocate(tilert_device *device, MemoryKind kind, size_t bytes,
                                  void **memory) {
  const Gpu *gpu = device->driver;
  if (kind == MEMORY_MAPPED) {
    return DRIVER_ON_DEVICE(allocate_pinned, memory, bytes,
                            DRIVER_HOST_MAPPED | DRIVER_HOST_PORTABLE);
  }
  GpuAddress address = 0;
  tilert_status status = kind == MEMORY_MANAGED ? DRIVER_ON_DEVICE(allocate_managed, &address,
                                                                   bytes, DRIVER_ATTACH_GLOBAL)
                                                : DRIVER_ON_DEVICE(allocate, &address, bytes);
  if (status == TILERT_OK) *memory = (void *)(uintptr_t)address;
  if (status == TILERT_OUT_OF_MEMORY) tilert_append_message(", for %zu bytes", bytes);
  return status;
}

static void gpu_release(tilert_device *device, MemoryKind kind, void *memory) {
  const Gpu *gpu = device->driver;
  if (kind == MEMORY_MAPPED) {
    CLEAN_UP(release_pinned, memory);
  } else {
    CLEAN_UP(release, (uintptr_t)memory);
  }
}

typedef struct {
  _Alignas(128) uint64_t words[16];
} MapBytes;

static tilert_status launch_in_pieces(const Gpu *gpu, void *stream, const Stage *stage,
                                      int64_t blocks, uint64_t *arguments, bool early) {
  void *pointers[MAX_STAGE_PARAMETERS + 1 + MAX_MAPS];
  MapBytes maps[MAX_MAPS];
  for (int i = 0; i <= stage->parameter_count; i++) pointers[i] = &arguments[i];
  for (int i = 0; i < stage->map_count; i++) {
    pointers[stage->parameter_count + 1 + i] = &maps[i];
    TRY(gpu->vendor->encode_map(gpu, &stage->maps[i], arguments + stage->maps[i].first, &maps[i]));
  }
  unsigned threads = (unsigned)stage->threads, bytes = (unsigned)stage->shared_bytes;
  uint64_t most_threads = gpu->vendor->most_threads;
  for (int64_t first = 0, piece; first < blocks; first += piece) {
    piece = blocks - first < MAX_GRID_BLOCKS ? blocks - first : MAX_GRID_BLOCKS;
    if ((uint64_t)piece * threads > most_threads) piece = (int64_t)(most_threads / threads);
    arguments[stage->parameter_count] = (uint64_t)first;
    TRY(early ? gpu->vendor->launch_early(gpu, stream, stage, (unsigned)piece, pointers)
              : DRIVER(launch, stage->function, (unsigned)piece, 1, 1, threads, 1, 1, bytes, stream,
                       pointers, NULL));
  }
  return TILERT_OK;
}

static tilert_status gpu_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                uint64_t *arguments, bool early) {
  const Gpu *gpu = device->driver;
  return QUEUEING(launch_in_pieces(gpu, stream, stage, blocks, arguments, early));
}

static tilert_status gpu_copy(tilert_device *device, void *stream, void *to, const void *from,
                              size_t bytes) {
  const Gpu *gpu = device->driver;
  return ON_DEVICE(gpu->vendor->copy(gpu, stream, to, from, bytes));
}

static tilert_status gpu_zero(tilert_device *device, void *stream, void *memory, size_t bytes) {
  const Gpu *gpu = device->driver;
  return DRIVER_ON_DEVICE(fill, (uintptr_t)memory, 0, bytes, stream);
}

static tilert_status gpu_prefetch(tilert_device *device, void *stream, const void *memory,
                                  size_t bytes, bool to_host) {
  const Gpu *gpu = device->driver;
  return DRIVER_ON_DEVICE(prefetch, (uintptr_t)memory, bytes,
                          to_host ? DRIVER_THE_HOST : gpu->handle, stream);
}

static tilert_status gpu_enable_peer(tilert_device *device, tilert_device *peer) {
  const Gpu *gpu = device->driver, *other = peer->driver;
  if (gpu->handle == other->handle && gpu->context == other->context) return TILERT_OK;
  return ON_DEVICE(gpu->vendor->enable_peer(gpu, other));
}

static tilert_status describe_stage(const Gpu *gpu, const Stage *stage, tilert_occupancy *found) {
  TRY(DRIVER(function_attribute, &found->registers, DRIVER_FUNCTION_REGISTERS, stage->function));
  TRY(DRIVER(function_attribute, &found->shared_bytes, DRIVER_FUNCTION_SHARED, stage->function));
  found->shared_bytes += stage->shared_bytes;
  return DRIVER(resident_blocks, &found->blocks_per_processor, stage->function, stage->threads,
                (size_t)stage->shared_bytes);
}

static tilert_status gpu_occupancy(tilert_device *device, const Stage *stage,
                                   tilert_occupancy *occupancy) {
  const Gpu *gpu = device->driver;
  return ON_DEVICE(describe_stage(gpu, stage, occupancy));
}

static tilert_status gpu_create_event(tilert_device *device, void **event) {
  const Gpu *gpu = device->driver;
  GpuEvent created = NULL;
  TRY(DRIVER_ON_DEVICE(create_event, &created, 0));
  *event = created;
  return TILERT_OK;
}

static void gpu_destroy_event(tilert_device *device, void *event) {
  const Gpu *gpu = device->driver;
  CLEAN_UP(destroy_event, event);
}

static tilert_status gpu_record(tilert_device *device, void *stream, void *event) {
  const Gpu *gpu = device->driver;
  return QUEUEING(DRIVER(record_event, event, stream));
}

static tilert_status gpu_follow(tilert_device *device, void *stream, void *event) {
  const Gpu *gpu = device->driver;
  return QUEUEING(DRIVER(follow_event, stream, event, 0));
}

static tilert_status gpu_wait_event(tilert_device *device, void *event) {
  const Gpu *gpu = device->driver;
  return DRIVER_ON_DEVICE(wait_event, event);
}

static tilert_status gpu_elapsed(tilert_device *device, void *start, void *stop,
                                 double *microseconds) {
  const Gpu *gpu = device->driver;
  float milliseconds = 0;
  TRY(DRIVER_ON_DEVICE(elapsed, &milliseconds, start, stop));
  *microseconds = 1000.0 * milliseconds;
  return TILERT_OK;
}

// Non-blocking, so that it neither waits for the legacy stream nor disturbs a capture.
static tilert_status gpu_create_stream(tilert_device *device, void **stream) {
  const Gpu *gpu = device->driver;
  GpuStream created = NULL;
  TRY(DRIVER_ON_DEVICE(create_stream, &created, DRIVER_NON_BLOCKING));
  *stream = created;
  return TILERT_OK;
}

static void gpu_destroy_stream(tilert_device *device, void *stream) {
  const Gpu *gpu = device->driver;
  CLEAN_UP(destroy_stream, stream);
}

static tilert_status gpu_wait(tilert_device *device, void *stream) {
  const Gpu *gpu = device->driver;
  return DRIVER_ON_DEVICE(wait_stream, stream);
}

static tilert_status gpu_identify(tilert_device *device, void *stream, uint64_t *id) {
  const Gpu *gpu = device->driver;
  // Without ids, a handle that is used again counts as the same stream.
  if (!gpu->stream_id) {
    *id = (uintptr_t)stream == AMD_PER_THREAD_STREAM ? (uint64_t)pthread_self() : 0;
    return TILERT_OK;
  }
  unsigned long long found = 0;
  TRY(QUEUEING(DRIVER(stream_id, stream, &found)));
  *id = found;
  return TILERT_OK;
}

static tilert_status gpu_find_capture(tilert_device *device, void *stream, Capture *capture) {
  const Gpu *gpu = device->driver;
  GpuEnum state = 0;
  GpuGraph graph = NULL;
  uint64_t id = 0;
  TRY(QUEUEING(DRIVER(find_capture, stream, &state, &id, &graph, NULL, NULL)));
  if (state == DRIVER_CAPTURE_INVALIDATED) {
    return FAIL(TILERT_DRIVER_ERROR, "an earlier error has invalidated this stream's capture");
  }
  if (state == DRIVER_CAPTURE_ACTIVE) *capture = (Capture){.graph = graph, .id = id};
  return TILERT_OK;
}

static tilert_status watch_until_closed(Gpu *gpu, void (*ended)(void *user), void *user) {
  Watcher *watcher = malloc(sizeof *watcher);
  if (!watcher) {
    ended(user);
    return NO_HOST_MEMORY();
  }
  *watcher = (Watcher){.ended = ended, .user = user};
  watcher->next = __atomic_exchange_n(&gpu->watchers, watcher, __ATOMIC_RELAXED);
  return TILERT_OK;
}

static tilert_status gpu_watch_graph(tilert_device *device, void *graph, void (*ended)(void *user),
                                     void *user) {
  Gpu *gpu = device->driver;
  if (!gpu->create_object) return watch_until_closed(gpu, ended, user);
  GpuUserObject object = NULL;
  tilert_status status =
      ON_DEVICE(DRIVER(create_object, &object, user, ended, 1, DRIVER_NO_DESTRUCTOR_SYNC));
  if (status != TILERT_OK) {
    ended(user);
    return status;
  }
  status = DRIVER_ON_DEVICE(give_object, graph, object, 1, DRIVER_MOVE_REFERENCE);
  if (status != TILERT_OK) CLEAN_UP(release_object, object, 1);
  return status;
}

// In the relaxed mode, so that it forbids nothing to the application's other work.
static tilert_status gpu_begin_capture(tilert_device *device, void *stream) {
  const Gpu *gpu = device->driver;
  return QUEUEING(DRIVER(begin_capture, stream, DRIVER_RELAXED_CAPTURE));
}

static tilert_status gpu_end_capture(tilert_device *device, void *stream, void **part) {
  const Gpu *gpu = device->driver;
  GpuGraph graph = NULL;
  Visit visit = {.gpu = gpu};
  gpu->vendor->enter(gpu, &visit);  // the capture must end even if this fails
  tilert_status status = DRIVER(end_capture, stream, &graph);
  *part = graph;
  return tilert_leave_gpu(&visit, status);
}

static void gpu_destroy_part(tilert_device *device, void *part) {
  const Gpu *gpu = device->driver;
  CLEAN_UP(destroy_graph, part);
}

// Each part becomes a child graph. `handles` has room for twice `count`.
static tilert_status join_parts(const Gpu *gpu, GpuGraph whole, const GraphNode *nodes, int count,
                                GpuNode *handles, GpuExecutable *executable) {
  GpuNode *after = handles + count;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < nodes[i].after_count; j++) after[j] = handles[nodes[i].after[j]];
    TRY(DRIVER(add_child, &handles[i], whole, nodes[i].after_count ? after : NULL,
               (size_t)nodes[i].after_count, nodes[i].part));
  }
  return DRIVER(instantiate, executable, whole, 0);
}

static tilert_status instantiate(const Gpu *gpu, const GraphNode *nodes, int count,
                                 GpuExecutable *executable) {
  if (count == 1) return DRIVER(instantiate, executable, nodes->part, 0);
  GpuGraph whole;
  TRY(DRIVER(create_graph, &whole, 0));
  GpuNode *handles = calloc(2 * (size_t)count, sizeof *handles);
  tilert_status status =
      handles ? join_parts(gpu, whole, nodes, count, handles, executable) : NO_HOST_MEMORY();
  free(handles);
  gpu->destroy_graph(whole);
  return status;
}

static tilert_status gpu_run_graph(tilert_device *device, void *stream, const GraphNode *nodes,
                                   int count, void **executable) {
  const Gpu *gpu = device->driver;
  if (!*executable) {
    GpuExecutable made = NULL;
    TRY(ON_DEVICE(instantiate(gpu, nodes, count, &made)));
    *executable = made;
  }
  return QUEUEING(DRIVER(launch_graph, *executable, stream));
}

static void gpu_destroy_executable(tilert_device *device, void *executable) {
  const Gpu *gpu = device->driver;
  CLEAN_UP(destroy_executable, executable);
}

static tilert_status gpu_evict(tilert_device *device, void *stream, void *memory, size_t bytes) {
  Gpu *gpu = device->driver;
  return ON_DEVICE(gpu->vendor->evict(gpu, stream, memory, bytes));
}

const Backend tilert_gpu_backend = {
    .open = gpu_open,
    .close = gpu_close,
    .rate = gpu_rate,
    .load = gpu_load,
    .unload = gpu_unload,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .launch = gpu_launch,
    .copy = gpu_copy,
    .zero = gpu_zero,
    .create_event = gpu_create_event,
    .destroy_event = gpu_destroy_event,
    .record = gpu_record,
    .elapsed = gpu_elapsed,
    .create_stream = gpu_create_stream,
    .destroy_stream = gpu_destroy_stream,
    .wait = gpu_wait,
    .identify = gpu_identify,
    .find_capture = gpu_find_capture,
    .watch_graph = gpu_watch_graph,
    .begin_capture = gpu_begin_capture,
    .end_capture = gpu_end_capture,
    .destroy_part = gpu_destroy_part,
    .run_graph = gpu_run_graph,
    .destroy_executable = gpu_destroy_executable,
    .enable_peer = gpu_enable_peer,
    .prefetch = gpu_prefetch,
    .occupancy = gpu_occupancy,
    .follow = gpu_follow,
    .wait_event = gpu_wait_event,
    .evict = gpu_evict,
};
