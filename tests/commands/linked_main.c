// Calls the launchers of linked_kernels.tile, and of two more modules that hold one kernel with
// other constants. It is C99 and C++ at once, and prints what it got.
#include <inttypes.h>
#include <stdio.h>

#include "kernels.h"
#include "three.h"
#include "two.h"

static void report(tilert_status status) {
  if (status != TILERT_OK) printf("status %d: %s\n", (int)status, tilert_message());
}

static void pass_scalars(void) {
  int64_t whole[5];
  double real[2];
  report(scalars(NULL, true, INT32_MIN, UINT32_MAX, INT64_MIN, UINT64_MAX - 1, 0.125F, 1e300, whole,
                 real));
  for (int i = 0; i < 5; i++) printf("%" PRId64 " ", whole[i]);
  printf("%g %g\n", real[0], real[1]);
  scalars_arguments arguments = scalars_defaults();
  arguments.whole = whole;
  arguments.real = real;
  report(scalars_with(NULL, &arguments));
  printf("defaults %g %.17g\n", real[0], real[1]);
}

static void pass_tensors(tilert_stream *stream) {
  const float x[] = {0, 9, 0, 9, 0, 9}, bias[] = {10, 20, 30};
  const uint16_t narrow[] = {0, 0};
  float y[3] = {0};
  report(shift_f32(stream, x, 6, 2, bias, y, 2, 1, 3));
  printf("%g %g %g\n", y[0], y[1], y[2]);
  report(shift_bf16(stream, narrow, 2, 1, NULL, y, 5, 1, 2));
  printf("%g %g %g\n", y[0], y[1], y[2]);
  report(shift_f32(stream, x, 4, 1, NULL, y, 1, 0, 4));
}

static void use_a_graph(tilert_device *device, tilert_stream *stream) {
  int32_t y = 1;
  two_scale_arguments arguments = {&y};
  tilert_binding binding;
  tilert_graph *graph;
  int node;
  report(two_scale_bind(device, &arguments, &binding));
  report(tilert_graph_create(device, &graph));
  report(
      tilert_graph_add_kernel(graph, binding.kernel, binding.inputs, TILERT_BEST, NULL, 0, &node));
  report(tilert_capture_begin(stream));
  report(three_scale(stream, &y));
  report(tilert_capture_end(stream, graph, &node, 1, NULL));
  for (int i = 0; i < 2; i++) report(tilert_graph_launch(graph, stream));
  printf("%d\n", (int)y);
  tilert_graph_destroy(graph);
}

int main(void) {
  tilert_device *device;
  tilert_stream *stream;
  if (tilert_device_open("auto", &device) || tilert_stream_create(device, &stream)) return 1;
  pass_scalars();
  pass_tensors(stream);
  use_a_graph(device, stream);
  float x = 0, y;
  report(take(NULL, &x, 1, &y, 1));
  report(nothing(NULL));
  report(tilert_synchronize(NULL));
  tilert_stream_destroy(stream);
  tilert_device_close(device);
  return 0;
}
