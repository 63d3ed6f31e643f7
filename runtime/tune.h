// Chooses among the configurations that a call allows. It takes the first answer of: a rule that
// tilec baked in, an earlier choice, the tuning file, a race, and the first that is allowed.
#ifndef RUNTIME_TUNE_H
#define RUNTIME_TUNE_H

#include "runtime/plan.h"

typedef struct {
  int configuration;
  bool lasts;  // as long as the device's epoch
} Decision;

tilert_status tilert_decide(const Run *run, const Call *call, Decision *decision);
tilert_status tilert_time_configuration(const Run *run, const Call *call, int configuration,
                                        double *microseconds);

#endif
