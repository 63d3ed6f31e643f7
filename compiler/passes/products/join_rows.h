// Makes one loop of all those over a block's rows, so that what a row keeps between them can stay
// in registers.
//   before:  array top[R];  for m in R { top[m] = 0; }  for t in T { for m in R { top[m] += ... } }
//   after:   for m in R { var top = 0;  for t in T { top += ... } }
#ifndef COMPILER_PASSES_PRODUCTS_JOIN_ROWS_H
#define COMPILER_PASSES_PRODUCTS_JOIN_ROWS_H

#include "compiler/ir/kernel.h"

// False, with nothing changed, if there is no need or the rows depend on each other.
bool join_rows(Kernel *kernel, Node *stage, const Node *rows);

#endif
