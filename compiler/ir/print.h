// The IR as text, for `--dump` and tests.
#ifndef COMPILER_IR_PRINT_H
#define COMPILER_IR_PRINT_H

#include "compiler/ir/kernel.h"

void print_kernel(Text *text, const Kernel *kernel);
void print_settings(Text *text, const Settings *settings);  // " NAME=VALUE" for each
void print_leaf(Text *text, const Node *node);              // an expression with no operands

#endif
