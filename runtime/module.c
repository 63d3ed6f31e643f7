// Loads the image that suits a device, and finds kernels in it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/choices.h"
#include "runtime/objects.h"

static tilert_status check_images(const tilert_images *images) {
  if (images->version > MANIFEST_VERSION) {
    return FAIL(TILERT_BAD_MODULE,
                "a newer tilec wrote this: it is version %u, and this runtime reads %d",
                images->version, MANIFEST_VERSION);
  }
  bool whole = images->version > 0 && images->image_count > 0 && images->images;
  for (uint32_t i = 0; whole && i < images->image_count; i++) whole = images->images[i].manifest;
  return whole ? TILERT_OK : FAIL(TILERT_BAD_MODULE, "the list of images is damaged");
}

static tilert_status choose_image(tilert_module *module, const tilert_images *images) {
  TRY(check_images(images));
  const tilert_device *device = module->device;
  char offered[512] = "";
  int best = 0;
  for (uint32_t i = 0; i < images->image_count; i++) {
    Manifest manifest;
    TRY(tilert_parse_manifest(images->images[i].manifest, &manifest));
    bool is_kin = strcmp(manifest.backend, device->kind) == 0;
    int rating = is_kin ? device->backend->rate(device, &images->images[i], &manifest) : 0;
    size_t used = strlen(offered);
    snprintf(offered + used, sizeof offered - used, is_kin ? "%s%s %s (%s)" : "%s%s %s",
             i ? ", " : "", manifest.backend, manifest.arch, tilert_message());
    if (rating <= best) {
      tilert_free_manifest(&manifest);
      continue;
    }
    best = rating;
    tilert_free_manifest(&module->manifest);
    module->manifest = manifest;
    module->image = images->images[i];
  }
  if (best > 0) return TILERT_OK;
  return FAIL(TILERT_NO_IMAGE,
              "no code for device %s: the module holds %s; compile it with --arch %s",
              device->properties.name, offered, device->properties.arch);
}

// Site numbers are never used again, so a late report cannot name another module's line.
static tilert_status enrol(tilert_module *module) {
  tilert_device *device = module->device;
  pthread_mutex_lock(&device->lock);
  bool has_room = device->next_site < UINT32_MAX - MAX_SITES;
  if (has_room) {
    module->first_site = device->next_site;
    device->next_site += (uint32_t)module->manifest.site_count;
    module->next = device->modules;
    device->modules = module;
  }
  pthread_mutex_unlock(&device->lock);
  return has_room ? TILERT_OK
                  : FAIL(TILERT_OUT_OF_MEMORY, "this device has loaded too many modules");
}

static tilert_status prepare_module(tilert_module *module, const tilert_images *images) {
  TRY(choose_image(module, images));
  if (module->device->properties.is_host && !module->image.entries && module->image.code) {
    TRY(tilert_open_embedded(&module->file, &module->image));
  }
  Manifest *manifest = &module->manifest;
  for (int i = 0; i < manifest->kernel_count; i++) manifest->kernels[i].module = module;
  module->units = calloc((size_t)manifest->unit_count + 1, sizeof *module->units);
  return module->units ? enrol(module) : NO_HOST_MEMORY();
}

// Loads `images`, or else the file in `bytes`, which it takes over.
static tilert_status create_module(tilert_device *device, const tilert_images *images, char *bytes,
                                   size_t size, tilert_module **result) {
  tilert_module *module = calloc(1, sizeof *module);
  if (!module) {
    free(bytes);
    return NO_HOST_MEMORY();
  }
  module->device = device;
  pthread_mutex_init(&module->lock, NULL);
  tilert_status status = images ? TILERT_OK : tilert_open_file(&module->file, bytes, size);
  if (status == TILERT_OK) status = prepare_module(module, images ? images : module->file.images);
  if (status == TILERT_OK) {
    *result = module;
  } else {
    tilert_module_unload(module);
  }
  return status;
}

tilert_status tilert_module_load_images(tilert_device *device, const tilert_images *images,
                                        tilert_module **module) {
  *module = NULL;
  if (!device || !images) return REFUSE("loading needs a device and images");
  return create_module(device, images, NULL, 0, module);
}

tilert_status tilert_module_load_bytes(tilert_device *device, const void *bytes, size_t size,
                                       tilert_module **module) {
  *module = NULL;
  if (!device || !bytes) return REFUSE("loading needs a device and bytes");
  char *copy = calloc(size + 1, 1);
  if (!copy) return NO_HOST_MEMORY();
  return create_module(device, NULL, memcpy(copy, bytes, size), size, module);
}

tilert_status tilert_module_load(tilert_device *device, const char *path, tilert_module **module) {
  *module = NULL;
  if (!device || !path) return REFUSE("loading needs a device and a path");
  char *bytes;
  size_t size;
  tilert_status status = tilert_read_file(path, &bytes, &size);
  if (status == TILERT_OK) status = create_module(device, NULL, bytes, size, module);
  if (status != TILERT_OK) tilert_prefix_message("%s: ", path);
  return status;
}

void tilert_module_unload(tilert_module *module) {
  if (!module) return;
  tilert_device *device = module->device;
  pthread_mutex_lock(&device->lock);
  tilert_module **link = &device->modules;
  while (*link && *link != module) link = &(*link)->next;
  if (*link) *link = module->next;
  atomic_fetch_add(&device->epoch, 1);
  pthread_mutex_unlock(&device->lock);
  if (module->units && device->backend->unload) device->backend->unload(module);
  for (int i = 0; i < module->manifest.kernel_count; i++) {
    tilert_forget_choices(&module->manifest.kernels[i]);
  }
  free(module->units);
  tilert_free_manifest(&module->manifest);
  tilert_close_file(&module->file);
  pthread_mutex_destroy(&module->lock);
  free(module);
}

tilert_status tilert_load_configuration(tilert_module *module, Configuration *configuration) {
  if (atomic_load(&configuration->loaded)) return TILERT_OK;
  tilert_status status = TILERT_OK;
  pthread_mutex_lock(&module->lock);
  if (!atomic_load(&configuration->loaded)) {
    status = module->device->backend->load(module, configuration);
    atomic_store(&configuration->loaded, status == TILERT_OK);
  }
  pthread_mutex_unlock(&module->lock);
  return status;
}

tilert_kernel *tilert_module_kernel(const tilert_module *module, int index) {
  if (index < 0 || index >= module->manifest.kernel_count) return NULL;
  tilert_kernel *kernel = &module->manifest.kernels[index];
  return strstr(kernel->signature.name, BROOD_SUFFIX) ? NULL : kernel;
}

static tilert_kernel *only_own_kernel(const Manifest *manifest) {
  tilert_kernel *own = NULL;
  for (int i = 0; i < manifest->kernel_count; i++) {
    const tilert_signature *signature = &manifest->kernels[i].signature;
    if (signature->imported) continue;
    if (!own) own = &manifest->kernels[i];
    if (strcmp(own->signature.name, signature->name) != 0) return NULL;
  }
  return own;
}

tilert_status tilert_module_find(const tilert_module *module, const char *name,
                                 tilert_kernel **kernel) {
  if (!module) return REFUSE("the module is null");
  const Manifest *manifest = &module->manifest;
  *kernel = name ? tilert_first_named(manifest, name) : only_own_kernel(manifest);
  if (*kernel) return TILERT_OK;
  if (manifest->kernel_count == 0) return REFUSE("the module has no kernel");
  tilert_set_message(name ? "there is no kernel '%s'; the module has" : "name one of the kernels:",
                     name);
  for (int i = 0; tilert_module_kernel(module, i); i++) {
    const char *other = manifest->kernels[i].signature.name;
    if (tilert_first_named(manifest, other) != &manifest->kernels[i]) continue;
    tilert_append_message("%s %s", i ? "," : "", other);
  }
  return TILERT_REFUSED;
}

const tilert_signature *tilert_kernel_signature(const tilert_kernel *kernel) {
  return &kernel->signature;
}

bool tilert_input_decides(const tilert_kernel *kernel, int input) { return kernel->masks[input]; }

const char *tilert_configuration_text(const tilert_kernel *kernel, int configuration) {
  if (configuration < 0 || configuration >= kernel->signature.configuration_count) return NULL;
  return kernel->configurations[configuration].text;
}

tilert_status tilert_stage_occupancy(tilert_kernel *kernel, int configuration, int stage,
                                     tilert_occupancy *occupancy) {
  if (!kernel || !tilert_configuration_text(kernel, configuration)) {
    return REFUSE("there is no configuration %d", configuration);
  }
  Configuration *chosen = &kernel->configurations[configuration];
  if (stage < 0 || stage >= chosen->stage_count) return REFUSE("there is no stage %d", stage);
  *occupancy =
      (tilert_occupancy){.threads = chosen->stages[stage].threads, .blocks_per_processor = 1};
  tilert_device *device = kernel->module->device;
  if (!device->backend->occupancy) return TILERT_OK;
  TRY(tilert_load_configuration(kernel->module, chosen));
  return device->backend->occupancy(device, &chosen->stages[stage], occupancy);
}
