#include "runtime/tune.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/choices.h"
#include "runtime/trials.h"

enum { FIRST_REPEATS = 4, BUDGET_MICROSECONDS = 500000 };  // of timed launches, for one key

#define HOPELESS_RATIO 1.3  // to the best time: dropped even from the faster half
#define CLOSE_RATIO 1.02    // kept even in the slower half

typedef struct {
  const Call *call;
  Trials *trials;
  Candidate *candidates;  // those still in the race, fastest first
  int count;
  double spent;  // microseconds
} Race;

__attribute__((format(printf, 2, 3))) static void log_tuning(const Call *call, const char *format,
                                                             ...) {
  if (!call->kernel->module->device->logs_tuning) return;
  va_list values;
  va_start(values, format);
  flockfile(stderr);
  fprintf(stderr, "tilert: tune %s: ", call->kernel->signature.name);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  funlockfile(stderr);
  va_end(values);
}

static void log_candidate(const Race *race, const Candidate *candidate, const char *verdict) {
  log_tuning(race->call, "%s %.2f us (%d samples) %s", verdict, candidate->median, candidate->count,
             race->call->kernel->configurations[candidate->configuration].text);
}

static int by_median(const void *a, const void *b) {
  const Candidate *first = a, *second = b;
  if (first->median != second->median) return first->median < second->median ? -1 : 1;
  return first->configuration - second->configuration;
}

static void enter_candidates(Race *race) {
  const tilert_kernel *kernel = race->call->kernel;
  for (int i = 0; i < kernel->signature.configuration_count; i++) {
    if (!is_allowed(race->call, i)) continue;
    Candidate *candidate = &race->candidates[race->count];
    candidate->configuration = i;
    if (tilert_try_candidate(race->trials, candidate) == TILERT_OK) {
      race->count++;
    } else {
      log_tuning(race->call, "dropped %s: %s", kernel->configurations[i].text, tilert_message());
    }
  }
}

// A disturbance only ever slows a trial, so a candidate loses by its lower quartile, not its
// median.
static void drop_losers(Race *race) {
  double best = race->candidates[0].median;
  for (int half = (race->count + 1) / 2; race->count > 1; race->count--) {
    const Candidate *last = &race->candidates[race->count - 1];
    double good_time = last->samples[(last->count - 1) / 4];
    if (good_time <= best * (race->count > half ? CLOSE_RATIO : HOPELESS_RATIO)) break;
    log_candidate(race, last, "lost ");
  }
}

// Each candidate's first time includes allocating its workspace, so one round always follows.
static int affordable_repeats(const Race *race, int wanted) {
  double round = 0;
  for (int i = 0; i < race->count; i++) round += race->candidates[i].median;
  int taken = race->candidates[0].count;
  if (wanted > MAX_SAMPLES - taken) wanted = MAX_SAMPLES - taken;
  while (wanted > 0 && race->spent + wanted * round > BUDGET_MICROSECONDS) wanted--;
  return wanted == 0 && taken == 0 ? 1 : wanted;
}

// Doubles the repeats until `survivors` are left, or the samples or the budget run out.
static tilert_status run_race(Race *race, int survivors) {
  for (int wanted = FIRST_REPEATS; race->count > survivors; wanted *= 2) {
    int repeats = affordable_repeats(race, wanted);
    if (repeats == 0) break;
    TRY(tilert_sample(race->trials, race->candidates, race->count, repeats));
    for (int i = 0; i < race->count; i++) race->spent += repeats * race->candidates[i].median;
    qsort(race->candidates, (size_t)race->count, sizeof *race->candidates, by_median);
    drop_losers(race);
    if (repeats < wanted) break;
  }
  return TILERT_OK;
}

// Where no candidate runs, the first stays chosen and its real launch reports why.
static tilert_status find_winner(Race *race, int *configuration) {
  enter_candidates(race);
  if (race->count == 0) return TILERT_OK;
  TRY(run_race(race, 1));
  for (int i = race->count - 1; i >= 0; i--) {
    log_candidate(race, &race->candidates[i], i ? "lost " : "chose");
  }
  *configuration = race->candidates[0].configuration;
  return tilert_remember_choice(race->call, *configuration);
}

static tilert_status tune_call(const Run *run, const Call *call, int *configuration) {
  if (call->kernel->module->device->logs_tuning) {
    tilert_set_message("%d configurations", call->allowed_count);
    tilert_append_values(call->kernel, call->inputs);
    log_tuning(call, "%s", tilert_message());
  }
  Race race = {.call = call};
  tilert_status status = tilert_open_trials(run->stream, call, &race.trials);
  if (status == TILERT_OK) {
    race.candidates = calloc((size_t)call->allowed_count, sizeof *race.candidates);
    status = race.candidates ? find_winner(&race, configuration) : NO_HOST_MEMORY();
    free(race.candidates);
    tilert_close_trials(race.trials);
  }
  if (status != TILERT_OUT_OF_MEMORY && status != TILERT_FAULT) return status;
  // The launch itself may still fit, or is the one to report the fault.
  log_tuning(call, "gave up: %s", tilert_message());
  return TILERT_OK;
}

tilert_status tilert_choose_configuration(const Run *run, const Call *call, int *configuration) {
  *configuration = tilert_recall_choice(call);
  if (*configuration >= 0) return TILERT_OK;
  *configuration = call->first_allowed;
  tilert_device *device = run->stream->device;
  if (run->capture.graph || !atomic_load(&device->tunes) || !device->backend->record)
    return TILERT_OK;
  tilert_status status = TILERT_OK;
  pthread_mutex_lock(&device->tuning_lock);
  int tuned_meanwhile = tilert_recall_choice(call);
  if (tuned_meanwhile >= 0) {
    *configuration = tuned_meanwhile;
  } else {
    status = tune_call(run, call, configuration);
  }
  pthread_mutex_unlock(&device->tuning_lock);
  return status;
}

tilert_status tilert_time_configuration(const Run *run, const Call *call, int configuration,
                                        double *microseconds) {
  tilert_device *device = run->stream->device;
  if (run->capture.graph) return FAIL(TILERT_CAPTURING, "a launch cannot be timed during capture");
  if (!device->backend->record)
    return REFUSE("device %s is not for timing", device->properties.name);
  Candidate candidate = {.configuration = configuration};
  Race race = {.call = call, .candidates = &candidate, .count = 1};
  pthread_mutex_lock(&device->tuning_lock);
  tilert_status status = tilert_open_trials(run->stream, call, &race.trials);
  if (status == TILERT_OK) {
    status = tilert_try_candidate(race.trials, &candidate);
    if (status == TILERT_OK) status = run_race(&race, 0);
    tilert_close_trials(race.trials);
  }
  pthread_mutex_unlock(&device->tuning_lock);
  *microseconds = candidate.median;
  return status;
}
