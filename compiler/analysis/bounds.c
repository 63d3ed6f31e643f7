#include "compiler/analysis/bounds.h"

#include "compiler/analysis/question.h"

static bool is_plainly_inside(const Node *index, const Node *extent) {
  if (index->range.low < 0) return false;
  return index->range.high < extent->range.low ||
         (index->operation == IR_FOR && index->operands[1] == extent);
}

Bounds index_bounds(const Survey *survey, Node *access, int axis) {
  Access checked = {.statement = access, .buffer = access->operands[0]};
  if (is_plainly_inside(access_indices(access)[axis], buffer_extent(checked.buffer, axis))) {
    return ALWAYS_INSIDE;
  }
  Question *question = question_create(survey, whole_kernel(survey));
  assume_reached(question, 0, access);
  Verdict outside = ask(question, index_is_outside(question, 0, checked, axis));
  Bounds bounds = outside == IMPOSSIBLE ? ALWAYS_INSIDE : MAY_BE_OUTSIDE;
  if (outside == POSSIBLE &&
      ask_of_any_launch(question, index_is_inside(question, 0, checked, axis)) == IMPOSSIBLE) {
    bounds = ALWAYS_OUTSIDE;
  }
  question_free(question);
  return bounds;
}
