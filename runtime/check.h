// Decides whether a kernel may be launched on given input registers.
#ifndef RUNTIME_CHECK_H
#define RUNTIME_CHECK_H

#include "runtime/objects.h"
#include "runtime/overlap.h"

// A launch that has passed every check.
typedef struct {
  tilert_kernel *kernel;
  uint64_t inputs[TILERT_MAX_INPUTS];
  View views[TILERT_MAX_PARAMETERS];  // a scalar and an absent tensor have no bytes
  // What the tuner remembers its choice by: the key's values, the misalignments, then a bit for
  // each configuration that is allowed.
  uint64_t key[MAX_KEYS + 1 + MAX_CONFIGURATIONS / 64];
  int key_values, key_words;
  int first_allowed, allowed_count;
} Call;

static inline bool is_written(const tilert_parameter *parameter) {
  return parameter->role == TILERT_OUT || parameter->role == TILERT_INOUT;
}

static inline bool is_allowed(const Call *call, int configuration) {
  return call->key[call->key_values + 1 + configuration / 64] >> configuration % 64 & 1;
}

// Two bits for each parameter: its address is not a multiple of WIDE_BYTES, or a row's length is
// not.
static inline uint64_t misalignments(const Call *call) { return call->key[call->key_values]; }

// Runs the kernel's own program, which leaves its extents, requirements and keys in `registers`.
void tilert_evaluate(const tilert_kernel *kernel, const uint64_t *inputs, uint64_t *registers);
const Extent *tilert_extents_of(const tilert_kernel *kernel, int parameter);
tilert_status tilert_check_sizes(const tilert_kernel *kernel, const uint64_t *inputs);
// Checks a tensor's extents and span. With `dense`, the inputs' strides are not looked at.
tilert_status tilert_view(const tilert_kernel *kernel, const uint64_t *registers, int parameter,
                          bool dense, View *view);
tilert_status tilert_check_call(tilert_kernel *kernel, const uint64_t *inputs, Call *call);
// The same, but it finds neither the key nor the allowed configurations.
tilert_status tilert_check_tensors(tilert_kernel *kernel, const uint64_t *inputs, Call *call);
// Runs a plan up to its `reserve`, or only to its `allow`, whose answer it gives.
bool tilert_start_plan(const Call *call, int configuration, bool to_reserve, uint64_t *registers);
tilert_status tilert_check_configuration(const Call *call, int configuration);

// These add to the message: "; case D = {64, 128}", and " (M = 3, N = 5)".
void tilert_append_cases(const tilert_kernel *kernel);
void tilert_append_values(const tilert_kernel *kernel, const uint64_t *inputs);
// Puts the kernel's name before a refusal.
tilert_status tilert_name_kernel(const tilert_kernel *kernel, tilert_status status);

#endif
