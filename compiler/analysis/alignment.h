// When neighbouring elements of an axis can move as one wide access.
//
// `x[m, 1024 * t + n]` moves four `f32` at a time along `n` if the address of `x` is a multiple of
// 16 and its row length a multiple of 4. Only the launch can tell, so that is the answer given.
#ifndef COMPILER_ANALYSIS_ALIGNMENT_H
#define COMPILER_ANALYSIS_ALIGNMENT_H

#include "compiler/ir/kernel.h"

// A host value: true if each `width` elements from a multiple of `width` along `axis` are adjacent
// and aligned. It is the constant false where that could hold only for odd sizes or addresses.
Node *alignment_condition(Kernel *kernel, const Node *access, const Node *axis, int width);

#endif
