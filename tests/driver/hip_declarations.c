// Compiles only if the runtime's declarations agree with HIP's headers, of any version from 5.2 on.
#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include "runtime/hip_driver.h"

// From here on, the runtime's 64-bit types are spelled as HIP spells them.
#define GpuAddress hipDeviceptr_t
#define GpuSource const void *
#define GpuCaptureId unsigned long long
#define GpuStream hipStream_t
#define GpuEvent hipEvent_t
#define GpuModule hipModule_t
#define GpuFunction hipFunction_t
#define GpuGraph hipGraph_t
#define GpuExecutable hipGraphExec_t
#define GpuNode hipGraphNode_t
#define GpuUserObject hipUserObject_t
#define AmdProperties hipDeviceProp_t

// One of them is a pointer, which compilers fold here though C does not promise it.
#define SAME_CONSTANT(name, value, original) \
  _Static_assert(__builtin_constant_p(original) ? (intptr_t)name == (intptr_t)original : 0, #name);
#define SAME_SHARED_CONSTANT(name, value, cuda, hip) SAME_CONSTANT(name, value, hip)
SHARED_CONSTANTS(SAME_SHARED_CONSTANT)
AMD_CONSTANTS(SAME_CONSTANT)

#define HAS_TYPE(name, ...) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), #name);
#define SAME_FUNCTION(name, ...) HAS_TYPE(name, GpuResult(__VA_ARGS__))
#define SAME_SHARED_FUNCTION(name, cuda, hip, ...) SAME_FUNCTION(hip, __VA_ARGS__)
SHARED_FUNCTIONS(SAME_SHARED_FUNCTION)
AMD_FUNCTIONS(SAME_FUNCTION)
HAS_TYPE(hipGetErrorString, AmdErrorText)

#if HIP_VERSION >= 50300000
#if HIP_VERSION < 70100000
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id);  // not there to compare
#endif
LATER_CONSTANTS(SAME_SHARED_CONSTANT)
LATER_FUNCTIONS(SAME_SHARED_FUNCTION)
#endif

// From HIP 6 on, the plain names in the header are macros for the newer layout.
_Static_assert(sizeof(hipDeviceProp_t) <= AMD_PROPERTIES_ROOM &&
                   offsetof(hipDeviceProp_t, gcnArchName) ==
                       (HIP_VERSION_MAJOR >= 6 ? AMD_ARCH_IN_6 : AMD_ARCH_IN_5),
               "the name of the architecture");
#endif
