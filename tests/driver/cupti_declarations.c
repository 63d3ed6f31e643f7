// Compiles only if the profiler's declarations agree with CUPTI's headers. One of those includes
// <string> for no reason, so the build gives it an empty one.
#if __has_include(<cupti_range_profiler.h>) && __has_include(<string>)
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "runtime/tilerun/profile/cupti_api.h"

#define SAME_CONSTANT(name, value, original) _Static_assert((int)name == (int)original, #name);
CUPTI_CONSTANTS(SAME_CONSTANT)

#define SAME_FIELD(type, name, original)                                                      \
  _Static_assert(offsetof(Ours, name) == offsetof(Theirs, original) &&                        \
                     __builtin_types_compatible_p(type, __typeof__(((Theirs *)0)->original)), \
                 #original);

// A later CUPTI may add fields, which the size that we give leaves out.
#define SAME_FUNCTION(name, symbol, original, last, fields)                                   \
  __attribute__((unused)) static void compare_##name(void) {                                  \
    __attribute__((unused)) typedef struct cupti_##name Ours;                                 \
    __attribute__((unused)) typedef original Theirs;                                          \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), GpuResult(original *)) && \
                       cupti_##name##_size <= original##_STRUCT_SIZE,                         \
                   #symbol);                                                                  \
    fields                                                                                    \
  }
CUPTI_FUNCTIONS(SAME_FUNCTION, SAME_FIELD)
#endif
