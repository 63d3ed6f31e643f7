// The part of NVIDIA's driver interface that tilert calls, declared here so that building needs no
// CUDA toolkit. tests/driver/declarations.c compares it with cuda.h, where there is one.
#ifndef RUNTIME_CUDA_DRIVER_H
#define RUNTIME_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef unsigned CudaResult, CudaEnum;
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUstream_st *CudaStream;
typedef struct CUevent_st *CudaEvent;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUgraph_st *CudaGraph;
typedef struct CUgraphExec_st *CudaExecutable;
typedef struct CUgraphNode_st *CudaNode;
typedef struct CUuserObject_st *CudaUserObject;
typedef struct CUtensorMap_st CudaMap;
typedef struct CUlaunchConfig_st CudaLaunch;

// What a `CudaLaunch` holds, and one of its attributes.
typedef struct {
  CudaEnum name;
  _Alignas(8) int value[16];
} LaunchAttribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  CudaStream stream;
  LaunchAttribute *attributes;
  unsigned attribute_count;
} LaunchDescription;

// clang-format off
#define DRIVER_CONSTANTS(X) /* value, cuda.h's name */                                   \
  X(DRIVER_OUT_OF_MEMORY,       2,   CUDA_ERROR_OUT_OF_MEMORY)                           \
  X(DRIVER_PTX_TOO_NEW,         222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                 \
  X(DRIVER_ALREADY_PEERS,       704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)             \
  X(DRIVER_WARP_WIDTH,          10,  CU_DEVICE_ATTRIBUTE_WARP_SIZE)                      \
  X(DRIVER_PROCESSOR_THREADS,   39,  CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) \
  X(DRIVER_PROCESSOR_SHARED,    81,  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  X(DRIVER_PROCESSOR_COUNT,     16,  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)           \
  X(DRIVER_CACHE_BYTES,         38,  CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                  \
  X(DRIVER_CAPABILITY_MAJOR,    75,  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)       \
  X(DRIVER_CAPABILITY_MINOR,    76,  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)       \
  X(DRIVER_JIT_ERROR_LOG,       5,   CU_JIT_ERROR_LOG_BUFFER)                            \
  X(DRIVER_JIT_ERROR_LOG_BYTES, 6,   CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                 \
  X(DRIVER_HOST_MAPPED,         2,   CU_MEMHOSTALLOC_DEVICEMAP)                          \
  X(DRIVER_HOST_PORTABLE,       1,   CU_MEMHOSTALLOC_PORTABLE)                           \
  X(DRIVER_ATTACH_GLOBAL,       1,   CU_MEM_ATTACH_GLOBAL)                               \
  X(DRIVER_THE_HOST,            -1,  CU_DEVICE_CPU)                                      \
  X(DRIVER_POINTER_CONTEXT,     1,   CU_POINTER_ATTRIBUTE_CONTEXT)                       \
  X(DRIVER_POINTER_TYPE,        2,   CU_POINTER_ATTRIBUTE_MEMORY_TYPE)                   \
  X(DRIVER_POINTER_ORDINAL,     9,   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)                \
  X(DRIVER_HOST_MEMORY,         1,   CU_MEMORYTYPE_HOST)                                 \
  X(DRIVER_FUNCTION_SHARED,     1,   CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                \
  X(DRIVER_FUNCTION_REGISTERS,  4,   CU_FUNC_ATTRIBUTE_NUM_REGS)                         \
  X(DRIVER_FUNCTION_MOST_ASKED, 8,   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)    \
  X(DRIVER_MAP_OF_1_BYTE,       0,   CU_TENSOR_MAP_DATA_TYPE_UINT8)                      \
  X(DRIVER_MAP_OF_2_BYTES,      1,   CU_TENSOR_MAP_DATA_TYPE_UINT16)                     \
  X(DRIVER_MAP_OF_4_BYTES,      2,   CU_TENSOR_MAP_DATA_TYPE_UINT32)                     \
  X(DRIVER_MAP_OF_8_BYTES,      4,   CU_TENSOR_MAP_DATA_TYPE_UINT64)                     \
  X(DRIVER_SWIZZLE_32,          1,   CU_TENSOR_MAP_SWIZZLE_32B)                          \
  X(DRIVER_SWIZZLE_64,          2,   CU_TENSOR_MAP_SWIZZLE_64B)                          \
  X(DRIVER_SWIZZLE_128,         3,   CU_TENSOR_MAP_SWIZZLE_128B)                         \
  X(DRIVER_FETCH_128,           2,   CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                 \
  X(DRIVER_LAUNCH_EARLY,        6,   CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) \
  X(DRIVER_NON_BLOCKING,        1,   CU_STREAM_NON_BLOCKING)                             \
  X(DRIVER_CAPTURE_ACTIVE,      1,   CU_STREAM_CAPTURE_STATUS_ACTIVE)                    \
  X(DRIVER_CAPTURE_INVALIDATED, 2,   CU_STREAM_CAPTURE_STATUS_INVALIDATED)               \
  X(DRIVER_RELAXED_CAPTURE,     2,   CU_STREAM_CAPTURE_MODE_RELAXED)                     \
  X(DRIVER_NO_DESTRUCTOR_SYNC,  1,   CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)                  \
  X(DRIVER_MOVE_REFERENCE,      1,   CU_GRAPH_USER_OBJECT_MOVE)

// Each is the symbol itself, in the oldest version that drivers from CUDA 12.0 on all export.
#define DRIVER_FUNCTIONS(X)                                                                    \
  X(cuInit, unsigned)                                                                          \
  X(cuGetErrorString, CudaResult, const char **)                                               \
  X(cuDeviceGetCount, int *)                                                                   \
  X(cuDeviceGet, int *, int)                                                                   \
  X(cuDeviceGetName, char *, int, int)                                                         \
  X(cuDeviceGetAttribute, int *, CudaEnum, int)                                                \
  X(cuDeviceTotalMem_v2, size_t *, int)                                                        \
  X(cuDevicePrimaryCtxRetain, CudaContext *, int)                                              \
  X(cuDevicePrimaryCtxRelease_v2, int)                                                         \
  X(cuCtxGetCurrent, CudaContext *)                                                            \
  X(cuCtxGetDevice, int *)                                                                     \
  X(cuCtxPushCurrent_v2, CudaContext)                                                          \
  X(cuCtxPopCurrent_v2, CudaContext *)                                                         \
  X(cuModuleLoadDataEx, CudaModule *, const void *, unsigned, CudaEnum *, void **)             \
  X(cuModuleGetFunction, CudaFunction *, CudaModule, const char *)                             \
  X(cuModuleUnload, CudaModule)                                                                \
  X(cuMemAlloc_v2, CudaAddress *, size_t)                                                      \
  X(cuMemFree_v2, CudaAddress)                                                                 \
  X(cuMemHostAlloc, void **, size_t, unsigned)                                                 \
  X(cuMemFreeHost, void *)                                                                     \
  X(cuMemcpyAsync, CudaAddress, CudaAddress, size_t, CudaStream)                               \
  X(cuMemsetD8Async, CudaAddress, unsigned char, size_t, CudaStream)                           \
  X(cuLaunchKernel, CudaFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, CudaStream, void **, void **)                                                    \
  X(cuLaunchKernelEx, const CudaLaunch *, CudaFunction, void **, void **)                      \
  X(cuStreamCreate, CudaStream *, unsigned)                                                    \
  X(cuStreamDestroy_v2, CudaStream)                                                            \
  X(cuStreamSynchronize, CudaStream)                                                           \
  X(cuStreamGetId, CudaStream, unsigned long long *)                                           \
  X(cuStreamGetCaptureInfo_v2, CudaStream, CudaEnum *, uint64_t *, CudaGraph *,                \
    const CudaNode **, size_t *)                                                               \
  X(cuThreadExchangeStreamCaptureMode, CudaEnum *)                                             \
  X(cuUserObjectCreate, CudaUserObject *, void *, void (*)(void *), unsigned, unsigned)        \
  X(cuUserObjectRelease, CudaUserObject, unsigned)                                             \
  X(cuGraphRetainUserObject, CudaGraph, CudaUserObject, unsigned, unsigned)                    \
  X(cuEventCreate, CudaEvent *, unsigned)                                                      \
  X(cuEventDestroy_v2, CudaEvent)                                                              \
  X(cuEventRecord, CudaEvent, CudaStream)                                                      \
  X(cuEventSynchronize, CudaEvent)                                                             \
  X(cuStreamWaitEvent, CudaStream, CudaEvent, unsigned)                                        \
  X(cuMemAllocManaged, CudaAddress *, size_t, unsigned)                                        \
  X(cuMemPrefetchAsync, CudaAddress, size_t, int, CudaStream)                                  \
  X(cuPointerGetAttributes, unsigned, CudaEnum *, void **, CudaAddress)                        \
  X(cuCtxEnablePeerAccess, CudaContext, unsigned)                                              \
  X(cuFuncGetAttribute, int *, CudaEnum, CudaFunction)                                         \
  X(cuFuncSetAttribute, CudaFunction, CudaEnum, int)                                           \
  X(cuTensorMapEncodeTiled, CudaMap *, CudaEnum, uint32_t, void *, const uint64_t *,           \
    const uint64_t *, const uint32_t *, const uint32_t *, CudaEnum, CudaEnum, CudaEnum,        \
    CudaEnum)                                                                                  \
  X(cuTensorMapEncodeIm2col, CudaMap *, CudaEnum, uint32_t, void *, const uint64_t *,          \
    const uint64_t *, const int *, const int *, uint32_t, uint32_t, const uint32_t *,          \
    CudaEnum, CudaEnum, CudaEnum, CudaEnum)                                                    \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, CudaFunction, int, size_t)             \
  X(cuStreamBeginCapture_v2, CudaStream, CudaEnum)                                             \
  X(cuStreamEndCapture, CudaStream, CudaGraph *)                                               \
  X(cuGraphCreate, CudaGraph *, unsigned)                                                      \
  X(cuGraphAddChildGraphNode, CudaNode *, CudaGraph, const CudaNode *, size_t, CudaGraph)      \
  X(cuGraphInstantiateWithFlags, CudaExecutable *, CudaGraph, unsigned long long)              \
  X(cuGraphLaunch, CudaExecutable, CudaStream)                                                 \
  X(cuGraphExecDestroy, CudaExecutable)                                                        \
  X(cuGraphDestroy, CudaGraph)                                                                 \
  X(cuEventElapsedTime, float *, CudaEvent, CudaEvent)
// clang-format on

#define AS_DRIVER_CONSTANT(name, value, original) name = (value),
enum { DRIVER_CONSTANTS(AS_DRIVER_CONSTANT) };

#endif
