// lld, which links shared libraries and AMD code objects. It is a program of LLVM's, but a static
// tilec holds it too, and runs it as a second process: `tilec --as-lld ARGUMENTS...`.
#ifndef COMPILER_OUTPUT_LINKER_H
#define COMPILER_OUTPUT_LINKER_H

#include "compiler/output/tools.h"

#define AS_LLD "--as-lld"

// Starts the command that links a shared library. False if there is no lld.
bool begin_lld_command(Arena *arena, Words *command);

// Only a static tilec has this.
int run_own_lld(int count, char **arguments);

#endif
