#include "compiler/passes/loops/fusion.h"

#include "compiler/analysis/question.h"

Node *holder_of(const Node *array, Node *statement) {
  while (statement && statement->parent != array->parent) statement = owner_of(statement);
  return statement;
}

Node *definition_of(const Survey *survey, const Node *array) {
  Accesses writes = writes_in(survey, array, whole_kernel(survey));
  return writes.count > 0 ? holder_of(array, writes.items[writes.count - 1].statement) : NULL;
}

Verdict overwrites_input(const Survey *survey, Access input, Access write, Access reader,
                         const Nodes *nest_or_null) {
  Stretch repeated = {stretch_of(survey, reader.buffer).first, whole_kernel(survey).last};
  Question *question = question_create(survey, repeated);
  assume_same_element(question, 0, input, 1, write);
  const Formula *too_soon = formula_constant(true);
  if (nest_or_null) {
    Accesses made = writes_in(survey, reader.buffer, repeated);
    assume_same_element(question, 0, made.items[made.count - 1], 2, reader);
    const Formula *before = runs_earlier(question, 1, 2, nest_or_null->items, nest_or_null->count);
    too_soon =
        formula_either(&question->system, before,
                       runs_earlier(question, 2, 1, nest_or_null->items, nest_or_null->count));
  }
  Verdict verdict = ask(question, too_soon);
  question_free(question);
  return verdict;
}
