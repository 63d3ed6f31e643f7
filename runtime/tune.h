// Chooses among the configurations that a call allows, by successive halving.
#ifndef RUNTIME_TUNE_H
#define RUNTIME_TUNE_H

#include "runtime/plan.h"

// Tunes if the key is new and nothing forbids it; otherwise gives the first that is allowed.
tilert_status tilert_choose_configuration(const Run *run, const Call *call, int *configuration);
tilert_status tilert_time_configuration(const Run *run, const Call *call, int configuration,
                                        double *microseconds);

#endif
