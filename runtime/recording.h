// Graphs on the host: a capture records commands in one list, and a graph runs its nodes' lists in
// the order in which they were added. The functions after the first two are a `Backend`'s.
#ifndef RUNTIME_RECORDING_H
#define RUNTIME_RECORDING_H

#include "runtime/objects.h"

// A host stream or event.
typedef struct {
  _Atomic uint64_t recording;  // the id of a capture that it joined, which may have ended; or 0
  _Atomic int64_t nanoseconds;
} Mark;

// A stage to launch, a call to make when the graph is destroyed, a copy, or else memory to zero.
typedef struct Command {
  Stage *stage;
  int64_t blocks;
  void (*ended)(void *to);
  void *to;
  const void *from;
  size_t bytes;
  struct Command *next;
  uint64_t arguments[];
} Command;

bool tilert_is_recording(tilert_device *device, void *mark);
tilert_status tilert_add_command(tilert_device *device, void *stream, const Command *command,
                                 const uint64_t *arguments);

tilert_status tilert_find_recording(tilert_device *device, void *stream, Capture *capture);
tilert_status tilert_watch_recording(tilert_device *device, void *graph, void (*ended)(void *user),
                                     void *user);
tilert_status tilert_begin_recording(tilert_device *device, void *stream);
tilert_status tilert_end_recording(tilert_device *device, void *stream, void **part);
void tilert_destroy_recording(tilert_device *device, void *part);
tilert_status tilert_replay(tilert_device *device, void *stream, const GraphNode *nodes, int count,
                            void **executable);

#endif
