// Places and values in the notation of the source, for `--explain` and for messages.
#ifndef COMPILER_IR_NOTATION_H
#define COMPILER_IR_NOTATION_H

#include "compiler/ir/kernel.h"

const char *place_text(const Kernel *kernel, Span span);          // "line 7", or "line 7 of PATH"
const char *value_text(Arena *arena, const Node *value);          // cut short if long
const char *condition_text(Arena *arena, const Node *condition);  // each of its terms likewise

#endif
