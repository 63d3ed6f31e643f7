#include "compiler/analysis/conflict.h"

#include "compiler/analysis/accumulators.h"
#include "compiler/ir/build.h"

Dependence dependence_between(Access earlier, Access later) {
  DependenceKind kind = DEPENDENCE_OUTPUT;
  if (has_trait(earlier.statement, READS) && has_trait(later.statement, WRITES)) {
    kind = DEPENDENCE_ANTI;
  }
  if (has_trait(earlier.statement, WRITES) && has_trait(later.statement, READS)) {
    kind = DEPENDENCE_FLOW;
  }
  return (Dependence){.kind = kind, .earlier = earlier, .later = later};
}

static bool have_separate_ranges(const Node *access, const Node *other) {
  for (int axis = 0; axis < access_rank(access) && axis < access_rank(other); axis++) {
    Range own = access_indices(access)[axis]->range, others = access_indices(other)[axis]->range;
    if (own.high < others.low || others.high < own.low) return true;
  }
  return false;
}

void each_pair(const Survey *survey, const Node *buffer, Stretch stretch, VisitPair *visit,
               void *state) {
  Accesses writes = writes_in(survey, buffer, stretch), all = accesses_in(survey, buffer, stretch);
  for (int i = 0; i < writes.count; i++) {
    for (int j = 0; j < all.count; j++) {
      Access write = writes.items[i], other = all.items[j];
      Operation operation = other.statement->operation;
      if (operation == IR_ATOMIC && write.statement->operation == IR_ATOMIC) continue;
      if (have_separate_ranges(write.statement, other.statement)) continue;
      if (visit(dependence_between(write, other), state)) return;
      if (operation == IR_LOAD && visit(dependence_between(other, write), state)) return;
    }
  }
}

// An index as scale * base + offset.
typedef struct {
  const Node *base;
  int64_t scale, offset;
} Stride;

static bool is_modest_constant(const Node *node) {
  return is_constant(node) && integer_of(node) > -4096 && integer_of(node) < 4096;
}

static Stride stride_of(const Node *index) {
  Stride stride = {.base = index, .scale = 1};
  if (index->operation == IR_ADD && is_modest_constant(index->operands[1])) {
    stride = (Stride){index->operands[0], 1, integer_of(index->operands[1])};
  }
  const Node *product = stride.base;
  if (product->operation == IR_MUL && is_modest_constant(product->operands[1])) {
    stride = (Stride){product->operands[0], integer_of(product->operands[1]), stride.offset};
  }
  return stride;
}

static bool apart_along(const Node *loop, Accesses accesses, int axis) {
  Stride first = stride_of(access_indices(accesses.items[0].statement)[axis]);
  int64_t low = first.offset, high = first.offset;
  for (int i = 0; i < accesses.count; i++) {
    const Node *access = accesses.items[i].statement;
    if (axis >= access_rank(access)) return false;
    Stride stride = stride_of(access_indices(access)[axis]);
    if (stride.base != loop || stride.scale != first.scale) return false;
    if (stride.offset < low) low = stride.offset;
    if (stride.offset > high) high = stride.offset;
  }
  bool cannot_wrap = loop->range.low >= -2 * MAX_SIZE && loop->range.high <= 2 * MAX_SIZE;
  if (first.scale != 1 && !cannot_wrap) return false;
  return high - low < (first.scale < 0 ? -first.scale : first.scale);
}

static bool apart_along_any_axis(const Node *loop, Accesses accesses) {
  for (int axis = 0; axis < access_rank(accesses.items[0].statement); axis++) {
    if (apart_along(loop, accesses, axis)) return true;
  }
  return false;
}

bool iterations_are_apart(const Survey *survey, const Node *loop, const Node *buffer) {
  return apart_along_any_axis(loop, accesses_in(survey, buffer, stretch_of(survey, loop)));
}

// The earlier access is run 0, and the later one is run 1.
static Question *conflict_question(const Survey *survey, const Node *loop, Dependence pair) {
  Question *question = question_create(survey, stretch_of(survey, loop));
  assume_same_element(question, 0, pair.earlier, 1, pair.later);
  return question;
}

static Question *carried_question(const Survey *survey, const Node *loop, Dependence pair) {
  Question *question = conflict_question(survey, loop, pair);
  assume_counter_advances(question, loop, pair.earlier.statement, pair.later.statement);
  Affine step = integer_in(question, 0, loop->operands[2]);
  Affine advance = advance_between(question, 0, 1, loop);
  add_fact(&question->system, formula_at_most(&question->system, step, advance));
  if (step.count > 0) {
    add_fact(&question->system, formula_less(&question->system, affine_constant(0), step));
  }
  return question;
}

Verdict is_carried(const Survey *survey, Node *loop, Dependence pair) {
  if (is_variable(pair.earlier.buffer)) return POSSIBLE;
  if (apart_along_any_axis(loop, (Accesses){(Access[]){pair.earlier, pair.later}, 2})) {
    return IMPOSSIBLE;
  }
  Question *question = carried_question(survey, loop, pair);
  Verdict verdict = ask(question, formula_constant(true));
  question_free(question);
  return verdict;
}

Verdict meet_in_an_iteration(const Survey *survey, Node *loop, Dependence pair) {
  Question *question = conflict_question(survey, loop, pair);
  Verdict verdict = ask(question, same_iteration(question, 0, 1, &loop, 1));
  question_free(question);
  return verdict;
}

// Bisects, between a distance that is too short and one that is long enough.
static int64_t least_distance(Question *question, Affine advance, Wide step) {
  System *system = &question->system;
  int64_t too_short = 0, enough = 0;
  while (enough != too_short + 1) {
    if (too_short > 2 * MAX_SIZE) return 0;
    int64_t tried = enough ? (too_short + enough) / 2 : 2 * too_short + 1;
    Verdict verdict =
        ask(question, formula_at_most(system, advance, affine_constant(tried * step)));
    if (verdict == UNDECIDED) return 0;
    *(verdict == POSSIBLE ? &enough : &too_short) = tried;
  }
  return enough;
}

Distance distance_of(const Survey *survey, Node *loop, Dependence dependence) {
  if (is_variable(dependence.earlier.buffer)) return (Distance){.least = 1};
  if (dependence.assumed || !is_constant(loop->operands[2])) return (Distance){0};
  Question *question = carried_question(survey, loop, dependence);
  Affine advance = advance_between(question, 0, 1, loop);
  Wide step = integer_of(loop->operands[2]);
  Distance distance = {.least = least_distance(question, advance, step)};
  Affine shortest = affine_constant(distance.least * step);
  distance.varies = ask(question, formula_less(&question->system, shortest, advance)) != IMPOSSIBLE;
  question_free(question);
  return distance;
}
