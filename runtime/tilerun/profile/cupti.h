// NVIDIA's library for hardware counters, found at run time.
#ifndef RUNTIME_TILERUN_PROFILE_CUPTI_H
#define RUNTIME_TILERUN_PROFILE_CUPTI_H

#include "runtime/status.h"
#include "runtime/tilerun/profile/cupti_api.h"

#define AS_CUPTI_MEMBER(name, ...) GpuResult (*name)(struct cupti_##name *);

typedef struct {
  CUPTI_FUNCTIONS(AS_CUPTI_MEMBER, AS_CUPTI_FIELD)
  GpuResult (*explain)(GpuResult result, const char **text);
} Cupti;

tilert_status load_cupti(Cupti *cupti);
// A failure's message says what the user can do about it.
tilert_status explain_cupti(const Cupti *cupti, const char *function, GpuResult result);

// Declares the structure that a function takes, under the function's name.
#define ARGUMENTS_OF(function, ...) \
  struct cupti_##function function = {.size = cupti_##function##_size, __VA_ARGS__}
#define CUPTI(function) explain_cupti(cupti, #function, cupti->function(&function))

#endif
