// Whether some configurations are allowed wherever another is, so that it can go. Comparisons count
// as independent truths, so the answer may be a needless no, and is never a wrong yes.
#ifndef COMPILER_OUTPUT_COVER_H
#define COMPILER_OUTPUT_COVER_H

#include "compiler/ir/kernel.h"

bool is_covered(Arena *arena, const Kernel *kernel, const Kernels *others);

#endif
