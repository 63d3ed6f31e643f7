// A chain of `if`s on launch values, with a copy of one statement in each branch. Each copy is
// folded by what is known where it stands.
//
//   if N <= 256 { copy, with N in 0..256 } else if N <= 1024 { copy, with N in 257..1024 } else ...
#ifndef COMPILER_PASSES_SCHEDULE_BRANCHES_H
#define COMPILER_PASSES_SCHEDULE_BRANCHES_H

#include "compiler/ir/rewrite.h"

typedef struct {
  Node *statement;
  Builder rest;  // where the branches so far were not taken
  Nodes known;   // what holds there
  bool is_closed;
} Chain;

Chain open_chain(Kernel *kernel, Node *statement);  // takes the statement out of its region
// Assumes the condition, and what is known.
Rewriter assume_branch(const Chain *chain, Node *condition);
// Gives the copy's last statement, or NULL if nothing is left of it. The last condition is `true`.
Node *add_branch(Chain *chain, Node *condition);

// Those of the `if`s around the statement that the launch decides, innermost first.
Nodes launch_conditions_around(Kernel *kernel, const Node *statement);
const char *describe_conditions_around(Kernel *kernel, const Node *statement);  // or NULL

// `value <= limit`, said of the size that the value grows with, so that it can be assumed.
Node *make_at_most(Kernel *kernel, Node *value, int64_t limit);

#endif
