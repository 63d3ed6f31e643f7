// How the accesses of a nest move through memory as its loops advance.
#ifndef COMPILER_PASSES_SCHEDULE_STRIDES_H
#define COMPILER_PASSES_SCHEDULE_STRIDES_H

#include "compiler/ir/build.h"

#define STILL INT64_MAX

// Remembers what each value depends on, so it lasts only while the loops keep their order.
typedef struct {
  Kernel *kernel;
  NodeMap dependences;
} Strides;

bool is_long_loop(Kernel *kernel, const Node *node);  // a `for` that will not simply be unrolled

// Ranks how far apart two iterations of a loop around the access are in memory, or is STILL.
int64_t distance_along(Strides *strides, const Node *access, const Node *loop);
// The innermost axis in memory whose index moves with the loop, or -1.
int axis_along(Strides *strides, const Node *access, const Node *loop);
// The constant by which an iteration moves that index; 0 if there is none.
int64_t step_along(Strides *strides, const Node *access, const Node *loop);
// About how many bits of the buffer go by for each iteration of the access's nearest loop.
int64_t bits_along(Strides *strides, const Node *access, const Node *nearest);

#endif
