#include "runtime/tune.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/choices.h"
#include "runtime/history.h"

void tilert_set_tuning(tilert_device *device, bool on) {
  atomic_store(&device->tunes, on);
  atomic_fetch_add(&device->epoch, 1);
}

static void log_to_stderr(void *user, const char *line) {
  (void)user;
  fprintf(stderr, "tilert: %s\n", line);
}

tilert_status tilert_configure_tuning(tilert_device *device, const tilert_tuning *tuning) {
  if (!device) return REFUSE("the device is null");
  tilert_tuning wanted = tuning ? *tuning : (tilert_tuning){0};
  if (wanted.repeats < 0 || wanted.repeats > MAX_SAMPLES || wanted.search_above < 0 ||
      !(wanted.budget_microseconds >= 0)) {
    return REFUSE("a tuning option is negative, or `repeats` is above %d", MAX_SAMPLES);
  }
  const char *log = getenv("TILERT_LOG"),
             *cache = wanted.cache ? wanted.cache : getenv("TILERT_CACHE");
  if (!wanted.log && log && strcmp(log, "tune") == 0) wanted.log = log_to_stderr;
  Text path = {0};
  if (cache && *cache) tilert_write(&path, "%s", cache);
  if (path.failed) return NO_HOST_MEMORY();
  wanted.cache = path.bytes;
  pthread_mutex_lock(&device->tuning_lock);
  free((void *)device->tuning.cache);
  device->tuning = wanted;
  device->has_blamed_cache = false;
  pthread_mutex_unlock(&device->tuning_lock);
  return TILERT_OK;
}

// A launch goes on without its file. The next synchronisation tells of the first problem.
static void blame_cache(const Call *call, tilert_status status) {
  tilert_device *device = call->kernel->module->device;
  if (status == TILERT_OK) return;
  tilert_log_tuning(call, "%s", tilert_message());
  if (device->has_blamed_cache) return;
  device->has_blamed_cache = true;
  pthread_mutex_lock(&device->lock);
  snprintf(device->cache_problem, sizeof device->cache_problem, "%.500s", tilert_message());
  pthread_mutex_unlock(&device->lock);
}

// The fastest winner, or where the winner is gone from the module the fastest loser; or NULL.
static Candidate *leader_of(const Field *field) {
  Candidate *best = NULL;
  for (Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
    if (each->fate != FATE_WON && (each->fate != FATE_LOST || each->median <= 0)) continue;
    if (!best || each->fate < best->fate ||
        (each->fate == best->fate && each->median < best->median)) {
      best = each;
    }
  }
  return best;
}

static int count_open(const Field *field) {
  int open = 0;
  for (int i = 0; i < field->count; i++) open += field->candidates[i].fate == FATE_OPEN;
  return open;
}

// Times of another shape say nothing of this one's, so the holder must run again.
static void admit_challengers(const Field *field, bool is_same_shape) {
  Candidate *holder = leader_of(field);
  if (holder) holder->fate = is_same_shape ? FATE_WON : FATE_OPEN;
  for (Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
    if (!is_same_shape) each->median = 0;
    if (!holder && each->fate != FATE_DROPPED) each->fate = FATE_OPEN;
  }
}

static void announce_winner(const Field *field, Candidate *winner) {
  for (Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
    if (each->fate == FATE_WON) each->fate = FATE_LOST;
    if (each != winner && each->count > 0) tilert_log_candidate(field->call, each, "lost ");
  }
  winner->fate = FATE_WON;
  tilert_log_candidate(field->call, winner, "chose");
}

static tilert_status hold_race(const Run *run, const Field *field, Decision *decision) {
  const Call *call = field->call;
  const char *cache = run->stream->device->tuning.cache;
  tilert_set_message("%d of %d configurations are new", count_open(field), field->count);
  tilert_append_values(call->kernel, call->inputs);
  tilert_log_tuning(call, "%s", tilert_message());
  tilert_status status = tilert_run_race(run->stream, field);
  if (status == TILERT_OUT_OF_MEMORY || status == TILERT_FAULT) {
    // The launch itself may still fit, or is the one to report the fault.
    tilert_log_tuning(call, "gave up: %s", tilert_message());
    decision->lasts = status == TILERT_OUT_OF_MEMORY;
    return TILERT_OK;
  }
  TRY(status);
  Candidate *winner = leader_of(field);
  decision->lasts = winner;  // if none runs, the real launch reports why
  if (!winner) return TILERT_OK;
  decision->configuration = winner->configuration;
  announce_winner(field, winner);
  if (cache) blame_cache(call, tilert_extend_history(cache, field));
  return TILERT_OK;
}

static tilert_status decide_among(const Run *run, const Field *field, bool may_tune,
                                  Decision *decision) {
  const Call *call = field->call;
  const char *cache = run->stream->device->tuning.cache;
  bool is_same_shape = false;
  if (cache) blame_cache(call, tilert_consult_history(cache, field, &is_same_shape));
  const Candidate *stored = leader_of(field);
  bool is_settled = stored && count_open(field) == 0;
  if (stored) decision->configuration = stored->configuration;
  if (is_settled) {
    tilert_log_tuning(call, "stored %.2f us %s", stored->median,
                      call->kernel->configurations[stored->configuration].text);
    decision->lasts = true;
  } else if (may_tune) {
    admit_challengers(field, is_same_shape);
    TRY(hold_race(run, field, decision));
    if (!decision->lasts) return TILERT_OK;
  }
  return tilert_remember_choice(call, decision->configuration, !is_settled && !may_tune);
}

static tilert_status decide_locked(const Run *run, const Call *call, bool may_tune,
                                   Decision *decision) {
  decision->configuration = tilert_recall_choice(call, !may_tune);  // another thread's, meanwhile
  if (decision->configuration >= 0) return TILERT_OK;
  decision->configuration = call->first_allowed;
  Field field = {call, calloc((size_t)call->allowed_count, sizeof(Candidate)), 0};
  if (!field.candidates) return NO_HOST_MEMORY();
  for (int i = 0; i < call->kernel->signature.configuration_count; i++) {
    if (!is_allowed(call, i)) continue;
    field.candidates[field.count].configuration = i;
    field.candidates[field.count++].fate = FATE_OPEN;
  }
  tilert_status status = decide_among(run, &field, may_tune, decision);
  free(field.candidates);
  return status;
}

tilert_status tilert_decide(const Run *run, const Call *call, Decision *decision) {
  tilert_device *device = run->stream->device;
  *decision = (Decision){tilert_recall_choice(call, false), .lasts = true};
  if (decision->configuration >= 0) return TILERT_OK;
  bool tunes = device->is_timed && atomic_load(&device->tunes);
  bool may_tune = tunes && !run->capture.graph;
  decision->lasts = may_tune || !tunes;  // after a capture, a stopgap gives way to a race
  decision->configuration = tilert_recall_choice(call, !may_tune);
  if (decision->configuration >= 0) return TILERT_OK;
  pthread_mutex_lock(&device->tuning_lock);
  tilert_status status = decide_locked(run, call, may_tune, decision);
  pthread_mutex_unlock(&device->tuning_lock);
  return status;
}

tilert_status tilert_time_configuration(const Run *run, const Call *call, int configuration,
                                        double *microseconds) {
  tilert_device *device = run->stream->device;
  if (run->capture.graph) return FAIL(TILERT_CAPTURING, "a launch cannot be timed during capture");
  if (!device->is_timed) return REFUSE("device %s is not for timing", device->properties.name);
  Candidate candidate = {.configuration = configuration};
  pthread_mutex_lock(&device->tuning_lock);
  tilert_status status = tilert_time_candidate(run->stream, call, &candidate);
  pthread_mutex_unlock(&device->tuning_lock);
  *microseconds = candidate.median;
  return status;
}
