// The threads that run a grid on the CPU. They start at the first launch that needs them, and last.
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "runtime/tilert.h"

typedef struct Pool Pool;

Pool *tilert_create_pool(
    int threads);  // the caller of a launch is one of them; NULL without memory
void tilert_destroy_pool(Pool *pool);
// Runs blocks `first` up to `end`, and returns when all have ended.
void tilert_run_on_pool(Pool *pool, tilert_host_stage *stage, const uint64_t *arguments,
                        int64_t first, int64_t end);

#endif
