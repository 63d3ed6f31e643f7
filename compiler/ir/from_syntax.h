// From the syntax tree to the IR: a `Kernel` for each kernel, `case` combination, `tune`
// configuration and `pick` value, in that order, with functions inlined and no bounds guards.
#ifndef COMPILER_IR_FROM_SYNTAX_H
#define COMPILER_IR_FROM_SYNTAX_H

#include "compiler/ir/kernel.h"
#include "lang/program.h"

typedef enum { DEBUG_NOTHING, DEBUG_LINES, DEBUG_NAMES } Debugging;  // the last is for `ref`

// `definitions` are the "NAME=VALUE" texts of `-D`. Each call makes new kernels, so there may be
// one for each target. False once an error is reported.
bool kernels_from_syntax(Arena *arena, Diagnostics *diagnostics, const Program *program,
                         const char *const *definitions, int definition_count, Debugging debugging,
                         Kernels *result);

#endif
