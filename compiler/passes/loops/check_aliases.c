// Checks that `alias y = x` cannot change the result: no element is written under one name, and
// later read or written under the other.
#include "compiler/analysis/conflict.h"
#include "compiler/passes/loops/report_dependence.h"
#include "compiler/passes/passes.h"

static Verdict can_follow(const Survey *survey, Access write, Access other) {
  int depth = 0;
  for (Node *loop = loop_around(write.statement); loop; loop = loop_around(loop)) {
    depth += is_inside(other.statement, loop);
  }
  Node **shared = NEW_ARRAY(survey->arena, Node *, depth);
  int level = depth;
  for (Node *loop = loop_around(write.statement); loop; loop = loop_around(loop)) {
    if (is_inside(other.statement, loop)) shared[--level] = loop;
  }
  Question *question = question_create(survey, whole_kernel(survey));
  assume_same_element(question, 0, write, 1, other);
  const Formula *follows = runs_earlier(question, 0, 1, shared, depth);
  if (write.position < other.position) {
    follows =
        formula_either(&question->system, follows, same_iteration(question, 0, 1, shared, depth));
  }
  Verdict verdict = ask(question, follows);
  question_free(question);
  return verdict;
}

static bool check_writes(Diagnostics *diagnostics, const Survey *survey, const Node *tensor) {
  Accesses writes = writes_in(survey, tensor, whole_kernel(survey));
  Accesses all = accesses_in(survey, tensor, whole_kernel(survey));
  for (int i = 0; i < writes.count; i++) {
    for (int j = 0; j < all.count && writes.items[i].buffer == tensor; j++) {
      Access write = writes.items[i], other = all.items[j];
      Verdict verdict = other.buffer == tensor ? IMPOSSIBLE : can_follow(survey, write, other);
      if (verdict == IMPOSSIBLE) continue;
      Dependence dependence = dependence_between(write, other);
      if (dependence.kind == DEPENDENCE_ANTI) dependence.kind = DEPENDENCE_OUTPUT;
      dependence.assumed = verdict == UNDECIDED;
      report_error(diagnostics, other.statement->span,
                   "'%s' cannot be an alias of '%s': as one tensor they would give another result, "
                   "through %s",
                   tensor->buffer->name, other.buffer->buffer->name,
                   describe_dependence(survey->arena, dependence));
      note_accesses(diagnostics, survey->arena, dependence, " afterwards");
      return false;
    }
  }
  return true;
}

bool check_aliases(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  bool legal = true;
  for (int i = 0; i < kernel->parameters.count && legal; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (parameter->alias_group == 0 || parameter->absent) continue;
    legal = check_writes(compilation->diagnostics, survey, parameter->value);
  }
  survey_free(survey);
  return legal;
}
