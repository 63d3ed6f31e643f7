// Runs the outside programs that make some outputs: the linker, and ptxas.
#ifndef COMPILER_OUTPUT_TOOLS_H
#define COMPILER_OUTPUT_TOOLS_H

#include "compiler/output/files.h"

// The first executable `name` in a list of directories separated by colons, or NULL.
const char *find_program(Arena *arena, const char *name, const char *directories);

// Writes `inputs` to temporary files whose names end in `suffix`, runs
// `command... INPUT... libraries... -o OUTPUT`, and reads OUTPUT.
typedef struct {
  Words command, libraries;
  LIST(Bytes) inputs;
  const char *suffix;
  bool wants_report;  // what it prints is read in place of OUTPUT, and shown only if it fails
} ToolRun;

bool run_tool(Arena *arena, Diagnostics *diagnostics, const ToolRun *run, Bytes *output);

#endif
