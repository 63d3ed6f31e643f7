// What the applications share.
#ifndef EXAMPLES_APPLICATIONS_COMMON_H
#define EXAMPLES_APPLICATIONS_COMMON_H

#include "tilert.h"

// After tilert.h, which asks the C library for its GNU functions.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline void require(tilert_status status) {
  if (status == TILERT_OK) return;
  fprintf(stderr, "%s\n", tilert_message());
  exit(EXIT_FAILURE);
}

// For a word of the command line. `what` names it in the complaint.
static inline int read_count(const char *what, const char *text, int least, int most) {
  char *end;
  long long count = strtoll(text, &end, 10);
  if (end == text || *end || count < least || count > most)
    errx(2, "%s takes a number from %d to %d, not '%s'", what, least, most, text);
  return (int)count;
}

static inline void flush_output(void) {
  if (fflush(stdout) || ferror(stdout)) err(1, "standard output");
}

static inline tilert_device *open_any_device(void) {
  tilert_device *device;
  require(tilert_device_open("auto", &device));
  const tilert_properties *properties = tilert_device_properties(device);
  printf("on %s (%s)\n", properties->name, properties->description);
  return device;
}

static inline tilert_stream *open_stream(const char *device_name) {
  tilert_device *device;
  tilert_stream *stream;
  require(tilert_device_open(device_name, &device));
  require(tilert_stream_create(device, &stream));
  return stream;
}

// And its device.
static inline void close_stream(tilert_stream *stream) {
  tilert_device *device = tilert_stream_device(stream);
  tilert_stream_destroy(stream);
  tilert_device_close(device);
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
