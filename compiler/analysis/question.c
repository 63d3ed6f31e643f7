#include "compiler/analysis/question.h"

#include "compiler/ir/build.h"

enum { MAX_CONDITIONS = 64 };  // around a statement; those further out are ignored

Affine integer_in(Question *question, int run, const Node *value) {
  return model_integer(&question->system, value_of(&question->values, run, value));
}

static const Formula *condition_in(Question *question, int run, const Node *value, bool outcome) {
  return model_condition(&question->system, value_of(&question->values, run, value), outcome);
}

// What the runtime checks before a launch.
static void assume_launched(Question *question, const Kernel *kernel) {
  System *system = &question->system;
  for (int i = 0; i < kernel->requirements.count; i++) {
    add_fact(system, condition_in(question, 0, kernel->requirements.items[i].condition, true));
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    for (int axis = 0; axis < parameter->rank && !parameter->absent; axis++) {
      const Node *extent = parameter->extents[axis];
      if (extent->range.low >= 0 && extent->range.high <= MAX_SIZE) continue;
      add_fact(system, formula_between(system, affine_constant(0), integer_in(question, 0, extent),
                                       affine_constant(MAX_SIZE + 1)));
    }
  }
}

Question *question_create(const Survey *survey, Stretch repeated) {
  Arena *arena = arena_create(survey->arena);
  Question *question = NEW(arena, Question);
  question->system.arena = arena;
  question->values = (Values){.arena = arena, .survey = survey, .repeated = repeated};
  assume_launched(question, survey->kernel);
  return question;
}

void question_free(Question *question) { arena_free(question->system.arena); }

const Formula *index_is_inside(Question *question, int run, Access access, int axis) {
  Affine index = integer_in(question, run, access_indices(access.statement)[axis]);
  Affine extent = integer_in(question, run, buffer_extent(access.buffer, axis));
  return formula_between(&question->system, affine_constant(0), index, extent);
}

const Formula *index_is_outside(Question *question, int run, Access access, int axis) {
  System *system = &question->system;
  Affine index = integer_in(question, run, access_indices(access.statement)[axis]);
  Affine extent = integer_in(question, run, buffer_extent(access.buffer, axis));
  return formula_either(system, formula_at_most(system, extent, index),
                        formula_less(system, index, affine_constant(0)));
}

Affine advance_between(Question *question, int run, int other_run, const Node *loop) {
  Affine from = integer_in(question, run, loop), to = integer_in(question, other_run, loop);
  Affine advance = affine_add(&question->system, to, -1, from);
  return affine_scale(&question->system, loop->loop->reverse ? -1 : 1, advance);
}

// Nothing counts the iterations of a `while`, so two runs may be in any order there.
const Formula *runs_earlier(Question *question, int run, int other_run, Node *const *nest,
                            int depth) {
  if (depth == 0) return formula_constant(false);
  if (nest[0]->operation == IR_WHILE) return formula_constant(true);
  System *system = &question->system;
  Affine advance = advance_between(question, run, other_run, nest[0]);
  const Formula *here = formula_less(system, affine_constant(0), advance);
  const Formula *deeper = runs_earlier(question, run, other_run, nest + 1, depth - 1);
  const Formula *tied = same_iteration(question, run, other_run, nest, 1);
  return formula_either(system, here, formula_both(system, tied, deeper));
}

const Formula *same_iteration(Question *question, int run, int other_run, Node *const *nest,
                              int depth) {
  System *system = &question->system;
  const Formula *same = formula_constant(true);
  for (int i = 0; i < depth; i++) {
    if (nest[i]->operation == IR_WHILE) continue;
    Affine advance = advance_between(question, run, other_run, nest[i]);
    same = formula_both(system, same, formula_equal(system, advance, affine_constant(0)));
  }
  return same;
}

static void assume_iteration(Question *question, int run, const Node *loop) {
  System *system = &question->system;
  Affine start = integer_in(question, run, loop->operands[0]);
  Affine end = integer_in(question, run, loop->operands[1]);
  Affine step = integer_in(question, run, loop->operands[2]);
  Affine iterator = integer_in(question, run, loop);
  add_fact(system, formula_between(system, start, iterator, end));
  if (step.count > 0 || step.constant <= 1) return;
  Affine steps = new_variable(system, (Interval){0, UINT64_MAX / step.constant});
  add_fact(system,
           formula_equal(system, iterator, affine_add(system, start, step.constant, steps)));
}

void assume_reached(Question *question, int run, const Node *statement) {
  int conditions = 0;
  for (const Node *owner; (owner = owner_of(statement)); statement = owner) {
    bool in_first = statement->parent == owner->regions[0];
    if (owner->operation == IR_FOR) {
      assume_iteration(question, run, owner);
    } else if (conditions++ >= MAX_CONDITIONS) {
      question->values.cut_short = true;
    } else if (owner->operation == IR_IF) {
      add_fact(&question->system, condition_in(question, run, owner->operands[0], in_first));
    } else if (owner->operation == IR_WHILE && !in_first) {
      add_fact(&question->system, condition_in(question, run, yielded_by(owner->regions[0]), true));
    }
  }
}

void assume_same_element(Question *question, int run, Access access, int other_run, Access other) {
  System *system = &question->system;
  assume_reached(question, run, access.statement);
  assume_reached(question, other_run, other.statement);
  if (access_rank(access.statement) != access_rank(other.statement)) return;
  for (int axis = 0; axis < access_rank(access.statement); axis++) {
    add_fact(system, index_is_inside(question, run, access, axis));
    Affine index = integer_in(question, run, access_indices(access.statement)[axis]);
    Affine other_index = integer_in(question, other_run, access_indices(other.statement)[axis]);
    add_fact(system, formula_equal(system, index, other_index));
  }
}

Verdict ask_of_any_launch(Question *question, const Formula *goal) {
  Verdict verdict = solve(question->values.survey->cache, &question->system, goal);
  return verdict == POSSIBLE && question->values.cut_short ? UNDECIDED : verdict;
}

// The general question comes first, because every configuration shares its answer.
Verdict ask(Question *question, const Formula *goal) {
  const Node *allowed = question->values.survey->kernel->allowed;
  Verdict verdict = ask_of_any_launch(question, goal);
  if (verdict != POSSIBLE || is_constant(allowed)) return verdict;
  const Formula *here = condition_in(question, 0, allowed, true);
  return ask_of_any_launch(question, formula_both(&question->system, here, goal));
}
