// A question about one or more runs of a kernel's statements, such as "can this store, in one
// iteration, and that load, in a later one, touch the same element?".
//
//   Question *question = question_create(survey, stretch_of(survey, loop));
//   assume_same_element(question, 0, store, 1, load);
//   Verdict verdict = ask(question, runs_earlier(question, 0, 1, &loop, 1));
//   question_free(question);
#ifndef COMPILER_ANALYSIS_QUESTION_H
#define COMPILER_ANALYSIS_QUESTION_H

#include "compiler/analysis/model.h"

typedef struct {
  System system;
  Values values;
} Question;

// The runs may be in different iterations of the loops in `repeated`, and share those of the rest.
Question *question_create(const Survey *survey, Stretch repeated);
void question_free(Question *question);

Affine integer_in(Question *question, int run, const Node *value);
const Formula *index_is_inside(Question *question, int run, Access access, int axis);
const Formula *index_is_outside(Question *question, int run, Access access, int axis);
// How far the iterator of a `for` moves from one run to the other, in the loop's direction.
Affine advance_between(Question *question, int run, int other_run, const Node *loop);
// That `run` comes first in a nest of loops, which are listed outermost first.
const Formula *runs_earlier(Question *question, int run, int other_run, Node *const *nest,
                            int depth);
const Formula *same_iteration(Question *question, int run, int other_run, Node *const *nest,
                              int depth);

void assume_reached(Question *question, int run, const Node *statement);
// Both are reached, and inside their extents.
void assume_same_element(Question *question, int run, Access access, int other_run, Access other);

Verdict ask(Question *question, const Formula *goal);
// Leaves out what only this configuration may assume: its `where` and `pick` clauses.
Verdict ask_of_any_launch(Question *question, const Formula *goal);

#endif
