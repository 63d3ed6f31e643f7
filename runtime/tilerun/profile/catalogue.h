// The metrics that one kind of chip has, and how they are shared out over passes. None of this
// needs the chip itself.
#ifndef RUNTIME_TILERUN_PROFILE_CATALOGUE_H
#define RUNTIME_TILERUN_PROFILE_CATALOGUE_H

#include "runtime/objects.h"
#include "runtime/tilerun/profile/cupti.h"

typedef struct {
  Cupti cupti;
  char chip[32];       // such as GH100
  uint8_t *available;  // which counters this very device offers; from `malloc`, or NULL
  CuptiHost *host;
} Catalogue;

// Close it even after a failure. A chip that CUPTI does not know is TILERT_REFUSED.
tilert_status open_chip_catalogue(Catalogue *catalogue, const char *chip);
tilert_status open_device_catalogue(Catalogue *catalogue, tilert_device *device);
void close_catalogue(Catalogue *catalogue);

// A metric is a base name and a suffix: `dram__bytes_read` and `.sum.per_second`.
typedef struct {
  const char *description, *unit;
  GpuEnum type;
  const char **suffixes;
  size_t suffix_count;
} BaseMetric;

bool find_base_metric(const Catalogue *catalogue, const char *base, BaseMetric *found);
const char *unit_of_metric(const Catalogue *catalogue, const char *name);  // NULL if there is none

// Which counters each pass reads.
typedef struct {
  uint8_t *image;  // from `malloc`
  size_t bytes;
  int passes;
} Schedule;

tilert_status make_schedule(const Catalogue *catalogue, const char **names, int count,
                            Schedule *schedule);

#endif
