#include "runtime/recording.h"

#include <stdlib.h>
#include <string.h>

typedef struct Recording {
  uint64_t id;
  Command *first, **end;
  struct Recording *next;
} Recording;

// With `ends`, it also leaves the device's list.
static Recording *recording_of(tilert_device *device, Mark *mark, bool ends) {
  if (!mark || !mark->recording) return NULL;
  pthread_mutex_lock(&device->lock);
  Recording **link = &device->recordings;
  while (*link && (*link)->id != mark->recording) link = &(*link)->next;
  Recording *found = *link;
  if (found && ends) *link = found->next;
  pthread_mutex_unlock(&device->lock);
  if (!found || ends) mark->recording = 0;
  return found;
}

bool tilert_is_recording(tilert_device *device, void *mark) {
  return recording_of(device, mark, false);
}

static tilert_status append_command(tilert_device *device, Recording *recording,
                                    const Command *command, const uint64_t *arguments) {
  size_t bytes = arguments ? (size_t)command->stage->parameter_count * sizeof *arguments : 0;
  Command *added = malloc(sizeof *added + bytes + sizeof *arguments);
  if (!added) return NO_HOST_MEMORY();
  *added = *command;
  if (arguments) memcpy(added->arguments, arguments, bytes);
  pthread_mutex_lock(&device->lock);
  *recording->end = added;
  recording->end = &added->next;
  pthread_mutex_unlock(&device->lock);
  return TILERT_OK;
}

tilert_status tilert_add_command(tilert_device *device, void *stream, const Command *command,
                                 const uint64_t *arguments) {
  Recording *recording = recording_of(device, stream, false);
  if (!recording) return REFUSE("the capture has ended meanwhile");
  return append_command(device, recording, command, arguments);
}

tilert_status tilert_find_recording(tilert_device *device, void *stream, Capture *capture) {
  Recording *recording = recording_of(device, stream, false);
  if (recording) *capture = (Capture){.graph = recording, .id = recording->id};
  return TILERT_OK;
}

tilert_status tilert_watch_recording(tilert_device *device, void *graph, void (*ended)(void *user),
                                     void *user) {
  tilert_status status =
      append_command(device, graph, &(Command){.ended = ended, .to = user}, NULL);
  if (status != TILERT_OK) ended(user);
  return status;
}

tilert_status tilert_begin_recording(tilert_device *device, void *stream) {
  Recording *recording = calloc(1, sizeof *recording);
  if (!recording) return NO_HOST_MEMORY();
  recording->end = &recording->first;
  pthread_mutex_lock(&device->lock);
  ((Mark *)stream)->recording = recording->id = ++device->recording_count;
  recording->next = device->recordings;
  device->recordings = recording;
  pthread_mutex_unlock(&device->lock);
  return TILERT_OK;
}

tilert_status tilert_end_recording(tilert_device *device, void *stream, void **part) {
  *part = recording_of(device, stream, true);
  return *part ? TILERT_OK : REFUSE("the stream is not being captured");
}

void tilert_destroy_recording(tilert_device *device, void *part) {
  (void)device;
  for (Command *command = ((Recording *)part)->first, *next; command; command = next) {
    next = command->next;
    if (command->ended) command->ended(command->to);
    free(command);
  }
  free(part);
}

static tilert_status run_recorded(tilert_device *device, void *stream, Command *command) {
  const Backend *backend = device->backend;
  if (command->ended) return TILERT_OK;
  if (command->stage) {
    return backend->launch(device, stream, command->stage, command->blocks, command->arguments,
                           false);
  }
  return command->from ? backend->copy(device, stream, command->to, command->from, command->bytes)
                       : backend->zero(device, stream, command->to, command->bytes);
}

tilert_status tilert_replay(tilert_device *device, void *stream, const GraphNode *nodes, int count,
                            void **executable) {
  (void)executable;
  for (int i = 0; i < count; i++) {
    const Recording *recording = nodes[i].part;
    for (Command *command = recording->first; command; command = command->next) {
      TRY(run_recorded(device, stream, command));
    }
  }
  return TILERT_OK;
}
