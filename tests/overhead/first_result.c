// Prints the milliseconds from a new context to a first result on the host, and that result.
#include "tests/overhead/common.h"
// Written by tilec.
#include "argmax.h"

enum { ROWS = 64, COLUMNS = 1000, PEAK = 777 };

int main(void) {
  static float values[ROWS][COLUMNS] = {[ROWS - 1][PEAK] = 1};
  CudaContext context;
  if (FROM_DRIVER(cuInit)(0) || FROM_DRIVER(cuDevicePrimaryCtxRetain)(&context, 0)) return 1;

  double start = milliseconds_now();
  tilert_device *device;
  tilert_stream *stream;
  void *x, *index;
  int64_t found[ROWS];
  require(tilert_device_open("cuda:0", &device));
  require(tilert_stream_create(device, &stream));
  require(tilert_allocate(device, sizeof values, &x));
  require(tilert_allocate(device, sizeof found, &index));
  require(tilert_copy(stream, x, values, sizeof values));
  require(argmax(stream, x, index, ROWS, COLUMNS, 1));
  require(tilert_copy(stream, found, index, sizeof found));
  require(tilert_synchronize(stream));
  printf("%.2f %s\n", milliseconds_now() - start, found[ROWS - 1] == PEAK ? "right" : "WRONG");
  return 0;
}
