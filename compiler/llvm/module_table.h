// The table of images in an object that is linked into a program, beside those of other modules.
#ifndef COMPILER_LLVM_MODULE_TABLE_H
#define COMPILER_LLVM_MODULE_TABLE_H

#include "compiler/llvm/code.h"

enum { MODULE_VERSION = 1 };

// The symbol is weak: two objects that share it hold the same code.
Generated generate_named_table(Arena *arena, const char *symbol, const Image *images, int count);

#endif
