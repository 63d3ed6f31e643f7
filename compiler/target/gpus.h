// The descriptions of GPUs.
#ifndef COMPILER_TARGET_GPUS_H
#define COMPILER_TARGET_GPUS_H

#include "compiler/target/target.h"

bool describe_gpu(const char *name, Target *target);  // false if there is none of that name
void list_gpus(Text *names);                          // each followed by a comma and a space

#endif
