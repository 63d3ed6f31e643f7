// Events, which order and time streams.
#include <stdlib.h>

#include "runtime/objects.h"

struct tilert_event {
  tilert_device *device;
  void *native;
  atomic_bool is_recorded;
};

tilert_status tilert_event_create(tilert_device *device, tilert_event **event) {
  *event = NULL;
  if (!device) return REFUSE("the device is null");
  tilert_event *made = calloc(1, sizeof *made);
  if (!made) return NO_HOST_MEMORY();
  made->device = device;
  tilert_status status = device->backend->create_event(device, &made->native);
  if (status == TILERT_OK) {
    *event = made;
  } else {
    free(made);
  }
  return status;
}

void tilert_event_destroy(tilert_event *event) {
  if (event) event->device->backend->destroy_event(event->device, event->native);
  free(event);
}

tilert_status tilert_event_record(tilert_event *event, tilert_stream *stream) {
  if (!event || !stream || event->device != stream->device) {
    return REFUSE("the event and the stream must belong to one device");
  }
  TRY(event->device->backend->record(event->device, stream->native, event->native));
  atomic_store(&event->is_recorded, true);
  return TILERT_OK;
}

tilert_status tilert_event_wait(tilert_event *event) {
  if (!event) return REFUSE("the event is null");
  const Backend *backend = event->device->backend;
  return backend->wait_event ? backend->wait_event(event->device, event->native) : TILERT_OK;
}

tilert_status tilert_stream_wait(tilert_stream *stream, tilert_event *event) {
  if (!stream || !event) return REFUSE("the stream or the event is null");
  tilert_device *device = stream->device;
  bool is_kin =
      device->properties.is_host ? device == event->device : device->kind == event->device->kind;
  return is_kin ? device->backend->follow(device, stream->native, event->native)
                : tilert_event_wait(event);
}

tilert_status tilert_event_elapsed(tilert_event *start, tilert_event *stop, double *microseconds) {
  if (!start || !stop || start->device != stop->device || !atomic_load(&start->is_recorded) ||
      !atomic_load(&stop->is_recorded)) {
    return REFUSE("both events must have been recorded, on one device");
  }
  TRY(tilert_event_wait(start));
  TRY(tilert_event_wait(stop));
  return stop->device->backend->elapsed(stop->device, start->native, stop->native, microseconds);
}
