// What NVIDIA's driver interface and AMD's HIP have in common, declared here so that building needs
// neither vendor's toolkit. A function here differs between them in its name, and in how its 64-bit
// types are spelled. tests/driver/*_declarations.c compare it all with the vendors' headers.
#ifndef RUNTIME_GPU_DRIVER_H
#define RUNTIME_GPU_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef unsigned GpuResult, GpuEnum;
typedef unsigned long long GpuAddress, GpuSource;  // the second is only read
typedef uint64_t GpuCaptureId;
typedef struct DriverStream *GpuStream;
typedef struct DriverEvent *GpuEvent;
typedef struct DriverModule *GpuModule;
typedef struct DriverFunction *GpuFunction;
typedef struct DriverGraph *GpuGraph;
typedef struct DriverExecutable *GpuExecutable;
typedef struct DriverNode *GpuNode;
typedef struct DriverUserObject *GpuUserObject;

// clang-format off
#define SHARED_CONSTANTS(X) /* value, CUDA's name, HIP's */                                  \
  X(DRIVER_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)                  \
  X(DRIVER_ALREADY_PEERS, 704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,                       \
    hipErrorPeerAccessAlreadyEnabled)                                                        \
  X(DRIVER_HOST_MAPPED, 2, CU_MEMHOSTALLOC_DEVICEMAP, hipHostMallocMapped)                   \
  X(DRIVER_HOST_PORTABLE, 1, CU_MEMHOSTALLOC_PORTABLE, hipHostMallocPortable)                \
  X(DRIVER_ATTACH_GLOBAL, 1, CU_MEM_ATTACH_GLOBAL, hipMemAttachGlobal)                       \
  X(DRIVER_THE_HOST, -1, CU_DEVICE_CPU, hipCpuDeviceId)                                      \
  X(DRIVER_POINTER_ORDINAL, 9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,                          \
    HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL)                                                    \
  X(DRIVER_FUNCTION_SHARED, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,                          \
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                                                    \
  X(DRIVER_FUNCTION_LOCAL, 3, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,                            \
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)                                                     \
  X(DRIVER_FUNCTION_REGISTERS, 4, CU_FUNC_ATTRIBUTE_NUM_REGS, HIP_FUNC_ATTRIBUTE_NUM_REGS)   \
  X(DRIVER_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)                    \
  X(DRIVER_CAPTURE_ACTIVE, 1, CU_STREAM_CAPTURE_STATUS_ACTIVE, hipStreamCaptureStatusActive) \
  X(DRIVER_CAPTURE_INVALIDATED, 2, CU_STREAM_CAPTURE_STATUS_INVALIDATED,                     \
    hipStreamCaptureStatusInvalidated)                                                       \
  X(DRIVER_RELAXED_CAPTURE, 2, CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed)

// CUDA's symbol is the oldest version that drivers from 12.0 on all export. HIP 5.2 has each.
#define SHARED_FUNCTIONS(X) /* CUDA's symbol, HIP's, parameters */                             \
  X(init, cuInit, hipInit, unsigned)                                                           \
  X(count_devices, cuDeviceGetCount, hipGetDeviceCount, int *)                                 \
  X(device_name, cuDeviceGetName, hipDeviceGetName, char *, int, int)                          \
  X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute, int *, GpuEnum, int)        \
  X(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, size_t *, int)                      \
  X(find_function, cuModuleGetFunction, hipModuleGetFunction, GpuFunction *, GpuModule,        \
    const char *)                                                                              \
  X(unload_module, cuModuleUnload, hipModuleUnload, GpuModule)                                 \
  X(function_attribute, cuFuncGetAttribute, hipFuncGetAttribute, int *, GpuEnum, GpuFunction)  \
  X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,                              \
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int *, GpuFunction, int, size_t)       \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel, GpuFunction, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, unsigned, unsigned, GpuStream, void **, void **)                       \
  X(allocate, cuMemAlloc_v2, hipMalloc, GpuAddress *, size_t)                                  \
  X(allocate_managed, cuMemAllocManaged, hipMallocManaged, GpuAddress *, size_t, unsigned)     \
  X(release, cuMemFree_v2, hipFree, GpuAddress)                                                \
  X(allocate_pinned, cuMemHostAlloc, hipHostMalloc, void **, size_t, unsigned)                 \
  X(release_pinned, cuMemFreeHost, hipHostFree, void *)                                        \
  X(fill, cuMemsetD8Async, hipMemsetD8Async, GpuAddress, unsigned char, size_t, GpuStream)     \
  X(prefetch, cuMemPrefetchAsync, hipMemPrefetchAsync, GpuSource, size_t, int, GpuStream)      \
  X(pointer_attributes, cuPointerGetAttributes, hipDrvPointerGetAttributes, unsigned,          \
    GpuEnum *, void **, GpuAddress)                                                            \
  X(create_stream, cuStreamCreate, hipStreamCreateWithFlags, GpuStream *, unsigned)            \
  X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, GpuStream)                           \
  X(wait_stream, cuStreamSynchronize, hipStreamSynchronize, GpuStream)                         \
  X(follow_event, cuStreamWaitEvent, hipStreamWaitEvent, GpuStream, GpuEvent, unsigned)        \
  X(create_event, cuEventCreate, hipEventCreateWithFlags, GpuEvent *, unsigned)                \
  X(destroy_event, cuEventDestroy_v2, hipEventDestroy, GpuEvent)                               \
  X(record_event, cuEventRecord, hipEventRecord, GpuEvent, GpuStream)                          \
  X(wait_event, cuEventSynchronize, hipEventSynchronize, GpuEvent)                             \
  X(elapsed, cuEventElapsedTime, hipEventElapsedTime, float *, GpuEvent, GpuEvent)             \
  X(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture, GpuStream, GpuEnum)         \
  X(end_capture, cuStreamEndCapture, hipStreamEndCapture, GpuStream, GpuGraph *)               \
  X(find_capture, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2, GpuStream, GpuEnum *, \
    GpuCaptureId *, GpuGraph *, const GpuNode **, size_t *)                                    \
  X(exchange_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode,      \
    GpuEnum *)                                                                                 \
  X(create_graph, cuGraphCreate, hipGraphCreate, GpuGraph *, unsigned)                         \
  X(destroy_graph, cuGraphDestroy, hipGraphDestroy, GpuGraph)                                  \
  X(add_child, cuGraphAddChildGraphNode, hipGraphAddChildGraphNode, GpuNode *, GpuGraph,       \
    const GpuNode *, size_t, GpuGraph)                                                         \
  X(instantiate, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, GpuExecutable *,   \
    GpuGraph, unsigned long long)                                                              \
  X(launch_graph, cuGraphLaunch, hipGraphLaunch, GpuExecutable, GpuStream)                     \
  X(destroy_executable, cuGraphExecDestroy, hipGraphExecDestroy, GpuExecutable)

// User objects came with HIP 5.3, and the ids of streams with 7.1.
#define LATER_CONSTANTS(X)                                                       \
  X(DRIVER_NO_DESTRUCTOR_SYNC, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,             \
    hipUserObjectNoDestructorSync)                                               \
  X(DRIVER_MOVE_REFERENCE, 1, CU_GRAPH_USER_OBJECT_MOVE, hipGraphUserObjectMove)

#define LATER_FUNCTIONS(X)                                                                   \
  X(create_object, cuUserObjectCreate, hipUserObjectCreate, GpuUserObject *, void *,         \
    void (*)(void *), unsigned, unsigned)                                                    \
  X(release_object, cuUserObjectRelease, hipUserObjectRelease, GpuUserObject, unsigned)      \
  X(give_object, cuGraphRetainUserObject, hipGraphRetainUserObject, GpuGraph, GpuUserObject, \
    unsigned, unsigned)                                                                      \
  X(stream_id, cuStreamGetId, hipStreamGetId, GpuStream, unsigned long long *)
// clang-format on

#define AS_DRIVER_CONSTANT(name, value, ...) name = (value),
enum { SHARED_CONSTANTS(AS_DRIVER_CONSTANT) LATER_CONSTANTS(AS_DRIVER_CONSTANT) };

#endif
