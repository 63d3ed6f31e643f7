// Writes output files.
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

// Closes the file too. On failure `errno` says why.
bool write_all(int file, Bytes contents);
// Reports "cannot VERB 'PATH'" with `errno`, and gives false.
bool cannot(Diagnostics *diagnostics, const char *verb, const char *path);

#endif
