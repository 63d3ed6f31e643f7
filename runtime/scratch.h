// Workspace and counters. Launches that may run at the same time never share them: each stream has
// its own, and so has each stream of each capture, for as long as the graph lives.
#ifndef RUNTIME_SCRATCH_H
#define RUNTIME_SCRATCH_H

#include "runtime/objects.h"

// Gives at least that much of each, with the counters zero. It adds nothing to a graph.
tilert_status tilert_reserve(tilert_stream *stream, const Capture *capture, size_t workspace_bytes,
                             size_t counter_bytes, const Scratch **scratch);
void tilert_free_scratches(tilert_stream *stream);
void tilert_collect_graph_memory(tilert_device *device);  // frees that of graphs that are gone
void tilert_free_graph_memory(tilert_device *device);

#endif
