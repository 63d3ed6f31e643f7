// What `tilerun profile` finds out, and the steps that fill it in and show it.
#ifndef RUNTIME_TILERUN_PROFILE_PROFILE_H
#define RUNTIME_TILERUN_PROFILE_PROFILE_H

#include <stdio.h>

#include "runtime/tilerun/profile/metrics.h"
#include "runtime/tilerun/profile/outline.h"

// Each is `nan` where it is not known. Counts and times are over all the stage's launches.
// clang-format off
#define FIGURES(X) /* as --json spells it */                  \
  X(MICROSECONDS,      "microseconds")                        \
  X(BLOCKS,            "blocks_per_launch")                   \
  X(BYTES_READ,        "memory_bytes_read")                   \
  X(BYTES_WRITTEN,     "memory_bytes_written")                \
  X(MEMORY_RATE,       "memory_gigabytes_per_second")         \
  X(MEMORY_PEAK,       "memory_peak_gigabytes_per_second")    \
  X(MEMORY_SHARE,      "memory_percent_of_peak")              \
  X(L2_SHARE,          "l2_percent_of_peak")                  \
  X(L1_SHARE,          "l1_percent_of_peak")                  \
  X(ATOMIC_SHARE,      "atomics_percent_of_peak")             \
  X(OPERATIONS,        "operations")                          \
  X(OPERATION_RATE,    "gigaoperations_per_second")           \
  X(OPERATION_PEAK,    "peak_gigaoperations_per_second")      \
  X(OPERATION_SHARE,   "operations_percent_of_peak")          \
  X(PIPE_SHARE,        "busiest_pipe_percent")                \
  X(INSTRUCTIONS,      "warp_instructions")                   \
  X(ISSUE_SHARE,       "issue_percent_of_peak")               \
  X(BUSY_SHARE,        "processors_busy_percent")             \
  X(WAVES,             "waves")                               \
  X(OCCUPANCY,         "occupancy_percent")                   \
  X(MOST_OCCUPANCY,    "possible_occupancy_percent")          \
  X(LOAD_SECTORS,      "load_sectors")                        \
  X(STORE_SECTORS,     "store_sectors")                       \
  X(LOAD_COALESCING,   "load_coalescing_percent")             \
  X(STORE_COALESCING,  "store_coalescing_percent")            \
  X(SHARED_PASSES,     "shared_passes")                       \
  X(BANK_CONFLICTS,    "bank_conflicts")                      \
  X(LOCAL_BYTES,       "local_bytes_per_thread")              \
  X(SPILLED_BYTES,     "local_bytes_moved")
// clang-format on

#define AS_FIGURE(name, ...) FIGURE_##name,
typedef enum { FIGURES(AS_FIGURE) FIGURE_COUNT } Figure;

#define FIGURE_OF(stage, name) ((stage)->figures[FIGURE_##name])
#define FIGURE(name) FIGURE_OF(stage, name)

enum { SECTOR_BYTES = 32 };

// What the simulator counted of one kind of access to one buffer, on one line.
typedef struct {
  const char *place, *buffer, *memory, *action;  // they last as long as the module
  uint64_t requests, sectors, bytes, conflicts;
} LineTraffic;

typedef struct {
  const char *kind;  // a few words; NULL if there is no verdict
  char finding[512], advice[512];
} Verdict;

typedef struct {
  const Stage *stage;
  Outline outline;
  int64_t launches, counted;  // the counters cover the first `counted`
  tilert_occupancy occupancy;
  double *values;  // for each metric, over those; from `malloc`, or NULL
  LineTraffic *lines;
  int line_count;
  double figures[FIGURE_COUNT];
  const char *limit, *arithmetic, *pipe;  // of occupancy; the main type; the busiest. Or NULL
  Verdict verdict;
} StageProfile;

typedef struct {
  int number;
  const char *text;
  double microseconds;   // of the whole plan, as `bench` times it; or `nan`
  StageProfile *stages;  // in the order of their first launches
  int stage_count;
} PlanProfile;

typedef struct {
  const char *kernel;
  char *arguments;
  const tilert_properties *device;
  bool is_simulated, is_nvidia, keeps_cache;
  char *why_no_counters;  // NULL if there are
  Metrics metrics;
  int passes;
  size_t device_bytes, host_bytes;  // that were put back between replays, from each
  double tensor_bytes;              // each tensor once, and an `inout` one twice
  double copy_rate;                 // GB/s read and written, where counters give no peak; or `nan`
  PlanProfile *plans;               // the chosen configuration's is the last
  int plan_count;
} Profile;

static inline const PlanProfile *chosen_plan(const Profile *profile) {
  return &profile->plans[profile->plan_count - 1];
}

// figures.c
int64_t launches_of(const PlanProfile *plan);
const PlanProfile *plan_in_order(const Profile *profile, int place);  // of their numbers
void work_out_figures(const Profile *profile, PlanProfile *plan);
const StageProfile *heaviest_stage(const PlanProfile *plan);          // NULL if it launched nothing
double tensor_rate(const Profile *profile, const PlanProfile *plan);  // GB/s
double share_of_copy(const Profile *profile, const PlanProfile *plan);  // in percent, or `nan`

// verdict.c
void give_verdict(const Profile *profile, const PlanProfile *plan, StageProfile *stage);

// screen.c, object.c and page.c
void print_screen(const Profile *profile);
void print_json(const Profile *profile);
bool write_page(FILE *file, const void *profile);

#endif
