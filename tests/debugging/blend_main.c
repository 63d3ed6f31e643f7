// Launches blend.tile on the GPU: blend_main MODULE [TENSOR]. That tensor, x or z, is given too
// little memory, which is the one way to make a Tile kernel read out of bounds.
#include "examples/applications/common.h"

enum { ELEMENTS = 1024, TENSORS = 3 };

int main(int count, char **words) {
  if (count < 2) return EXIT_FAILURE;
  tilert_device *device;
  tilert_stream *stream;
  tilert_module *module;
  require(tilert_device_open("cuda:0", &device));
  require(tilert_stream_create(device, &stream));
  require(tilert_module_load(device, words[1], &module));
  const int64_t shape[] = {ELEMENTS};
  const char *names[TENSORS] = {"x", "z", "y"};
  tilert_argument arguments[TENSORS];
  for (int i = 0; i < TENSORS; i++) {
    size_t elements = count > 2 && strcmp(words[2], names[i]) == 0 ? ELEMENTS - 4 : ELEMENTS;
    arguments[i] =
        (tilert_argument){names[i], TILERT_TENSOR, TILERT_F32, .rank = 1, .shape = shape};
    require(tilert_allocate(device, elements * sizeof(float), &arguments[i].data));
  }
  require(tilert_call(stream, module, "blend", arguments, TENSORS));
  require(tilert_synchronize(stream));
  return EXIT_SUCCESS;
}
