// The functions that the stand-in libcuda exports, but for those of graphs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/model.h"

CudaResult cuInit(unsigned flags) {
  SERVE(0, flags ? INVALID_VALUE : stand_in.device_count ? 0 : NO_DEVICE);
}

CudaResult cuGetErrorString(CudaResult result, const char **text) {
  *text = result == DRIVER_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
  return 0;
}

CudaResult cuDeviceGetCount(int *count) { SERVE(0, (*count = stand_in.device_count, 0)); }
CudaResult cuDeviceGet(int *device, int ordinal) { SERVE(0, (*device = ordinal, 0)); }

CudaResult cuDeviceGetName(char *name, int size, int device) {
  SERVE(0, (snprintf(name, (size_t)size, "Stand-in GPU %d", device), 0));
}

static int attribute_value(CudaEnum attribute) {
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

CudaResult cuDeviceGetAttribute(int *value, CudaEnum attribute, int device) {
  (void)device;
  SERVE(0, (*value = attribute_value(attribute), 0));
}

CudaResult cuDeviceTotalMem_v2(size_t *bytes, int device) {
  (void)device;
  SERVE(0, (*bytes = stand_in.memory_bytes, 0));
}

CudaResult cuDevicePrimaryCtxRetain(CudaContext *context, int device) {
  SERVE(0, (*context = primary_context(device), count_object(1)));
}

CudaResult cuDevicePrimaryCtxRelease_v2(int device) {
  (void)device;
  SERVE(NEVER_FAILS, count_object(-1));
}

CudaResult cuCtxGetCurrent(CudaContext *context) { SERVE(0, (*context = current_context(), 0)); }
CudaResult cuCtxGetDevice(int *device) {
  SERVE(NEEDS_CONTEXT, (*device = current_context()->device, 0));
}
CudaResult cuCtxPushCurrent_v2(CudaContext context) { SERVE(0, (push_context(context), 0)); }

CudaResult cuCtxPopCurrent_v2(CudaContext *context) {
  SERVE(NEEDS_CONTEXT | NEVER_FAILS, (*context = pop_context(), 0));
}

CudaResult cuThreadExchangeStreamCaptureMode(CudaEnum *mode) {
  SERVE(NEVER_FAILS, (*mode = exchange_capture_mode(*mode), 0));
}

// It takes any PTX that starts properly and lacks the word `invalid`.
static CudaResult load_module(CudaModule *module, const char *text, unsigned count,
                              const CudaEnum *options, void **values) {
  if (!strstr(text, ".version") || strstr(text, "invalid")) {
    if (count == 2 && options[0] == DRIVER_JIT_ERROR_LOG &&
        options[1] == DRIVER_JIT_ERROR_LOG_BYTES) {
      snprintf(values[0], (uintptr_t)values[1], "ptxas application ptx input, line 1; fatal");
    }
    return INVALID_PTX;
  }
  *module = calloc(1, sizeof **module);
  (*module)->text = strdup(text);
  return count_object(1);
}

CudaResult cuModuleLoadDataEx(CudaModule *module, const void *image, unsigned count,
                              CudaEnum *options, void **values) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, load_module(module, image, count, options, values));
}

static CudaResult find_function(CudaFunction *function, CudaModule module, const char *symbol) {
  char opening[300];
  snprintf(opening, sizeof opening, ".entry %s(", symbol);
  const char *at = strstr(module->text, opening);
  if (!at) return NOT_FOUND;
  CudaFunction found = *function = calloc(1, sizeof *found);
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

CudaResult cuModuleGetFunction(CudaFunction *function, CudaModule module, const char *symbol) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, find_function(function, module, symbol));
}

static CudaResult unload_module(CudaModule module) {
  for (CudaFunction function = module->functions, next; function; function = next) {
    next = function->next;
    free(function);
  }
  free(module->text);
  free(module);
  return count_object(-1);
}

CudaResult cuModuleUnload(CudaModule module) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, unload_module(module));
}

CudaResult cuMemAlloc_v2(CudaAddress *address, size_t bytes) {
  void *memory = NULL;
  CudaResult result;
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE,
        (result = allocate_memory(bytes, false, &memory), *address = (uintptr_t)memory, result));
}

CudaResult cuMemAllocManaged(CudaAddress *address, size_t bytes, unsigned flags) {
  return flags == DRIVER_ATTACH_GLOBAL ? cuMemAlloc_v2(address, bytes) : INVALID_VALUE;
}

CudaResult cuMemPrefetchAsync(CudaAddress address, size_t bytes, int device, CudaStream handle) {
  bool is_device;
  SERVE_STREAM(0, handle,
               is_valid_range((void *)(uintptr_t)address, bytes, &is_device) && is_device
                   ? (stand_in.prefetched_to = device, 0)
                   : INVALID_VALUE);
}

static CudaResult describe_pointer(unsigned count, const CudaEnum *asked, void **answers,
                                   CudaContext owner) {
  enum { DEVICE_MEMORY = 2, NO_ORDINAL = -2 };
  for (unsigned i = 0; i < count; i++) {
    if (asked[i] == DRIVER_POINTER_CONTEXT) *(CudaContext *)answers[i] = owner;
    if (asked[i] == DRIVER_POINTER_TYPE) *(CudaEnum *)answers[i] = owner ? DEVICE_MEMORY : 0;
    if (asked[i] == DRIVER_POINTER_ORDINAL) *(int *)answers[i] = owner ? owner->device : NO_ORDINAL;
  }
  return 0;
}

CudaResult cuPointerGetAttributes(unsigned count, CudaEnum *asked, void **answers,
                                  CudaAddress address) {
  SERVE(NEVER_FAILS,
        describe_pointer(count, asked, answers, owner_of_memory((void *)(uintptr_t)address)));
}

CudaResult cuCtxEnablePeerAccess(CudaContext peer, unsigned flags) {
  SERVE(NEEDS_CONTEXT, flags || peer == current_context() ? mistake("no peer", INVALID_VALUE)
                       : current_context()->has_peer      ? DRIVER_ALREADY_PEERS
                                                     : (current_context()->has_peer = true, 0));
}

CudaResult cuFuncGetAttribute(int *value, CudaEnum attribute, CudaFunction function) {
  SERVE(NEEDS_CONTEXT, function ? (*value = attribute == DRIVER_FUNCTION_REGISTERS ? 40 : 512, 0)
                                : INVALID_HANDLE);
}

CudaResult cuFuncSetAttribute(CudaFunction function, CudaEnum attribute, int value) {
  SERVE(NEEDS_CONTEXT, function && attribute == DRIVER_FUNCTION_MOST_ASKED
                           ? (function->shared_bytes = (size_t)value, 0)
                           : INVALID_VALUE);
}

// The limits that cuda.h gives. The map itself is left as it was.
static CudaResult check_map(const CudaMap *map, CudaEnum type, uint32_t rank, const void *address,
                            const uint64_t *extents, const uint64_t *strides, uint32_t length,
                            CudaEnum swizzle) {
  bool is_valid = (uintptr_t)map % 64 == 0 && (uintptr_t)address % 16 == 0 &&
                  length * (type ? 2 * type : 1) == 16U << swizzle;
  for (uint32_t i = 0; i < rank; i++) {
    is_valid &= extents[i] > 0 && extents[i] <= UINT64_C(1) << 32;
    if (i) is_valid &= strides[i - 1] % 16 == 0 && strides[i - 1] < UINT64_C(1) << 40;
  }
  stand_in.maps++;
  return is_valid ? 0 : mistake("an invalid tensor map", INVALID_VALUE);
}

CudaResult cuTensorMapEncodeTiled(CudaMap *map, CudaEnum type, uint32_t rank, void *address,
                                  const uint64_t *extents, const uint64_t *strides,
                                  const uint32_t *sides, const uint32_t *steps, CudaEnum interleave,
                                  CudaEnum swizzle, CudaEnum fetch, CudaEnum fill) {
  (void)steps, (void)interleave, (void)fetch, (void)fill;
  SERVE(NEEDS_CONTEXT, check_map(map, type, rank, address, extents, strides, sides[0], swizzle));
}

CudaResult cuTensorMapEncodeIm2col(CudaMap *map, CudaEnum type, uint32_t rank, void *address,
                                   const uint64_t *extents, const uint64_t *strides,
                                   const int *lower, const int *upper, uint32_t length,
                                   uint32_t pixels, const uint32_t *steps, CudaEnum interleave,
                                   CudaEnum swizzle, CudaEnum fetch, CudaEnum fill) {
  (void)lower, (void)upper, (void)pixels, (void)steps, (void)interleave, (void)fetch, (void)fill;
  SERVE(NEEDS_CONTEXT, check_map(map, type, rank, address, extents, strides, length, swizzle));
}

CudaResult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CudaFunction function,
                                                       int threads, size_t shared) {
  SERVE(NEEDS_CONTEXT, function && shared <= function->shared_bytes
                           ? (*blocks = attribute_value(DRIVER_PROCESSOR_THREADS) / threads, 0)
                           : INVALID_VALUE);
}

CudaResult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, flags & DRIVER_HOST_MAPPED
                                               ? allocate_memory(bytes, true, memory)
                                               : mistake("unmapped memory", INVALID_VALUE));
}

CudaResult cuMemFree_v2(CudaAddress address) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, free_memory((void *)(uintptr_t)address));
}

CudaResult cuMemFreeHost(void *memory) {
  SERVE(UNSAFE_IN_CAPTURE | NEVER_FAILS, free_memory(memory));
}

// Pageable memory is read before the call returns; a copy to it also ends before then.
static CudaResult queue_copy(CudaStream stream, void *to, const void *from, size_t bytes) {
  bool to_device, from_device;
  if (!is_valid_range(to, bytes, &to_device) || !is_valid_range(from, bytes, &from_device)) {
    return mistake("a copy leaves its allocation", INVALID_VALUE);
  }
  bool reads_now = !from_device && !stream->capture;
  Work *work =
      queue_work(stream, &(Work){.to = to, .from = from, .bytes = bytes}, reads_now ? bytes : 0);
  if (reads_now) work->from = memcpy(work->payload, from, bytes);
  if (!to_device && !stream->capture) drain_stream(stream);
  return 0;
}

CudaResult cuMemcpyAsync(CudaAddress to, CudaAddress from, size_t bytes, CudaStream handle) {
  SERVE_STREAM(0, handle,
               queue_copy(stream, (void *)(uintptr_t)to, (void *)(uintptr_t)from, bytes));
}

static CudaResult queue_fill(CudaStream stream, void *to, unsigned char filler, size_t bytes) {
  bool is_device;
  if (!is_valid_range(to, bytes, &is_device) || !is_device)
    return mistake("a fill leaves its allocation", INVALID_VALUE);
  queue_work(stream, &(Work){.to = to, .filler = filler, .bytes = bytes}, 0);
  return 0;
}

CudaResult cuMemsetD8Async(CudaAddress to, unsigned char filler, size_t bytes, CudaStream handle) {
  SERVE_STREAM(0, handle, queue_fill(stream, (void *)(uintptr_t)to, filler, bytes));
}

static CudaResult queue_launch(CudaStream stream, CudaFunction function, unsigned blocks,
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

CudaResult cuLaunchKernel(CudaFunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                          CudaStream handle, void **parameters, void **extra) {
  (void)extra;
  SERVE_STREAM(0, handle,
               shared > function->shared_bytes
                   ? mistake("too much shared memory", INVALID_VALUE)
                   : queue_launch(stream, function, grid_x * grid_y * grid_z,
                                  block_x * block_y * block_z, parameters));
}

CudaResult cuLaunchKernelEx(const CudaLaunch *launch, CudaFunction function, void **parameters,
                            void **extra) {
  const LaunchDescription *own = (const LaunchDescription *)launch;
  stand_in.early_launches +=
      own->attribute_count == 1 && own->attributes->name == DRIVER_LAUNCH_EARLY;
  return cuLaunchKernel(function, own->grid[0], own->grid[1], own->grid[2], own->block[0],
                        own->block[1], own->block[2], own->shared_bytes, own->stream, parameters,
                        extra);
}

CudaResult cuStreamCreate(CudaStream *stream, unsigned flags) {
  (void)flags;
  SERVE(NEEDS_CONTEXT, (*stream = create_stream(), count_object(1)));
}

CudaResult cuStreamDestroy_v2(CudaStream stream) {
  SERVE(NEVER_FAILS, (drain_stream(stream), stream->id = 0, count_object(-1)));
}

CudaResult cuStreamSynchronize(CudaStream handle) {
  SERVE_STREAM(UNSAFE_IN_CAPTURE, handle,
               stream->capture ? ruin_capture(stream, "a wait for a capturing stream")
                               : (drain_stream(stream), 0));
}

CudaResult cuStreamGetId(CudaStream handle, unsigned long long *id) {
  SERVE_STREAM(0, handle,
               stream->capture ? ruin_capture(stream, "the id of a capturing stream")
                               : (*id = stream->id, 0));
}

static CudaResult describe_capture(CudaGraph capture, CudaEnum *state, uint64_t *id,
                                   CudaGraph *graph) {
  *state = !capture ? 0 : capture->is_ruined ? DRIVER_CAPTURE_INVALIDATED : DRIVER_CAPTURE_ACTIVE;
  if (*state == DRIVER_CAPTURE_ACTIVE) *id = (*graph = capture)->id;
  return 0;
}

CudaResult cuStreamGetCaptureInfo_v2(CudaStream handle, CudaEnum *state, uint64_t *id,
                                     CudaGraph *graph, const CudaNode **dependencies,
                                     size_t *count) {
  (void)dependencies, (void)count;
  SERVE_STREAM(0, handle, describe_capture(stream->capture, state, id, graph));
}

static CudaResult create_object(CudaUserObject *object, void *user, void (*destroy)(void *)) {
  *object = malloc(sizeof **object);
  **object = (struct CUuserObject_st){.user = user, .destroy = destroy};
  return 0;
}

CudaResult cuUserObjectCreate(CudaUserObject *object, void *user, void (*destroy)(void *),
                              unsigned references, unsigned flags) {
  SERVE(0, references == 1 && flags == DRIVER_NO_DESTRUCTOR_SYNC
               ? create_object(object, user, destroy)
               : INVALID_VALUE);
}

CudaResult cuUserObjectRelease(CudaUserObject object, unsigned references) {
  (void)references;
  SERVE(NEVER_FAILS, (object->destroy(object->user), free(object), 0));
}

CudaResult cuGraphRetainUserObject(CudaGraph graph, CudaUserObject object, unsigned references,
                                   unsigned flags) {
  SERVE(0, references == 1 && flags == DRIVER_MOVE_REFERENCE
               ? (object->next = graph->objects, graph->objects = object, 0)
               : mistake("a reference that is never released", INVALID_VALUE));
}

CudaResult cuEventCreate(CudaEvent *event, unsigned flags) {
  (void)flags;
  SERVE(NEEDS_CONTEXT, (*event = calloc(1, sizeof **event), count_object(1)));
}

// The real one lets an event that is still queued outlive this call.
CudaResult cuEventDestroy_v2(CudaEvent event) {
  SERVE(NEVER_FAILS, (drain_device(), free(event), count_object(-1)));
}

static CudaResult record_event(CudaEvent event, CudaStream stream) {
  *event = (struct CUevent_st){.stream = stream};
  if (!stream->capture) queue_work(stream, &(Work){.event = event}, 0);
  return 0;
}

CudaResult cuEventRecord(CudaEvent event, CudaStream handle) {
  SERVE_STREAM(0, handle, record_event(event, stream));
}

static CudaResult await_event(CudaEvent event, CudaStream follower) {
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

CudaResult cuEventSynchronize(CudaEvent event) {
  SERVE(UNSAFE_IN_CAPTURE, await_event(event, NULL));
}

CudaResult cuStreamWaitEvent(CudaStream handle, CudaEvent event, unsigned flags) {
  SERVE_STREAM(0, handle, flags ? INVALID_VALUE : await_event(event, stream));
}

CudaResult cuEventElapsedTime(float *milliseconds, CudaEvent start, CudaEvent stop) {
  SERVE(UNSAFE_IN_CAPTURE,
        start->has_happened && stop->has_happened
            ? (*milliseconds = (float)((stop->microseconds - start->microseconds) / 1000), 0)
            : mistake("an event that has not happened", NOT_READY));
}
