// The tuner's results: for each of a kernel's keys, the configuration that won, or the rule
// that tilec baked in.
#ifndef RUNTIME_CHOICES_H
#define RUNTIME_CHOICES_H

#include "runtime/check.h"

// -1 if there is none. A stopgap is what runs for as long as the key may not be tuned.
int tilert_recall_choice(const Call *call, bool takes_stopgap);
tilert_status tilert_remember_choice(const Call *call, int configuration, bool is_stopgap);
void tilert_forget_choices(tilert_kernel *kernel);

#endif
