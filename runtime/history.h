// What the tuning file knows of a call, and the entry that a race adds to it.
#ifndef RUNTIME_HISTORY_H
#define RUNTIME_HISTORY_H

#include "runtime/race.h"
#include "runtime/text.h"

// Gives the candidates their stored fates and times. `is_same_shape` tells whether those times are
// of the call's very sizes, and not just of its key.
tilert_status tilert_consult_history(const char *path, const Field *field, bool *is_same_shape);
tilert_status tilert_extend_history(const char *path, const Field *field);

bool tilert_is_outcome_of(const Outcome *outcome, const Configuration *configuration);
// As an entry's first two lines name them.
void tilert_describe_kernel(Text *text, const tilert_kernel *kernel);
void tilert_describe_device(Text *text, const tilert_device *device);

#endif
