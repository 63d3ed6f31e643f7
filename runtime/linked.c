// What typed launchers need: modules that load at their first use, and default streams.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/objects.h"

static tilert_module *find_linked(tilert_device *device, const tilert_images *images) {
  tilert_module *module = device->linked;
  while (module && module->linked_images != images) module = module->next_linked;
  return module;
}

static tilert_status link_once(tilert_device *device, const tilert_images *images,
                               tilert_module **module) {
  if ((*module = find_linked(device, images))) return TILERT_OK;
  TRY(tilert_module_load_images(device, images, module));
  (*module)->linked_images = images;
  (*module)->next_linked = device->linked;
  device->linked = *module;
  return TILERT_OK;
}

tilert_status tilert_linked_kernel(tilert_device *device, const tilert_images *images, int index,
                                   tilert_kernel **kernel) {
  *kernel = NULL;
  if (!device) return REFUSE("the device is null");
  tilert_module *module = find_linked(device, images);
  if (!module) {
    pthread_mutex_lock(&device->tuning_lock);
    tilert_status status = link_once(device, images, &module);
    pthread_mutex_unlock(&device->tuning_lock);
    TRY(status);
  }
  *kernel = tilert_module_kernel(module, index);
  return *kernel ? TILERT_OK : REFUSE("the module has no kernel %d", index);
}

// A null stream names no device, so these are the runtime's only objects that no caller holds.
typedef struct Default {
  Place place;
  tilert_stream *stream;
  struct Default *next;
} Default;

static Default *_Atomic default_streams;
static pthread_mutex_t defaults_lock = PTHREAD_MUTEX_INITIALIZER;

static tilert_stream *find_default(const Place *place) {
  const Default *each = default_streams;
  while (each && (each->place.kind != place->kind || each->place.ordinal != place->ordinal)) {
    each = each->next;
  }
  return each ? each->stream : NULL;
}

static tilert_status open_default_once(const Place *place, tilert_stream **stream) {
  if ((*stream = find_default(place))) return TILERT_OK;
  char name[32] = "cpu";
  if (place->kind) snprintf(name, sizeof name, "%s:%d", place->kind, place->ordinal);
  tilert_device *device;
  TRY(tilert_device_open(name, &device));
  Default *added = malloc(sizeof *added);
  tilert_status status = added ? tilert_stream_wrap(device, NULL, stream) : NO_HOST_MEMORY();
  if (status == TILERT_OK) {
    *added = (Default){*place, *stream, default_streams};
    default_streams = added;
  } else {
    free(added);
    tilert_device_close(device);
  }
  return status;
}

tilert_status tilert_default_stream(const void *tensor, tilert_stream **stream) {
  Place place = tilert_locate(tensor);
  if (!(*stream = find_default(&place))) {
    pthread_mutex_lock(&defaults_lock);
    tilert_status status = open_default_once(&place, stream);
    pthread_mutex_unlock(&defaults_lock);
    TRY(status);
  }
  if (!place.context || place.context == (*stream)->device->context) return TILERT_OK;
  *stream = NULL;
  return REFUSE("a tensor outside the primary context needs a stream; see tilert_device_wrap");
}

tilert_status tilert_synchronize_defaults(void) {
  for (const Default *each = default_streams; each; each = each->next) {
    TRY(tilert_synchronize(each->stream));
  }
  return TILERT_OK;
}

tilert_status tilert_launch_linked(tilert_stream *stream, const tilert_images *images, int index,
                                   const uint64_t *inputs, const void *tensor) {
  tilert_stream *used = stream;
  if (!stream) TRY(tilert_default_stream(tensor, &used));
  tilert_kernel *kernel;
  TRY(tilert_linked_kernel(used->device, images, index, &kernel));
  TRY(tilert_launch(used, kernel, inputs, TILERT_BEST));
  return !stream && used->device->properties.is_host ? tilert_synchronize(used) : TILERT_OK;
}
