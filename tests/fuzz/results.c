// Fuzzes the reader of tuning files, and distils whatever it accepts.
#define _GNU_SOURCE 1
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/tilerun/distil.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void distil_all(const Results *results) {
  const Result **found = calloc((size_t)results->count + 1, sizeof *found);
  int count = 0;
  for (int i = 0; i < results->count; i++) {
    if (results->items[i].count > 0) found[count++] = &results->items[i];
  }
  Text rule = {0};
  if (count > 0) distil(found, count, &rule);
  free(rule.bytes);
  free(found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int file = memfd_create("results", 0);
  if (write(file, data, size) != (ssize_t)size) abort();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  Results results;
  if (tilert_read_results(path, &results) == TILERT_OK) distil_all(&results);
  free(results.memory);
  close(file);
  return 0;
}
