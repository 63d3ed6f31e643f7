// Fuzzes the readers of module files and manifests, then binds and checks each kernel that loads.
// Plans do not run: they may loop for ever, and read any address.
#define _GNU_SOURCE 1
#include <stdlib.h>
#include <string.h>

#include "runtime/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void bind_and_check(tilert_stream *stream, const tilert_module *module,
                           tilert_kernel *kernel, uint8_t seed) {
  const tilert_signature *signature = tilert_kernel_signature(kernel);
  int64_t shape[TILERT_MAX_RANK];
  for (int axis = 0; axis < TILERT_MAX_RANK; axis++) shape[axis] = seed % 7;
  tilert_argument arguments[TILERT_MAX_PARAMETERS];
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *parameter = &signature->parameters[i];
    tilert_argument number = {.type = TILERT_I64, .value.integer = seed % 2};
    tilert_argument tensor = {
        .kind = parameter->role == TILERT_OUT ? TILERT_PLANNED : TILERT_TENSOR,
        .data = (void *)(uintptr_t)(8 + 8 * seed * i),
        .rank = parameter->rank,
        .shape = shape};
    arguments[i] = parameter->role == TILERT_SCALAR ? number : tensor;
    arguments[i].name = parameter->name;
  }
  tilert_binding binding;
  tilert_bind(module, signature->name, arguments, signature->parameter_count, &binding);
  for (int i = 0; i < signature->input_count; i++) binding.inputs[i] = (uint64_t)8 * (seed + i);
  int count, *list = calloc((size_t)signature->configuration_count + 1, sizeof *list);
  tilert_allowed(kernel, binding.inputs, list, &count);
  tilert_workspace_bytes(kernel, binding.inputs, &(size_t){0});
  tilert_choose(stream, kernel, binding.inputs, &count);  // `ref` follows rules, and never tunes
  free(list);
}

static void load_manifest(const char *text, uint8_t seed) {
  static tilert_host_stage *const entries[1];
  tilert_device *device;
  tilert_module *module;
  tilert_stream *stream;
  if (tilert_device_open("ref", &device) || tilert_stream_create(device, &stream)) abort();
  tilert_image image = {.manifest = text, .entries = entries};
  if (tilert_module_load_images(device, &(tilert_images){1, 1, &image}, &module) == TILERT_OK) {
    tilert_kernel *kernel;
    for (int i = 0; (kernel = tilert_module_kernel(module, i)); i++)
      bind_and_check(stream, module, kernel, seed);
  }
  tilert_module_unload(module);
  tilert_stream_destroy(stream);
  tilert_device_close(device);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (memmem(data, size, "tilec_module", strlen("tilec_module"))) return 0;  // it would be run
  char *text = memcpy(calloc(size + 1, 1), data, size), *unit;
  load_manifest(text, (uint8_t)size);
  if (tilert_cut_unit(text, (int)(size % 2), &unit) == TILERT_OK) free(unit);
  ModuleFile file = {0};
  if (tilert_open_file(&file, text, size) == TILERT_OK) load_manifest(file.only_image.manifest, 1);
  tilert_close_file(&file);
  return 0;
}
