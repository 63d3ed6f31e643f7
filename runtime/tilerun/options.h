// tilerun's command line.
#ifndef RUNTIME_TILERUN_OPTIONS_H
#define RUNTIME_TILERUN_OPTIONS_H

#include "runtime/tilert.h"

typedef enum {
  COMMAND_RUN,
  COMMAND_CHECK,
  COMMAND_BENCH,
  COMMAND_TUNE,
  COMMAND_PROFILE,
  COMMAND_DEVICES,
  COMMAND_COUNT
} Command;
typedef enum { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON } Format;

typedef struct {
  const char *name, *value;
} Assignment;

typedef struct {
  Assignment *items;
  int count;
} Assignments;

typedef enum { BACKUP_WHERE_IT_FITS, BACKUP_ON_DEVICE, BACKUP_ON_HOST } Backup;

typedef struct {
  const char *metrics, *page, *chip;  // or NULL
  Backup backup;
  int launches;  // the most that counters are read for
  bool lists, no_counters;
} ProfileOptions;

typedef struct {
  Command command;
  const char *file, *kernel, *device, *reference, *output;
  Assignments given, saves, expectations;
  const char **compiler_flags;  // -D and -I
  int compiler_flag_count;
  int *offsets, offset_count;
  int configuration;  // or TILERT_BEST
  uint64_t seed;
  double tolerance;
  tilert_tuning tuning;
  ProfileOptions profile;
  Format format;
  bool debug, tunes, times_all, no_canaries, random_results;
} Options;

Options parse_options(int count, char **arguments);  // ends the program for --help, or an error
void free_options(Options *options);
const char *find_value(const Assignments *assignments, const char *name);  // or NULL

#endif
