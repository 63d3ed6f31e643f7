// Compares the analyses with enumeration, on seeded random nests of this form:
//
//   for i in a..b step s { for j in c..d { if p { x[e] = 0; }  if q { load x[f]; } } }
//
// Every expression is affine in the iterators and in a parameter with a few values, which may lie
// where arithmetic wraps. The enumeration evaluates them by constant folding.
#include <stdio.h>
#include <stdlib.h>

#include "compiler/analysis/bounds.h"
#include "compiler/analysis/dependence.h"
#include "compiler/ir/rewrite.h"
#include "tests/unit/unit.h"

enum { NESTS = 150, EXTENT = 10, PARAMETER_VALUES = 3, STORE = 0, LOAD = 1 };

// One execution of an access.
typedef struct {
  int access;
  int64_t parameter, element;
  int64_t iteration[2];  // the iterators, counted in the loops' directions
} Event;

typedef struct {
  Kernel *kernel;
  uint64_t random;
  Node *parameter, *loops[2], *accesses[2];
  int64_t first_value;  // of the parameter
  LIST(Event) events;
} Nest;

static int64_t between(Nest *nest, int low, int high) {
  nest->random = nest->random * 6364136223846793005U + 1442695040888963407U;
  return low + (int64_t)((nest->random >> 33) % (uint64_t)(high - low + 1));
}

static Node *random_condition(Nest *nest, int loops, int depth);

static Node *random_integer(Nest *nest, int loops, int depth) {
  static const Operation of_two[] = {IR_ADD, IR_ADD, IR_SUB, IR_MIN, IR_MAX};
  static const Operation by_constant[] = {IR_ADD, IR_MUL, IR_DIV, IR_REM, IR_MOD, IR_CDIV};
  Kernel *kernel = nest->kernel;
  if (depth == 0) {
    int64_t leaf = between(nest, -2, 2 * loops - 1);
    if (leaf >= 0) return nest->loops[leaf / 2];
    return leaf == -1 ? nest->parameter : make_index(kernel, between(nest, -1, 6));
  }
  Node *left = random_integer(nest, loops, depth - 1);
  Node *right = random_integer(nest, loops, (int)between(nest, 0, depth - 1));
  switch (between(nest, 0, 11)) {
    case 0:
      return make_with(kernel, between(nest, 0, 1) ? IR_SHL : IR_SHR, left, between(nest, 1, 2));
    case 1:
      return make_unary(kernel, (Operation[]){IR_NEG, IR_ABS, IR_NOT}[between(nest, 0, 2)], left);
    case 2: return make_select(kernel, random_condition(nest, loops, 0), left, right);
    case 3: {
      Node *cast =
          make_convert(kernel, (Type[]){TYPE_I32, TYPE_U32, TYPE_U64}[between(nest, 0, 2)], left);
      return make_convert(kernel, TYPE_I64,
                          make_with(kernel, by_constant[between(nest, 0, 5)], cast, 3));
    }
    case 4: return make_with(kernel, IR_AND, left, 3);
    case 5:
    case 6:
    case 7: return make_with(kernel, by_constant[between(nest, 0, 5)], left, between(nest, -3, 4));
    default: return make_binary(kernel, of_two[between(nest, 0, 4)], left, right);
  }
}

static Node *random_condition(Nest *nest, int loops, int depth) {
  static const Operation logic[] = {IR_AND, IR_OR, IR_XOR, IR_EQ};
  static const Operation comparisons[] = {IR_LT, IR_LE, IR_EQ, IR_NE};
  Node *left =
      depth > 0 ? random_condition(nest, loops, depth - 1) : random_integer(nest, loops, 1);
  Node *right = depth > 0 ? random_condition(nest, loops, 0) : random_integer(nest, loops, 0);
  return make_binary(nest->kernel, (depth > 0 ? logic : comparisons)[between(nest, 0, 3)], left,
                     right);
}

static Node *clamped(Kernel *kernel, Node *value) {
  return make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, value, -3), 7);
}

static void build_nest(Nest *nest) {
  Kernel *kernel = nest->kernel;
  nest->first_value =
      (int64_t[]){0, 2, -1, INT32_MAX - 1, INT64_MAX - 2, INT64_MIN}[between(nest, 0, 5)];
  nest->parameter = make_input(kernel, "n", TYPE_I64, 0, type_range(TYPE_I64));
  Node *above = make_binary(kernel, IR_LE, make_index(kernel, nest->first_value), nest->parameter);
  Node *below =
      make_with(kernel, IR_LE, nest->parameter, nest->first_value + (PARAMETER_VALUES - 1));
  APPEND(kernel->arena, kernel->requirements,
         (Requirement){.condition = make_and(kernel, above, below)});

  Builder builder = {.kernel = kernel, .region = kernel->body};
  const Buffer *buffer = new_buffer(kernel, (Buffer){.name = "x", .element = TYPE_I64, .rank = 1});
  Node *array = build_array(&builder, buffer, (Node *[]){make_index(kernel, EXTENT)});
  for (int level = 0; level < 2; level++) {
    Node *start = between(nest, 0, 1) ? make_index(kernel, 0) : random_integer(nest, level, 1);
    Node *end = between(nest, 0, 1) ? make_index(kernel, 6) : random_integer(nest, level, 1);
    Node *step = make_index(kernel, between(nest, 0, 2) ? 1 : between(nest, 2, 3));
    Loop loop = {.name = "i", .reverse = between(nest, 0, 3) == 0};
    nest->loops[level] =
        build_for(&builder, clamped(kernel, start), clamped(kernel, end), step, &loop);
    builder = builder_in(&builder, nest->loops[level]->regions[0]);
  }
  for (int access = STORE; access <= LOAD; access++) {
    int64_t depth = between(nest, -2, 1);
    Node *condition = depth < 0 ? make_bool(kernel, true) : random_condition(nest, 2, (int)depth);
    Builder inside = builder_in(&builder, build_if(&builder, condition, TYPE_VOID)->regions[0]);
    Node *index = random_integer(nest, 2, (int)between(nest, 1, 3));
    nest->accesses[access] = access == LOAD ? build_load(&inside, array, &index)
                                            : build_store(&inside, array, &index, index);
  }
}

static int64_t evaluate(Rewriter *values, Node *node) {
  Node *constant = rewrite_value(values, node);
  CU_ASSERT_FATAL(is_constant(constant));
  return integer_of(constant);
}

static void enumerate(Nest *nest, Rewriter *values, int level, Event event) {
  for (event.access = STORE; level == 2 && event.access <= LOAD; event.access++) {
    const Node *access = nest->accesses[event.access];
    event.element = evaluate(values, access_indices(access)[0]);
    if (evaluate(values, owner_of(access)->operands[0]))
      APPEND(nest->kernel->arena, nest->events, event);
  }
  if (level == 2) return;
  const Node *loop = nest->loops[level];
  int64_t end = evaluate(values, loop->operands[1]), step = integer_of(loop->operands[2]);
  for (int64_t iterator = evaluate(values, loop->operands[0]); iterator < end; iterator += step) {
    rewriter_bind(values, loop, make_index(nest->kernel, iterator));
    event.iteration[level] = loop->loop->reverse ? -iterator : iterator;
    enumerate(nest, values, level + 1, event);
  }
}

static bool is_in_bounds(const Event *event) {
  return 0 <= event->element && event->element < EXTENT;
}

static DependenceKind conflict(const Event *earlier, const Event *later) {
  if (earlier->parameter != later->parameter || earlier->element != later->element ||
      !is_in_bounds(earlier)) {
    return DEPENDENCE_NONE;
  }
  if (earlier->access == STORE) return later->access == LOAD ? DEPENDENCE_FLOW : DEPENDENCE_OUTPUT;
  return later->access == STORE ? DEPENDENCE_ANTI : DEPENDENCE_NONE;
}

static bool carried_matches(const Nest *nest, const Survey *survey, int level) {
  DependenceKind first = DEPENDENCE_NONE;
  int64_t least = 0, most = 0, count = nest->events.count;
  for (int i = 0; i < count * count; i++) {
    const Event *earlier = &nest->events.items[i / count], *later = &nest->events.items[i % count];
    DependenceKind kind = conflict(earlier, later);
    int64_t distance = (later->iteration[level] - earlier->iteration[level]) /
                       integer_of(nest->loops[level]->operands[2]);
    if (kind > first || distance <= 0 ||
        (level == 1 && earlier->iteration[0] != later->iteration[0]))
      continue;
    if (kind < first || distance < least) least = distance;
    if (kind < first || distance > most) most = distance;
    first = kind;
  }
  Dependence found = carried_by(survey, nest->loops[level]).dependence;
  if (found.kind != first || first == DEPENDENCE_NONE) return found.kind == first;
  Distance distance = distance_of(survey, nest->loops[level], found);
  return distance.least == least && distance.varies == (most > least);
}

static bool interchange_matches(const Nest *nest, const Survey *survey) {
  DependenceKind first = DEPENDENCE_NONE;
  int count = nest->events.count;
  for (int i = 0; i < count * count; i++) {
    const Event *earlier = &nest->events.items[i / count], *later = &nest->events.items[i % count];
    bool reversed =
        earlier->iteration[0] < later->iteration[0] && earlier->iteration[1] > later->iteration[1];
    if (reversed && conflict(earlier, later) < first) first = conflict(earlier, later);
  }
  Node *swapped[] = {nest->loops[1], nest->loops[0]};
  return find_reversed_dependence(survey, nest->loops, swapped, 2).kind == first;
}

static bool bounds_match(const Nest *nest, const Survey *survey, int access) {
  bool inside = false, outside = false;
  for (int i = 0; i < nest->events.count; i++) {
    const Event *event = &nest->events.items[i];
    if (event->access == access) *(is_in_bounds(event) ? &inside : &outside) = true;
  }
  Bounds expected = !outside ? ALWAYS_INSIDE : inside ? MAY_BE_OUTSIDE : ALWAYS_OUTSIDE;
  return index_bounds(survey, nest->accesses[access], 0) == expected;
}

// TILE_EXACTNESS_NESTS asks for a longer run.
static void verdicts_and_distances_match_enumeration(void) {
  const char *asked = getenv("TILE_EXACTNESS_NESTS");
  long nests = asked ? strtol(asked, NULL, 10) : NESTS, dependent = 0;
  AnalysisCache *cache = create_analysis(INT32_MAX);
  for (long seed = 0; seed < nests; seed++) {
    Nest nest = {.kernel = kernel_create(NULL), .random = (uint64_t)seed * 0x9e3779b97f4a7c15U};
    build_nest(&nest);
    for (int i = 0; i < PARAMETER_VALUES; i++) {
      Rewriter values = {.builder = {.kernel = nest.kernel}};
      rewriter_bind(&values, nest.parameter, make_index(nest.kernel, nest.first_value + i));
      enumerate(&nest, &values, 0, (Event){.parameter = i});
    }
    Survey *survey = survey_kernel(&cache, nest.kernel);
    bool matches = carried_matches(&nest, survey, 0) && carried_matches(&nest, survey, 1) &&
                   interchange_matches(&nest, survey) && bounds_match(&nest, survey, STORE) &&
                   bounds_match(&nest, survey, LOAD);
    if (!matches) fprintf(stderr, "seed %ld differs from enumeration\n", seed);
    CU_ASSERT(matches);
    dependent += carried_by(survey, nest.loops[0]).carries == CARRIES_DEPENDENCE;
    arena_free(nest.kernel->arena);
  }
  CU_ASSERT(dependent > nests / 10 && dependent < nests - nests / 10);
  free_analysis(cache);
}

UNIT_SUITE(UNIT_TEST(verdicts_and_distances_match_enumeration))
