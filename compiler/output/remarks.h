// The last part of `--explain`: what became of each annotation, and what else the passes noted.
//   line 7: @tile(256): 'n' goes in blocks of 256
//   line 7: @group(8): nothing: it needs two neighbouring loops of the grid
//   line 9: guarded: the index may be outside 'table'
#ifndef COMPILER_OUTPUT_REMARKS_H
#define COMPILER_OUTPUT_REMARKS_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

void write_remarks(Text *text, const Target *target, const Kernel *kernel);

#endif
