// The part of NVIDIA's driver interface that tilert calls and that HIP does not share.
#ifndef RUNTIME_CUDA_DRIVER_H
#define RUNTIME_CUDA_DRIVER_H

#include "runtime/gpu_driver.h"

typedef struct CUctx_st *CudaContext;
typedef struct CUtensorMap_st CudaMap;
typedef struct CUlaunchConfig_st CudaLaunch;

// What a `CudaLaunch` holds, and one of its attributes.
typedef struct {
  GpuEnum name;
  _Alignas(8) int value[16];
} LaunchAttribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  GpuStream stream;
  LaunchAttribute *attributes;
  unsigned attribute_count;
} LaunchDescription;

// clang-format off
#define CUDA_CONSTANTS(X) /* value, cuda.h's name */                                       \
  X(DRIVER_PTX_TOO_NEW, 222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                           \
  X(DRIVER_WARP_WIDTH, 10, CU_DEVICE_ATTRIBUTE_WARP_SIZE)                                  \
  X(DRIVER_PROCESSOR_THREADS, 39, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)      \
  X(DRIVER_PROCESSOR_SHARED, 81, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  X(DRIVER_PROCESSOR_COUNT, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                  \
  X(DRIVER_CACHE_BYTES, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                             \
  X(DRIVER_CAPABILITY_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)             \
  X(DRIVER_CAPABILITY_MINOR, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)             \
  X(DRIVER_JIT_LINES, 13, CU_JIT_GENERATE_LINE_INFO)                                       \
  X(DRIVER_JIT_ERROR_LOG, 5, CU_JIT_ERROR_LOG_BUFFER)                                      \
  X(DRIVER_JIT_ERROR_LOG_BYTES, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                     \
  X(DRIVER_POINTER_CONTEXT, 1, CU_POINTER_ATTRIBUTE_CONTEXT)                               \
  X(DRIVER_POINTER_TYPE, 2, CU_POINTER_ATTRIBUTE_MEMORY_TYPE)                              \
  X(DRIVER_HOST_MEMORY, 1, CU_MEMORYTYPE_HOST)                                             \
  X(DRIVER_FUNCTION_MOST_ASKED, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)        \
  X(DRIVER_MAP_OF_1_BYTE, 0, CU_TENSOR_MAP_DATA_TYPE_UINT8)                                \
  X(DRIVER_MAP_OF_2_BYTES, 1, CU_TENSOR_MAP_DATA_TYPE_UINT16)                              \
  X(DRIVER_MAP_OF_4_BYTES, 2, CU_TENSOR_MAP_DATA_TYPE_UINT32)                              \
  X(DRIVER_MAP_OF_8_BYTES, 4, CU_TENSOR_MAP_DATA_TYPE_UINT64)                              \
  X(DRIVER_SWIZZLE_32, 1, CU_TENSOR_MAP_SWIZZLE_32B)                                       \
  X(DRIVER_SWIZZLE_64, 2, CU_TENSOR_MAP_SWIZZLE_64B)                                       \
  X(DRIVER_SWIZZLE_128, 3, CU_TENSOR_MAP_SWIZZLE_128B)                                     \
  X(DRIVER_FETCH_128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                               \
  X(DRIVER_LAUNCH_EARLY, 6, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)

#define CUDA_FUNCTIONS(X)                                                                      \
  X(cuGetErrorString, GpuResult, const char **)                                                \
  X(cuDeviceGet, int *, int)                                                                   \
  X(cuDevicePrimaryCtxRetain, CudaContext *, int)                                              \
  X(cuDevicePrimaryCtxRelease_v2, int)                                                         \
  X(cuCtxGetCurrent, CudaContext *)                                                            \
  X(cuCtxGetDevice, int *)                                                                     \
  X(cuCtxPushCurrent_v2, CudaContext)                                                          \
  X(cuCtxPopCurrent_v2, CudaContext *)                                                         \
  X(cuModuleLoadDataEx, GpuModule *, const void *, unsigned, GpuEnum *, void **)               \
  X(cuMemcpyAsync, GpuAddress, GpuAddress, size_t, GpuStream)                                  \
  X(cuLaunchKernelEx, const CudaLaunch *, GpuFunction, void **, void **)                       \
  X(cuCtxEnablePeerAccess, CudaContext, unsigned)                                              \
  X(cuFuncSetAttribute, GpuFunction, GpuEnum, int)                                             \
  X(cuTensorMapEncodeTiled, CudaMap *, GpuEnum, uint32_t, void *, const uint64_t *,            \
    const uint64_t *, const uint32_t *, const uint32_t *, GpuEnum, GpuEnum, GpuEnum, GpuEnum)  \
  X(cuTensorMapEncodeIm2col, CudaMap *, GpuEnum, uint32_t, void *, const uint64_t *,           \
    const uint64_t *, const int *, const int *, uint32_t, uint32_t, const uint32_t *, GpuEnum, \
    GpuEnum, GpuEnum, GpuEnum)
// clang-format on

enum { CUDA_CONSTANTS(AS_DRIVER_CONSTANT) };

#endif
