// Runs configurations as an application would, and leaves no trace of it.
//
// Trials write to copies of the written tensors; where a copy does not fit, they write to the
// tensor, which is saved on the host and put back. They report to a status word and a log of their
// own. On a GPU each one is queued as
//   refresh what it writes | read 4 times the L2 cache | event | the launch | event
// The read leaves the cache cold and clean, and lasts long enough for the host to queue the rest,
// so that no gap of the host's falls between the events.
#ifndef RUNTIME_TRIALS_H
#define RUNTIME_TRIALS_H

#include "runtime/plan.h"
#include "runtime/results.h"

enum { MAX_SAMPLES = 512, TRIALS_IN_FLIGHT = 64 };

typedef struct {
  int configuration;
  Fate fate;
  double median;  // microseconds, or 0
  int count;
  float samples[MAX_SAMPLES];  // in rising order
} Candidate;

// A tensor that trials write.
typedef struct {
  void *copy;      // on the device, or else
  void *saved;     // on the host
  void *expected;  // what the first configuration gave, on the same side
  Slack slack;
} Written;

typedef struct {
  const Call *original;
  Call call;  // on the copies
  Run run;
  Reports reports;
  Written written[TILERT_MAX_PARAMETERS];
  void *verdict;  // a word on the device
  Block sweep;    // what is read to evict the cache
  void *events[2 * TRIALS_IN_FLIGHT + 1];
  double spent;       // microseconds of the device's
  double overhead;    // of those, what goes to prepare one trial
  struct Span *span;  // in the trace, or NULL
} Trials;

// The caller holds the tuning lock. With `compares`, there is room for expected results.
tilert_status tilert_open_trials(tilert_stream *stream, const Call *call, bool compares,
                                 Trials **trials);
// Gives `status`, unless a tensor could not be put back.
tilert_status tilert_close_trials(Trials *trials, tilert_status status);
// Runs the candidate once, to see that it loads, launches and does not fault. Its `median` is then
// that time, which is not kept as a sample.
tilert_status tilert_try_candidate(Trials *trials, Candidate *candidate);
// Gives each candidate `repeats` more samples, taking turns so that drift favours none.
tilert_status tilert_sample(Trials *trials, Candidate **candidates, int count, int repeats);

static inline void *lowest_byte(const View *view) { return (void *)(uintptr_t)view->low; }

#endif
