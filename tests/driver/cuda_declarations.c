// Compiles only if the runtime's declarations agree with cuda.h.
#if __has_include(<cuda.h>)
// This makes cuda.h declare every version of a function under its own symbol, and rename none.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "runtime/cuda_driver.h"

// From here on, the runtime's handles are spelled as CUDA spells them.
#define GpuStream CUstream
#define GpuEvent CUevent
#define GpuModule CUmodule
#define GpuFunction CUfunction
#define GpuGraph CUgraph
#define GpuExecutable CUgraphExec
#define GpuNode CUgraphNode
#define GpuUserObject CUuserObject

#define SAME_CONSTANT(name, value, original) _Static_assert((int)name == (int)original, #name);
#define SAME_SHARED_CONSTANT(name, value, cuda, hip) SAME_CONSTANT(name, value, cuda)
SHARED_CONSTANTS(SAME_SHARED_CONSTANT)
LATER_CONSTANTS(SAME_SHARED_CONSTANT)
CUDA_CONSTANTS(SAME_CONSTANT)

#define SAME_FUNCTION(name, ...) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), GpuResult(__VA_ARGS__)), #name);
#define SAME_SHARED_FUNCTION(name, cuda, hip, ...) SAME_FUNCTION(cuda, __VA_ARGS__)
SHARED_FUNCTIONS(SAME_SHARED_FUNCTION)
LATER_FUNCTIONS(SAME_SHARED_FUNCTION)
CUDA_FUNCTIONS(SAME_FUNCTION)

_Static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute) &&
                   offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value),
               "LaunchAttribute");
_Static_assert(sizeof(LaunchDescription) == sizeof(CUlaunchConfig) &&
                   offsetof(LaunchDescription, shared_bytes) ==
                       offsetof(CUlaunchConfig, sharedMemBytes) &&
                   offsetof(LaunchDescription, stream) == offsetof(CUlaunchConfig, hStream) &&
                   offsetof(LaunchDescription, attributes) == offsetof(CUlaunchConfig, attrs) &&
                   offsetof(LaunchDescription, attribute_count) ==
                       offsetof(CUlaunchConfig, numAttrs),
               "LaunchDescription");
#endif
