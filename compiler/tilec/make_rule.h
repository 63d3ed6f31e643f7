// `-MD`: a rule for make that names the files which an output came from.
#ifndef COMPILER_TILEC_MAKE_RULE_H
#define COMPILER_TILEC_MAKE_RULE_H

#include "compiler/tilec/options.h"
#include "lang/program.h"

// False once an error is reported.
bool write_make_rule(Arena *arena, Diagnostics *diagnostics, const Options *options,
                     const Program *program, OutputFile *file);

#endif
