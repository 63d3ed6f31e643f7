// Which metrics to collect: those named on the command line, those of named sets, and those that
// the summary is worked out from.
#ifndef RUNTIME_TILERUN_PROFILE_METRICS_H
#define RUNTIME_TILERUN_PROFILE_METRICS_H

#include "runtime/tilerun/profile/catalogue.h"

// What the summary reads. One may be the sum of several metrics, of which a chip has only some.
typedef enum {
  NO_READING,
  READ_NANOSECONDS,
  READ_HERTZ,
  READ_BUSY,
  READ_BYTES_IN,
  READ_BYTES_OUT,
  READ_MEMORY_PEAK,
  READ_MEMORY_HERTZ,
  READ_L2_SHARE,
  READ_L1_SHARE,
  READ_ATOMIC_SHARE,
  READ_INSTRUCTIONS,
  READ_ISSUE_SHARE,
  READ_TENSOR_SHARE,  // the pipes, in the order of their names in figures.c
  READ_FMA_SHARE,
  READ_ALU_SHARE,
  READ_F64_SHARE,
  READ_SPECIAL_SHARE,
  READ_F32_SINGLES,
  READ_F32_FUSED,
  READ_F32_FUSED_PEAK,
  READ_F64_SINGLES,
  READ_F64_FUSED,
  READ_F64_FUSED_PEAK,
  READ_TENSOR_OPERATIONS,
  READ_OCCUPANCY,
  READ_LOAD_SECTORS,
  READ_STORE_SECTORS,
  READ_LOAD_BYTES,
  READ_STORE_BYTES,
  READ_LOCAL_SECTORS,
  READ_SHARED_PASSES,
  READ_CONFLICTS,
  READING_COUNT,
} Reading;

// What Nsight Compute gives as metrics, though no counter is behind it.
typedef enum {
  FROM_COUNTERS,
  FROM_GRID,
  FROM_BLOCK,
  FROM_THREADS,
  FROM_REGISTERS,
  FROM_STATIC_SHARED,
  FROM_DYNAMIC_SHARED,
  FROM_WAVES,
  FROM_OCCUPANCY,
} Origin;

typedef struct {
  char *name, *unit;  // from `malloc`
  Origin origin;
  Reading reading;
  bool is_shown;  // it was asked for, and not only as part of the summary
} Metric;

typedef struct {
  Metric *items;
  int count;
  bool has_summary;
} Metrics;

#define SUMMARY "summary"

typedef struct {
  const char *name, *purpose, *metrics;
} MetricSet;

const MetricSet *metric_set(int number);  // NULL past the last
// Adds a list of metrics and sets, with commas between. A wrong name ends the program.
void add_metrics(Metrics *metrics, const Catalogue *catalogue, const char *list);
void free_metrics(Metrics *metrics);
// Those that come from counters, in order. The list is from `malloc`.
const char **counter_names(const Metrics *metrics, int *count);
tilert_status schedule_metrics(const Catalogue *catalogue, const Metrics *metrics,
                               Schedule *schedule);
int shown_width(const Metrics *metrics);  // of the longest name that is shown
bool adds_up(const Metric *metric);       // over launches; otherwise they have a mean

#endif
