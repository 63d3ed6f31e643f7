#include "compiler/analysis/slope.h"

#include <math.h>

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

enum { MOST_STEPS = 200, LONGEST_GROUP = 16 };

typedef struct {
  Kernel *kernel;
  const Node *axis;
  Nodes *rows;
  int steps;
} Walk;

static double slope_of(Walk *walk, Node *value);

static double steady_if_operands_are(Walk *walk, const Node *node, int first) {
  for (int i = first; i < node->operand_count; i++) {
    if (slope_of(walk, node->operands[i]) != 0) return NAN;
  }
  return 0;
}

static double slope_of_division(Walk *walk, const Node *node) {
  Node *divisor = node->operands[1];
  if (!is_host_value(divisor)) return NAN;
  double dividend = slope_of(walk, node->operands[0]);
  if (!isfinite(dividend) || dividend == 0) return dividend;
  bool is_quotient = node->operation == IR_DIV || node->operation == IR_SHR;
  if (is_constant(divisor)) {
    double by = node->operation == IR_SHR ? ldexp(1, (int)(divisor->number % 64))
                                          : (double)integer_of(divisor);
    if (by <= LONGEST_GROUP) return is_quotient ? dividend / by : 0;
  } else if (node->operation == IR_SHR) {
    return NAN;
  } else if (walk->rows) {
    APPEND(walk->kernel->arena, *walk->rows, divisor);
  }
  return is_quotient ? 0 : dividend;
}

static double slope_of_atom(Walk *walk, Node *atom) {
  if (atom->operation == IR_FOR) return atom == walk->axis;
  if (!varies_within(atom, walk->axis)) return 0;
  switch (atom->operation) {
    case IR_DIV:
    case IR_SHR:
    case IR_REM:
    case IR_MOD: return is_float(atom->type) ? NAN : slope_of_division(walk, atom);
    case IR_CONVERT: return slope_of(walk, atom->operands[0]);
    case IR_LOAD:
      return is_inside(atom->operands[0], walk->axis) ? NAN : steady_if_operands_are(walk, atom, 1);
    case IR_IF:
      return steady_if_operands_are(walk, atom, 0) +
             steady_if_operands_are(walk, atom->regions[0]->last, 0);
    default: return has_trait(atom, PURE) ? steady_if_operands_are(walk, atom, 0) : NAN;
  }
}

static double slope_of(Walk *walk, Node *value) {
  if (++walk->steps > MOST_STEPS) return NAN;
  if (value->type != TYPE_I64) return slope_of_atom(walk, value);
  Polynomial terms = polynomial_of(walk->kernel, value);
  double slope = 0;
  bool is_far = false;
  for (int i = 0; i < terms.count; i++) {
    const Term *term = &terms.items[i];
    for (int j = 0; j < term->degree; j++) {
      double own = slope_of_atom(walk, term->atoms[j]);
      if (isnan(own)) return NAN;
      is_far |= isinf(own) || (own != 0 && term->degree > 1);
      slope += own * (double)(int64_t)term->factor;
    }
  }
  return is_far ? INFINITY : slope;
}

double slope_along(Kernel *kernel, Node *index, const Node *axis, Nodes *rows_or_null) {
  return slope_of(&(Walk){kernel, axis, rows_or_null, 0}, index);
}
