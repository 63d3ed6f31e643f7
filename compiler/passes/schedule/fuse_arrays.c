// Computes an array's elements where they are read: for `@fuse(t)`, and unasked where the array
// would go through memory and its elements are cheap. What is left of the definition reports its
// faults, if it can have any. Then nests that share their elements are joined: see join_nests.h.
//   before:  let t[i in 1..N] = 2 * x[i];  for i in 1..N - 1 { y[i] = t[i] + t[i + 1]; }
//   after:   for i in 1..N - 1 { y[i] = 2 * x[i] + 2 * x[i + 1]; }
#include "compiler/analysis/nest.h"
#include "compiler/passes/loops/fusion.h"
#include "compiler/passes/loops/header.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/schedule/join_nests.h"
#include "compiler/passes/schedule/strides.h"
#include "compiler/passes/workspace.h"

enum {
  STAYS_ON_CHIP = 8192,  // elements of an array that is not worth fusing unasked
  MOST_COPIED = 200000,  // statements
  MOST_QUESTIONS = 256,  // for one array
  // Costs, in operations.
  COST_OF_A_FUNCTION = 16,
  COST_OF_A_LOAD = 4,
  TRIVIAL = 8,  // no more than reading the array
  MOST_UNASKED = 256,
  MOST_ASKED = 32768,
};

typedef struct {
  const Survey *survey;
  Node *array, *store;
  Nodes loops;                // of its definition, outermost first
  Node *iterators[MAX_RANK];  // the same, by the axis that each fills
  Accesses readers;
  int questions;
} Producer;

typedef struct {
  const Survey *survey;
  LIST(const Annotation *) requests;  // each `@fuse(t, ...)`
  int kept;                           // the first arrays, which are found to stay
  int64_t copied;                     // statements: each fusion copies the kernel
} Fuser;

static void find_requests(Fuser *fuser) {
  const Survey *survey = fuser->survey;
  for (int i = 0; i < survey->statements.count; i++) {
    const Node *loop = survey->statements.items[i];
    for (int j = 0; starts_header(loop) && j < loop->loop->header->annotations.count; j++) {
      const Annotation *annotation = &loop->loop->header->annotations.items[j];
      if (annotation->arrays.count) APPEND(survey->kernel->arena, fuser->requests, annotation);
    }
  }
}

static const Annotation *request_for(const Fuser *fuser, const Node *array) {
  for (int i = 0; i < fuser->requests.count; i++) {
    const Annotation *request = fuser->requests.items[i];
    for (int j = 0; j < request->arrays.count; j++) {
      if (request->arrays.items[j] == array->buffer) return request;
    }
  }
  return NULL;
}

static bool fills_axis(Kernel *kernel, const Producer *producer, Node *loop, int axis) {
  Node *index = access_indices(producer->store)[axis], *step = loop->operands[2];
  Node *offset = make_sub(kernel, loop, loop->operands[0]);
  return buffer_extent(producer->array, axis) == count_of_loop(kernel, loop) &&
         (index == make_binary(kernel, IR_DIV, offset, step) ||
          index == make_binary(kernel, IR_CDIV, offset, step));
}

// Whether one store, in a rectangle of loops, gives every element its value.
static bool find_definition(Producer *producer) {
  const Survey *survey = producer->survey;
  Accesses writes = writes_in(survey, producer->array, whole_kernel(survey));
  if (writes.count != 1 || writes.items[0].statement->operation != IR_STORE) return false;
  producer->store = writes.items[0].statement;
  int rank = producer->array->buffer->rank;
  Node *loop = holder_of(producer->array, producer->store);
  for (int level = 0; level < rank; level++, loop = only_statement(loop->regions[0])) {
    if (!loop || loop->operation != IR_FOR) return false;
    APPEND(survey->arena, producer->loops, loop);
    int axis = 0;
    while (axis < rank && !fills_axis(survey->kernel, producer, loop, axis)) axis++;
    if (axis == rank) return false;
    producer->iterators[axis] = loop;
  }
  Stretch inside = stretch_of(survey, producer->loops.items[0]);
  producer->readers =
      accesses_in(survey, producer->array, (Stretch){inside.last + 1, whole_kernel(survey).last});
  return owner_of(producer->store) == producer->loops.items[rank - 1] &&
         is_rectangular(producer->loops) &&
         accesses_in(survey, producer->array, whole_kernel(survey)).count ==
             producer->readers.count + 1;
}

static Region *body_of(const Producer *producer) { return producer->store->parent; }

// The parts of a tuple are defined together.
static bool defines_an_array(const Producer *producer, const Node *statement) {
  return statement->operation == IR_STORE && statement->parent == body_of(producer) &&
         statement->operands[0]->parent == producer->array->parent &&
         same_indices(statement, producer->store);
}

static bool has_effect(Node *statement, void *state) {
  const Producer *producer = state;
  const Node *first = producer->loops.items[0];
  if (statement->operation == IR_PRINT || statement->operation == IR_SPAWN) return true;
  for (int i = 0; is_access(statement) && i < access_buffer_count(statement); i++) {
    const Node *buffer = statement->operands[i];
    if (is_inside(buffer, first) || defines_an_array(producer, statement)) continue;
    if (writes_in(producer->survey, buffer, stretch_of(producer->survey, first)).count) return true;
  }
  return false;
}

// A write does no harm if it follows the reader, in the same iteration of the loops around both.
static bool may_harm(Producer *producer, Access input, Access write, Access reader) {
  const Survey *survey = producer->survey;
  Nodes common = {0};
  bool is_ordered = reader.position < write.position;
  for (Node *loop = loop_around(reader.statement); loop != loop_around(producer->array);
       loop = loop_around(loop)) {
    if (!is_inside(write.statement, loop)) continue;
    is_ordered &= loop->operation == IR_FOR;
    APPEND(survey->arena, common, loop);
  }
  if (is_ordered && !common.count) return false;
  return producer->questions++ >= MOST_QUESTIONS ||
         overwrites_input(survey, input, write, reader, is_ordered ? &common : NULL) != IMPOSSIBLE;
}

static bool is_overwritten(Node *load, void *state) {
  Producer *producer = state;
  const Survey *survey = producer->survey;
  const Node *first = producer->loops.items[0];
  if (load->operation != IR_LOAD || is_inside(load->operands[0], first)) return false;
  Access input = {load, load->operands[0], stretch_of(survey, load).first};
  for (int i = 0; i < producer->readers.count; i++) {
    Access reader = producer->readers.items[i];
    Stretch meanwhile = {stretch_of(survey, first).last + 1,
                         stretch_of(survey, holder_of(producer->array, reader.statement)).last};
    Accesses writes = writes_in(survey, input.buffer, meanwhile);
    for (int j = 0; j < writes.count; j++) {
      if (may_harm(producer, input, writes.items[j], reader)) return true;
    }
  }
  return false;
}

typedef struct {
  Kernel *kernel;
  const Node *within;
  NodeMap seen;
  Nodes inputs;
  int64_t operations;
  bool has_long_loop;
} Cost;

static bool add_operation(Node *node, void *state) {
  Cost *cost = state;
  if (!has_trait(node, PURE) || !node->operand_count || map_get(&cost->seen, node)) return false;
  map_put(cost->kernel->arena, &cost->seen, node, node);
  bool is_function = is_float(node->type) &&
                     (node->operation == IR_DIV || !has_trait(node, IN_PLAN)) &&
                     node->operation != IR_FMA && node->operation != IR_NARROW;
  if (varies_within(node, cost->within)) cost->operations += is_function ? COST_OF_A_FUNCTION : 1;
  return false;
}

static bool add_statement(Node *statement, void *state) {
  Cost *cost = state;
  for (int i = 0; i < statement->operand_count; i++)
    find_operand(statement->operands[i], add_operation, cost);
  bool is_input =
      statement->operation == IR_LOAD && !is_inside(statement->operands[0], cost->within);
  if (is_input) add_buffer(cost->kernel->arena, &cost->inputs, statement->operands[0]);
  cost->operations += is_input ? COST_OF_A_LOAD : statement->operation == IR_FOR ? SMALL_LOOP : 1;
  cost->has_long_loop |= statement->operation == IR_WHILE || is_long_loop(cost->kernel, statement);
  return cost->operations > MOST_ASKED;
}

// How often the reader comes to each element; MOST_ASKED where that has no bound, or where the
// work would go into a loop that runs in order.
static int64_t visits_of(const Producer *producer, const Node *reader) {
  Kernel *kernel = producer->survey->kernel;
  int64_t visits = 1;
  int long_loops = 0;
  for (Node *loop = loop_around(reader); loop != loop_around(producer->array);
       loop = loop_around(loop)) {
    if (loop->operation != IR_FOR || loop->loop->serial ||
        loop->loop->carries == CARRIES_DEPENDENCE)
      return MOST_ASKED;
    bool moves = false;
    for (int axis = 0; axis < access_rank(reader); axis++)
      moves |= depends_on(access_indices(reader)[axis], loop);
    if (!is_long_loop(kernel, loop)) {
      if (visits < MOST_ASKED) visits *= count_of_loop(kernel, loop)->range.high;
    } else if (!moves || ++long_loops > access_rank(reader)) {
      return MOST_ASKED;
    }
  }
  return visits;
}

static bool is_worth_it(const Producer *producer, const Cost *cost) {
  int64_t visits = 0;
  Nodes nests = {0};
  for (int i = 0; i < producer->readers.count; i++) {
    Node *reader = producer->readers.items[i].statement;
    visits += visits_of(producer, reader);
    add_buffer(producer->survey->arena, &nests, holder_of(producer->array, reader));
  }
  if (cost->has_long_loop || cost->operations * producer->readers.count > MOST_UNASKED)
    return false;
  if (cost->operations <= TRIVIAL) return true;
  // Each nest at the top level reads all the inputs again, in place of the one array.
  int inputs = cost->inputs.count;
  bool moves_more =
      !loop_around(producer->array) && nests.count * inputs > inputs + 1 + nests.count;
  return !moves_more && (visits <= 1 || cost->operations * visits <= MOST_UNASKED);
}

static bool is_annotated(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_FOR && node->loop->header && node->loop->header->annotations.count;
}

// NULL if the array is to be fused.
static const char *find_obstacle(Producer *producer, bool is_asked) {
  if (!find_definition(producer)) return "its elements are not defined over one rectangle";
  Node *first = producer->loops.items[0];
  if (find_within(first, has_effect, producer)) return "its definition has an effect";
  Cost cost = {.kernel = producer->survey->kernel, .within = first};
  find_statement(body_of(producer), add_statement, &cost);
  if (cost.operations * producer->readers.count > MOST_ASKED)
    return "the code would grow too large";
  if (!is_asked && (find_within(first, is_annotated, NULL) || !is_worth_it(producer, &cost)))
    return "it would not pay";
  if (find_within(first, is_overwritten, producer))
    return "an input of its definition is overwritten before it is read";
  return NULL;
}

static bool skip_definition(Rewriter *rewriter, Node *statement) {
  return statement->operation == IR_FAULT || defines_an_array(rewriter->state, statement);
}

static void compute_at(Producer *producer, Rewriter *readers, Node *reader) {
  Kernel *kernel = producer->survey->kernel;
  Rewriter rewriter = {builder_before(kernel, reader), .hook = skip_definition, .state = producer};
  for (int axis = 0; axis < access_rank(reader); axis++) {
    const Node *loop = producer->iterators[axis];
    Node *offset = make_mul(kernel, access_indices(reader)[axis], loop->operands[2]);
    rewriter_bind(&rewriter, loop, make_add(kernel, loop->operands[0], offset));
  }
  rewrite_statements(&rewriter, body_of(producer));
  Node *value = rewrite_value(&rewriter, access_values(producer->store)[0]);
  map_put(kernel->arena, readers->state, reader,
          make_convert(kernel, producer->array->buffer->element, value));
}

static bool replace_reader(Rewriter *rewriter, Node *statement) {
  Node *value = map_get(rewriter->state, statement);
  if (value) rewriter_bind(rewriter, statement, rewrite_value(rewriter, value));
  return value != NULL;
}

static void fuse(Producer *producer) {
  NodeMap values = {0};
  Rewriter readers = {
      {.kernel = producer->survey->kernel}, .hook = replace_reader, .state = &values};
  for (int i = 0; i < producer->readers.count; i++)
    compute_at(producer, &readers, producer->readers.items[i].statement);
  remove_statement(producer->store);
  remove_statement(producer->array);
  rewrite_body(&readers);
}

static bool try_to_fuse(const Fuser *fuser, Node *array) {
  const Survey *survey = fuser->survey;
  const Annotation *request = request_for(fuser, array);
  Node *elements = make_capacity(survey->kernel, array->buffer->rank, array->operands);
  if (!definition_of(survey, array) || (!request && elements->range.high <= STAYS_ON_CHIP))
    return false;
  Producer producer = {.survey = survey, .array = array};
  const char *name = array->buffer->name;
  const char *obstacle =
      fuser->copied > MOST_COPIED ? "the kernel is too large" : find_obstacle(&producer, request);
  if (obstacle && request)
    add_outcome(survey->kernel, request->span, ANNOTATION_FUSE_ARRAYS, "'%s' is not fused: %s",
                name, obstacle);
  if (obstacle) return false;
  add_outcome(survey->kernel, request ? request->span : array->span, ANNOTATION_FUSE_ARRAYS,
              "'%s' is fused: it is computed where it is read", name);
  fuse(&producer);
  return true;
}

static bool fuse_next(Fuser *fuser) {
  const Nodes *statements = &fuser->survey->statements;
  for (int i = 0, passed = 0; i < statements->count; i++) {
    Node *array = statements->items[i];
    if (array->operation != IR_ARRAY || is_variable(array) || passed++ < fuser->kept) continue;
    if (try_to_fuse(fuser, array)) {
      fuser->copied += statements->count;
      return true;
    }
    fuser->kept++;
  }
  return false;
}

bool fuse_arrays(Compilation *compilation, Kernel *kernel) {
  Fuser fuser = {0};
  for (bool goes_on = true; goes_on;) {
    Survey *survey = survey_kernel(&compilation->analysis, kernel);
    fuser.survey = survey;
    if (!fuser.copied) find_requests(&fuser);
    goes_on = fuse_next(&fuser);
    survey_free(survey);
  }
  if (fuser.copied) remove_dead_code(compilation, kernel);
  join_nests(kernel, kernel->body);
  return true;
}
