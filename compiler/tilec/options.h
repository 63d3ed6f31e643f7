// tilec's command line: docs/tilec.md.
#ifndef COMPILER_TILEC_OPTIONS_H
#define COMPILER_TILEC_OPTIONS_H

#include "compiler/output/files.h"
#include "compiler/output/formats.h"

enum { EXIT_USAGE = 2, KEEP_GOING = -1 };

typedef struct {
  const char *input, *kernel, *header, *prefix, *tuned;
  const char *output;          // NULL if none is to be written
  const OutputFormat *format;  // of the output
  LIST(const Target *) targets;
  Words definitions, include_directories;
  const char *dump_pass;
  bool dump_manifest, write_dependencies, check, explain, brief, verify, reformat, cubin, debug;
} Options;

// Gives KEEP_GOING, or the exit status once help or an error is printed.
int parse_options(Arena *arena, int count, char **arguments, Options *options);
const char *path_extension(const char *path);  // from the last dot of its name; else its end

#endif
