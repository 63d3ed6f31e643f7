// The functions that the stand-in libamdhip64 exports. MAJOR and MINOR are its version.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/model.h"
#include "tests/driver/stand_in_hip.h"

enum { INVALID_CONFIGURATION = 9, INVALID_DEVICE = 101, INVALID_IMAGE = 200 };

static _Thread_local int current_device;
static _Thread_local GpuResult last_error;

static GpuResult remember(GpuResult result) {
  if (result) last_error = result;
  return result;
}

static GpuResult finish_forwarding(GpuResult result) {
  pop_context();
  return remember(result);
}

#define FORWARD(call) (push_context(amd_context(current_device)), finish_forwarding(call))

#define SERVE_HIP(traits, result)                     \
  GpuResult refusal = begin_call(__func__, (traits)); \
  return remember(end_call(refusal ? refusal : (result)))

static int device_count(void) { return visible_devices("HIP_VISIBLE_DEVICES", stand_in.amd_count); }

GpuResult hipInit(unsigned flags) {
  SERVE_HIP(0, flags            ? INVALID_VALUE
               : device_count() ? 0
               : MAJOR == 5     ? INVALID_DEVICE
                                : NO_DEVICE);
}

GpuResult hipRuntimeGetVersion(int *version) {
  SERVE_HIP(0, (*version = MAJOR * 10000000 + MINOR * 100000, 0));
}

const char *hipGetErrorString(GpuResult result) {
  return result == DRIVER_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
}

GpuResult hipGetLastError(void) {
  GpuResult result = last_error;
  last_error = 0;
  return result;
}

GpuResult hipGetDeviceCount(int *count) { SERVE_HIP(0, (*count = device_count(), 0)); }
GpuResult hipGetDevice(int *device) { SERVE_HIP(0, (*device = current_device, 0)); }

GpuResult hipSetDevice(int device) {
  SERVE_HIP(NEVER_FAILS, device >= 0 && device < device_count()
                             ? (current_device = device, 0)
                             : mistake("no such device", INVALID_DEVICE));
}

GpuResult hipDeviceGetName(char *name, int size, int device) {
  SERVE_HIP(0, (snprintf(name, (size_t)size, "Stand-in AMD GPU %d", device), 0));
}

static GpuResult find_attribute(int *value, GpuEnum attribute) {
  switch (attribute) {
    case AMD_CACHE_BYTES: *value = 1 << 16; return 0;
    case AMD_WARP_WIDTH: *value = 64; return 0;
    case AMD_PROCESSOR_THREADS: *value = 2048; return 0;
    case AMD_PROCESSOR_SHARED: *value = 64 << 10; return 0;
    case AMD_PROCESSOR_COUNT: *value = 104; return 0;
    default: return mistake("an attribute of another vendor", INVALID_VALUE);
  }
}

GpuResult hipDeviceGetAttribute(int *value, GpuEnum attribute, int device) {
  (void)device;
  SERVE_HIP(0, find_attribute(value, attribute));
}

static GpuResult describe(AmdProperties *properties, size_t size, size_t arch_at, int device) {
  memset(properties, '?', size);
  snprintf((char *)properties + arch_at, 256, "%s:sramecc+:xnack-", stand_in.amd_arches[device]);
  return 0;
}

GpuResult hipGetDeviceProperties(AmdProperties *properties, int device) {
  SERVE_HIP(0, describe(properties, 792, 396, device));
}

// The PTX that has the entries of the code object's manifest, from `malloc`.
static char *entries_as_ptx(const char *code, size_t size) {
  char *ptx = NULL, symbol[256];
  size_t length;
  FILE *text = open_memstream(&ptx, &length);
  fputs(".version\n", text);
  int count;
  for (const char *at = code; (at = memmem(at, size - (size_t)(at - code), "stage ", 6)); at++) {
    if (sscanf(at, "stage %*d %255s %*d %d", symbol, &count) != 2) continue;
    fprintf(text, ".entry %s(", symbol);
    for (int i = 0; i <= count; i++) fputs(".param ", text);
    fputs(")\n", text);
  }
  fclose(text);
  return ptx;
}

GpuResult hipModuleLoadData(GpuModule *module, const void *code) {
  Elf64_Ehdr header;
  memcpy(&header, code, sizeof header);
  if (header.e_machine != EM_AMDGPU) return remember(INVALID_IMAGE);
  char *ptx = entries_as_ptx(code, header.e_shoff);
  GpuResult result = FORWARD(cuModuleLoadDataEx(module, ptx, 0, NULL, NULL));
  free(ptx);
  return result;
}

GpuResult hipModuleLaunchKernel(GpuFunction function, unsigned grid_x, unsigned grid_y,
                                unsigned grid_z, unsigned block_x, unsigned block_y,
                                unsigned block_z, unsigned shared, GpuStream stream,
                                void **parameters, void **extra) {
  if ((uint64_t)grid_x * block_x > UINT32_MAX) return remember(INVALID_CONFIGURATION);
  return FORWARD(cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
                                stream, parameters, extra));
}

GpuResult hipMemcpyAsync(void *to, const void *from, size_t bytes, GpuEnum kind, GpuStream stream) {
  if (kind != AMD_ANY_DIRECTION) return remember(INVALID_VALUE);
  return FORWARD(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, stream));
}

GpuResult hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return FORWARD(cuCtxEnablePeerAccess(amd_context(peer), flags));
}

// Pinned memory has the ordinal of a device too.
static GpuResult describe_pointer(unsigned count, const GpuEnum *asked, void **answers,
                                  void *memory) {
  CudaContext owner = owner_of_memory(memory);
  bool is_pinned = is_pinned_memory(memory);
  int ordinal = is_pinned ? 0 : owner && owner->is_amd ? owner->device : -2;
  for (unsigned i = 0; i < count; i++) {
    if (asked[i] == AMD_POINTER_ON_HOST) *(void **)answers[i] = is_pinned ? memory : NULL;
    if (asked[i] == AMD_POINTER_IS_MANAGED) *(bool *)answers[i] = false;
    if (asked[i] == DRIVER_POINTER_ORDINAL) *(int *)answers[i] = ordinal;
  }
  return 0;
}

GpuResult hipDrvPointerGetAttributes(unsigned count, GpuEnum *asked, void **answers,
                                     GpuAddress address) {
  SERVE_HIP(NEVER_FAILS, describe_pointer(count, asked, answers, (void *)(uintptr_t)address));
}

// The rest are libcuda's under another name.
GpuResult hipDeviceTotalMem(size_t *a, int b) { return FORWARD(cuDeviceTotalMem_v2(a, b)); }
GpuResult hipModuleGetFunction(GpuFunction *a, GpuModule b, const char *c) {
  return FORWARD(cuModuleGetFunction(a, b, c));
}
GpuResult hipModuleUnload(GpuModule a) { return FORWARD(cuModuleUnload(a)); }
GpuResult hipFuncGetAttribute(int *a, GpuEnum b, GpuFunction c) {
  return FORWARD(cuFuncGetAttribute(a, b, c));
}
GpuResult hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *a, GpuFunction b, int c,
                                                             size_t d) {
  return FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor(a, b, c, d));
}
GpuResult hipMalloc(GpuAddress *a, size_t b) { return FORWARD(cuMemAlloc_v2(a, b)); }
GpuResult hipMallocManaged(GpuAddress *a, size_t b, unsigned c) {
  return FORWARD(cuMemAllocManaged(a, b, c));
}
GpuResult hipFree(GpuAddress a) { return FORWARD(cuMemFree_v2(a)); }
GpuResult hipHostMalloc(void **a, size_t b, unsigned c) { return FORWARD(cuMemHostAlloc(a, b, c)); }
GpuResult hipHostFree(void *a) { return FORWARD(cuMemFreeHost(a)); }
GpuResult hipMemsetD8Async(GpuAddress a, unsigned char b, size_t c, GpuStream d) {
  return FORWARD(cuMemsetD8Async(a, b, c, d));
}
GpuResult hipMemPrefetchAsync(GpuSource a, size_t b, int c, GpuStream d) {
  return FORWARD(cuMemPrefetchAsync(a, b, c, d));
}
GpuResult hipStreamCreateWithFlags(GpuStream *a, unsigned b) {
  return FORWARD(cuStreamCreate(a, b));
}
GpuResult hipStreamDestroy(GpuStream a) { return FORWARD(cuStreamDestroy_v2(a)); }
GpuResult hipStreamSynchronize(GpuStream a) { return FORWARD(cuStreamSynchronize(a)); }
GpuResult hipStreamWaitEvent(GpuStream a, GpuEvent b, unsigned c) {
  return FORWARD(cuStreamWaitEvent(a, b, c));
}
GpuResult hipEventCreateWithFlags(GpuEvent *a, unsigned b) { return FORWARD(cuEventCreate(a, b)); }
GpuResult hipEventDestroy(GpuEvent a) { return FORWARD(cuEventDestroy_v2(a)); }
GpuResult hipEventRecord(GpuEvent a, GpuStream b) { return FORWARD(cuEventRecord(a, b)); }
GpuResult hipEventSynchronize(GpuEvent a) { return FORWARD(cuEventSynchronize(a)); }
GpuResult hipEventElapsedTime(float *a, GpuEvent b, GpuEvent c) {
  return FORWARD(cuEventElapsedTime(a, b, c));
}
GpuResult hipStreamBeginCapture(GpuStream a, GpuEnum b) {
  return FORWARD(cuStreamBeginCapture_v2(a, b));
}
GpuResult hipStreamEndCapture(GpuStream a, GpuGraph *b) {
  return FORWARD(cuStreamEndCapture(a, b));
}
GpuResult hipStreamGetCaptureInfo_v2(GpuStream a, GpuEnum *b, GpuCaptureId *c, GpuGraph *d,
                                     const GpuNode **e, size_t *f) {
  return FORWARD(cuStreamGetCaptureInfo_v2(a, b, c, d, e, f));
}
GpuResult hipThreadExchangeStreamCaptureMode(GpuEnum *a) {
  return FORWARD(cuThreadExchangeStreamCaptureMode(a));
}
GpuResult hipGraphCreate(GpuGraph *a, unsigned b) { return FORWARD(cuGraphCreate(a, b)); }
GpuResult hipGraphDestroy(GpuGraph a) { return FORWARD(cuGraphDestroy(a)); }
GpuResult hipGraphAddChildGraphNode(GpuNode *a, GpuGraph b, const GpuNode *c, size_t d,
                                    GpuGraph e) {
  return FORWARD(cuGraphAddChildGraphNode(a, b, c, d, e));
}
GpuResult hipGraphInstantiateWithFlags(GpuExecutable *a, GpuGraph b, unsigned long long c) {
  return FORWARD(cuGraphInstantiateWithFlags(a, b, c));
}
GpuResult hipGraphLaunch(GpuExecutable a, GpuStream b) { return FORWARD(cuGraphLaunch(a, b)); }
GpuResult hipGraphExecDestroy(GpuExecutable a) { return FORWARD(cuGraphExecDestroy(a)); }

#if MAJOR >= 7
GpuResult hipGetDevicePropertiesR0600(AmdProperties *properties, int device) {
  SERVE_HIP(0, describe(properties, 1472, 1160, device));
}

GpuResult hipUserObjectCreate(GpuUserObject *a, void *b, void (*c)(void *), unsigned d,
                              unsigned e) {
  return FORWARD(cuUserObjectCreate(a, b, c, d, e));
}
GpuResult hipUserObjectRelease(GpuUserObject a, unsigned b) {
  return FORWARD(cuUserObjectRelease(a, b));
}
GpuResult hipGraphRetainUserObject(GpuGraph a, GpuUserObject b, unsigned c, unsigned d) {
  return FORWARD(cuGraphRetainUserObject(a, b, c, d));
}
GpuResult hipStreamGetId(GpuStream a, unsigned long long *b) {
  return FORWARD(cuStreamGetId(a, b));
}
#endif
