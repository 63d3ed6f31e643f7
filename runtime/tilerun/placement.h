// A problem's tensors in a device's memory, each between two runs of canary bytes.
#ifndef RUNTIME_TILERUN_PLACEMENT_H
#define RUNTIME_TILERUN_PLACEMENT_H

#include "runtime/tilerun/problem.h"

typedef struct {
  unsigned char *allocation;
  size_t before, after;  // canary bytes
} Placed;

typedef struct {
  const Session *session;
  const Problem *problem;
  Placed tensors[TILERT_MAX_PARAMETERS];
  tilert_binding binding;
} Placement;

// `offset` is in elements. Free the placement even after a failure.
tilert_status place_problem(const Session *session, const Problem *problem, int offset,
                            bool has_canaries, Placement *placement);
void free_placement(Placement *placement);
unsigned char *placed_data(const Placement *placement, int tensor);

// The allowed configurations, or just `pinned` unless it is TILERT_BEST. `list` is from `malloc`.
tilert_status list_configurations(const Placement *placement, int pinned, int **list, int *count);
void upload_tensor(const Placement *placement, int tensor);  // on an idle stream
void upload_tensors(const Placement *placement);             // with their canaries
tilert_status launch_and_wait(const Placement *placement, int configuration);
Array download_tensor(const Placement *placement, int tensor);
// The nearest changed canary, in bytes: below 0 before the tensor, above 0 after it; 0 if none.
int64_t find_stray_write(const Placement *placement, int tensor);

// Calls `visit` for each combination of the command line's lists and offsets, with the tensors
// uploaded; or with NULL, and the runtime's message, for one that is refused.
typedef void VisitPlacement(void *user, const Placement *placement, const char *label);
void each_placement(const Options *options, const Session *session, VisitPlacement *visit,
                    void *user);

#endif
