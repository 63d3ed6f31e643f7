// Sorts random numbers by `spawn`, and checks and times that against the C library's qsort.
#include "../common.h"
// Written by tilec.
#include "sort.h"

static const char usage[] = "usage: sort [COUNT [DISTINCT_VALUES]]\n";

enum { ROUNDS = 5 };

static int compare(const void *left, const void *right) {
  int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
  return (a > b) - (a < b);
}

// Gives the best time of a few, and leaves the sorted numbers in `result`.
static double time_sort(tilert_device *device, const int32_t *numbers, int32_t *result,
                        int64_t count) {
  size_t bytes = (size_t)count * sizeof *numbers;
  tilert_stream *stream;
  int32_t *data, *spare;
  require(tilert_stream_create(device, &stream));
  require(tilert_allocate(device, bytes, (void **)&data));
  require(tilert_allocate(device, bytes, (void **)&spare));
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    require(tilert_copy(stream, data, numbers, bytes));
    require(tilert_synchronize(stream));
    double start = milliseconds_now();
    require(sort(stream, data, spare, 0, count, count));
    require(tilert_synchronize(stream));
    double taken = milliseconds_now() - start;
    if (round == 0 || taken < best) best = taken;
  }
  require(tilert_copy(stream, result, data, bytes));
  require(tilert_synchronize(stream));
  tilert_free(device, data);
  tilert_free(device, spare);
  tilert_stream_destroy(stream);
  return best;
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "--help") == 0) fputs(usage, stdout), exit(0);
  if (argc > 3) fputs(usage, stderr), exit(2);
  int64_t count = argc > 1 ? read_count("COUNT", argv[1], 1, INT32_MAX) : 1000000;
  int64_t distinct = argc > 2 ? read_count("DISTINCT_VALUES", argv[2], 1, INT32_MAX) : INT32_MAX;
  tilert_device *device = open_any_device();
  int32_t *numbers, *result;
  size_t bytes = (size_t)count * sizeof *numbers;
  require(tilert_allocate_pinned(device, bytes, (void **)&numbers));
  require(tilert_allocate_pinned(device, bytes, (void **)&result));
  for (int64_t i = 0; i < count; i++) numbers[i] = (int32_t)(random() % distinct - distinct / 2);

  double ours = time_sort(device, numbers, result, count), start = milliseconds_now();
  qsort(numbers, (size_t)count, sizeof *numbers, compare);
  double theirs = milliseconds_now() - start;
  bool agree = memcmp(numbers, result, bytes) == 0;
  printf("%lld numbers in %.2f ms; qsort takes %.2f ms, and %s\n", (long long)count, ours, theirs,
         agree ? "agrees" : "DISAGREES");
  tilert_free_pinned(device, numbers);
  tilert_free_pinned(device, result);
  tilert_device_close(device);
  return !agree;
}
