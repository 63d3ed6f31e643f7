// The IR as text, for `--dump`, `--explain` and tests.
#ifndef COMPILER_IR_PRINT_H
#define COMPILER_IR_PRINT_H

#include "compiler/ir/kernel.h"

void print_kernel(Text *text, const Kernel *kernel);
void print_settings(Text *text, const Settings *settings);  // " NAME=VALUE" for each
const char *value_text(Arena *arena, const Node *value);    // in Tile's notation, cut short if long
const char *condition_text(Arena *arena, const Node *condition);  // each of its terms likewise

#endif
