#include "runtime/trials.h"

#include <stdlib.h>

#include "runtime/reports.h"

enum { COPY_ALIGNMENT = 256, CACHES_TO_SWEEP = 4, MEBIBYTE = 1 << 20 };

// The copy has the tensor's alignment, on which a kernel's path may depend. Any tensor that
// `alias` let be the very same moves with it.
static tilert_status copy_tensor(Trials *trials, int parameter) {
  const View *view = &trials->original->views[parameter];
  const tilert_signature *signature = &trials->call.kernel->signature;
  void **copy = &trials->copies[parameter];
  TRY(tilert_allocate(trials->run.stream->device, view->bytes + COPY_ALIGNMENT, copy));
  uint64_t shift = (uintptr_t)*copy + view->low % COPY_ALIGNMENT - view->low;
  for (int i = 0; i < signature->parameter_count; i++) {
    View *moved = &trials->call.views[i];
    if (moved->bytes == 0 || moved->address != view->address) continue;
    moved->address += shift;
    moved->low += shift;
    trials->call.inputs[signature->parameters[i].input] = moved->address;
  }
  return TILERT_OK;
}

static tilert_status prepare_trials(Trials *trials) {
  tilert_device *device = trials->run.stream->device;
  const tilert_signature *signature = &trials->call.kernel->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    const View *view = &trials->call.views[i];
    if (!is_written(&signature->parameters[i]) || view->bytes == 0) continue;
    if (view->address == trials->original->views[i].address) TRY(copy_tensor(trials, i));
  }
  for (int i = 0; i < COUNT_OF(trials->events); i++) {
    TRY(device->backend->create_event(device, &trials->events[i]));
  }
  if (!device->backend->evict) return TILERT_OK;
  Block *sweep = &trials->sweep;
  sweep->bytes = (device->properties.cache_bytes * CACHES_TO_SWEEP / MEBIBYTE + 1) * MEBIBYTE;
  TRY(tilert_allocate(device, sweep->bytes, &sweep->memory));
  return device->backend->zero(device, trials->run.stream->native, sweep->memory, sweep->bytes);
}

tilert_status tilert_open_trials(tilert_stream *stream, const Call *call, Trials **trials) {
  Trials *made = *trials = calloc(1, sizeof *made);
  if (!made) return NO_HOST_MEMORY();
  made->original = call;
  made->call = *call;
  made->run = (Run){.stream = stream, .reports = &made->reports};
  tilert_status status = prepare_trials(made);
  if (status != TILERT_OK) tilert_close_trials(made);
  return status;
}

void tilert_close_trials(Trials *trials) {
  tilert_device *device = trials->run.stream->device;
  tilert_wait(device, trials->run.stream->native);  // only a failure leaves trials running
  for (int i = 0; i < COUNT_OF(trials->copies); i++) tilert_free(device, trials->copies[i]);
  for (int i = 0; i < COUNT_OF(trials->events) && trials->events[i]; i++) {
    device->backend->destroy_event(device, trials->events[i]);
  }
  tilert_free(device, trials->sweep.memory);
  tilert_free_reports(device, &trials->reports);
  free(trials);
}

static tilert_status evict_cache(const Trials *trials) {
  tilert_stream *stream = trials->run.stream;
  if (!trials->sweep.memory) return TILERT_OK;
  return stream->device->backend->evict(stream->device, stream->native, trials->sweep.memory,
                                        trials->sweep.bytes);
}

static tilert_status queue_trial(Trials *trials, int configuration, int slot) {
  tilert_stream *stream = trials->run.stream;
  const Backend *backend = stream->device->backend;
  for (int i = 0; i < trials->call.kernel->signature.parameter_count; i++) {
    const View *from = &trials->original->views[i], *to = &trials->call.views[i];
    if (!trials->copies[i]) continue;
    TRY(tilert_copy(stream, (void *)(uintptr_t)to->low, (void *)(uintptr_t)from->low, from->bytes));
  }
  TRY(evict_cache(trials));
  TRY(backend->record(stream->device, stream->native, trials->events[2 * slot]));
  TRY(tilert_run_call(&trials->run, &trials->call, configuration));
  return backend->record(stream->device, stream->native, trials->events[2 * slot + 1]);
}

static tilert_status finish_trials(Trials *trials) {
  tilert_stream *stream = trials->run.stream;
  TRY(tilert_wait(stream->device, stream->native));
  if (tilert_has_fault(&trials->reports)) stream->spoiled = true;
  return tilert_take_fault(stream->device, &trials->reports);
}

static tilert_status time_of(const Trials *trials, int slot, double *microseconds) {
  tilert_device *device = trials->run.stream->device;
  return device->backend->elapsed(device, trials->events[2 * slot], trials->events[2 * slot + 1],
                                  microseconds);
}

tilert_status tilert_try_candidate(Trials *trials, Candidate *candidate) {
  tilert_kernel *kernel = trials->call.kernel;
  TRY(tilert_load_configuration(kernel->module, &kernel->configurations[candidate->configuration]));
  TRY(queue_trial(trials, candidate->configuration, 0));
  TRY(finish_trials(trials));
  return time_of(trials, 0, &candidate->median);
}

static void add_sample(Candidate *candidate, float microseconds) {
  int at = candidate->count++;
  for (; at > 0 && candidate->samples[at - 1] > microseconds; at--) {
    candidate->samples[at] = candidate->samples[at - 1];
  }
  candidate->samples[at] = microseconds;
  int count = candidate->count;
  candidate->median = (candidate->samples[(count - 1) / 2] + candidate->samples[count / 2]) / 2.0;
}

// Turns go back and forth, so that no candidate always follows the same one.
static Candidate *whose_turn(Candidate *candidates, int count, int turn) {
  return &candidates[turn / count % 2 ? count - 1 - turn % count : turn % count];
}

tilert_status tilert_sample(Trials *trials, Candidate *candidates, int count, int repeats) {
  for (int first = 0; first < count * repeats; first += TRIALS_IN_FLIGHT) {
    int batch = count * repeats - first;
    if (batch > TRIALS_IN_FLIGHT) batch = TRIALS_IN_FLIGHT;
    TRY(evict_cache(trials));  // gives the host a head start on an idle device
    for (int slot = 0; slot < batch; slot++) {
      TRY(queue_trial(trials, whose_turn(candidates, count, first + slot)->configuration, slot));
    }
    TRY(finish_trials(trials));
    for (int slot = 0; slot < batch; slot++) {
      double microseconds;
      TRY(time_of(trials, slot, &microseconds));
      add_sample(whose_turn(candidates, count, first + slot), (float)microseconds);
    }
  }
  return TILERT_OK;
}
