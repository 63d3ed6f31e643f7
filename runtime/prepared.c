#include "runtime/prepared.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/value.h"

typedef struct {
  int input;
  bool is_written, is_null;
  uint64_t offset, bytes;  // of its span, from its address
} Footprint;

typedef struct Prepared {
  size_t capacity;  // in bytes
  unsigned epoch;
  const tilert_kernel *asked_kernel;
  int asked_configuration;
  tilert_kernel *kernel;
  Configuration *configuration;
  bool minds_capture;  // it needs memory that a graph must own, or it waits
  int tensor_count;
  Footprint *tensors;
  uint64_t *registers;
  uint64_t inputs[];  // masked
} Prepared;

static uint64_t masked(const tilert_kernel *kernel, const uint64_t *inputs, int input) {
  return inputs[input] & (uint64_t)(int64_t)kernel->masks[input];
}

// A launch may be in this slot or the next.
static Prepared **first_slot(tilert_stream *stream, const Asked *asked) {
  uint64_t hash = (uintptr_t)asked->kernel + (uint64_t)asked->configuration;
  for (int i = 0; i < asked->kernel->signature.input_count; i++) {
    hash = hash * 33 + masked(asked->kernel, asked->inputs, i);
  }
  return &stream->prepared[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 56) % PREPARED_SLOTS & ~1U];
}

static bool is_prepared_for(const Prepared *prepared, const Asked *asked, unsigned epoch) {
  if (!prepared || prepared->epoch != epoch || prepared->asked_kernel != asked->kernel ||
      prepared->asked_configuration != asked->configuration) {
    return false;
  }
  uint64_t difference = 0;
  for (int i = 0; i < asked->kernel->signature.input_count; i++) {
    difference |= masked(prepared->kernel, asked->inputs, i) ^ prepared->inputs[i];
  }
  for (int i = 0; i < prepared->tensor_count; i++) {
    difference |= !asked->inputs[prepared->tensors[i].input] != prepared->tensors[i].is_null;
  }
  return difference == 0;
}

static bool spans_meet(const Prepared *prepared, const uint64_t *inputs) {
  const Footprint *end = prepared->tensors + prepared->tensor_count;
  for (const Footprint *a = prepared->tensors; a < end; a++) {
    for (const Footprint *b = a + 1; b < end; b++) {
      if (!(a->is_written || b->is_written) || !a->bytes || !b->bytes) continue;
      uint64_t distance = inputs[a->input] + a->offset - (inputs[b->input] + b->offset);
      if (distance < b->bytes || -distance < a->bytes) return true;
    }
  }
  return false;
}

// Apart, so that its large frame is not every launch's.
__attribute__((noinline)) static tilert_status check_exactly(const Asked *asked) {
  Call call;
  return tilert_check_tensors(asked->kernel, asked->inputs, &call);
}

static tilert_status run_prepared(tilert_stream *stream, const Prepared *prepared,
                                  const Asked *asked) {
  if (spans_meet(prepared, asked->inputs)) TRY(check_exactly(asked));
  const tilert_kernel *kernel = prepared->kernel;
  uint64_t registers[MAX_REGISTERS];
  memcpy(registers, prepared->registers,
         (size_t)prepared->configuration->plan.register_count * sizeof *registers);
  for (int i = 0; i < kernel->signature.parameter_count; i++) {
    const tilert_parameter *parameter = &kernel->signature.parameters[i];
    if (kernel->masks[parameter->input] == -1) continue;
    uint64_t given = asked->inputs[parameter->input];
    registers[parameter->input] =
        parameter->role == TILERT_SCALAR ? tilert_wrap(parameter->type, given) : given;
  }
  Run run = {.stream = stream, .reports = &stream->reports};
  if (prepared->minds_capture) TRY(tilert_begin_run(stream, &run));
  return tilert_resume_plan(&run, kernel, prepared->configuration, registers);
}

bool tilert_launch_prepared(tilert_stream *stream, const Asked *asked, tilert_status *status) {
  if (!asked->kernel || !asked->inputs) return false;
  Prepared **slot = first_slot(stream, asked);
  unsigned epoch = atomic_load(&stream->device->epoch);
  if (!is_prepared_for(*slot, asked, epoch) && !is_prepared_for(*++slot, asked, epoch))
    return false;
  *status = run_prepared(stream, *slot, asked);
  return true;
}

// The older of the two slots gives its memory to the new launch, which goes first.
static Prepared *take_slot(Prepared **slots, size_t bytes) {
  Prepared *taken = slots[1];
  if (!taken || taken->capacity < bytes) {
    if (!(taken = realloc(taken, bytes))) return NULL;
    taken->capacity = bytes;
  }
  slots[1] = slots[0];
  return slots[0] = taken;
}

static void note_tensors(Prepared *prepared, const Call *call) {
  const tilert_signature *signature = &call->kernel->signature;
  prepared->tensor_count = 0;
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *tensor = &signature->parameters[i];
    const View *view = &call->views[i];
    if (tensor->role == TILERT_SCALAR) continue;
    prepared->tensors[prepared->tensor_count++] =
        (Footprint){tensor->input, is_written(tensor), call->inputs[tensor->input] == 0,
                    view->bytes ? view->low - view->address : 0, view->bytes};
  }
}

__attribute__((cold)) void tilert_prepare(tilert_stream *stream, const Asked *asked,
                                          const Call *call, int chosen, unsigned epoch) {
  const tilert_signature *signature = &call->kernel->signature;
  Configuration *configuration = &call->kernel->configurations[chosen];
  // A kernel that spawns needs the whole call for its children.
  if (!asked->inputs || configuration->contexts & 1U << CONTEXT_QUEUE) return;
  size_t words = (size_t)signature->input_count + (size_t)configuration->plan.register_count;
  Prepared *prepared =
      take_slot(first_slot(stream, asked), sizeof *prepared + words * sizeof(uint64_t) +
                                               signature->parameter_count * sizeof(Footprint));
  if (!prepared) return;
  prepared->epoch = epoch;
  prepared->asked_kernel = asked->kernel;
  prepared->asked_configuration = asked->configuration;
  prepared->kernel = call->kernel;
  prepared->configuration = configuration;
  prepared->registers = prepared->inputs + signature->input_count;
  prepared->tensors = (Footprint *)(prepared->inputs + words);
  for (int i = 0; i < signature->input_count; i++) {
    prepared->inputs[i] = masked(call->kernel, asked->inputs, i);
  }
  note_tensors(prepared, call);
  tilert_start_plan(call, chosen, true, prepared->registers);
  const uint16_t *reserved = reservation_of(configuration)->registers;
  prepared->minds_capture = configuration->waits || configuration->contexts & REPORT_CONTEXTS ||
                            prepared->registers[reserved[0]] || prepared->registers[reserved[1]];
}

void tilert_free_prepared(tilert_stream *stream) {
  for (int i = 0; i < PREPARED_SLOTS; i++) free(stream->prepared[i]);
}
