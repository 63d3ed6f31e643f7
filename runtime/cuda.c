// What is particular to NVIDIA's GPUs: contexts, PTX, tensor maps, and the tuner's kernels.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_kernels.h"
#include "runtime/gpu.h"

enum { RESIDENT_BLOCKS = 8 };

static void *cuda_open_library(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) tilert_set_message("there is no NVIDIA driver: %s", dlerror());
  return library;
}

static void cuda_explain(const Gpu *gpu, GpuResult result) {
  const char *text = NULL;
  gpu->cuGetErrorString(result, &text);
  tilert_append_message(
      "%s (CUDA error %u)%s", text ? text : "unknown error", result,
      result == DRIVER_PTX_TOO_NEW ? "; update the driver, or compile to a .cubin" : "");
}

static GpuResult (*ask_about_pointer)(unsigned, GpuEnum *, void **, GpuAddress);

static void find_pointer_query(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL),
       *function = library ? dlsym(library, "cuPointerGetAttributes") : NULL;
  memcpy(&ask_about_pointer, &function, sizeof function);
}

// It does not start the driver: until something has, no memory is a GPU's.
static int cuda_locate(const void *address, void **context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_pointer_query);
  GpuEnum type = 0;
  int ordinal = -1;
  GpuEnum asked[] = {DRIVER_POINTER_CONTEXT, DRIVER_POINTER_TYPE, DRIVER_POINTER_ORDINAL};
  void *answers[] = {context, &type, &ordinal};
  if (!ask_about_pointer || ask_about_pointer(3, asked, answers, (uintptr_t)address) != 0)
    return -1;
  return type > DRIVER_HOST_MEMORY ? ordinal : -1;
}

static tilert_status cuda_enter(const Gpu *gpu, Visit *visit) {
  CudaContext current;
  TRY(DRIVER(cuCtxGetCurrent, &current));
  if (current == gpu->context) return TILERT_OK;
  TRY(DRIVER(cuCtxPushCurrent_v2, gpu->context));
  visit->switched = true;
  return TILERT_OK;
}

static void cuda_leave(const Gpu *gpu, const Visit *visit) {
  (void)visit;
  CudaContext popped;
  gpu->cuCtxPopCurrent_v2(&popped);
}

static tilert_status find_capability(Gpu *gpu) {
  int major = 0, minor = 0;
  TRY(DRIVER(cuCtxGetDevice, &gpu->handle));
  TRY(DRIVER(device_attribute, &major, DRIVER_CAPABILITY_MAJOR, gpu->handle));
  TRY(DRIVER(device_attribute, &minor, DRIVER_CAPABILITY_MINOR, gpu->handle));
  gpu->capability = 10 * major + minor;
  return TILERT_OK;
}

static tilert_status cuda_open(tilert_device *device, int ordinal, void *context) {
  Gpu *gpu = device->driver;
  gpu->context = context;
  if (!context) {
    TRY(DRIVER(cuDeviceGet, &gpu->handle, ordinal < 0 ? 0 : ordinal));
    TRY(DRIVER(cuDevicePrimaryCtxRetain, &gpu->context, gpu->handle));
    gpu->holds_primary = true;
  }
  device->context = gpu->context;
  TRY(ON_DEVICE(find_capability(gpu)));
  snprintf(device->properties.arch, sizeof device->properties.arch, "sm_%d", gpu->capability);
  return TILERT_OK;
}

static void cuda_close(Gpu *gpu) {
  if (gpu->own_module) CLEAN_UP(unload_module, gpu->own_module);
  if (gpu->holds_primary) gpu->cuDevicePrimaryCtxRelease_v2(gpu->handle);
}

// PTX runs on any later GPU, a cubin on later ones of its generation, and `sm_90a` on just sm_90.
static int cuda_rate(const tilert_device *device, const tilert_image *image,
                     const Manifest *manifest) {
  const Gpu *gpu = device->driver;
  if (!image->code || strncmp(manifest->arch, "sm_", 3) != 0) return FAIL(0, "it has no GPU code");
  char *suffix;
  long long wanted = strtoll(manifest->arch + 3, &suffix, 10);
  bool is_cubin = tilert_is_elf(image->code, image->code_size);
  // ptxas may have been given a later GPU than the PTX was written for.
  int assembled = is_cubin ? tilert_cubin_capability(image->code, image->code_size) : 0;
  if (assembled) wanted = assembled;
  if (wanted <= 0 || wanted > gpu->capability) return FAIL(0, "it needs a newer GPU");
  if (*suffix && wanted != gpu->capability) return FAIL(0, "it runs on that very GPU only");
  if (is_cubin && wanted / 10 != gpu->capability / 10) {
    return FAIL(0, "a cubin runs on its own generation only");
  }
  return (int)wanted * 4 + (*suffix != '\0') * 2 + is_cubin;
}

static tilert_status compile_unit(const Gpu *gpu, const void *code, GpuModule *unit) {
  char log[2048] = "";
  GpuEnum options[] = {DRIVER_JIT_ERROR_LOG, DRIVER_JIT_ERROR_LOG_BYTES, DRIVER_JIT_LINES};
  void *values[] = {log, (void *)(sizeof log - 1), (void *)1};
  bool has_lines = strstr(code, "\n\t.file\t");  // a cubin has a zero in its first bytes
  GpuModule loaded;
  tilert_status status = DRIVER(cuModuleLoadDataEx, &loaded, code, 2U + has_lines, options, values);
  if (status == TILERT_OK) *unit = loaded;
  if (status != TILERT_OK && *log) tilert_append_message("\n%s", log);
  return status;
}

static tilert_status cuda_load(const Gpu *gpu, tilert_module *module,
                               Configuration *configuration) {
  const tilert_image *image = &module->image;
  bool is_cubin = tilert_is_elf(image->code, image->code_size);
  void **slot = &module->units[is_cubin ? 0 : configuration->unit];
  if (configuration->stage_count > 0 && !*slot) {
    char *ptx = NULL;
    if (!is_cubin) TRY(tilert_cut_unit(image->code, configuration->unit, &ptx));
    GpuModule unit = NULL;
    tilert_status status = compile_unit(gpu, ptx ? ptx : image->code, &unit);
    free(ptx);
    TRY(status);
    *slot = unit;
  }
  TRY(tilert_find_stages(gpu, *slot, configuration));
  for (int i = 0; i < configuration->stage_count; i++) {
    const Stage *stage = &configuration->stages[i];
    // It fails for a stage that is meant for a larger GPU, and then so would its launch.
    if (stage->shared_bytes) {
      gpu->cuFuncSetAttribute(stage->function, DRIVER_FUNCTION_MOST_ASKED, stage->shared_bytes);
    }
  }
  return TILERT_OK;
}

// One with no address is for a way that this launch does not take.
static tilert_status cuda_encode_map(const Gpu *gpu, const Map *map, const uint64_t *fields,
                                     void *encoded) {
  void *address = (void *)(uintptr_t)fields[0];
  if (!address) return TILERT_OK;
  uint32_t rank = (uint32_t)map->rank, length = (uint32_t)(map->span / map->element_bytes);
  const uint64_t *extents = fields + 1, *strides = extents + rank, *corners = strides + rank - 1;
  GpuEnum type = (GpuEnum)map->element_bytes / 2;  // as DRIVER_MAP_OF_1_BYTE and the others go
  GpuEnum swizzle = DRIVER_SWIZZLE_32 + (GpuEnum)map->span / 64;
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

static tilert_status cuda_launch_early(const Gpu *gpu, void *stream, const Stage *stage,
                                       unsigned blocks, void **pointers) {
  unsigned threads = (unsigned)stage->threads, bytes = (unsigned)stage->shared_bytes;
  LaunchAttribute early = {DRIVER_LAUNCH_EARLY, {1}};
  LaunchDescription launch = {{blocks, 1, 1}, {threads, 1, 1}, bytes, stream, &early, 1};
  return DRIVER(cuLaunchKernelEx, (const CudaLaunch *)&launch, stage->function, pointers, NULL);
}

static tilert_status cuda_copy(const Gpu *gpu, void *stream, void *to, const void *from,
                               size_t bytes) {
  return DRIVER(cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream);
}

static tilert_status cuda_enable_peer(const Gpu *gpu, const Gpu *peer) {
  GpuResult result = gpu->cuCtxEnablePeerAccess(peer->context, 0);
  return tilert_explain(gpu, SLOT_OF(cuCtxEnablePeerAccess),
                        result == DRIVER_ALREADY_PEERS ? 0 : result);
}

static tilert_status launch_own(Gpu *gpu, void *stream, const char *symbol, GpuFunction *function,
                                size_t blocks, void *argument) {
  if (!gpu->own_module) TRY(compile_unit(gpu, tuner_ptx, &gpu->own_module));
  if (!*function) TRY(DRIVER(find_function, function, gpu->own_module, symbol));
  return DRIVER(launch, *function, (unsigned)blocks, 1, 1, TUNER_THREADS, 1, 1, 0, stream,
                &argument, NULL);
}

static tilert_status cuda_evict(Gpu *gpu, void *stream, void *memory, size_t bytes) {
  return launch_own(gpu, stream, "tilert_evict", &gpu->eviction, bytes / EVICTION_BLOCK_BYTES,
                    &memory);
}

static tilert_status cuda_compare(tilert_device *device, void *stream, Comparison *comparison) {
  Gpu *gpu = device->driver;
  size_t blocks = (size_t)device->properties.processors * RESIDENT_BLOCKS;
  return ON_DEVICE(launch_own(gpu, stream, "tilert_compare", &gpu->comparison, blocks, comparison));
}

#define AS_CUDA_SYMBOL(name, cuda, ...) #cuda "\0"

const Vendor tilert_cuda_vendor = {
    .name = "cuda",
    .symbols = SHARED_FUNCTIONS(AS_CUDA_SYMBOL) LATER_FUNCTIONS(AS_CUDA_SYMBOL)
        CUDA_FUNCTIONS(AS_OWN_SYMBOL),
    .too_old = "the NVIDIA driver is older than CUDA 12",
    .attributes = {DRIVER_PROCESSOR_COUNT, DRIVER_WARP_WIDTH, DRIVER_PROCESSOR_THREADS,
                   DRIVER_PROCESSOR_SHARED, DRIVER_CACHE_BYTES},
    .most_threads = UINT64_MAX,
    .open_library = cuda_open_library,
    .explain = cuda_explain,
    .locate = cuda_locate,
    .open = cuda_open,
    .close = cuda_close,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .rate = cuda_rate,
    .load = cuda_load,
    .copy = cuda_copy,
    .enable_peer = cuda_enable_peer,
    .evict = cuda_evict,
    .compare = cuda_compare,
    .encode_map = cuda_encode_map,
    .launch_early = cuda_launch_early,
};
