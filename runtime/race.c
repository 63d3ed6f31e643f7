#include "runtime/race.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/agreement.h"
#include "runtime/trace.h"

enum {
  FIRST_REPEATS = 4,
  USUAL_MOST_SAMPLES = 128,
  CANDIDATE_MICROSECONDS = 5000,  // the default budget grows by this with each candidate,
  MOST_MICROSECONDS = 500000,     // up to this
  WARMUP_MICROSECONDS = 10000,
  REST_NANOSECONDS = 1000000000,  // after which a device's clocks count as cold
  SEARCH_ABOVE = 32,
  CLIMBERS = 2,  // the best candidates whose neighbours are tried
};

#define HOPELESS_RATIO 1.3  // to the best time: dropped even from the faster half
#define CLOSE_RATIO 1.02    // kept even in the slower half

typedef struct {
  const Field *field;
  const tilert_tuning *tuning;
  Trials *trials;
  Candidate **runners;  // those still in the race; fastest first, once they are timed
  int count;
  int entered;  // ever
  bool is_warm, has_expected, only_measures;
} Race;

void tilert_log_tuning(const Call *call, const char *format, ...) {
  const tilert_device *device = call->kernel->module->device;
  const tilert_tuning *tuning = &device->tuning;
  if (!tuning->log && !device->tracer) return;
  char line[1024];
  int length = snprintf(line, sizeof line, "tune %.200s: ", call->kernel->signature.name);
  va_list values;
  va_start(values, format);
  vsnprintf(line + length, sizeof line - (size_t)length, format, values);
  va_end(values);
  if (device->tracer) tilert_trace_note(line);
  if (tuning->log) tuning->log(tuning->user, line);
}

static const char *settings_of(const Call *call, const Candidate *candidate) {
  return call->kernel->configurations[candidate->configuration].text;
}

void tilert_log_candidate(const Call *call, const Candidate *candidate, const char *verdict) {
  tilert_log_tuning(call, "%s %.2f us (%d samples) %s", verdict, candidate->median,
                    candidate->count, settings_of(call, candidate));
}

static int by_median(const void *a, const void *b) {
  const Candidate *first = *(Candidate *const *)a, *second = *(Candidate *const *)b;
  if (first->median != second->median) return first->median < second->median ? -1 : 1;
  return first->configuration - second->configuration;
}

// The first candidate that runs gives the results that the others must give.
static tilert_status vet(Race *race, Candidate *candidate) {
  TRY(tilert_try_candidate(race->trials, candidate));
  if (race->has_expected) return tilert_check_results(race->trials);
  TRY(tilert_expect_results(race->trials));
  race->has_expected = true;
  return TILERT_OK;
}

// A candidate is a loser until it wins. After a failure that is not its own, the race ends.
static tilert_status enter_race(Race *race, Candidate *candidate) {
  race->entered++;
  tilert_status status = vet(race, candidate);
  if (status == TILERT_OK) {
    candidate->fate = FATE_LOST;
    race->runners[race->count++] = candidate;
    return TILERT_OK;
  }
  candidate->fate = status == TILERT_OUT_OF_MEMORY ? FATE_OPEN : FATE_DROPPED;
  candidate->median = 0;
  const Call *call = race->field->call;
  tilert_log_tuning(call, "dropped %s: %s", settings_of(call, candidate), tilert_message());
  return tilert_wait(race->trials->run.stream->device, race->trials->run.stream->native);
}

static tilert_status warm_up(Race *race) {
  double wanted = race->tuning->warmup_microseconds;
  int64_t rest = tilert_nanoseconds() - race->trials->run.stream->device->last_trial;
  if (wanted == 0 && rest > REST_NANOSECONDS) wanted = WARMUP_MICROSECONDS;
  Candidate idler = *race->runners[0];
  for (int repeats = 1; race->trials->spent + repeats * idler.median < wanted;) {
    double before = race->trials->spent;
    idler.count = 0;
    TRY(tilert_sample(race->trials, &(Candidate *){&idler}, 1, repeats));
    double each = (race->trials->spent - before) / repeats, left = wanted - race->trials->spent;
    if (each <= 0) break;
    repeats = left > each * TRIALS_IN_FLIGHT ? TRIALS_IN_FLIGHT : (int)(left / each) + 1;
  }
  race->trials->spent = 0;
  race->is_warm = true;
  return TILERT_OK;
}

// Fresh runners get the most that a default budget can be.
static int affordable_repeats(const Race *race, int first, int wanted, bool are_fresh) {
  double budget = race->tuning->budget_microseconds, round = 0;
  if (budget <= 0) {
    budget = (double)race->entered * CANDIDATE_MICROSECONDS;
    if (budget > MOST_MICROSECONDS || are_fresh || race->only_measures) budget = MOST_MICROSECONDS;
  }
  for (int i = first; i < race->count; i++) {
    round += race->runners[i]->median + race->trials->overhead;
    int room = USUAL_MOST_SAMPLES - race->runners[i]->count;
    if (wanted > room) wanted = room;
  }
  while (wanted > 0 && race->trials->spent + wanted * round > budget) wanted--;
  return wanted;
}

// Times the runners from `first` on.
static tilert_status run_round(Race *race, int first, int repeats) {
  TRY(tilert_sample(race->trials, race->runners + first, race->count - first, repeats));
  qsort(race->runners, (size_t)race->count, sizeof *race->runners, by_median);
  return TILERT_OK;
}

// A runner's first time includes allocating its workspace, so at least one trial follows.
static tilert_status time_newcomers(Race *race, int first) {
  if (first == race->count) return TILERT_OK;
  if (!race->is_warm) TRY(warm_up(race));
  int repeats = race->tuning->repeats;
  if (repeats == 0) repeats = affordable_repeats(race, first, FIRST_REPEATS, true);
  return run_round(race, first, repeats ? repeats : 1);
}

// A disturbance only ever slows a trial, so a candidate loses by its lower quartile, not its
// median.
static void drop_losers(Race *race) {
  double best = race->runners[0]->median;
  for (int half = (race->count + 1) / 2; race->count > 1; race->count--) {
    const Candidate *last = race->runners[race->count - 1];
    double good_time = last->samples[(last->count - 1) / 4];
    if (good_time <= best * (race->count > half ? CLOSE_RATIO : HOPELESS_RATIO)) break;
  }
}

// Doubles the repeats until one runner is left, or the samples or the budget run out.
static tilert_status run_heats(Race *race) {
  for (int wanted = 2 * FIRST_REPEATS; race->tuning->repeats == 0; wanted *= 2) {
    drop_losers(race);
    int repeats = affordable_repeats(race, 0, wanted, false);
    if (repeats == 0 || (race->count == 1 && !race->only_measures)) break;
    TRY(run_round(race, 0, repeats));
    if (repeats < wanted) break;
  }
  return TILERT_OK;
}

// In how many settings two configurations differ.
static int distance_between(const char *a, const char *b) {
  int distance = 0;
  while (*a || *b) {
    size_t a_length = strcspn(a, " "), b_length = strcspn(b, " ");
    distance += a_length != b_length || memcmp(a, b, a_length) != 0;
    a += a_length + (a[a_length] != '\0');
    b += b_length + (b[b_length] != '\0');
  }
  return distance;
}

// Its neighbours differ from it in one setting, or else in as few as any candidate does.
static tilert_status enter_neighbours(Race *race, const Candidate *centre) {
  const Field *field = race->field;
  const char *settings = settings_of(field->call, centre);
  bool has_neighbour = false;
  for (int radius = 1; !has_neighbour; radius++) {
    for (Candidate *other = field->candidates; other < field->candidates + field->count; other++) {
      if (other == centre || distance_between(settings, settings_of(field->call, other)) > radius) {
        continue;
      }
      has_neighbour = true;
      if (other->fate == FATE_SKIPPED) TRY(enter_race(race, other));
    }
  }
  return TILERT_OK;
}

static tilert_status climb(Race *race) {
  for (int before = 0;
       race->count > before && affordable_repeats(race, race->count - 1, 1, true);) {
    before = race->count;
    for (int i = 0; i < CLIMBERS && i < before; i++) TRY(enter_neighbours(race, race->runners[i]));
    TRY(time_newcomers(race, before));
  }
  return TILERT_OK;
}

// Enters about `wanted` of the open candidates, scattered so as not to follow any one setting's
// period, and marks the others as skipped.
static tilert_status enter_some(Race *race, int open, int wanted) {
  uint32_t turn = 0;
  for (int i = 0; i < race->field->count; i++) {
    Candidate *candidate = &race->field->candidates[i];
    if (candidate->fate == FATE_OPEN) {
      bool is_drawn = (uint64_t)turn * (uint64_t)open >> 32 < (uint64_t)wanted;
      turn += UINT32_C(0x9e3779b9);  // by the golden ratio
      candidate->fate = FATE_SKIPPED;
      if (is_drawn || !race->has_expected) TRY(enter_race(race, candidate));
    } else if (candidate->fate != FATE_DROPPED && !race->has_expected) {
      vet(race, &(Candidate){.configuration = candidate->configuration});  // only for its results
    }
  }
  return TILERT_OK;
}

static tilert_status find_winner(Race *race) {
  int open = 0, most = race->tuning->search_above ? race->tuning->search_above : SEARCH_ABOVE;
  for (int i = 0; i < race->field->count; i++) open += race->field->candidates[i].fate == FATE_OPEN;
  TRY(enter_some(race, open, open > most ? (most + 1) / 2 : open));
  if (race->count == 0) return TILERT_OK;
  TRY(time_newcomers(race, 0));
  if (open > most) TRY(climb(race));
  TRY(run_heats(race));
  race->runners[0]->fate = FATE_WON;
  return TILERT_OK;
}

tilert_status tilert_run_race(tilert_stream *stream, const Field *field) {
  Race race = {.field = field, .tuning = &stream->device->tuning};
  TRY(tilert_open_trials(stream, field->call, field->call->kernel->order != ORDER_ANY,
                         &race.trials));
  race.runners = calloc((size_t)field->count, sizeof *race.runners);
  tilert_status status = race.runners ? find_winner(&race) : NO_HOST_MEMORY();
  free(race.runners);
  return tilert_close_trials(race.trials, status);
}

tilert_status tilert_time_candidate(tilert_stream *stream, const Call *call, Candidate *candidate) {
  Race race = {
      .tuning = &stream->device->tuning, .runners = &candidate, .count = 1, .only_measures = true};
  TRY(tilert_open_trials(stream, call, false, &race.trials));
  tilert_status status = tilert_try_candidate(race.trials, candidate);
  if (status == TILERT_OK) status = time_newcomers(&race, 0);
  if (status == TILERT_OK) status = run_heats(&race);
  return tilert_close_trials(race.trials, status);
}
