// The part of AMD's HIP that tilert calls and that NVIDIA's driver does not share.
#ifndef RUNTIME_HIP_DRIVER_H
#define RUNTIME_HIP_DRIVER_H

#include "runtime/gpu_driver.h"

// Only the name of the architecture is read from a device's properties. `hipGetDeviceProperties`
// keeps the layout of HIP 5 in every version, and HIP 6 added a second symbol for its own.
typedef struct AmdProperties AmdProperties;
enum { AMD_PROPERTIES_ROOM = 4096, AMD_ARCH_IN_5 = 396, AMD_ARCH_IN_6 = 1160 };

// clang-format off
#define AMD_CONSTANTS(X) /* value, HIP's name */                                     \
  X(AMD_CACHE_BYTES, 19, hipDeviceAttributeL2CacheSize)                              \
  X(AMD_PROCESSOR_THREADS, 57, hipDeviceAttributeMaxThreadsPerMultiProcessor)        \
  X(AMD_PROCESSOR_COUNT, 63, hipDeviceAttributeMultiprocessorCount)                  \
  X(AMD_WARP_WIDTH, 87, hipDeviceAttributeWarpSize)                                  \
  X(AMD_PROCESSOR_SHARED, 10002, hipDeviceAttributeMaxSharedMemoryPerMultiprocessor) \
  X(AMD_POINTER_ON_HOST, 4, HIP_POINTER_ATTRIBUTE_HOST_POINTER)                      \
  X(AMD_POINTER_IS_MANAGED, 8, HIP_POINTER_ATTRIBUTE_IS_MANAGED)                     \
  X(AMD_ANY_DIRECTION, 4, hipMemcpyDefault)                                          \
  X(AMD_PER_THREAD_STREAM, 2, hipStreamPerThread)

#define AMD_FUNCTIONS(X)                                              \
  X(hipRuntimeGetVersion, int *)                                      \
  X(hipGetLastError, void)                                            \
  X(hipGetDevice, int *)                                              \
  X(hipSetDevice, int)                                                \
  X(hipDeviceEnablePeerAccess, int, unsigned)                         \
  X(hipModuleLoadData, GpuModule *, const void *)                     \
  X(hipMemcpyAsync, void *, const void *, size_t, GpuEnum, GpuStream) \
  X(hipGetDeviceProperties, AmdProperties *, int)
// clang-format on

// Two more do not fit that list: one returns no result, and the other came with HIP 6.
typedef const char *AmdErrorText(GpuResult);             // hipGetErrorString
typedef GpuResult AmdDescription(AmdProperties *, int);  // hipGetDevicePropertiesR0600

enum { AMD_CONSTANTS(AS_DRIVER_CONSTANT) };

#endif
