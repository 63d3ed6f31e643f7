// Folding must never change a value. Random expressions are built twice, on constants and on inputs
// with ranges, and the second is then given the constants.
#include <string.h>

#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/verify.h"
#include "tests/unit/unit.h"

enum { INPUTS = 3 };

typedef struct {
  Node *symbolic, *known;
} Pair;

typedef struct {
  Kernel *kernel;
  uint64_t random;
  Pair inputs[INPUTS];
  Rewriter substitution;
  int wrong;
} Trial;

static uint64_t below(Trial *trial, uint64_t limit) {
  trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
  return (trial->random >> 33) % limit;
}

static int64_t interesting(Trial *trial) {
  static const int64_t edges[] = {INT64_MIN,  INT64_MIN + 9, INT32_MIN,     INT32_MAX,
                                  UINT32_MAX, MAX_SIZE,      INT64_MAX - 9, INT64_MAX};
  return below(trial, 6) ? (int64_t)below(trial, 21) - 8 : edges[below(trial, COUNT_OF(edges))];
}

static Pair convert(Trial *trial, Type type, Pair pair) {
  return (Pair){make_convert(trial->kernel, type, pair.symbolic),
                make_convert(trial->kernel, type, pair.known)};
}

static Pair random_expression(Trial *trial, Type type, int depth) {
  static const Type types[] = {TYPE_I64, TYPE_I64, TYPE_U64, TYPE_I32, TYPE_U32};
  static const Operation binary[] = {IR_ADD, IR_ADD, IR_SUB, IR_SUB, IR_MUL, IR_DIV, IR_CDIV,
                                     IR_REM, IR_MOD, IR_MIN, IR_MAX, IR_AND, IR_OR,  IR_XOR,
                                     IR_SHL, IR_SHR, IR_EQ,  IR_NE,  IR_LT,  IR_LE};
  Kernel *kernel = trial->kernel;
  if (!depth || !below(trial, 6)) {
    Node *constant = make_index(kernel, interesting(trial));
    return convert(
        trial, type,
        below(trial, 3) ? trial->inputs[below(trial, INPUTS)] : (Pair){constant, constant});
  }
  Type own = below(trial, 5) ? type : types[below(trial, COUNT_OF(types))];
  Operation operation = binary[below(trial, COUNT_OF(binary))];
  Pair a = random_expression(trial, own, depth - 1), b = random_expression(trial, own, depth - 1);
  Pair result = {make_binary(kernel, operation, a.symbolic, b.symbolic),
                 make_binary(kernel, operation, a.known, b.known)};
  if (!below(trial, 6)) {
    static const Operation unary[] = {IR_NOT, IR_NEG, IR_ABS};
    Operation then = unary[result.known->type == TYPE_BOOL ? 0 : below(trial, 3)];
    result =
        (Pair){make_unary(kernel, then, result.symbolic), make_unary(kernel, then, result.known)};
  }
  if (result.known->type == TYPE_BOOL) {
    result = (Pair){make_select(kernel, result.symbolic, b.symbolic, a.symbolic),
                    make_select(kernel, result.known, b.known, a.known)};
  }
  Range range = result.symbolic->range;
  int64_t value = integer_of(result.known);
  trial->wrong += value < range.low || value > range.high ||
                  (value && __builtin_ctzll((uint64_t)value) < range.zeros);
  trial->wrong += rewrite_value(&trial->substitution, result.symbolic) != result.known;
  return convert(trial, type, result);
}

static void folding_ranges_and_polynomials_keep_every_value(void) {
  int wrong = 0;
  for (uint64_t seed = 0; seed < 20000; seed++) {
    Kernel *kernel = kernel_create(NULL);
    Trial trial = {kernel, seed * 0x9e3779b97f4a7c15U,
                   .substitution = {.builder = {.kernel = kernel}}};
    for (int i = 0; i < INPUTS; i++) {
      int64_t value = interesting(&trial), low = interesting(&trial), high = interesting(&trial);
      Range range = {low < value ? low : value, high > value ? high : value, value % 4 ? 0 : 2};
      trial.inputs[i] =
          (Pair){make_input(kernel, "x", TYPE_I64, i, range), make_index(kernel, value)};
      rewriter_bind(&trial.substitution, trial.inputs[i].symbolic, trial.inputs[i].known);
    }
    Pair pair = random_expression(&trial, TYPE_I64, 4);
    Node *expanded = make_polynomial(kernel, polynomial_of(kernel, pair.symbolic));
    wrong += trial.wrong + (rewrite_value(&trial.substitution, expanded) != pair.known);
    arena_free(kernel->arena);
  }
  CU_ASSERT_EQUAL(wrong, 0);
}

static int64_t fold(Kernel *kernel, Operation operation, int64_t a, int64_t b) {
  return integer_of(make_with(kernel, operation, make_index(kernel, a), b));
}

static void constants_follow_the_language(void) {
  Kernel *kernel = kernel_create(NULL);
  CU_ASSERT_EQUAL(fold(kernel, IR_CDIV, -7, 2), -3);
  CU_ASSERT_EQUAL(fold(kernel, IR_MOD, -7, 2), 1);
  CU_ASSERT_EQUAL(fold(kernel, IR_REM, -7, 2), -1);
  CU_ASSERT_EQUAL(fold(kernel, IR_DIV, 7, 0), 0);
  CU_ASSERT_EQUAL(fold(kernel, IR_DIV, INT64_MIN, -1), INT64_MIN);
  CU_ASSERT_EQUAL(fold(kernel, IR_SHL, 1, 65), 2);
  CU_ASSERT_EQUAL(integer_of(make_convert(kernel, TYPE_I32, make_float(kernel, TYPE_F32, 1e20))),
                  INT32_MAX);
  arena_free(kernel->arena);
}

static void fused_iterators_recombine_in_an_address(void) {
  Kernel *kernel = kernel_create(NULL);
  Node *width = make_input(kernel, "W", TYPE_I64, 0, (Range){0, MAX_SIZE, 0});
  Node *fused = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, MAX_SIZE, 0});
  Node *y = make_binary(kernel, IR_DIV, fused, width),
       *x = make_sub(kernel, fused, make_mul(kernel, y, width));
  Node *offset = make_add(kernel, make_mul(kernel, y, make_with(kernel, IR_MUL, width, 3)),
                          make_with(kernel, IR_MUL, x, 3));
  CU_ASSERT_PTR_EQUAL(make_polynomial(kernel, polynomial_of(kernel, offset)),
                      make_with(kernel, IR_MUL, fused, 3));
  arena_free(kernel->arena);
}

static void the_verifier_finds_an_iterator_outside_its_loop(void) {
  Kernel *kernel = kernel_create(NULL);
  Builder builder = {.kernel = kernel, .region = kernel->body};
  Node *loop = build_counted(&builder, make_index(kernel, 9), &(Loop){.name = "i"});
  Builder inside = builder_in(&builder, loop->regions[0]);
  build_variable(&inside, "early", make_with(kernel, IR_ADD, loop, 1));
  CU_ASSERT_PTR_NULL(find_ir_violation(kernel));
  build_variable(&builder, "late", make_with(kernel, IR_ADD, loop, 1));
  const char *violation = find_ir_violation(kernel);
  CU_ASSERT(violation && strstr(violation, "not visible"));
  arena_free(kernel->arena);
}

UNIT_SUITE(UNIT_TEST(folding_ranges_and_polynomials_keep_every_value),
           UNIT_TEST(constants_follow_the_language),
           UNIT_TEST(fused_iterators_recombine_in_an_address),
           UNIT_TEST(the_verifier_finds_an_iterator_outside_its_loop))
