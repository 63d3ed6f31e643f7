// The tuner's results: for each of a kernel's keys, the configuration that won.
#ifndef RUNTIME_CHOICES_H
#define RUNTIME_CHOICES_H

#include "runtime/check.h"

int tilert_recall_choice(const Call *call);  // -1 if there is none
tilert_status tilert_remember_choice(const Call *call, int configuration);
void tilert_forget_choices(tilert_kernel *kernel);

#endif
