// Devices and their streams.
#include <stdlib.h>
#include <string.h>

#include "runtime/objects.h"
#include "runtime/reports.h"
#include "runtime/scratch.h"

static const Backend *find_backend(const char *name, size_t length) {
  static const Backend *const backends[] = {&tilert_cuda_backend, &tilert_cpu_backend,
                                            &tilert_ref_backend, &tilert_sim_backend};
  for (int i = 0; i < COUNT_OF(backends); i++) {
    const char *known = backends[i]->name;
    if (strlen(known) == length && memcmp(known, name, length) == 0) return backends[i];
  }
  return NULL;
}

static bool variable_is(const char *name, const char *value) {
  const char *set = getenv(name);
  return set && strcmp(set, value) == 0;
}

static tilert_status create_device(const char *name, void *context, tilert_device **result) {
  size_t length = strcspn(name, ":");
  const Backend *backend = find_backend(name, length);
  if (!backend) return REFUSE("unknown device '%s'; use auto, cpu, cuda:N, ref or sim:ARCH", name);
  tilert_device *device = calloc(1, sizeof *device);
  if (!device) return NO_HOST_MEMORY();
  device->backend = backend;
  device->next_site = 1;
  device->logs_tuning = variable_is("TILERT_LOG", "tune");
  atomic_init(&device->tunes, !variable_is("TILERT_TUNE", "off"));
  pthread_mutex_init(&device->lock, NULL);
  pthread_mutex_init(&device->tuning_lock, NULL);
  tilert_status status = backend->open(device, name[length] ? name + length + 1 : NULL, context);
  if (status == TILERT_OK && backend->create_stream) {
    status = backend->create_stream(device, &device->service_stream);
  }
  if (status == TILERT_OK) {
    *result = device;
  } else {
    tilert_device_close(device);
  }
  return status;
}

tilert_status tilert_device_open(const char *name, tilert_device **device) {
  *device = NULL;
  if (name && strcmp(name, "auto") != 0) return create_device(name, NULL, device);
  tilert_status status = create_device("cuda", NULL, device);
  return status == TILERT_NO_DEVICE ? create_device("cpu", NULL, device) : status;
}

tilert_status tilert_device_wrap(const char *backend, void *context, tilert_device **device) {
  *device = NULL;
  if (!backend || !context) return REFUSE("wrapping needs a back end and a context");
  return create_device(backend, context, device);
}

void tilert_device_close(tilert_device *device) {
  if (!device) return;
  tilert_free_graph_memory(device);
  tilert_free_reports(device, &device->graph_reports);
  if (device->service_stream) device->backend->destroy_stream(device, device->service_stream);
  device->backend->close(device);
  pthread_mutex_destroy(&device->lock);
  pthread_mutex_destroy(&device->tuning_lock);
  free(device);
}

const tilert_properties *tilert_device_properties(const tilert_device *device) {
  return &device->properties;
}

void tilert_set_tuning(tilert_device *device, bool on) { atomic_store(&device->tunes, on); }

void tilert_set_printer(tilert_device *device, tilert_printer *printer, void *user) {
  pthread_mutex_lock(&device->lock);
  device->printer = printer;
  device->printer_user = user;
  pthread_mutex_unlock(&device->lock);
}

tilert_status tilert_allocate(tilert_device *device, size_t bytes, void **memory) {
  *memory = NULL;
  if (!device) return REFUSE("the device is null");
  return device->backend->allocate(device, MEMORY_DEVICE, bytes ? bytes : 1, memory);
}

void tilert_free(tilert_device *device, void *memory) {
  if (memory) device->backend->release(device, MEMORY_DEVICE, memory);
}

tilert_status tilert_stream_wrap(tilert_device *device, void *native, tilert_stream **stream) {
  *stream = NULL;
  if (!device) return REFUSE("the device is null");
  *stream = calloc(1, sizeof **stream);
  if (!*stream) return NO_HOST_MEMORY();
  (*stream)->device = device;
  (*stream)->native = native;
  pthread_mutex_init(&(*stream)->lock, NULL);
  return TILERT_OK;
}

tilert_status tilert_stream_create(tilert_device *device, tilert_stream **stream) {
  TRY(tilert_stream_wrap(device, NULL, stream));
  if (!device->backend->create_stream) return TILERT_OK;
  tilert_status status = device->backend->create_stream(device, &(*stream)->native);
  (*stream)->owns_native = status == TILERT_OK;
  if (status != TILERT_OK) {
    tilert_stream_destroy(*stream);
    *stream = NULL;
  }
  return status;
}

void tilert_stream_destroy(tilert_stream *stream) {
  if (!stream) return;
  tilert_device *device = stream->device;
  tilert_free_scratches(stream);
  tilert_free_reports(device, &stream->reports);
  tilert_free(device, stream->queue);
  if (stream->owns_native) device->backend->destroy_stream(device, stream->native);
  pthread_mutex_destroy(&stream->lock);
  free(stream);
}

void *tilert_stream_native(const tilert_stream *stream) { return stream->native; }

tilert_status tilert_copy(tilert_stream *stream, void *to, const void *from, size_t bytes) {
  if (!stream) return REFUSE("the stream is null");
  if (bytes == 0) return TILERT_OK;
  if (!to || !from) return REFUSE("a side of the copy is null");
  return stream->device->backend->copy(stream->device, stream->native, to, from, bytes);
}

tilert_status tilert_wait(tilert_device *device, void *stream) {
  return device->backend->wait ? device->backend->wait(device, stream) : TILERT_OK;
}

tilert_status tilert_fetch(tilert_device *device, void *stream, void *to, const void *from,
                           size_t bytes) {
  TRY(device->backend->copy(device, stream, to, from, bytes));
  return tilert_wait(device, stream);
}

tilert_status tilert_find_capture(tilert_stream *stream, Capture *capture) {
  *capture = (Capture){0};
  const Backend *backend = stream->device->backend;
  return backend->find_capture ? backend->find_capture(stream->device, stream->native, capture)
                               : TILERT_OK;
}

static tilert_status synchronize_locked(tilert_stream *stream) {
  Capture capture;
  TRY(tilert_find_capture(stream, &capture));
  if (capture.graph)
    return FAIL(TILERT_CAPTURING, "a stream cannot be waited for during its capture");
  TRY(tilert_wait(stream->device, stream->native));
  tilert_status status = tilert_collect_reports(stream);
  if (status == TILERT_FAULT) stream->spoiled = true;
  tilert_collect_graph_memory(stream->device);
  return status;
}

tilert_status tilert_synchronize(tilert_stream *stream) {
  if (!stream) return REFUSE("the stream is null");
  pthread_mutex_lock(&stream->lock);
  tilert_status status = synchronize_locked(stream);
  pthread_mutex_unlock(&stream->lock);
  return status;
}
