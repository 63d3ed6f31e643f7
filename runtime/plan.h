// Runs a checked call in one configuration: its launch plan, then whatever it spawned.
#ifndef RUNTIME_PLAN_H
#define RUNTIME_PLAN_H

#include "runtime/check.h"

// Where a call runs. Its maker holds the stream's lock.
typedef struct {
  tilert_stream *stream;
  Capture capture;
  Reports *reports;
} Run;

tilert_status tilert_run_plan(const Run *run, const Call *call, int configuration);  // no children
tilert_status tilert_run_children(const Run *run, const Call *root);
tilert_status tilert_run_call(const Run *run, const Call *call, int configuration);

#endif
