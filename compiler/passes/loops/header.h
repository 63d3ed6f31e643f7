// The loops of one header, and their interchange.
#ifndef COMPILER_PASSES_LOOPS_HEADER_H
#define COMPILER_PASSES_LOOPS_HEADER_H

#include "compiler/analysis/survey.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/pipeline.h"

bool starts_header(const Node *statement);
// Outermost first. There are fewer than it has iterators if an empty one was dropped.
Nodes header_loops(Arena *arena, Node *first);

// Calls `check` on the first loop of every header, and tells whether all passed.
typedef bool HeaderCheck(Diagnostics *diagnostics, const Survey *survey, Node *first);
bool check_each_header(Compilation *compilation, Kernel *kernel, HeaderCheck *check);

// Nothing stands between the loops, and no range depends on another's iterator.
bool is_rectangular(Nodes nest);
bool can_interchange(Kernel *kernel, Nodes nest, Nodes reordered);
// Copies the nest with its loops in another order. A range that depends on an iterator which is now
// inside it is widened, and tested in the body:
//   before:  for i in N, j in i..N { ... }
//   after:   for j in N, i in N { if i <= j { ... } }
void interchange(Rewriter *rewriter, Nodes nest, Nodes reordered);

#endif
