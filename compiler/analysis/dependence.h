// What a loop carries from one iteration to another, and whether a nest may be reordered.
#ifndef COMPILER_ANALYSIS_DEPENDENCE_H
#define COMPILER_ANALYSIS_DEPENDENCE_H

#include "compiler/analysis/conflict.h"

// What a `for` carries through one buffer.
typedef struct {
  Carries carries;
  bool scatter;           // then `carries` is what is left once the accumulations are atomic
  Nodes accumulations;    // those that meet in an element
  Dependence dependence;  // for CARRIES_DEPENDENCE, one of the first kind that applies
  bool feeds_back;        // it would be a scan, if what is read did not reach the operand
} Carried;

Carried carried_through(const Survey *survey, Node *loop, const Node *buffer);
// The most binding, over all buffers. It leaves out exits: see `Loop.left_early`.
Carried carried_by(const Survey *survey, Node *loop);

// A dependence that would run backwards if the loops of a nest were nested as in `reordered`.
Dependence find_reversed_dependence(const Survey *survey, Node *const *nest, Node *const *reordered,
                                    int depth);

#endif
