// Which computations are sure to give the same value, when a question is about several runs of
// some statements: two iterations of a loop, say.
//
//   for i in N { y[i + k[0] * n] = y[k[0] * n]; }
//
// `i` is a value for each run, but `k[0] * n` is one value in all runs and both places, because
// nothing writes `k` in between.
#ifndef COMPILER_ANALYSIS_VALUES_H
#define COMPILER_ANALYSIS_VALUES_H

#include "compiler/analysis/survey.h"

enum { MAX_RUNS = 3 };

typedef struct Value {
  const Node *node;     // one that computes it
  Operation operation;  // `select`, for an `if` with a value; IR_ARGUMENT, for one not looked into
  struct Value *operands[MAX_RANK];
  int operand_count;
  // What else tells values apart.
  const Node *source, *writing_loop;
  int last_write, run;
  // What the model has made of it.
  const Affine *affine;
  const Formula *formulas[2];  // that it is false, and true
} Value;

typedef struct {
  Arena *arena;
  const Survey *survey;
  Stretch repeated;  // runs differ in the iterations of the loops in here
  NodeMap of_nodes[MAX_RUNS];
  LIST(Value *) all;
  int integers, indices, floats;  // looked into
  int divisions, loads;           // that the node in hand is an operand of, at any depth
  bool cut_short;                 // something was left out, for being too long or too deep
} Values;

Value *value_of(Values *values, int run, const Node *node);

#endif
