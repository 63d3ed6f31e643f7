// Sends an array through the GPU in chunks. With two streams, one chunk's copies overlap the
// other's kernel. On the CPU each call has ended when it returns, so there is nothing to gain.
#include "common.h"
// Written by tilec.
#include "logistic.h"

enum { CHUNKS = 16, ROUNDS = 1000 };

typedef struct {
  tilert_stream *streams[2];
  float *buffers[2];  // on the device, a chunk each
  float *input;       // pinned, or copies would wait
  int64_t chunk;
} Pipeline;

static double run_chunks(const Pipeline *pipeline, int stream_count, float *output) {
  size_t bytes = (size_t)pipeline->chunk * sizeof(float);
  double start = milliseconds_now();
  for (int i = 0; i < CHUNKS; i++) {
    tilert_stream *stream = pipeline->streams[i % stream_count];
    float *buffer = pipeline->buffers[i % stream_count];
    require(tilert_copy(stream, buffer, pipeline->input + i * pipeline->chunk, bytes));
    require(logistic(stream, buffer, ROUNDS, pipeline->chunk));
    require(tilert_copy(stream, output + i * pipeline->chunk, buffer, bytes));
  }
  for (int i = 0; i < stream_count; i++) require(tilert_synchronize(pipeline->streams[i]));
  return milliseconds_now() - start;
}

static float last_value(float value) {
  for (int round = 0; round < ROUNDS; round++) value = 3.7F * value * (1 - value);
  return value;
}

int main(void) {
  tilert_device *device = open_any_device();
  Pipeline pipeline = {.chunk = tilert_device_properties(device)->is_host ? 1 << 8 : 1 << 21};
  size_t count = CHUNKS * (size_t)pipeline.chunk, bytes = count * sizeof(float);
  float *outputs[2];
  require(tilert_allocate_pinned(device, bytes, (void **)&pipeline.input));
  for (size_t i = 0; i < count; i++) pipeline.input[i] = (float)(i % 999 + 1) / 1001;
  for (int i = 0; i < 2; i++) {
    require(tilert_stream_create(device, &pipeline.streams[i]));
    require(tilert_allocate(device, bytes / CHUNKS, (void **)&pipeline.buffers[i]));
    require(tilert_allocate_pinned(device, bytes, (void **)&outputs[i]));
  }

  run_chunks(&pipeline, 2, outputs[0]);  // loads the kernel
  double one = run_chunks(&pipeline, 1, outputs[0]), two = run_chunks(&pipeline, 2, outputs[1]);
  bool is_right = memcmp(outputs[0], outputs[1], bytes) == 0 &&
                  outputs[1][count - 1] == last_value(pipeline.input[count - 1]);
  printf("one stream %.2f ms, two streams %.2f ms: %.2f times as fast, and %s\n", one, two,
         one / two, is_right ? "right" : "WRONG");

  for (int i = 0; i < 2; i++) {
    tilert_free_pinned(device, outputs[i]);
    tilert_free(device, pipeline.buffers[i]);
    tilert_stream_destroy(pipeline.streams[i]);
  }
  tilert_free_pinned(device, pipeline.input);
  tilert_device_close(device);
  return !is_right;
}
