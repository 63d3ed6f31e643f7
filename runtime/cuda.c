// The CUDA back end, on a libcuda that is found at run time.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_driver.h"
#include "runtime/cuda_kernels.h"
#include "runtime/objects.h"

// A piece of a grid must be whole clusters.
enum { MAX_GRID_BLOCKS = INT32_MAX / 16 * 16, RESIDENT_BLOCKS = 8 };

#define AS_DRIVER_MEMBER(name, ...) CudaResult (*name)(__VA_ARGS__);
typedef struct {
  DRIVER_FUNCTIONS(AS_DRIVER_MEMBER)
  CudaContext context;
  int handle;
  bool holds_primary;
  int capability;  // 90 for sm_90
  CudaModule own_module;
  CudaFunction eviction, comparison;
} Cuda;

// The state of the calling thread that a call into the driver changes, and puts back.
typedef struct {
  bool pushed, relaxed;
  CudaEnum capture_mode;
} Visit;

// While any thread captures in the global mode, as PyTorch does, a call that allocates, loads or
// waits is an error that ruins the capture, unless its thread is in the relaxed mode.
typedef enum { ONLY_QUEUES, MAY_WAIT } Manner;

static tilert_status explain(const Cuda *cuda, const char *function, CudaResult result) {
  if (result == 0) return TILERT_OK;
  const char *text = NULL;
  cuda->cuGetErrorString(result, &text);
  return FAIL(result == DRIVER_OUT_OF_MEMORY ? TILERT_OUT_OF_MEMORY : TILERT_DRIVER_ERROR,
              "%s failed: %s (CUDA error %u)%s", function, text ? text : "unknown error", result,
              result == DRIVER_PTX_TOO_NEW ? "; update the driver, or compile to a .cubin" : "");
}

#define DRIVER(function, ...) explain(cuda, #function, cuda->function(__VA_ARGS__))

static tilert_status enter(const Cuda *cuda, Manner manner, Visit *visit) {
  *visit = (Visit){.capture_mode = DRIVER_RELAXED_CAPTURE};
  CudaContext current;
  TRY(DRIVER(cuCtxGetCurrent, &current));
  if (current != cuda->context) {
    TRY(DRIVER(cuCtxPushCurrent_v2, cuda->context));
    visit->pushed = true;
  }
  if (manner == ONLY_QUEUES) return TILERT_OK;
  TRY(DRIVER(cuThreadExchangeStreamCaptureMode, &visit->capture_mode));
  visit->relaxed = true;
  return TILERT_OK;
}

static void leave(const Cuda *cuda, Visit *visit) {
  CudaContext popped;
  if (visit->relaxed) cuda->cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
  if (visit->pushed) cuda->cuCtxPopCurrent_v2(&popped);
}

// The status of `call`, which is made with the device's context current.
#define IN_CONTEXT(manner, call)                         \
  __extension__({                                        \
    Visit visit;                                         \
    tilert_status visited = enter(cuda, manner, &visit); \
    if (visited == TILERT_OK) visited = (call);          \
    leave(cuda, &visit);                                 \
    visited;                                             \
  })

// A clean-up has nobody to report to, and must keep the message of the failure that led to it.
#define CLEAN_UP(function, ...)    \
  do {                             \
    Visit visit;                   \
    enter(cuda, MAY_WAIT, &visit); \
    cuda->function(__VA_ARGS__);   \
    leave(cuda, &visit);           \
  } while (0)

// It is never closed: its threads outlive our use of it.
static void *open_driver(void) { return dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL); }

static tilert_status load_driver(Cuda *cuda) {
  void *library = open_driver();
  if (!library) return FAIL(TILERT_NO_DEVICE, "there is no NVIDIA driver: %s", dlerror());
#define AS_DRIVER_NAME(name, ...) #name "\0"
  char *member = (char *)cuda;
  for (const char *name = DRIVER_FUNCTIONS(AS_DRIVER_NAME); *name; name += strlen(name) + 1) {
    void *function = dlsym(library, name);
    if (!function) {
      return FAIL(TILERT_NO_DEVICE, "the NVIDIA driver is older than CUDA 12: it lacks %s", name);
    }
    memcpy(member, &function, sizeof function);
    member += sizeof function;
  }
  return DRIVER(cuInit, 0) == TILERT_OK ? TILERT_OK : TILERT_NO_DEVICE;
}

static tilert_status cuda_count(int *count) {
  Cuda driver, *cuda = &driver;
  *count = 0;
  return load_driver(cuda) == TILERT_OK ? DRIVER(cuDeviceGetCount, count) : TILERT_OK;
}

static CudaResult (*ask_about_pointer)(unsigned, CudaEnum *, void **, CudaAddress);

static void find_pointer_query(void) {
  void *library = open_driver(),
       *function = library ? dlsym(library, "cuPointerGetAttributes") : NULL;
  memcpy(&ask_about_pointer, &function, sizeof function);
}

// It does not start the driver: until something has, no memory is a GPU's.
static int cuda_locate(const void *address, void **context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_pointer_query);
  CudaEnum type = 0;
  int ordinal = -1;
  CudaEnum asked[] = {DRIVER_POINTER_CONTEXT, DRIVER_POINTER_TYPE, DRIVER_POINTER_ORDINAL};
  void *answers[] = {context, &type, &ordinal};
  if (!ask_about_pointer || ask_about_pointer(3, asked, answers, (uintptr_t)address) != 0)
    return -1;
  return type > DRIVER_HOST_MEMORY ? ordinal : -1;
}

static tilert_status retain_primary(Cuda *cuda, long ordinal) {
  int count;
  if (DRIVER(cuDeviceGetCount, &count) != TILERT_OK) return TILERT_NO_DEVICE;
  if (ordinal >= count) {
    return FAIL(TILERT_NO_DEVICE, "there is no device cuda:%ld; this machine has %d", ordinal,
                count);
  }
  TRY(DRIVER(cuDeviceGet, &cuda->handle, (int)ordinal));
  TRY(DRIVER(cuDevicePrimaryCtxRetain, &cuda->context, cuda->handle));
  cuda->holds_primary = true;
  return TILERT_OK;
}

static tilert_status describe_gpu(Cuda *cuda, tilert_properties *properties) {
  TRY(DRIVER(cuCtxGetDevice, &cuda->handle));
  int major = 0, minor = 0, cache_bytes = 0, handle = cuda->handle;
  size_t memory_bytes;
  TRY(DRIVER(cuDeviceGetName, properties->description, sizeof properties->description, handle));
  const struct {
    int *value;
    CudaEnum name;
  } attributes[] = {{&major, DRIVER_CAPABILITY_MAJOR},
                    {&minor, DRIVER_CAPABILITY_MINOR},
                    {&cache_bytes, DRIVER_CACHE_BYTES},
                    {&properties->processors, DRIVER_PROCESSOR_COUNT},
                    {&properties->warp_width, DRIVER_WARP_WIDTH},
                    {&properties->threads_per_processor, DRIVER_PROCESSOR_THREADS},
                    {&properties->shared_bytes_per_processor, DRIVER_PROCESSOR_SHARED}};
  for (int i = 0; i < COUNT_OF(attributes); i++) {
    TRY(DRIVER(cuDeviceGetAttribute, attributes[i].value, attributes[i].name, handle));
  }
  TRY(DRIVER(cuDeviceTotalMem_v2, &memory_bytes, handle));
  cuda->capability = 10 * major + minor;
  properties->cache_bytes = (uint64_t)cache_bytes;
  properties->memory_bytes = memory_bytes;
  snprintf(properties->name, sizeof properties->name, "cuda:%d", handle);
  snprintf(properties->arch, sizeof properties->arch, "sm_%d", cuda->capability);
  return TILERT_OK;
}

static tilert_status cuda_open(tilert_device *device, const char *variant, void *context) {
  if (variant && (!*variant || variant[strspn(variant, "0123456789")])) {
    return REFUSE("unknown device 'cuda:%s'; use cuda:N", variant);
  }
  Cuda *cuda = device->driver = calloc(1, sizeof *cuda);
  if (!cuda) return NO_HOST_MEMORY();
  TRY(load_driver(cuda));
  cuda->context = context;
  if (!context) TRY(retain_primary(cuda, variant ? strtol(variant, NULL, 10) : 0));
  device->context = cuda->context;
  return IN_CONTEXT(MAY_WAIT, describe_gpu(cuda, &device->properties));
}

static void cuda_close(tilert_device *device) {
  Cuda *cuda = device->driver;
  if (!cuda) return;
  if (cuda->own_module) CLEAN_UP(cuModuleUnload, cuda->own_module);
  if (cuda->holds_primary) cuda->cuDevicePrimaryCtxRelease_v2(cuda->handle);
  free(cuda);
}

// PTX runs on any later GPU, a cubin on later ones of its generation, and `sm_90a` on just sm_90.
static int cuda_rate(const tilert_device *device, const tilert_image *image,
                     const Manifest *manifest) {
  const Cuda *cuda = device->driver;
  if (!image->code || strncmp(manifest->arch, "sm_", 3) != 0) return FAIL(0, "it has no GPU code");
  char *suffix;
  long wanted = strtol(manifest->arch + 3, &suffix, 10);
  bool is_cubin = tilert_is_elf(image->code, image->code_size);
  // ptxas may have been given a later GPU than the PTX was written for.
  int assembled = is_cubin ? tilert_cubin_capability(image->code, image->code_size) : 0;
  if (assembled) wanted = assembled;
  if (wanted <= 0 || wanted > cuda->capability) return FAIL(0, "it needs a newer GPU");
  if (*suffix && wanted != cuda->capability) return FAIL(0, "it runs on that very GPU only");
  if (is_cubin && wanted / 10 != cuda->capability / 10) {
    return FAIL(0, "a cubin runs on its own generation only");
  }
  return (int)wanted * 4 + (*suffix != '\0') * 2 + is_cubin;
}

static tilert_status compile_unit(const Cuda *cuda, const void *code, CudaModule *unit) {
  char log[2048] = "";
  CudaEnum options[] = {DRIVER_JIT_ERROR_LOG, DRIVER_JIT_ERROR_LOG_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  CudaModule loaded;
  tilert_status status = DRIVER(cuModuleLoadDataEx, &loaded, code, 2, options, values);
  if (status == TILERT_OK) *unit = loaded;
  if (status != TILERT_OK && *log) tilert_append_message("\n%s", log);
  return status;
}

static tilert_status load_stages(const Cuda *cuda, tilert_module *module,
                                 Configuration *configuration) {
  const tilert_image *image = &module->image;
  bool is_cubin = tilert_is_elf(image->code, image->code_size);
  void **slot = &module->units[is_cubin ? 0 : configuration->unit];
  if (configuration->stage_count > 0 && !*slot) {
    char *ptx = NULL;
    if (!is_cubin) TRY(tilert_cut_unit(image->code, configuration->unit, &ptx));
    CudaModule unit = NULL;
    tilert_status status = compile_unit(cuda, ptx ? ptx : image->code, &unit);
    free(ptx);
    TRY(status);
    *slot = unit;
  }
  for (int i = 0; i < configuration->stage_count; i++) {
    CudaFunction function;
    Stage *stage = &configuration->stages[i];
    TRY(DRIVER(cuModuleGetFunction, &function, *slot, stage->symbol));
    // It fails for a stage that is meant for a larger GPU, and then so would its launch.
    if (stage->shared_bytes) {
      cuda->cuFuncSetAttribute(function, DRIVER_FUNCTION_MOST_ASKED, stage->shared_bytes);
    }
    stage->function = function;
  }
  return TILERT_OK;
}

static tilert_status cuda_load(tilert_module *module, Configuration *configuration) {
  const Cuda *cuda = module->device->driver;
  return IN_CONTEXT(MAY_WAIT, load_stages(cuda, module, configuration));
}

static void cuda_unload(tilert_module *module) {
  const Cuda *cuda = module->device->driver;
  for (int i = 0; i < module->manifest.unit_count; i++) {
    if (module->units[i]) CLEAN_UP(cuModuleUnload, module->units[i]);
  }
}

// 64-bit Linux has unified addressing, so mapped memory has one address on both sides.
static tilert_status cuda_allocate(tilert_device *device, MemoryKind kind, size_t bytes,
                                   void **memory) {
  const Cuda *cuda = device->driver;
  if (kind == MEMORY_MAPPED) {
    return IN_CONTEXT(
        MAY_WAIT, DRIVER(cuMemHostAlloc, memory, bytes, DRIVER_HOST_MAPPED | DRIVER_HOST_PORTABLE));
  }
  CudaAddress address = 0;
  tilert_status status =
      IN_CONTEXT(MAY_WAIT, kind == MEMORY_MANAGED
                               ? DRIVER(cuMemAllocManaged, &address, bytes, DRIVER_ATTACH_GLOBAL)
                               : DRIVER(cuMemAlloc_v2, &address, bytes));
  if (status == TILERT_OK) *memory = (void *)(uintptr_t)address;
  if (status == TILERT_OUT_OF_MEMORY) tilert_append_message(", for %zu bytes", bytes);
  return status;
}

static void cuda_release(tilert_device *device, MemoryKind kind, void *memory) {
  const Cuda *cuda = device->driver;
  if (kind == MEMORY_MAPPED) {
    CLEAN_UP(cuMemFreeHost, memory);
  } else {
    CLEAN_UP(cuMemFree_v2, (uintptr_t)memory);
  }
}

typedef struct {
  _Alignas(128) uint64_t words[16];
} MapBytes;

// One with no address is for a way that this launch does not take.
static tilert_status encode_map(const Cuda *cuda, const Map *map, const uint64_t *fields,
                                CudaMap *encoded) {
  void *address = (void *)(uintptr_t)fields[0];
  if (!address) return TILERT_OK;
  uint32_t rank = (uint32_t)map->rank, length = (uint32_t)(map->span / map->element_bytes);
  const uint64_t *extents = fields + 1, *strides = extents + rank, *corners = strides + rank - 1;
  CudaEnum type = (CudaEnum)map->element_bytes / 2;  // as DRIVER_MAP_OF_1_BYTE and the others go
  CudaEnum swizzle = DRIVER_SWIZZLE_32 + (CudaEnum)map->span / 64;
  uint32_t sides[MAX_MAP_RANK] = {length, 1, 1, 1, 1}, steps[MAX_MAP_RANK] = {1, 1, 1, 1, 1};
  if (!map->steps[0]) {
    sides[map->line_dimension] = (uint32_t)map->lines;
    return DRIVER(cuTensorMapEncodeTiled, encoded, type, rank, address, extents, strides, sides,
                  steps, 0, swizzle, DRIVER_FETCH_128, 0);
  }
  int ends[4];
  for (int i = 0; i < 4; i++) ends[i] = (int)corners[i];
  for (int i = 0; i < 2; i++) steps[1 + i] = (uint32_t)map->steps[i];
  return DRIVER(cuTensorMapEncodeIm2col, encoded, type, rank, address, extents, strides, ends,
                ends + 2, length, (uint32_t)map->lines, steps, 0, swizzle, DRIVER_FETCH_128, 0);
}

static tilert_status launch_piece(const Cuda *cuda, void *stream, const Stage *stage,
                                  unsigned blocks, void **pointers) {
  unsigned threads = (unsigned)stage->threads, bytes = (unsigned)stage->shared_bytes;
  if (!stage->starts_early) {
    return DRIVER(cuLaunchKernel, stage->function, blocks, 1, 1, threads, 1, 1, bytes, stream,
                  pointers, NULL);
  }
  LaunchAttribute early = {DRIVER_LAUNCH_EARLY, {1}};
  LaunchDescription launch = {{blocks, 1, 1}, {threads, 1, 1}, bytes, stream, &early, 1};
  return DRIVER(cuLaunchKernelEx, (const CudaLaunch *)&launch, stage->function, pointers, NULL);
}

static tilert_status launch_in_pieces(const Cuda *cuda, void *stream, const Stage *stage,
                                      int64_t blocks, uint64_t *arguments) {
  void *pointers[MAX_STAGE_PARAMETERS + 1 + MAX_MAPS];
  MapBytes maps[MAX_MAPS];
  for (int i = 0; i <= stage->parameter_count; i++) pointers[i] = &arguments[i];
  for (int i = 0; i < stage->map_count; i++) {
    pointers[stage->parameter_count + 1 + i] = &maps[i];
    TRY(encode_map(cuda, &stage->maps[i], arguments + stage->maps[i].first, (CudaMap *)&maps[i]));
  }
  for (int64_t first = 0, piece; first < blocks; first += piece) {
    piece = blocks - first < MAX_GRID_BLOCKS ? blocks - first : MAX_GRID_BLOCKS;
    arguments[stage->parameter_count] = (uint64_t)first;
    TRY(launch_piece(cuda, stream, stage, (unsigned)piece, pointers));
  }
  return TILERT_OK;
}

static tilert_status cuda_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                 uint64_t *arguments) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(ONLY_QUEUES, launch_in_pieces(cuda, stream, stage, blocks, arguments));
}

static tilert_status cuda_copy(tilert_device *device, void *stream, void *to, const void *from,
                               size_t bytes) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, DRIVER(cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream));
}

static tilert_status cuda_zero(tilert_device *device, void *stream, void *memory, size_t bytes) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, DRIVER(cuMemsetD8Async, (uintptr_t)memory, 0, bytes, stream));
}

static tilert_status cuda_prefetch(tilert_device *device, void *stream, const void *memory,
                                   size_t bytes, bool to_host) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, DRIVER(cuMemPrefetchAsync, (uintptr_t)memory, bytes,
                                     to_host ? DRIVER_THE_HOST : cuda->handle, stream));
}

static tilert_status allow_peer(const Cuda *cuda, CudaContext context) {
  CudaResult result = cuda->cuCtxEnablePeerAccess(context, 0);
  return explain(cuda, "cuCtxEnablePeerAccess", result == DRIVER_ALREADY_PEERS ? 0 : result);
}

static tilert_status cuda_enable_peer(tilert_device *device, void *context) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, allow_peer(cuda, context));
}

static tilert_status describe_stage(const Cuda *cuda, const Stage *stage, tilert_occupancy *found) {
  TRY(DRIVER(cuFuncGetAttribute, &found->registers, DRIVER_FUNCTION_REGISTERS, stage->function));
  TRY(DRIVER(cuFuncGetAttribute, &found->shared_bytes, DRIVER_FUNCTION_SHARED, stage->function));
  found->shared_bytes += stage->shared_bytes;
  return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &found->blocks_per_processor,
                stage->function, stage->threads, (size_t)stage->shared_bytes);
}

static tilert_status cuda_occupancy(tilert_device *device, const Stage *stage,
                                    tilert_occupancy *occupancy) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, describe_stage(cuda, stage, occupancy));
}

static tilert_status cuda_create_event(tilert_device *device, void **event) {
  const Cuda *cuda = device->driver;
  CudaEvent created = NULL;
  TRY(IN_CONTEXT(MAY_WAIT, DRIVER(cuEventCreate, &created, 0)));
  *event = created;
  return TILERT_OK;
}

static void cuda_destroy_event(tilert_device *device, void *event) {
  const Cuda *cuda = device->driver;
  CLEAN_UP(cuEventDestroy_v2, event);
}

static tilert_status cuda_record(tilert_device *device, void *stream, void *event) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(ONLY_QUEUES, DRIVER(cuEventRecord, event, stream));
}

static tilert_status cuda_follow(tilert_device *device, void *stream, void *event) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(ONLY_QUEUES, DRIVER(cuStreamWaitEvent, stream, event, 0));
}

static tilert_status cuda_wait_event(tilert_device *device, void *event) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, DRIVER(cuEventSynchronize, event));
}

static tilert_status cuda_elapsed(tilert_device *device, void *start, void *stop,
                                  double *microseconds) {
  const Cuda *cuda = device->driver;
  float milliseconds = 0;
  TRY(IN_CONTEXT(MAY_WAIT, DRIVER(cuEventElapsedTime, &milliseconds, start, stop)));
  *microseconds = 1000.0 * milliseconds;
  return TILERT_OK;
}

// Non-blocking, so that it neither waits for the legacy stream nor disturbs a capture.
static tilert_status cuda_create_stream(tilert_device *device, void **stream) {
  const Cuda *cuda = device->driver;
  CudaStream created = NULL;
  TRY(IN_CONTEXT(MAY_WAIT, DRIVER(cuStreamCreate, &created, DRIVER_NON_BLOCKING)));
  *stream = created;
  return TILERT_OK;
}

static void cuda_destroy_stream(tilert_device *device, void *stream) {
  const Cuda *cuda = device->driver;
  CLEAN_UP(cuStreamDestroy_v2, stream);
}

static tilert_status cuda_wait(tilert_device *device, void *stream) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, DRIVER(cuStreamSynchronize, stream));
}

static tilert_status cuda_identify(tilert_device *device, void *stream, uint64_t *id) {
  const Cuda *cuda = device->driver;
  unsigned long long found = 0;
  TRY(IN_CONTEXT(ONLY_QUEUES, DRIVER(cuStreamGetId, stream, &found)));
  *id = found;
  return TILERT_OK;
}

static tilert_status cuda_find_capture(tilert_device *device, void *stream, Capture *capture) {
  const Cuda *cuda = device->driver;
  CudaEnum state = 0;
  CudaGraph graph = NULL;
  uint64_t id = 0;
  TRY(IN_CONTEXT(ONLY_QUEUES,
                 DRIVER(cuStreamGetCaptureInfo_v2, stream, &state, &id, &graph, NULL, NULL)));
  if (state == DRIVER_CAPTURE_INVALIDATED) {
    return FAIL(TILERT_DRIVER_ERROR, "an earlier error has invalidated this stream's capture");
  }
  if (state == DRIVER_CAPTURE_ACTIVE) *capture = (Capture){.graph = graph, .id = id};
  return TILERT_OK;
}

static tilert_status cuda_watch_graph(tilert_device *device, void *graph, void (*ended)(void *user),
                                      void *user) {
  const Cuda *cuda = device->driver;
  CudaUserObject object = NULL;
  tilert_status status = IN_CONTEXT(
      MAY_WAIT, DRIVER(cuUserObjectCreate, &object, user, ended, 1, DRIVER_NO_DESTRUCTOR_SYNC));
  if (status != TILERT_OK) {
    ended(user);
    return status;
  }
  status = IN_CONTEXT(MAY_WAIT,
                      DRIVER(cuGraphRetainUserObject, graph, object, 1, DRIVER_MOVE_REFERENCE));
  if (status != TILERT_OK) CLEAN_UP(cuUserObjectRelease, object, 1);
  return status;
}

// In the relaxed mode, so that it forbids nothing to the application's other work.
static tilert_status cuda_begin_capture(tilert_device *device, void *stream) {
  const Cuda *cuda = device->driver;
  return IN_CONTEXT(ONLY_QUEUES, DRIVER(cuStreamBeginCapture_v2, stream, DRIVER_RELAXED_CAPTURE));
}

static tilert_status cuda_end_capture(tilert_device *device, void *stream, void **part) {
  const Cuda *cuda = device->driver;
  CudaGraph graph = NULL;
  Visit visit;
  enter(cuda, ONLY_QUEUES, &visit);  // the capture must end even if this fails
  tilert_status status = DRIVER(cuStreamEndCapture, stream, &graph);
  leave(cuda, &visit);
  *part = graph;
  return status;
}

static void cuda_destroy_part(tilert_device *device, void *part) {
  const Cuda *cuda = device->driver;
  CLEAN_UP(cuGraphDestroy, part);
}

// Each part becomes a child graph. `handles` has room for twice `count`.
static tilert_status join_parts(const Cuda *cuda, CudaGraph whole, const GraphNode *nodes,
                                int count, CudaNode *handles, CudaExecutable *executable) {
  CudaNode *after = handles + count;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < nodes[i].after_count; j++) after[j] = handles[nodes[i].after[j]];
    TRY(DRIVER(cuGraphAddChildGraphNode, &handles[i], whole, nodes[i].after_count ? after : NULL,
               (size_t)nodes[i].after_count, nodes[i].part));
  }
  return DRIVER(cuGraphInstantiateWithFlags, executable, whole, 0);
}

static tilert_status instantiate(const Cuda *cuda, const GraphNode *nodes, int count,
                                 CudaExecutable *executable) {
  if (count == 1) return DRIVER(cuGraphInstantiateWithFlags, executable, nodes->part, 0);
  CudaGraph whole;
  TRY(DRIVER(cuGraphCreate, &whole, 0));
  CudaNode *handles = calloc(2 * (size_t)count, sizeof *handles);
  tilert_status status =
      handles ? join_parts(cuda, whole, nodes, count, handles, executable) : NO_HOST_MEMORY();
  free(handles);
  cuda->cuGraphDestroy(whole);
  return status;
}

static tilert_status cuda_run_graph(tilert_device *device, void *stream, const GraphNode *nodes,
                                    int count, void **executable) {
  const Cuda *cuda = device->driver;
  if (!*executable) {
    CudaExecutable made = NULL;
    TRY(IN_CONTEXT(MAY_WAIT, instantiate(cuda, nodes, count, &made)));
    *executable = made;
  }
  return IN_CONTEXT(ONLY_QUEUES, DRIVER(cuGraphLaunch, *executable, stream));
}

static void cuda_destroy_executable(tilert_device *device, void *executable) {
  const Cuda *cuda = device->driver;
  CLEAN_UP(cuGraphExecDestroy, executable);
}

static tilert_status launch_own(Cuda *cuda, void *stream, const char *symbol,
                                CudaFunction *function, size_t blocks, void *argument) {
  if (!cuda->own_module) TRY(compile_unit(cuda, tuner_ptx, &cuda->own_module));
  if (!*function) TRY(DRIVER(cuModuleGetFunction, function, cuda->own_module, symbol));
  return DRIVER(cuLaunchKernel, *function, (unsigned)blocks, 1, 1, TUNER_THREADS, 1, 1, 0, stream,
                &argument, NULL);
}

static tilert_status cuda_evict(tilert_device *device, void *stream, void *memory, size_t bytes) {
  Cuda *cuda = device->driver;
  return IN_CONTEXT(MAY_WAIT, launch_own(cuda, stream, "tilert_evict", &cuda->eviction,
                                         bytes / EVICTION_BLOCK_BYTES, &memory));
}

static tilert_status cuda_compare(tilert_device *device, void *stream, Comparison *comparison) {
  Cuda *cuda = device->driver;
  size_t blocks = (size_t)device->properties.processors * RESIDENT_BLOCKS;
  return IN_CONTEXT(
      MAY_WAIT, launch_own(cuda, stream, "tilert_compare", &cuda->comparison, blocks, comparison));
}

const Backend tilert_cuda_backend = {
    .name = "cuda",
    .is_timed = true,
    .open = cuda_open,
    .close = cuda_close,
    .rate = cuda_rate,
    .load = cuda_load,
    .unload = cuda_unload,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .launch = cuda_launch,
    .copy = cuda_copy,
    .zero = cuda_zero,
    .create_event = cuda_create_event,
    .destroy_event = cuda_destroy_event,
    .record = cuda_record,
    .elapsed = cuda_elapsed,
    .create_stream = cuda_create_stream,
    .destroy_stream = cuda_destroy_stream,
    .wait = cuda_wait,
    .identify = cuda_identify,
    .find_capture = cuda_find_capture,
    .watch_graph = cuda_watch_graph,
    .begin_capture = cuda_begin_capture,
    .end_capture = cuda_end_capture,
    .destroy_part = cuda_destroy_part,
    .run_graph = cuda_run_graph,
    .destroy_executable = cuda_destroy_executable,
    .count = cuda_count,
    .locate = cuda_locate,
    .enable_peer = cuda_enable_peer,
    .prefetch = cuda_prefetch,
    .occupancy = cuda_occupancy,
    .follow = cuda_follow,
    .wait_event = cuda_wait_event,
    .evict = cuda_evict,
    .compare = cuda_compare,
};
