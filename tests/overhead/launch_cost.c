// The host time of a warm launch, beside bare calls of cuLaunchKernel with the same arguments. Each
// launch has other addresses than the last. It prints nanoseconds: NAME, typed, bare.
#include "tests/overhead/common.h"
// Written by tilec.
#include "argmax.h"
#include "axpy.h"
#include "runtime/objects.h"

// A batch fits the driver's queue, so that no launch waits for the GPU.
enum { BATCH = 200, BATCHES = 201, MOST_STAGES = 8, LONG_ROW = 1 << 18 };

typedef struct {
  const Stage *stage;
  unsigned blocks;
  uint64_t arguments[MAX_STAGE_PARAMETERS + 1];
  void *pointers[MAX_STAGE_PARAMETERS + 1];
} Bare;

static Bare bares[MOST_STAGES];
static int bare_count;
static float *x, *y;
static __typeof__(cuLaunchKernel) *launch_kernel;

static tilert_status note_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                 uint64_t *arguments, bool early) {
  (void)device, (void)stream, (void)early;
  if (bare_count == MOST_STAGES) return TILERT_REFUSED;
  Bare *bare = &bares[bare_count++];
  *bare = (Bare){.stage = stage, .blocks = (unsigned)blocks};
  memcpy(bare->arguments, arguments, (size_t)stage->parameter_count * sizeof *arguments);
  for (int i = 0; i <= stage->parameter_count; i++) bare->pointers[i] = &bare->arguments[i];
  return TILERT_OK;
}

typedef tilert_status Launch(tilert_stream *stream, int turn);

static tilert_status launch_bare(tilert_stream *stream, int turn) {
  (void)turn;
  GpuResult result = 0;
  for (Bare *bare = bares; bare < bares + bare_count; bare++) {
    result |=
        launch_kernel(bare->stage->function, bare->blocks, 1, 1, (unsigned)bare->stage->threads, 1,
                      1, 0, stream->native, bare->pointers, NULL);
  }
  return result ? TILERT_DRIVER_ERROR : TILERT_OK;
}

static tilert_status launch_axpy(tilert_stream *stream, int turn) {
  return axpy(stream, (float)turn, x + 64 * turn, y + 64 * turn, 1024);
}

static tilert_status launch_rows(tilert_stream *stream, int turn) {
  return argmax(stream, x + 64 * turn, (int64_t *)y + 64 * turn, 16, 256, 1);
}

static tilert_status launch_long_row(tilert_stream *stream, int turn) {
  return argmax(stream, x + 64 * turn, (int64_t *)y + 64 * turn, 1, LONG_ROW, 1);
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(tilert_stream *stream, const char *name, Launch *launch) {
  require(launch(stream, 0));
  const Backend *real = stream->device->backend;
  Backend spy = *real;
  spy.launch = note_launch;
  bare_count = 0;
  stream->device->backend = &spy;
  require(launch(stream, 0));
  stream->device->backend = real;
  double times[2][BATCHES];
  for (int batch = 0; batch < 2 * BATCHES; batch++) {
    Launch *timed = batch % 2 ? launch_bare : launch;
    require(tilert_synchronize(stream));
    double start = milliseconds_now();
    for (int turn = 0; turn < BATCH; turn++) require(timed(stream, turn));
    times[batch % 2][batch / 2] = (milliseconds_now() - start) * 1e6 / BATCH;
  }
  for (int i = 0; i < 2; i++) qsort(times[i], BATCHES, sizeof(double), by_value);
  printf("%s\t%.0f\t%.0f\n", name, times[0][BATCHES / 2], times[1][BATCHES / 2]);
}

int main(void) {
  tilert_device *device;
  tilert_stream *own, *wrapped;
  size_t bytes = 2 * sizeof(float) * LONG_ROW;
  require(tilert_device_open("cuda", &device));
  require(tilert_stream_create(device, &own));
  require(tilert_stream_wrap(device, tilert_stream_native(own), &wrapped));
  require(tilert_allocate(device, bytes, (void **)&x));
  require(tilert_allocate(device, bytes, (void **)&y));
  require(tilert_zero(own, x, bytes));
  require(tilert_zero(own, y, bytes));
  launch_kernel = FROM_DRIVER(cuLaunchKernel);
  FROM_DRIVER(cuCtxPushCurrent_v2)(tilert_device_native(device));  // a bare launch needs it
  StandIn *pretender = driver_symbol("stand_in");
  if (pretender) pretender->discards_launches = true;
  compare(own, "axpy", launch_axpy);
  compare(own, "argmax of short rows", launch_rows);
  compare(own, "argmax of one long row", launch_long_row);
  compare(wrapped, "the same on a wrapped stream", launch_long_row);
  return tilert_synchronize(own) != TILERT_OK;
}
