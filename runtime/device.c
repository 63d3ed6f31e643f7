// Devices, their memory and their streams.
#include <stdlib.h>
#include <string.h>

#include "runtime/gpu.h"
#include "runtime/prepared.h"
#include "runtime/reports.h"
#include "runtime/scratch.h"
#include "runtime/trace.h"

static const Vendor *const vendors[] = {&tilert_cuda_vendor, &tilert_hip_vendor};

static bool spells(const char *name, size_t length, const char *known) {
  return strlen(known) == length && memcmp(known, name, length) == 0;
}

static const char *find_kind(const char *name, size_t length, const Vendor **vendor) {
  static const char hosts[][4] = {"cpu", "ref", "sim"};
  for (int i = 0; i < COUNT_OF(vendors); i++) {
    *vendor = vendors[i];
    if (spells(name, length, vendors[i]->name)) return vendors[i]->name;
  }
  *vendor = NULL;
  for (int i = 0; i < COUNT_OF(hosts); i++) {
    if (spells(name, length, hosts[i])) return hosts[i];
  }
  return NULL;
}

tilert_status tilert_device_count(const char *backend, int *count) {
  *count = 0;
  const Vendor *vendor;
  if (!backend || !find_kind(backend, strlen(backend), &vendor)) {
    return REFUSE("unknown back end; use cuda, hip or cpu");
  }
  *count = 1;
  return vendor ? tilert_count_gpus(vendor, count) : TILERT_OK;
}

Place tilert_locate(const void *address) {
  for (int i = 0; address && i < COUNT_OF(vendors); i++) {
    Place place = {.kind = vendors[i]->name};
    place.ordinal = vendors[i]->locate(address, &place.context);
    if (place.ordinal >= 0) return place;
  }
  return (Place){0};
}

static tilert_status create_device(const char *name, void *context, tilert_device **result) {
  size_t length = strcspn(name, ":");
  const Vendor *vendor;
  const char *kind = find_kind(name, length, &vendor);
  if (!kind) {
    return REFUSE("unknown device '%s'; use auto, cpu, cuda:N, hip:N, ref or sim:ARCH", name);
  }
  tilert_device *device = calloc(1, sizeof *device);
  if (!device) return NO_HOST_MEMORY();
  const Backend *backend = device->backend = vendor ? &tilert_gpu_backend : &tilert_host_backend;
  device->vendor = vendor;
  device->kind = kind;
  device->next_site = 1;
  const char *tunes = getenv("TILERT_TUNE");
  atomic_init(&device->tunes, !tunes || strcmp(tunes, "off") != 0);
  pthread_mutex_init(&device->lock, NULL);
  pthread_mutex_init(&device->tuning_lock, NULL);
  tilert_status status = backend->open(device, name[length] ? name + length + 1 : NULL, context);
  if (status == TILERT_OK) status = backend->create_stream(device, &device->service_stream);
  if (status == TILERT_OK) status = tilert_configure_tuning(device, NULL);
  if (status == TILERT_OK) status = tilert_start_trace(device);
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
  for (int i = 0; i < COUNT_OF(vendors); i++) {
    tilert_status status = create_device(vendors[i]->name, NULL, device);
    if (status != TILERT_NO_DEVICE) return status;
  }
  return create_device("cpu", NULL, device);
}

tilert_status tilert_device_wrap(const char *backend, void *context, tilert_device **device) {
  *device = NULL;
  if (!backend || !context) return REFUSE("wrapping needs a back end and a context");
  return create_device(backend, context, device);
}

void tilert_device_close(tilert_device *device) {
  if (!device) return;
  for (tilert_module *module = device->linked, *next; module; module = next) {
    next = module->next_linked;
    tilert_module_unload(module);
  }
  free((void *)device->tuning.cache);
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

void *tilert_device_native(const tilert_device *device) { return device->context; }

tilert_status tilert_enable_peer(tilert_device *device, tilert_device *peer) {
  if (!device || !peer || device->kind != peer->kind) {
    return REFUSE("peers must be two devices of one kind");
  }
  return device->vendor ? device->backend->enable_peer(device, peer) : TILERT_OK;
}

void tilert_set_printer(tilert_device *device, tilert_printer *printer, void *user) {
  pthread_mutex_lock(&device->lock);
  device->printer = printer;
  device->printer_user = user;
  pthread_mutex_unlock(&device->lock);
}

static tilert_status allocate_kind(tilert_device *device, MemoryKind kind, size_t bytes,
                                   void **memory) {
  *memory = NULL;
  if (!device) return REFUSE("the device is null");
  return device->backend->allocate(device, kind, bytes ? bytes : 1, memory);
}

tilert_status tilert_allocate(tilert_device *device, size_t bytes, void **memory) {
  return allocate_kind(device, MEMORY_DEVICE, bytes, memory);
}

tilert_status tilert_allocate_managed(tilert_device *device, size_t bytes, void **memory) {
  return allocate_kind(device, MEMORY_MANAGED, bytes, memory);
}

tilert_status tilert_allocate_pinned(tilert_device *device, size_t bytes, void **memory) {
  return allocate_kind(device, MEMORY_MAPPED, bytes, memory);
}

void tilert_free_pinned(tilert_device *device, void *memory) {
  if (memory) device->backend->release(device, MEMORY_MAPPED, memory);
}

void tilert_free(tilert_device *device, void *memory) {
  if (memory) device->backend->release(device, MEMORY_DEVICE, memory);
}

tilert_status tilert_stream_wrap(tilert_device *device, void *native, tilert_stream **stream) {
  *stream = NULL;
  if (!device) return REFUSE("the device is null");
  if (native && device->properties.is_host) return REFUSE("the host has no streams to wrap");
  *stream = calloc(1, sizeof **stream);
  if (!*stream) return NO_HOST_MEMORY();
  (*stream)->device = device;
  (*stream)->native = native;
  pthread_mutex_init(&(*stream)->lock, NULL);
  return TILERT_OK;
}

tilert_status tilert_stream_create(tilert_device *device, tilert_stream **stream) {
  TRY(tilert_stream_wrap(device, NULL, stream));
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
  tilert_free_prepared(stream);
  tilert_free_scratches(stream);
  tilert_free_reports(device, &stream->reports);
  tilert_free(device, stream->queue);
  if (stream->owns_native) device->backend->destroy_stream(device, stream->native);
  pthread_mutex_destroy(&stream->lock);
  free(stream);
}

void *tilert_stream_native(const tilert_stream *stream) {
  return stream->device->properties.is_host ? NULL : stream->native;
}

tilert_device *tilert_stream_device(const tilert_stream *stream) { return stream->device; }

tilert_status tilert_stream_lend_workspace(tilert_stream *stream, void *memory, size_t bytes) {
  if (!stream) return REFUSE("the stream is null");
  if ((uintptr_t)memory % 256 != 0) return REFUSE("a workspace must be aligned to 256 bytes");
  pthread_mutex_lock(&stream->lock);
  stream->lent = (Block){memory, bytes};
  pthread_mutex_unlock(&stream->lock);
  return TILERT_OK;
}

tilert_status tilert_copy(tilert_stream *stream, void *to, const void *from, size_t bytes) {
  if (!stream) return REFUSE("the stream is null");
  if (bytes == 0) return TILERT_OK;
  if (!to || !from) return REFUSE("a side of the copy is null");
  return stream->device->backend->copy(stream->device, stream->native, to, from, bytes);
}

tilert_status tilert_zero(tilert_stream *stream, void *memory, size_t bytes) {
  if (!stream || (bytes && !memory)) return REFUSE("the stream or the memory is null");
  if (bytes == 0) return TILERT_OK;
  return stream->device->backend->zero(stream->device, stream->native, memory, bytes);
}

tilert_status tilert_prefetch(tilert_stream *stream, const void *memory, size_t bytes,
                              bool to_host) {
  if (!stream || (bytes && !memory)) return REFUSE("the stream or the memory is null");
  const Backend *backend = stream->device->backend;
  if (bytes == 0 || !backend->prefetch) return TILERT_OK;
  return backend->prefetch(stream->device, stream->native, memory, bytes, to_host);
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
  return stream->device->backend->find_capture(stream->device, stream->native, capture);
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
  if (!stream) return tilert_synchronize_defaults();
  pthread_mutex_lock(&stream->lock);
  tilert_status status = synchronize_locked(stream);
  pthread_mutex_unlock(&stream->lock);
  return status;
}
