// A kernel with any number of configurations, on the stand-in driver, for tests of the tuner.
//   bump(inout y: f32[N])   adds 1 to the first half of y. Configuration i has the settings
//                           A=i/100 B=i/10%10 C=i%10, and is allowed if N is at least `least[i]`.
#ifndef TESTS_UNIT_RUNTIME_SPACE_H
#define TESTS_UNIT_RUNTIME_SPACE_H

#include "tests/unit/runtime/fixture.h"

enum { LARGEST_SPACE = 1000 };

typedef struct {
  int count;
  const char *order, *rules;  // for the manifest
  double microseconds[LARGEST_SPACE];
  float error[LARGEST_SPACE];  // added to y's last bumped element
  int least[LARGEST_SPACE], revision[LARGEST_SPACE];
  bool faults[LARGEST_SPACE];
  // What happened.
  int launches[LARGEST_SPACE], last;
  uint64_t last_address;
  char log[1 << 16];
} Space;

extern Space space;

// Resets the stand-in. Configuration i takes 100 + i microseconds, but `fastest` takes 50.
void plan_space(int count, int fastest);
// Each is a new process, as far as the tuner knows. It clears what happened, and never warms up.
Fixture open_space(int64_t count, tilert_tuning tuning);
int choose_in_space(const Fixture *fixture, int64_t offset, int64_t count);
tilert_status bump(const Fixture *fixture, int64_t offset, int64_t count);
bool is_bumped(const Fixture *fixture, float times);  // and the second half is as it was
bool has_logged(const char *words);
int configurations_launched(void);

#endif
