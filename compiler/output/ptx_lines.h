// The directives that `-g` puts in PTX. LLVM numbers the files of each module from 1, and a .ptx
// file joins many modules, so its header lists the files for them all.
#ifndef COMPILER_OUTPUT_PTX_LINES_H
#define COMPILER_OUTPUT_PTX_LINES_H

#include "compiler/output/files.h"

// Appends a module's text, with each `.loc` numbered by `files`, which it extends. What else LLVM
// adds for a debugger is left out.
void append_located_ptx(Text *text, const char *ptx, Words *files);
void write_file_directives(Text *text, const Words *files);
const char *after_line_directives(const char *line);  // the first line from there on that is none

#endif
