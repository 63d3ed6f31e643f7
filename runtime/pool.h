// The threads that run a grid on the CPU. They start at the first launch that needs them, and
// again in a child of `fork`. Between launches they spin for a moment, and then sleep.
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "runtime/tilert.h"

typedef struct Pool Pool;

// The caller of a launch is one of the threads. NULL without memory.
Pool *tilert_create_pool(int threads);
void tilert_destroy_pool(Pool *pool);
// Runs blocks `first` up to `end`, and returns when all have ended.
void tilert_run_on_pool(Pool *pool, tilert_host_stage *stage, const uint64_t *arguments,
                        int64_t first, int64_t end);

#endif
