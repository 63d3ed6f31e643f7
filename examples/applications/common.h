// What the applications share.
#ifndef EXAMPLES_APPLICATIONS_COMMON_H
#define EXAMPLES_APPLICATIONS_COMMON_H

#include "tilert.h"

// After tilert.h, which asks the C library for its GNU functions.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline void require(tilert_status status) {
  if (status == TILERT_OK) return;
  fprintf(stderr, "%s\n", tilert_message());
  exit(EXIT_FAILURE);
}

static inline tilert_device *open_any_device(void) {
  tilert_device *device;
  require(tilert_device_open("auto", &device));
  const tilert_properties *properties = tilert_device_properties(device);
  printf("on %s (%s)\n", properties->name, properties->description);
  return device;
}

static inline void *allocate_on(tilert_stream *stream, int64_t count, size_t size) {
  void *memory;
  require(tilert_allocate(tilert_stream_device(stream), (size_t)count * size, &memory));
  return memory;
}

static inline double milliseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#endif
