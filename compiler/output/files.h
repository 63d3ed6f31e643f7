// Output files, and the outside programs that make some of them.
#ifndef COMPILER_OUTPUT_FILES_H
#define COMPILER_OUTPUT_FILES_H

#include "compiler/llvm/code.h"
#include "lang/diagnostics.h"

typedef LIST(const char *) Words;
bool has_word(const Words *words, const char *word);

typedef struct {
  const char *path;
  Bytes contents;
} OutputFile;

// Each file appears whole, and none does unless all could be written.
bool replace_files(Arena *arena, Diagnostics *diagnostics, const OutputFile *files, int count);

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
