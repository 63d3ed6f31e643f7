// Numbers and tensors as the command line spells them: 2.5, true, [[1, 2], [3, nan]].
#ifndef RUNTIME_TILERUN_LITERAL_H
#define RUNTIME_TILERUN_LITERAL_H

#include "runtime/tilerun/array.h"

// Sets the argument's type and value. False if `text` is no number.
bool parse_number(const char *text, tilert_argument *number);
bool is_literal(const char *text);  // as opposed to a path
// Both end the program if the literal is wrong. The first gives a shape and no elements.
Array literal_shape(const char *name, const char *text);
Array literal_array(const char *name, const char *text, tilert_type type);

#endif
