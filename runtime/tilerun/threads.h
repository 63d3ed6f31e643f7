// Shares a long range among the processor's cores.
#ifndef RUNTIME_TILERUN_THREADS_H
#define RUNTIME_TILERUN_THREADS_H

#include <stddef.h>

typedef void WorkOnPart(const void *user, size_t first, size_t end);

// No part is shorter than `least`, unless there is only one.
void share_out(size_t count, size_t least, WorkOnPart *work, const void *user);

#endif
