// Times configurations as an application would run them, and leaves no trace of it.
//
// Trials write to copies of the written tensors, and report to a status word and a log of their
// own. On a GPU each one is queued as
//   refresh the copies | read 4 times the L2 cache | event | the launch | event
// The read leaves the cache cold and clean, and lasts long enough for the host to queue the rest,
// so that no gap of the host's falls between the events.
#ifndef RUNTIME_TRIALS_H
#define RUNTIME_TRIALS_H

#include "runtime/plan.h"

enum { MAX_SAMPLES = 128, TRIALS_IN_FLIGHT = 64 };

typedef struct {
  int configuration;
  int count;
  float samples[MAX_SAMPLES];  // microseconds, in rising order
  double median;
} Candidate;

typedef struct {
  const Call *original;
  Call call;  // on the copies
  Run run;
  Reports reports;
  void *copies[TILERT_MAX_PARAMETERS];
  Block sweep;  // what is read to evict the cache
  void *events[2 * TRIALS_IN_FLIGHT];
} Trials;

tilert_status tilert_open_trials(tilert_stream *stream, const Call *call, Trials **trials);
void tilert_close_trials(Trials *trials);
// Runs the candidate once, to see that it loads, launches and does not fault. Its `median` is then
// that time, which is not kept as a sample.
tilert_status tilert_try_candidate(Trials *trials, Candidate *candidate);
// Gives each candidate `repeats` more samples, taking turns so that drift favours none.
tilert_status tilert_sample(Trials *trials, Candidate *candidates, int count, int repeats);

#endif
