// What `make_node` knows about an expression before it makes it. Each takes a sketch of the node.
#ifndef COMPILER_IR_FOLD_H
#define COMPILER_IR_FOLD_H

#include "compiler/ir/build.h"

Node *evaluate(Kernel *kernel, const Node *sketch);  // of constant operands; else NULL
Node *simplify(Kernel *kernel, const Node *sketch);  // an equal, simpler expression; else NULL
Range range_of(const Node *sketch);

bool has_order(const Node *integer);  // its range orders as its type does: all but a large u64
bool range_fits(Range range, Type type);
Node *allocate_node(Kernel *kernel, const Node *sketch);
void own_expressions(Kernel *kernel);  // gives it a copy of the table that it has from another

#endif
