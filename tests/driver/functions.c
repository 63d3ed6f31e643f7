// The functions that the stand-in libcuda exports, but for those of graphs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/model.h"

GpuResult cuInit(unsigned flags) {
  SERVE(0, flags                                                            ? INVALID_VALUE
           : visible_devices("CUDA_VISIBLE_DEVICES", stand_in.device_count) ? 0
                                                                            : NO_DEVICE);
}

GpuResult cuGetErrorString(GpuResult result, const char **text) {
  *text = result == DRIVER_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
  return 0;
}

GpuResult cuDeviceGetCount(int *count) { SERVE(0, (*count = stand_in.device_count, 0)); }
GpuResult cuDeviceGet(int *device, int ordinal) { SERVE(0, (*device = ordinal, 0)); }

GpuResult cuDeviceGetName(char *name, int size, int device) {
  SERVE(0, (snprintf(name, (size_t)size, "Stand-in GPU %d", device), 0));
}

static int attribute_value(GpuEnum attribute) {
  switch (attribute) {
    case DRIVER_CAPABILITY_MAJOR: return stand_in.capability / 10;
    case DRIVER_CAPABILITY_MINOR: return stand_in.capability % 10;
    case DRIVER_CACHE_BYTES: return 1 << 16;
    case DRIVER_WARP_WIDTH: return 32;
    case DRIVER_PROCESSOR_THREADS: return 2048;
    case DRIVER_PROCESSOR_SHARED: return 228 << 10;
    default: return 132;
  }
}

GpuResult cuDeviceGetAttribute(int *value, GpuEnum attribute, int device) {
  (void)device;
  SERVE(0, (*value = attribute_value(attribute), 0));
}

GpuResult cuDeviceTotalMem_v2(size_t *bytes, int device) {
  (void)device;
  SERVE(0, (*bytes = stand_in.memory_bytes, 0));
}

GpuResult cuDevicePrimaryCtxRetain(CudaContext *context, int device) {
  SERVE(0, (*context = primary_context(device), count_object(1)));
}

GpuResult cuDevicePrimaryCtxRelease_v2(int device) {
  (void)device;
  SERVE(NEVER_FAILS, count_object(-1));
}

GpuResult cuCtxGetCurrent(CudaContext *context) { SERVE(0, (*context = current_context(), 0)); }
GpuResult cuCtxGetDevice(int *device) {
  SERVE(NEEDS_CONTEXT, (*device = current_context()->device, 0));
}
GpuResult cuCtxPushCurrent_v2(CudaContext context) { SERVE(0, (push_context(context), 0)); }

GpuResult cuCtxPopCurrent_v2(CudaContext *context) {
  SERVE(NEEDS_CONTEXT | NEVER_FAILS, (*context = pop_context(), 0));
}

GpuResult cuThreadExchangeStreamCaptureMode(GpuEnum *mode) {
  SERVE(NEVER_FAILS, (*mode = exchange_capture_mode(*mode), 0));
}

// It takes any PTX that starts properly and lacks the word `invalid`.
static GpuResult load_module(GpuModule *module, const char *text, unsigned count,
                             const GpuEnum *options, void **values) {
  if (!strstr(text, ".version") || strstr(text, "invalid")) {
    if (count >= 2 && options[0] == DRIVER_JIT_ERROR_LOG &&
        options[1] == DRIVER_JIT_ERROR_LOG_BYTES) {
      snprintf(values[0], (uintptr_t)values[1], "ptxas application ptx input, line 1; fatal");
    }
    return INVALID_PTX;
  }
  *module = calloc(1, sizeof **module);
  (*module)->text = strdup(text);
  return count_object(1);
}

GpuResult cuModuleLoadDataEx(GpuModule *module, const void *image, unsigned count, GpuEnum *options,
                             void **values) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, load_module(module, image, count, options, values));
}

static GpuResult find_function(GpuFunction *function, GpuModule module, const char *symbol) {
  char opening[300];
  snprintf(opening, sizeof opening, ".entry %s(", symbol);
  const char *at = strstr(module->text, opening);
  if (!at) return NOT_FOUND;
  GpuFunction found = *function = calloc(1, sizeof *found);
  snprintf(found->symbol, sizeof found->symbol, "%s", symbol);
  found->parameter_bytes = sizeof(uint64_t);
  for (; *at && *at != ')'; at++) {
    found->parameter_count += strncmp(at, ".param", 6) == 0;
    if (*at == '[') found->parameter_bytes = strtoul(at + 1, NULL, 10);
  }
  found->context = current_context();
  found->next = module->functions;
  module->functions = found;
  return 0;
}

GpuResult cuModuleGetFunction(GpuFunction *function, GpuModule module, const char *symbol) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, find_function(function, module, symbol));
}

static GpuResult unload_module(GpuModule module) {
  for (GpuFunction function = module->functions, next; function; function = next) {
    next = function->next;
    free(function);
  }
  free(module->text);
  free(module);
  return count_object(-1);
}

GpuResult cuModuleUnload(GpuModule module) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, unload_module(module));
}

GpuResult cuMemAlloc_v2(GpuAddress *address, size_t bytes) {
  void *memory = NULL;
  GpuResult result;
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE,
        (result = allocate_memory(bytes, false, &memory), *address = (uintptr_t)memory, result));
}

GpuResult cuMemAllocManaged(GpuAddress *address, size_t bytes, unsigned flags) {
  return flags == DRIVER_ATTACH_GLOBAL ? cuMemAlloc_v2(address, bytes) : INVALID_VALUE;
}

GpuResult cuMemPrefetchAsync(GpuAddress address, size_t bytes, int device, GpuStream handle) {
  bool is_device;
  SERVE_STREAM(0, handle,
               is_valid_range((void *)(uintptr_t)address, bytes, &is_device) && is_device
                   ? (stand_in.prefetched_to = device, 0)
                   : INVALID_VALUE);
}

static GpuResult describe_pointer(unsigned count, const GpuEnum *asked, void **answers,
                                  CudaContext owner) {
  enum { DEVICE_MEMORY = 2, NO_ORDINAL = -2 };
  if (owner && owner->is_amd) owner = NULL;
  for (unsigned i = 0; i < count; i++) {
    if (asked[i] == DRIVER_POINTER_CONTEXT) *(CudaContext *)answers[i] = owner;
    if (asked[i] == DRIVER_POINTER_TYPE) *(GpuEnum *)answers[i] = owner ? DEVICE_MEMORY : 0;
    if (asked[i] == DRIVER_POINTER_ORDINAL) *(int *)answers[i] = owner ? owner->device : NO_ORDINAL;
  }
  return 0;
}

GpuResult cuPointerGetAttributes(unsigned count, GpuEnum *asked, void **answers,
                                 GpuAddress address) {
  SERVE(NEVER_FAILS,
        describe_pointer(count, asked, answers, owner_of_memory((void *)(uintptr_t)address)));
}

GpuResult cuCtxEnablePeerAccess(CudaContext peer, unsigned flags) {
  SERVE(NEEDS_CONTEXT, flags || peer == current_context() ? mistake("no peer", INVALID_VALUE)
                       : current_context()->has_peer      ? DRIVER_ALREADY_PEERS
                                                     : (current_context()->has_peer = true, 0));
}

GpuResult cuFuncGetAttribute(int *value, GpuEnum attribute, GpuFunction function) {
  int answer = attribute == DRIVER_FUNCTION_REGISTERS ? 40
               : attribute == DRIVER_FUNCTION_LOCAL   ? stand_in.local_bytes
                                                      : 512;
  SERVE(NEEDS_CONTEXT, function ? (*value = answer, 0) : INVALID_HANDLE);
}

GpuResult cuFuncSetAttribute(GpuFunction function, GpuEnum attribute, int value) {
  SERVE(NEEDS_CONTEXT, function && attribute == DRIVER_FUNCTION_MOST_ASKED
                           ? (function->shared_bytes = (size_t)value, 0)
                           : INVALID_VALUE);
}

// The limits that cuda.h gives. The map itself is left as it was.
static GpuResult check_map(const CudaMap *map, GpuEnum type, uint32_t rank, const void *address,
                           const uint64_t *extents, const uint64_t *strides, uint32_t length,
                           GpuEnum swizzle) {
  bool is_valid = (uintptr_t)map % 64 == 0 && (uintptr_t)address % 16 == 0 &&
                  length * (type ? 2 * type : 1) == 16U << swizzle;
  for (uint32_t i = 0; i < rank; i++) {
    is_valid &= extents[i] > 0 && extents[i] <= UINT64_C(1) << 32;
    if (i) is_valid &= strides[i - 1] % 16 == 0 && strides[i - 1] < UINT64_C(1) << 40;
  }
  stand_in.maps++;
  return is_valid ? 0 : mistake("an invalid tensor map", INVALID_VALUE);
}

GpuResult cuTensorMapEncodeTiled(CudaMap *map, GpuEnum type, uint32_t rank, void *address,
                                 const uint64_t *extents, const uint64_t *strides,
                                 const uint32_t *sides, const uint32_t *steps, GpuEnum interleave,
                                 GpuEnum swizzle, GpuEnum fetch, GpuEnum fill) {
  (void)steps, (void)interleave, (void)fetch, (void)fill;
  SERVE(NEEDS_CONTEXT, check_map(map, type, rank, address, extents, strides, sides[0], swizzle));
}

GpuResult cuTensorMapEncodeIm2col(CudaMap *map, GpuEnum type, uint32_t rank, void *address,
                                  const uint64_t *extents, const uint64_t *strides,
                                  const int *lower, const int *upper, uint32_t length,
                                  uint32_t pixels, const uint32_t *steps, GpuEnum interleave,
                                  GpuEnum swizzle, GpuEnum fetch, GpuEnum fill) {
  (void)lower, (void)upper, (void)pixels, (void)steps, (void)interleave, (void)fetch, (void)fill;
  SERVE(NEEDS_CONTEXT, check_map(map, type, rank, address, extents, strides, length, swizzle));
}

GpuResult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, GpuFunction function,
                                                      int threads, size_t shared) {
  SERVE(NEEDS_CONTEXT, function && shared <= function->shared_bytes
                           ? (*blocks = attribute_value(DRIVER_PROCESSOR_THREADS) / threads, 0)
                           : INVALID_VALUE);
}

GpuResult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, flags & DRIVER_HOST_MAPPED
                                               ? allocate_memory(bytes, true, memory)
                                               : mistake("unmapped memory", INVALID_VALUE));
}

GpuResult cuMemFree_v2(GpuAddress address) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, free_memory((void *)(uintptr_t)address));
}

GpuResult cuMemFreeHost(void *memory) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, free_memory(memory));
}

// Pageable memory is read before the call returns; a copy to it also ends before then.
static GpuResult queue_copy(GpuStream stream, void *to, const void *from, size_t bytes) {
  bool to_device, from_device;
  if (!is_valid_range(to, bytes, &to_device) || !is_valid_range(from, bytes, &from_device)) {
    return mistake("a copy leaves its allocation", INVALID_VALUE);
  }
  CudaContext owners[] = {owner_of_memory(to), owner_of_memory(from)};
  for (int i = 0; i < 2; i++) {
    if (owners[i] && owners[i]->is_amd != current_context()->is_amd)
      return mistake("a copy with another vendor's memory", INVALID_VALUE);
  }
  bool reads_now = !from_device && !stream->capture;
  Work *work =
      queue_work(stream, &(Work){.to = to, .from = from, .bytes = bytes}, reads_now ? bytes : 0);
  if (reads_now) work->from = memcpy(work->payload, from, bytes);
  if (!to_device && !stream->capture) drain_stream(stream);
  return 0;
}

GpuResult cuMemcpyAsync(GpuAddress to, GpuAddress from, size_t bytes, GpuStream handle) {
  SERVE_STREAM(0, handle,
               queue_copy(stream, (void *)(uintptr_t)to, (void *)(uintptr_t)from, bytes));
}

static GpuResult queue_fill(GpuStream stream, void *to, unsigned char filler, size_t bytes) {
  bool is_device;
  if (!is_valid_range(to, bytes, &is_device) || !is_device)
    return mistake("a fill leaves its allocation", INVALID_VALUE);
  queue_work(stream, &(Work){.to = to, .filler = filler, .bytes = bytes}, 0);
  return 0;
}

GpuResult cuMemsetD8Async(GpuAddress to, unsigned char filler, size_t bytes, GpuStream handle) {
  SERVE_STREAM(0, handle, queue_fill(stream, (void *)(uintptr_t)to, filler, bytes));
}

static GpuResult queue_launch(GpuStream stream, GpuFunction function, unsigned blocks,
                              unsigned threads, void **parameters) {
  if (function->context != current_context())
    return mistake("a function of another context", INVALID_HANDLE);
  if (blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > 1024)
    return mistake("a grid out of range", INVALID_VALUE);
  if (stand_in.too_large && strcmp(function->symbol, stand_in.too_large) == 0)
    return OUT_OF_RESOURCES;
  if (stand_in.discards_launches) return 0;
  size_t bytes = function->parameter_bytes;
  Work *work =
      queue_work(stream, &(Work){.function = function, .blocks = blocks, .threads = threads},
                 (size_t)function->parameter_count * bytes);
  for (int i = 0; i < function->parameter_count; i++)
    memcpy((char *)work->payload + i * bytes, parameters[i], bytes);
  return 0;
}

GpuResult cuLaunchKernel(GpuFunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                         GpuStream handle, void **parameters, void **extra) {
  (void)extra;
  SERVE_STREAM(0, handle,
               shared > function->shared_bytes
                   ? mistake("too much shared memory", INVALID_VALUE)
                   : queue_launch(stream, function, grid_x * grid_y * grid_z,
                                  block_x * block_y * block_z, parameters));
}

GpuResult cuLaunchKernelEx(const CudaLaunch *launch, GpuFunction function, void **parameters,
                           void **extra) {
  const LaunchDescription *own = (const LaunchDescription *)launch;
  stand_in.early_launches +=
      own->attribute_count == 1 && own->attributes->name == DRIVER_LAUNCH_EARLY;
  return cuLaunchKernel(function, own->grid[0], own->grid[1], own->grid[2], own->block[0],
                        own->block[1], own->block[2], own->shared_bytes, own->stream, parameters,
                        extra);
}

GpuResult cuStreamCreate(GpuStream *stream, unsigned flags) {
  (void)flags;
  SERVE(NEEDS_CONTEXT, (*stream = create_stream(), count_object(1)));
}

GpuResult cuStreamDestroy_v2(GpuStream stream) {
  SERVE(NEVER_FAILS, (drain_stream(stream), stream->id = 0, count_object(-1)));
}

GpuResult cuStreamSynchronize(GpuStream handle) {
  SERVE_STREAM(UNSAFE_IN_CAPTURE, handle,
               stream->capture ? ruin_capture(stream, "a wait for a capturing stream")
                               : (drain_stream(stream), 0));
}

GpuResult cuStreamGetId(GpuStream handle, unsigned long long *id) {
  SERVE_STREAM(0, handle,
               stream->capture ? ruin_capture(stream, "the id of a capturing stream")
                               : (*id = stream->id, 0));
}

static GpuResult describe_capture(GpuGraph capture, GpuEnum *state, uint64_t *id, GpuGraph *graph) {
  *state = !capture ? 0 : capture->is_ruined ? DRIVER_CAPTURE_INVALIDATED : DRIVER_CAPTURE_ACTIVE;
  if (*state == DRIVER_CAPTURE_ACTIVE) *id = (*graph = capture)->id;
  return 0;
}

GpuResult cuStreamGetCaptureInfo_v2(GpuStream handle, GpuEnum *state, uint64_t *id, GpuGraph *graph,
                                    const GpuNode **dependencies, size_t *count) {
  (void)dependencies, (void)count;
  SERVE_STREAM(0, handle, describe_capture(stream->capture, state, id, graph));
}

static GpuResult create_object(GpuUserObject *object, void *user, void (*destroy)(void *)) {
  *object = malloc(sizeof **object);
  **object = (struct DriverUserObject){.user = user, .destroy = destroy};
  return 0;
}

GpuResult cuUserObjectCreate(GpuUserObject *object, void *user, void (*destroy)(void *),
                             unsigned references, unsigned flags) {
  SERVE(0, references == 1 && flags == DRIVER_NO_DESTRUCTOR_SYNC
               ? create_object(object, user, destroy)
               : INVALID_VALUE);
}

GpuResult cuUserObjectRelease(GpuUserObject object, unsigned references) {
  (void)references;
  SERVE(NEVER_FAILS, (object->destroy(object->user), free(object), 0));
}

GpuResult cuGraphRetainUserObject(GpuGraph graph, GpuUserObject object, unsigned references,
                                  unsigned flags) {
  SERVE(0, references == 1 && flags == DRIVER_MOVE_REFERENCE
               ? (object->next = graph->objects, graph->objects = object, 0)
               : mistake("a reference that is never released", INVALID_VALUE));
}

GpuResult cuEventCreate(GpuEvent *event, unsigned flags) {
  (void)flags;
  SERVE(NEEDS_CONTEXT, (*event = calloc(1, sizeof **event), count_object(1)));
}

// The real one lets an event that is still queued outlive this call.
GpuResult cuEventDestroy_v2(GpuEvent event) {
  SERVE(NEVER_FAILS, (drain_device(), free(event), count_object(-1)));
}

static GpuResult record_event(GpuEvent event, GpuStream stream) {
  *event = (struct DriverEvent){.stream = stream};
  if (!stream->capture) queue_work(stream, &(Work){.event = event}, 0);
  return 0;
}

GpuResult cuEventRecord(GpuEvent event, GpuStream handle) {
  SERVE_STREAM(0, handle, record_event(event, stream));
}

static GpuResult await_event(GpuEvent event, GpuStream follower) {
  if (!event->stream || event->has_happened) return 0;
  if (!event->stream->capture) {
    drain_stream(event->stream);
  } else if (follower) {
    follower->capture = event->stream->capture;
  } else {
    return ruin_capture(event->stream, "a wait for a captured event");
  }
  return 0;
}

GpuResult cuEventSynchronize(GpuEvent event) { SERVE(UNSAFE_IN_CAPTURE, await_event(event, NULL)); }

GpuResult cuStreamWaitEvent(GpuStream handle, GpuEvent event, unsigned flags) {
  SERVE_STREAM(0, handle, flags ? INVALID_VALUE : await_event(event, stream));
}

GpuResult cuEventElapsedTime(float *milliseconds, GpuEvent start, GpuEvent stop) {
  SERVE(UNSAFE_IN_CAPTURE,
        start->has_happened && stop->has_happened
            ? (*milliseconds = (float)((stop->microseconds - start->microseconds) / 1000), 0)
            : mistake("an event that has not happened", NOT_READY));
}
