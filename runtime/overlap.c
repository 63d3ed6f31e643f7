#include "runtime/overlap.h"

#include <stdlib.h>

enum { SEARCH_STEPS = 1 << 20 };

// Asks whether the sum of step * x, with each x from 0 to its bound, can fall within a window.
typedef struct {
  struct {
    int64_t step, bound;
  } terms[2 * TILERT_MAX_RANK];  // largest step first, and no two the same
  int count;
  int64_t slack;  // how far below its target the sum may be
  int budget;
} Equation;

void tilert_make_dense(View *view) {
  uint64_t stride = 1;  // it wraps only where the span is refused, or the tensor is empty
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    view->strides[axis] = (int64_t)stride;
    stride *= (uint64_t)view->shape[axis];
  }
}

bool tilert_measure_span(View *view) {
  view->low = view->address;
  view->bytes = 0;
  for (int axis = 0; axis < view->rank; axis++) {
    if (view->shape[axis] == 0) return true;
  }
  int64_t span = 1;
  for (int axis = 0; axis < view->rank; axis++) {
    int64_t reach;
    if (__builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &reach)) return false;
    if (reach < -MAX_SPAN || reach > MAX_SPAN) return false;
    if (reach < 0) view->low += (uint64_t)(reach * view->element_bytes);
    span += llabs(reach);
  }
  view->bytes = (uint64_t)span * (uint64_t)view->element_bytes;
  return span <= MAX_SPAN;
}

// Returns whether the term was new.
static bool add_term(Equation *equation, int64_t step, int64_t bound) {
  int at = 0;
  while (at < equation->count && equation->terms[at].step > step) at++;
  if (at < equation->count && equation->terms[at].step == step) {
    equation->terms[at].bound += bound;
    return false;
  }
  for (int i = equation->count++; i > at; i--) equation->terms[i] = equation->terms[i - 1];
  equation->terms[at].step = step;
  equation->terms[at].bound = bound;
  return true;
}

// Returns whether each axis that can move has a step of its own.
static bool add_axes(Equation *equation, const View *view) {
  bool distinct = true;
  for (int axis = 0; axis < view->rank; axis++) {
    if (view->shape[axis] == 1) continue;
    int64_t step = llabs(view->strides[axis]) * view->element_bytes;
    if (step == 0 || !add_term(equation, step, view->shape[axis] - 1)) distinct = false;
  }
  return distinct;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static Overlap solve(Equation *equation, int first, int64_t target) {
  if (target < 0) return OVERLAP_NO;
  if (target <= equation->slack) return OVERLAP_YES;
  if (first == equation->count) return OVERLAP_NO;
  int64_t step = equation->terms[first].step, divisor = step, rest = equation->slack;
  for (int i = first + 1; i < equation->count; i++) {
    divisor = common_divisor(divisor, equation->terms[i].step);
    rest += equation->terms[i].step * equation->terms[i].bound;
  }
  if (target % divisor > equation->slack) return OVERLAP_NO;
  int64_t most = target / step, least = target > rest ? (target - rest + step - 1) / step : 0;
  if (most > equation->terms[first].bound) most = equation->terms[first].bound;
  for (int64_t x = most; x >= least; x--) {
    if (--equation->budget < 0) return OVERLAP_UNDECIDED;
    Overlap found = solve(equation, first + 1, target - x * step);
    if (found != OVERLAP_NO) return found;
  }
  return OVERLAP_NO;
}

// Two places meet if a move of at least 1 along some axis is undone by moves along smaller ones.
Overlap tilert_overlaps_itself(const View *view) {
  if (view->bytes == 0) return OVERLAP_NO;
  Equation equation = {.budget = SEARCH_STEPS};
  if (!add_axes(&equation, view)) return OVERLAP_YES;
  int64_t smaller_reach = 0;
  for (int leading = equation.count - 1; leading >= 0; leading--) {
    int64_t step = equation.terms[leading].step, bound = equation.terms[leading].bound;
    equation.terms[leading].bound = bound - 1;
    Overlap found = solve(&equation, leading, smaller_reach - step);
    if (found != OVERLAP_NO) return found;
    equation.terms[leading].bound = 2 * bound;  // from now on it moves either way
    smaller_reach += step * bound;
  }
  return OVERLAP_NO;
}

// Counts up from `a`'s lowest byte and down from `b`'s highest, so that every step is positive.
Overlap tilert_overlap(const View *a, const View *b) {
  if (a->bytes == 0 || b->bytes == 0) return OVERLAP_NO;
  if (a->low - b->low >= b->bytes && b->low - a->low >= a->bytes) return OVERLAP_NO;
  Equation equation = {.slack = a->element_bytes + b->element_bytes - 2, .budget = SEARCH_STEPS};
  add_axes(&equation, a);
  add_axes(&equation, b);
  return solve(&equation, 0, (int64_t)(b->low + b->bytes - 1 - a->low));
}
