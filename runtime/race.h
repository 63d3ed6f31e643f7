// Finds the fastest candidate by successive halving: all are timed briefly, the slower half goes,
// and the rest get twice the trials. Of many candidates it tries a scattered few, and then climbs
// through the neighbours of the best.
#ifndef RUNTIME_RACE_H
#define RUNTIME_RACE_H

#include "runtime/trials.h"

// The configurations that a call allows, in order.
typedef struct {
  const Call *call;
  Candidate *candidates;
  int count;
} Field;

// Gives each open candidate a fate, FATE_WON to the fastest of them. One that only lacked memory
// stays open.
tilert_status tilert_run_race(tilert_stream *stream, const Field *field);
tilert_status tilert_time_candidate(tilert_stream *stream, const Call *call, Candidate *candidate);

void tilert_log_tuning(const Call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void tilert_log_candidate(const Call *call, const Candidate *candidate, const char *verdict);

#endif
