// What the three programs share: a command line, files and a device's memory. An error ends them.
#ifndef EXAMPLES_APPLICATIONS_IMAGES_PROGRAM_H
#define EXAMPLES_APPLICATIONS_IMAGES_PROGRAM_H

#include "../common.h"

enum { MOST_OPTIONS = 8 };

typedef struct {
  const char *name;
  const char **value;  // gets the option's argument, or ""
  bool is_flag;
} Option;

typedef struct {
  const char *input, *output, *device;
} Command;

// Takes two paths, --device, --help, and the `options` up to one with no name.
Command read_command(int count, char **arguments, const char *usage, const Option *options);
// Reads whole numbers from `low` to `high`, laid out as in `form`, where a capital is a number.
void read_numbers(const char *option, const char *text, const char *form, int low, int high,
                  int *numbers);

FILE *open_file(const char *path, const char *mode);
void close_file(FILE *file, const char *path);  // and fails if any access did

void *resize_memory(void *memory_or_null, size_t bytes);

void *device_memory(tilert_stream *stream, size_t bytes);
void release(tilert_stream *stream, void *memory);
void *upload(tilert_stream *stream, const void *host, size_t bytes);
void download(tilert_stream *stream, void *host, const void *memory, size_t bytes);  // it waits

#endif
