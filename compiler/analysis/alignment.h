// When neighbouring elements can move as one wide access.
//
// `x[m, 1024 * t + 4 * lane]` moves four `f32` at a time if the address of `x` is a multiple of 16
// and its row length a multiple of 4. Only the launch can tell, so the answer is a host value.
#ifndef COMPILER_ANALYSIS_ALIGNMENT_H
#define COMPILER_ANALYSIS_ALIGNMENT_H

#include "compiler/ir/kernel.h"

Node *make_is_multiple(Kernel *kernel, Node *host_value, int64_t power_of_two);
// True if the element at `offset` lies at a multiple of `width` elements, whatever the device
// computes. It is the constant false where no sizes or addresses would ensure that.
Node *alignment_condition(Kernel *kernel, const Node *buffer, Node *offset, int width);

// These take conjunctions of the above.
bool is_typical(Kernel *kernel, Node *condition);  // it holds where every input is a round number
bool follows_from(Kernel *kernel, const Node *condition, const Node *assumed_or_null);

#endif
