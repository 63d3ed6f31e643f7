// Values in the notation of the source, for `--explain` and for messages.
#ifndef COMPILER_IR_NOTATION_H
#define COMPILER_IR_NOTATION_H

#include "compiler/ir/kernel.h"

const char *value_text(Arena *arena, const Node *value);          // cut short if long
const char *condition_text(Arena *arena, const Node *condition);  // each of its terms likewise

#endif
