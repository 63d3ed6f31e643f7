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

tilert_status tilert_begin_run(tilert_stream *stream, Run *run);
// Runs a loaded configuration's plan from its `reserve` on.
tilert_status tilert_resume_plan(const Run *run, const tilert_kernel *kernel,
                                 Configuration *configuration, uint64_t *registers);
tilert_status tilert_run_plan(const Run *run, const Call *call, int configuration);  // no children
tilert_status tilert_run_children(const Run *run, const Call *root);
tilert_status tilert_run_call(const Run *run, const Call *call, int configuration);

#endif
