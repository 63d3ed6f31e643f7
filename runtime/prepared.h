// Makes a warm launch cheap. A stream remembers, for recent kernels and sizes, what checking,
// choosing and the plan up to its `reserve` gave. A launch that differs from such a one only in
// addresses of the same alignment, and in scalars that decide nothing, starts from there.
#ifndef RUNTIME_PREPARED_H
#define RUNTIME_PREPARED_H

#include "runtime/plan.h"

// What the caller asked for.
typedef struct {
  tilert_kernel *kernel;
  const uint64_t *inputs;
  int configuration;  // or TILERT_BEST
} Asked;

// The callers of both hold the stream's lock. False, with nothing done, if it is not prepared.
bool tilert_launch_prepared(tilert_stream *stream, const Asked *asked, tilert_status *status);
// `epoch` is the device's from before the choice. Without memory it remembers nothing.
void tilert_prepare(tilert_stream *stream, const Asked *asked, const Call *call, int chosen,
                    unsigned epoch);
void tilert_free_prepared(tilert_stream *stream);

#endif
