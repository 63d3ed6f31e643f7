// The tuning file, which docs/tuning.md describes. A writer locks it, writes a whole new one beside
// it and renames that, so a reader needs no lock and no kill or full disk can tear it.
#ifndef RUNTIME_RESULTS_H
#define RUNTIME_RESULTS_H

#include "runtime/fields.h"

enum { RESULTS_VERSION = 1 };

typedef enum { FATE_WON, FATE_LOST, FATE_SKIPPED, FATE_DROPPED, FATE_OPEN } Fate;
extern const char tilert_fate_names[FATE_OPEN][8];

typedef struct {
  Fate fate;
  int64_t nanoseconds;  // 0 if it was not timed
  const char *hash, *settings;
} Outcome;

typedef struct {
  const char *kernel, *device, *key, *shape;
  const Outcome *outcomes;
  int count;
} Result;

typedef struct {
  Result *items;  // oldest first
  int count;
  void *memory;  // holds all of it
} Results;

// A file that is not there has no results. Free `memory` even after a failure.
tilert_status tilert_read_results(const char *path, Results *results);
// Adds whole entries. An entry that starts with the lines `replaced`, if that is not NULL, goes.
tilert_status tilert_add_results(const char *path, const char *entries, const char *replaced);

#endif
