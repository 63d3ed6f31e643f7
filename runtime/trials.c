#include "runtime/trials.h"

#include <stdlib.h>

#include "runtime/reports.h"
#include "runtime/trace.h"

enum { COPY_ALIGNMENT = 256, CACHES_TO_SWEEP = 4, MEBIBYTE = 1 << 20, WORD_BYTES = 8 };

static MemoryKind memory_for_comparing(const tilert_device *device) {
  return device->compare ? MEMORY_DEVICE : MEMORY_MAPPED;
}

// The copy has the tensor's alignment, on which a kernel's path may depend. Any tensor that
// `alias` let be the very same moves with it.
static tilert_status copy_tensor(Trials *trials, int parameter, bool compares) {
  tilert_device *device = trials->run.stream->device;
  const View *view = &trials->original->views[parameter];
  const tilert_signature *signature = &trials->call.kernel->signature;
  Written *written = &trials->written[parameter];
  TRY(tilert_allocate(device, view->bytes + COPY_ALIGNMENT + WORD_BYTES, &written->copy));
  if (compares) {
    TRY(device->backend->allocate(device, memory_for_comparing(device), view->bytes + WORD_BYTES,
                                  &written->expected));
  }
  uint64_t shift = (uintptr_t)written->copy + view->low % COPY_ALIGNMENT - view->low;
  for (int i = 0; i < signature->parameter_count; i++) {
    View *moved = &trials->call.views[i];
    if (moved->bytes == 0 || moved->address != view->address) continue;
    moved->address += shift;
    moved->low += shift;
    trials->call.inputs[signature->parameters[i].input] = moved->address;
  }
  return TILERT_OK;
}

// What lies in a strided tensor's gaps is not this launch's to put back.
static tilert_status save_on_host(Trials *trials, int parameter, bool compares) {
  tilert_stream *stream = trials->run.stream;
  const View *view = &trials->original->views[parameter];
  Written *written = &trials->written[parameter];
  tilert_free(stream->device, written->copy);
  written->copy = NULL;
  uint64_t bytes = (uint64_t)view->element_bytes;
  for (int axis = 0; axis < view->rank; axis++) bytes *= (uint64_t)view->shape[axis];
  if (bytes != view->bytes || stream->device->properties.is_host) return TILERT_OUT_OF_MEMORY;
  char *saved = malloc(compares ? 2 * bytes : bytes);
  if (!saved) return NO_HOST_MEMORY();
  tilert_status status =
      tilert_fetch(stream->device, stream->native, saved, lowest_byte(view), bytes);
  if (status == TILERT_OK) {
    *written = (Written){.saved = saved, .expected = compares ? saved + bytes : NULL};
  } else {
    free(saved);
  }
  return status;
}

static bool is_protected(const Trials *trials, int parameter) {
  const View *views = trials->original->views;
  for (int i = 0; i < parameter; i++) {
    bool is_kept = trials->written[i].copy || trials->written[i].saved;
    if (is_kept && views[i].address == views[parameter].address) return true;
  }
  return views[parameter].bytes == 0;
}

// With no room for the sweep, trials find the cache warm.
static tilert_status prepare_sweep(Trials *trials) {
  tilert_device *device = trials->run.stream->device;
  if (!device->backend->evict || device->tuning.keeps_cache_warm) return TILERT_OK;
  Block *sweep = &trials->sweep;
  uint64_t bytes = device->properties.cache_bytes * CACHES_TO_SWEEP + device->outer_cache_bytes;
  sweep->bytes = (bytes / MEBIBYTE + 1) * MEBIBYTE;
  tilert_status status = tilert_allocate(device, sweep->bytes, &sweep->memory);
  if (status != TILERT_OK) return status == TILERT_OUT_OF_MEMORY ? TILERT_OK : status;
  return tilert_zero(trials->run.stream, sweep->memory, sweep->bytes);
}

static tilert_status prepare_trials(Trials *trials, bool compares) {
  tilert_device *device = trials->run.stream->device;
  const tilert_signature *signature = &trials->call.kernel->signature;
  TRY(tilert_allocate(device, WORD_BYTES, &trials->verdict));
  for (int i = 0; i < signature->parameter_count; i++) {
    if (!is_written(&signature->parameters[i]) || is_protected(trials, i)) continue;
    tilert_status status = copy_tensor(trials, i, compares);
    TRY(status == TILERT_OUT_OF_MEMORY ? save_on_host(trials, i, compares) : status);
  }
  return prepare_sweep(trials);
}

tilert_status tilert_open_trials(tilert_stream *stream, const Call *call, bool compares,
                                 Trials **trials) {
  Trials *made = *trials = calloc(1, sizeof *made);
  if (!made) return NO_HOST_MEMORY();
  made->span = tilert_trace_trials(stream, call->kernel);
  made->original = call;
  made->call = *call;
  made->run = (Run){.stream = stream, .reports = &made->reports};
  tilert_status status = prepare_trials(made, compares);
  return status == TILERT_OK ? status : tilert_close_trials(made, status);
}

static tilert_status refresh_tensors(const Trials *trials, bool copies_too) {
  for (int i = 0; i < trials->call.kernel->signature.parameter_count; i++) {
    const View *original = &trials->original->views[i];
    const Written *written = &trials->written[i];
    if (!written->saved && !(written->copy && copies_too)) continue;
    TRY(tilert_copy(trials->run.stream, lowest_byte(&trials->call.views[i]),
                    written->saved ? written->saved : lowest_byte(original), original->bytes));
  }
  return TILERT_OK;
}

tilert_status tilert_close_trials(Trials *trials, tilert_status status) {
  tilert_device *device = trials->run.stream->device;
  tilert_status restored = refresh_tensors(trials, false);
  tilert_status waited = tilert_wait(device, trials->run.stream->native);
  for (int i = 0; i < COUNT_OF(trials->written); i++) {
    Written *written = &trials->written[i];
    tilert_free(device, written->copy);
    if (!written->saved && written->expected) {
      device->backend->release(device, memory_for_comparing(device), written->expected);
    }
    free(written->saved);
  }
  for (int i = 0; i < COUNT_OF(trials->events) && trials->events[i]; i++) {
    device->backend->destroy_event(device, trials->events[i]);
  }
  tilert_free(device, trials->verdict);
  tilert_free(device, trials->sweep.memory);
  tilert_free_reports(device, &trials->reports);
  tilert_end_span(trials->span);
  free(trials);
  device->last_trial = tilert_nanoseconds();
  return restored == TILERT_OK && waited == TILERT_OK ? status : TILERT_DRIVER_ERROR;
}

static tilert_status evict_cache(const Trials *trials) {
  tilert_stream *stream = trials->run.stream;
  if (!trials->sweep.memory) return TILERT_OK;
  return stream->device->backend->evict(stream->device, stream->native, trials->sweep.memory,
                                        trials->sweep.bytes);
}

// Event 0 opens a batch, and trial `slot` lies between events 2 * slot + 1 and 2 * slot + 2.
static tilert_status mark_time(Trials *trials, int number) {
  tilert_device *device = trials->run.stream->device;
  void **event = &trials->events[number];
  if (!*event) TRY(device->backend->create_event(device, event));
  return device->backend->record(device, trials->run.stream->native, *event);
}

static tilert_status time_between(const Trials *trials, int start, int stop, double *microseconds) {
  tilert_device *device = trials->run.stream->device;
  return device->backend->elapsed(device, trials->events[start], trials->events[stop],
                                  microseconds);
}

static tilert_status queue_trial(Trials *trials, int configuration, int slot) {
  const tilert_tuning *tuning = &trials->run.stream->device->tuning;
  tilert_trial trial = {trials->run.stream, trials->call.kernel, trials->call.inputs,
                        configuration};
  TRY(refresh_tensors(trials, true));
  if (tuning->before) tuning->before(tuning->user, &trial);
  TRY(evict_cache(trials));
  TRY(mark_time(trials, 2 * slot + 1));
  TRY(tilert_run_call(&trials->run, &trials->call, configuration));
  TRY(mark_time(trials, 2 * slot + 2));
  if (tuning->after) tuning->after(tuning->user, &trial);
  return TILERT_OK;
}

// Waits for `count` trials, and gives each one's time.
static tilert_status finish_batch(Trials *trials, int count, double *times) {
  tilert_stream *stream = trials->run.stream;
  TRY(tilert_wait(stream->device, stream->native));
  if (tilert_has_fault(&trials->reports)) stream->spoiled = true;
  TRY(tilert_take_fault(stream->device, &trials->reports));
  double whole;
  TRY(time_between(trials, 0, 2 * count, &whole));
  trials->spent += whole;
  for (int slot = 0; slot < count; whole -= times[slot++]) {
    TRY(time_between(trials, 2 * slot + 1, 2 * slot + 2, &times[slot]));
  }
  trials->overhead = whole / count;
  return TILERT_OK;
}

// What a first run costs, such as compiling and allocating, is not held against the budget.
tilert_status tilert_try_candidate(Trials *trials, Candidate *candidate) {
  tilert_kernel *kernel = trials->call.kernel;
  double spent = trials->spent;
  TRY(tilert_load_configuration(kernel->module, &kernel->configurations[candidate->configuration]));
  TRY(mark_time(trials, 0));
  TRY(queue_trial(trials, candidate->configuration, 0));
  TRY(finish_batch(trials, 1, &candidate->median));
  trials->spent = spent;
  return TILERT_OK;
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
static Candidate *whose_turn(Candidate **candidates, int count, int turn) {
  return candidates[turn / count % 2 ? count - 1 - turn % count : turn % count];
}

tilert_status tilert_sample(Trials *trials, Candidate **candidates, int count, int repeats) {
  for (int first = 0; first < count * repeats; first += TRIALS_IN_FLIGHT) {
    int batch = count * repeats - first;
    if (batch > TRIALS_IN_FLIGHT) batch = TRIALS_IN_FLIGHT;
    TRY(mark_time(trials, 0));
    TRY(evict_cache(trials));  // gives the host a head start on an idle device
    for (int slot = 0; slot < batch; slot++) {
      TRY(queue_trial(trials, whose_turn(candidates, count, first + slot)->configuration, slot));
    }
    double times[TRIALS_IN_FLIGHT];
    TRY(finish_batch(trials, batch, times));
    for (int slot = 0; slot < batch; slot++) {
      add_sample(whose_turn(candidates, count, first + slot), (float)times[slot]);
    }
  }
  return TILERT_OK;
}
