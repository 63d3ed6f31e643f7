// Runs a launch plan again and again from the same start, and watches each stage that it launches.
//
// Only the tensors that the kernel writes are put back. They are kept on the device where they fit.
// The rest come from the host, which holds them already: that is where they were uploaded from.
// Workspace needs nothing, because a plan may assume nothing of it.
#ifndef RUNTIME_TILERUN_PROFILE_REPLAY_H
#define RUNTIME_TILERUN_PROFILE_REPLAY_H

#include "runtime/tilerun/placement.h"
#include "runtime/tilerun/profile/profile.h"

typedef struct {
  const Placement *placement;
  Profile *profile;
  void *copies[TILERT_MAX_PARAMETERS];  // on the device
  Block sweep;                          // what is read to flush the cache
  const PlanProfile *last;              // whose results the tensors hold, or NULL
  FILE *printed;                        // gets what the next replay prints, and is then NULL
} Replay;

// With `keeps_copies`, it saves on the device what fits there, or with `must_fit` all.
void open_replay(Replay *replay, const Placement *placement, Profile *profile, bool keeps_copies,
                 bool must_fit);
void close_replay(Replay *replay);

// `before` and `after` may be NULL. They get the stage's place in the plan's list, and must not
// call what locks the stream.
typedef struct {
  void (*before)(void *user, int stage);
  void (*after)(void *user, int stage);
  void *user;
  bool only_looks;  // nothing is launched; for plans that read nothing back
} Watch;

// Puts the tensors back, and queues the flush of the cache, which is one launch if there is a
// `sweep`.
void rewind_replay(Replay *replay);
// Runs the plan and waits. It adds new stages to the plan's list, and counts their launches and
// blocks afresh. A fault ends the program.
void run_replay(Replay *replay, PlanProfile *plan, const Watch *watch);

// The ways to measure: counters.c, timing.c and traffic.c.
tilert_status count_plan(Replay *replay, const Catalogue *catalogue, const Schedule *schedule,
                         int most_launches, PlanProfile *plan);
void time_stages(Replay *replay, PlanProfile *plan);
double measure_copy_rate(const Session *session, double tensor_bytes);  // GB/s, or `nan`
void trace_traffic(Replay *replay, PlanProfile *plan);

#endif
