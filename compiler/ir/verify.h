// Checks the IR's own rules: operand counts, types, and that values are used where they are
// visible.
#ifndef COMPILER_IR_VERIFY_H
#define COMPILER_IR_VERIFY_H

#include "compiler/ir/kernel.h"

const char *find_ir_violation(const Kernel *kernel);  // the first one, or NULL

#endif
