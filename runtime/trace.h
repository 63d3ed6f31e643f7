// TILERT_TRACE: what each thread asks for, and when each stream does it. docs/traces.md.
//
// A traced device has a back end of its own, which times each piece of work and passes it on, so
// no other device runs any of this. A GPU's work lies between two events. They are read later, once
// the stream has been waited for, and an anchor puts them on the host's clock: an event on an idle
// stream, which the host saw happen.
#ifndef RUNTIME_TRACE_H
#define RUNTIME_TRACE_H

#include "runtime/objects.h"

// Does nothing unless TILERT_TRACE is set. The trace of the device ends when it closes.
tilert_status tilert_start_trace(tilert_device *device);

// These two are for a device that has a `tracer`. The launch began at `start`, and gave `status`.
tilert_status tilert_trace_launch(const tilert_kernel *kernel, const uint64_t *inputs,
                                  int64_t start, tilert_status status);
void tilert_trace_note(const char *line);

// Trials are one piece of work, because timing their parts would disturb them. NULL if untraced.
struct Span *tilert_trace_trials(tilert_stream *stream, const tilert_kernel *kernel);
void tilert_end_span(struct Span *span_or_null);

#endif
