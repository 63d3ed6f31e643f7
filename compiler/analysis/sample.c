// isl finds a point that meets the plain constraints. An `or` is split into its two cases only
// when that point breaks it, so the many `min`s and `?:`s that do not matter cost nothing.
#include "compiler/analysis/sample.h"

#include <isl/ctx.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <stdint.h>

// Effort is counted in matrix entries, at about a microsecond each. A system that needs more than
// its allowance draws on a reserve that all share, so hard ones cannot add up to minutes.
enum { ALLOWANCE = 8000, MAX_VARIABLES = 96 };
// isl's own count, for one case; and what reaching it costs.
enum { MAX_OPERATIONS = 300000, EFFORT_OF_GIVING_UP = 200000 };

struct Sampler {
  isl_ctx *context;
  int64_t reserve;
};

// Cases share the tail of this list.
typedef struct Assumed {
  const Formula *formula;
  const struct Assumed *next;
} Assumed;

typedef struct {
  isl_ctx *context;
  const System *system;
  Wide *point;
  int64_t effort_left;
  bool overflowed;
} Search;

Sampler *create_sampler(Arena *arena, int reserve) {
  Sampler *sampler = NEW(arena, Sampler);
  sampler->context = isl_ctx_alloc();
  isl_options_set_on_error(sampler->context, ISL_ON_ERROR_CONTINUE);
  sampler->reserve = reserve;
  return sampler;
}

void free_sampler(Sampler *sampler) { isl_ctx_free(sampler->context); }

static isl_mat *set_entry(isl_mat *matrix, int row, int column, Wide value) {
  if (!matrix) return NULL;
  if (value == (int)value) return isl_mat_set_element_si(matrix, row, column, (int)value);
  Wide magnitude = value < 0 ? -value : value;
  uint64_t halves[] = {(uint64_t)magnitude, (uint64_t)(magnitude >> 64)};
  isl_val *entry = isl_val_int_from_chunks(isl_mat_get_ctx(matrix), 2, sizeof halves[0], halves);
  return isl_mat_set_element_val(matrix, row, column, value < 0 ? isl_val_neg(entry) : entry);
}

static isl_mat *set_row(const Search *search, isl_mat *matrix, int row, Affine affine) {
  matrix = set_entry(matrix, row, 0, affine.constant);
  for (int variable = 0, next = 0; variable < search->system->variables.count; variable++) {
    bool used = next < affine.count && affine.terms[next].variable == variable;
    matrix = set_entry(matrix, row, variable + 1, used ? affine.terms[next++].coefficient : 0);
  }
  return matrix;
}

// A row for each constraint of one kind, after `skipped` rows that the caller fills.
static isl_mat *constraint_matrix(const Search *search, const Assumed *assumed, FormulaKind kind,
                                  int skipped) {
  int rows = skipped, columns = search->system->variables.count + 1;
  for (const Assumed *each = assumed; each; each = each->next) rows += each->formula->kind == kind;
  isl_mat *matrix = isl_mat_alloc(search->context, (unsigned)rows, (unsigned)columns);
  for (const Assumed *each = assumed; each; each = each->next) {
    if (each->formula->kind == kind)
      matrix = set_row(search, matrix, --rows, each->formula->affine);
  }
  return matrix;
}

static isl_basic_set *plain_constraints(const Search *search, const Assumed *assumed) {
  int count = search->system->variables.count;
  isl_mat *equalities = constraint_matrix(search, assumed, FORMULA_ZERO, 0);
  isl_mat *inequalities = constraint_matrix(search, assumed, FORMULA_NOT_NEGATIVE, 2 * count);
  for (int variable = 0; variable < count; variable++) {
    Interval bounds = search->system->variables.items[variable];
    Term rising = {1, variable}, falling = {-1, variable};
    inequalities = set_row(search, inequalities, 2 * variable, (Affine){-bounds.low, &rising, 1});
    inequalities =
        set_row(search, inequalities, 2 * variable + 1, (Affine){bounds.high, &falling, 1});
  }
  isl_space *space = isl_space_set_alloc(search->context, 0, (unsigned)count);
  return isl_basic_set_from_constraint_matrices(space, equalities, inequalities, isl_dim_cst,
                                                isl_dim_set, isl_dim_param, isl_dim_div);
}

static bool read_coordinate(isl_point *point, int variable, Wide *value) {
  isl_val *coordinate = isl_point_get_coordinate_val(point, isl_dim_set, variable);
  uint64_t halves[2] = {0};  // enough, since every variable is bounded
  bool read = coordinate && isl_val_get_abs_num_chunks(coordinate, sizeof halves[0], halves) >= 0;
  *value = (Wide)halves[1] << 64 | halves[0];
  if (read && isl_val_is_neg(coordinate) == isl_bool_true) *value = -*value;
  isl_val_free(coordinate);
  return read;
}

static bool models_a_wrap(const Formula *formula) {
  for (int i = 0; !formula->left && i < formula->affine.count; i++) {
    Wide coefficient = formula->affine.terms[i].coefficient;
    if (coefficient > INT64_MAX || coefficient < -INT64_MAX) return true;
  }
  return false;
}

static Verdict find_point(Search *search, const Assumed *assumed) {
  int64_t columns = search->system->variables.count + 1, rows = 2 * columns;
  int64_t wraps = 0;
  for (const Assumed *each = assumed; each; each = each->next) {
    rows++;
    wraps += models_a_wrap(each->formula);
  }
  // Each wrap lengthens the numbers that isl works on, which its own count does not see.
  enum { FREE_WRAPS = 6 };
  int64_t weight = wraps > FREE_WRAPS ? wraps - FREE_WRAPS : 1;
  int64_t effort = rows * columns * weight * weight;
  if (effort > search->effort_left) return UNDECIDED;
  search->effort_left -= effort;

  int64_t affordable = search->effort_left * MAX_OPERATIONS / EFFORT_OF_GIVING_UP + 1;
  isl_ctx_set_max_operations(
      search->context, affordable < MAX_OPERATIONS ? (unsigned long)affordable : MAX_OPERATIONS);
  isl_ctx_reset_operations(search->context);
  isl_ctx_reset_error(search->context);
  isl_point *point = isl_basic_set_sample_point(plain_constraints(search, assumed));
  if (!point || isl_ctx_last_error(search->context) != isl_error_none) {
    isl_point_free(point);
    search->effort_left -= EFFORT_OF_GIVING_UP;
    return UNDECIDED;
  }
  Verdict verdict = isl_point_is_void(point) == isl_bool_true ? IMPOSSIBLE : POSSIBLE;
  for (int i = 0; i < search->system->variables.count && verdict == POSSIBLE; i++) {
    if (!read_coordinate(point, i, &search->point[i])) verdict = UNDECIDED;
  }
  isl_point_free(point);
  return verdict;
}

static bool holds(Search *search, const Formula *formula) {
  if (formula->kind == FORMULA_BOTH) {
    return holds(search, formula->left) && holds(search, formula->right);
  }
  if (formula->kind == FORMULA_EITHER) {
    return holds(search, formula->left) || holds(search, formula->right);
  }
  Wide sum = formula->affine.constant, product;
  for (int i = 0; i < formula->affine.count; i++) {
    Term term = formula->affine.terms[i];
    if (__builtin_mul_overflow(term.coefficient, search->point[term.variable], &product) ||
        __builtin_add_overflow(sum, product, &sum)) {
      search->overflowed = true;
    }
  }
  return formula->kind == FORMULA_ZERO ? sum == 0 : sum >= 0;
}

static const Assumed *assuming(Search *search, const Assumed *assumed, const Formula *formula) {
  if (formula->kind == FORMULA_BOTH) {
    return assuming(search, assuming(search, assumed, formula->left), formula->right);
  }
  Assumed *longer = NEW(search->system->arena, Assumed);
  *longer = (Assumed){formula, assumed};
  return longer;
}

static Verdict search_cases(Search *search, const Assumed *assumed) {
  Verdict verdict = find_point(search, assumed);
  if (verdict != POSSIBLE) return verdict;
  const Assumed *broken = assumed;
  while (broken && (broken->formula->kind != FORMULA_EITHER || holds(search, broken->formula))) {
    broken = broken->next;
  }
  if (search->overflowed) return UNDECIDED;
  if (!broken) return POSSIBLE;
  verdict = search_cases(search, assuming(search, assumed, broken->formula->left));
  if (verdict != IMPOSSIBLE) return verdict;
  return search_cases(search, assuming(search, assumed, broken->formula->right));
}

Verdict find_sample(Sampler *sampler, const System *system) {
  if (system->variables.count > MAX_VARIABLES) return UNDECIDED;
  Search search = {
      .context = sampler->context, .system = system, .effort_left = ALLOWANCE + sampler->reserve};
  search.point = NEW_ARRAY(system->arena, Wide, system->variables.count);
  const Assumed *assumed = NULL;
  for (int i = 0; i < system->facts.count; i++) {
    assumed = assuming(&search, assumed, system->facts.items[i]);
  }
  Verdict verdict = search_cases(&search, assumed);
  if (search.effort_left < sampler->reserve)
    sampler->reserve = search.effort_left > 0 ? search.effort_left : 0;
  return verdict;
}
