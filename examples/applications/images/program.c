#include "program.h"

#include <ctype.h>
#include <getopt.h>

Command read_command(int count, char **arguments, const char *usage, const Option *options) {
  enum { HELP, DEVICE, OWN };
  struct option known[OWN + MOST_OPTIONS + 1] = {{"help", no_argument, NULL, HELP},
                                                 {"device", required_argument, NULL, DEVICE}};
  for (int i = 0; i < MOST_OPTIONS && options[i].name; i++)
    known[OWN + i] = (struct option){options[i].name, !options[i].is_flag, NULL, OWN + i};
  Command command = {.device = "auto"};
  for (int found; (found = getopt_long(count, arguments, "", known, NULL)) != -1;) {
    if (found == '?') errx(2, "--help lists the options");
    if (found == HELP) {
      printf("%s  --device NAME       auto, cpu, cuda:N or hip:N\n", usage);
      exit(EXIT_SUCCESS);
    }
    *(found == DEVICE ? &command.device : options[found - OWN].value) = optarg ? optarg : "";
  }
  if (count - optind != 2) errx(2, "give an input file and an output file; --help says more");
  command.input = arguments[optind];
  command.output = arguments[optind + 1];
  return command;
}

void read_numbers(const char *option, const char *text, const char *form, int low, int high,
                  int *numbers) {
  char *rest = (char *)text;
  bool fits = true;
  for (const char *part = form; *part && fits; part++) {
    if (isupper(*part)) {
      long number = isdigit((unsigned char)*rest) ? strtol(rest, &rest, 10) : -1;
      fits = number >= low && number <= high;
      *numbers++ = (int)number;
    } else {
      fits = *rest++ == *part;
    }
  }
  if (!fits || *rest)
    errx(2, "--%s takes %s, from %d to %d, not '%s'", option, form, low, high, text);
}

FILE *open_file(const char *path, const char *mode) {
  FILE *file = fopen(path, mode);
  if (!file) err(1, "cannot %s '%s'", *mode == 'r' ? "read" : "write", path);
  return file;
}

void close_file(FILE *file, const char *path) {
  if (ferror(file) || fclose(file)) err(1, "cannot use '%s'", path);
}

void *resize_memory(void *memory_or_null, size_t bytes) {
  void *memory = realloc(memory_or_null, bytes ? bytes : 1);
  if (!memory) errx(1, "there is no memory for %zu bytes", bytes);
  return memory;
}

void *device_memory(tilert_stream *stream, size_t bytes) {
  void *memory;
  require(tilert_allocate(tilert_stream_device(stream), bytes ? bytes : 1, &memory));
  return memory;
}

void release(tilert_stream *stream, void *memory) {
  tilert_free(tilert_stream_device(stream), memory);
}

void *upload(tilert_stream *stream, const void *host, size_t bytes) {
  void *memory = device_memory(stream, bytes);
  require(tilert_copy(stream, memory, host, bytes));
  return memory;
}

void download(tilert_stream *stream, void *host, const void *memory, size_t bytes) {
  require(tilert_copy(stream, host, memory, bytes));
  require(tilert_synchronize(stream));
}
