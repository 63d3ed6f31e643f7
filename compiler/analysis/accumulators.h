// What makes an accumulation a reduction, a scan or a scatter.
#ifndef COMPILER_ANALYSIS_ACCUMULATORS_H
#define COMPILER_ANALYSIS_ACCUMULATORS_H

#include "compiler/analysis/question.h"

// How the elements that an access touches change from one iteration of a loop to the next.
typedef enum {
  ELEMENT_FIXED,      // its indices are computed outside the loop
  ELEMENTS_REPEATED,  // the same ones each time, chosen inside it
  ELEMENTS_SWEPT,     // by inner loops, whose ranges change
  ELEMENTS_COMPUTED,  // from the iterator, or from data
} Elements;

Elements elements_of(const Survey *survey, const Node *loop, const Node *access);

// Whether both are accumulations that may be combined in any grouping.
bool accumulate_together(const Survey *survey, const Node *loop, Access access, Access other);
bool rounds_at_every_step(Access access);

// One of `loads` (a set) that reaches the operand or a condition of `accumulation`, or NULL.
Node *find_feedback(const Survey *survey, const Node *loop, Node *accumulation,
                    const NodeMap *loads);

// Compaction, as in `kept[n] = v; n += 1;`. If both accesses are indexed by a counter that the loop
// only moves one way, tells the question how far it has moved from run 0 to run 1.
void assume_counter_advances(Question *question, const Node *loop, const Node *earlier,
                             const Node *later);

#endif
