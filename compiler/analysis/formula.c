#include "compiler/analysis/formula.h"

Affine new_variable(System *system, Interval bounds) {
  if (bounds.low == bounds.high) return affine_constant(bounds.low);
  Term *term = NEW(system->arena, Term);
  *term = (Term){.coefficient = 1, .variable = system->variables.count};
  APPEND(system->arena, system->variables, bounds);
  return (Affine){.terms = term, .count = 1};
}

Affine affine_constant(Wide value) { return (Affine){.constant = value}; }

Affine affine_offset(Affine affine, Wide offset) {
  affine.constant += offset;
  return affine;
}

Affine affine_add(System *system, Affine base, Wide factor, Affine scaled) {
  Term *terms = NEW_ARRAY(system->arena, Term, base.count + scaled.count);
  int count = 0, kept = 0;
  for (int i = 0; i < scaled.count; i++) {
    Term term = scaled.terms[i];
    term.coefficient *= factor;
    while (kept < base.count && base.terms[kept].variable < term.variable) {
      terms[count++] = base.terms[kept++];
    }
    if (kept < base.count && base.terms[kept].variable == term.variable) {
      term.coefficient += base.terms[kept++].coefficient;
    }
    if (term.coefficient != 0) terms[count++] = term;
  }
  while (kept < base.count) terms[count++] = base.terms[kept++];
  return (Affine){base.constant + factor * scaled.constant, terms, count};
}

Affine affine_scale(System *system, Wide factor, Affine scaled) {
  return affine_add(system, affine_constant(0), factor, scaled);
}

const Formula *formula_constant(bool value) {
  static const Formula constants[] = {{.kind = FORMULA_FALSE}, {.kind = FORMULA_TRUE}};
  return &constants[value];
}

static const Formula *constraint(System *system, FormulaKind kind, Affine affine) {
  if (affine.count == 0) {
    return formula_constant(kind == FORMULA_ZERO ? affine.constant == 0 : affine.constant >= 0);
  }
  Formula *formula = NEW(system->arena, Formula);
  *formula = (Formula){.kind = kind, .affine = affine, .size = 1};
  return formula;
}

const Formula *formula_equal(System *system, Affine left, Affine right) {
  return constraint(system, FORMULA_ZERO, affine_add(system, right, -1, left));
}

const Formula *formula_at_most(System *system, Affine left, Affine right) {
  return constraint(system, FORMULA_NOT_NEGATIVE, affine_add(system, right, -1, left));
}

const Formula *formula_less(System *system, Affine left, Affine right) {
  return formula_at_most(system, affine_offset(left, 1), right);
}

const Formula *formula_unequal(System *system, Affine left, Affine right) {
  const Formula *below = formula_less(system, left, right);
  return formula_either(system, below, formula_at_most(system, affine_offset(right, 1), left));
}

static const Formula *join(System *system, FormulaKind kind, const Formula *left,
                           const Formula *right) {
  const Formula *deciding = formula_constant(kind == FORMULA_EITHER);
  if (left == deciding || right == deciding) return deciding;
  if (left->size == 0) return right;
  if (right->size == 0) return left;
  Formula *formula = NEW(system->arena, Formula);
  *formula =
      (Formula){.kind = kind, .left = left, .right = right, .size = left->size + right->size};
  return formula;
}

const Formula *formula_both(System *system, const Formula *left, const Formula *right) {
  return join(system, FORMULA_BOTH, left, right);
}

const Formula *formula_either(System *system, const Formula *left, const Formula *right) {
  return join(system, FORMULA_EITHER, left, right);
}

const Formula *formula_between(System *system, Affine low, Affine value, Affine end) {
  const Formula *above = formula_at_most(system, low, value);
  return formula_both(system, above, formula_less(system, value, end));
}

void add_fact(System *system, const Formula *fact) {
  if (fact->kind == FORMULA_BOTH) {
    add_fact(system, fact->left);
    add_fact(system, fact->right);
  } else if (fact->kind != FORMULA_TRUE) {
    APPEND(system->arena, system->facts, fact);
  }
}
