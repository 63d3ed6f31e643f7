#include "compiler/analysis/accumulators.h"

#include "compiler/analysis/conflict.h"

#include "compiler/ir/combine.h"

// A search backwards, from values to the nodes inside a loop that they are computed from.
typedef struct {
  const Survey *survey;
  const Node *loop;
  Stretch inside;
  Arena *arena;
  NodeMap seen;
  Nodes pending;
} Trace;

static Trace trace_create(const Survey *survey, const Node *loop) {
  return (Trace){.survey = survey,
                 .loop = loop,
                 .inside = stretch_of(survey, loop),
                 .arena = arena_create(survey->arena)};
}

static void trace_add(Trace *trace, Node *node) {
  if (!has_trait(node, PURE) && !lies_in(trace->survey, node, trace->inside)) return;
  if (map_get(&trace->seen, node)) return;
  map_put(trace->arena, &trace->seen, node, node);
  APPEND(trace->arena, trace->pending, node);
}

static void trace_operands(Trace *trace, const Node *node) {
  int first = is_access(node) ? access_buffer_count(node) : 0;
  for (int i = first; i < node->operand_count; i++) trace_add(trace, node->operands[i]);
  for (int i = 0; i < operations[node->operation].regions; i++) {
    Node *last = node->regions[i]->last;
    if (last && last->operation == IR_YIELD) trace_add(trace, last);
  }
}

static Node *trace_next(Trace *trace) {
  return trace->pending.count > 0 ? trace->pending.items[--trace->pending.count] : NULL;
}

static bool changes_between_iterations(const Trace *trace, const Node *node) {
  if (node == trace->loop || node->operation == IR_ATOMIC) return true;
  return node->operation == IR_LOAD &&
         writes_in(trace->survey, node->operands[0], trace->inside).count > 0;
}

Elements elements_of(const Survey *survey, const Node *loop, const Node *access) {
  if (access_rank(access) == 0) return ELEMENT_FIXED;
  Trace trace = trace_create(survey, loop);
  for (int axis = 0; axis < access_rank(access); axis++) {
    trace_add(&trace, access_indices(access)[axis]);
  }
  Elements elements = ELEMENT_FIXED;
  Nodes inner_loops = {0};
  bool from_data = false;
  for (Node *node; elements != ELEMENTS_COMPUTED && (node = trace_next(&trace));) {
    if (changes_between_iterations(&trace, node)) {
      elements = ELEMENTS_COMPUTED;
    } else if (node->operation == IR_FOR) {
      APPEND(trace.arena, inner_loops, node);
    } else {
      from_data |= node->operation == IR_LOAD && access_rank(node) > 0;
      trace_operands(&trace, node);
    }
    if (elements == ELEMENT_FIXED && !has_trait(node, PURE)) elements = ELEMENTS_REPEATED;
  }
  // `count[x[j]]` is a scatter for the loops around that of `j` too.
  if (from_data && inner_loops.count > 0) elements = ELEMENTS_COMPUTED;
  for (int i = 0; i < inner_loops.count; i++) trace_operands(&trace, inner_loops.items[i]);
  for (Node *node; elements == ELEMENTS_REPEATED && (node = trace_next(&trace));) {
    if (changes_between_iterations(&trace, node)) elements = ELEMENTS_SWEPT;
    trace_operands(&trace, node);
  }
  arena_free(trace.arena);
  return elements;
}

static Node *operand_for(Access access) {
  int position = 0;
  while (access.statement->operands[position] != access.buffer) position++;
  return access_values(access.statement)[position];
}

bool rounds_at_every_step(Access access) {
  Type element = access.buffer->buffer->element;
  if (access.statement->operation != IR_ACCUMULATE) return false;
  if (is_float(element)) return is_narrow(element);
  // Wrapping to the element's width commutes with `+ * & | ^`, but not with the others.
  const Node *operand = operand_for(access);
  CombineKind kind = access.statement->combiner->kind;
  if (operand->type == element) return false;
  if (kind == COMBINE_FUNCTION) return true;
  return (kind == COMBINE_MIN || kind == COMBINE_MAX) &&
         (operand->range.low < type_range(element).low ||
          operand->range.high > type_range(element).high);
}

bool accumulate_together(const Survey *survey, const Node *loop, Access access, Access other) {
  const Node *first = access.statement, *second = other.statement;
  if (first->operation != IR_ACCUMULATE || second->operation != IR_ACCUMULATE) return false;
  if (!same_combiner(first->combiner, second->combiner)) return false;
  if (rounds_at_every_step(access) || rounds_at_every_step(other)) return false;
  for (int i = 0; first->combiner->count > 1 && i < first->combiner->count; i++) {
    const Node *buffer = first->operands[i];
    if (buffer != second->operands[i] || lies_in(survey, buffer, stretch_of(survey, loop))) {
      return false;
    }
  }
  return true;
}

// A later store to its own element, as in a scan in place, never reaches a load. An array that the
// loop declares counts as one value, as it does when dead code is removed.
static bool may_reach(const Survey *survey, const Node *loop, Access write, Node *load) {
  Access read = {load, load->operands[0], stretch_of(survey, load).first};
  return write.position < read.position || loop_around(load) != loop || is_variable(read.buffer) ||
         lies_in(survey, read.buffer, stretch_of(survey, loop)) ||
         is_carried(survey, (Node *)loop, dependence_between(write, read)) != IMPOSSIBLE;
}

// An operator on tuples may compute each part from every other.
static void trace_tuple(Trace *trace, const Node *accumulation) {
  for (int part = 0; part < accumulation->combiner->count; part++) {
    Accesses writes = writes_in(trace->survey, accumulation->operands[part], trace->inside);
    for (int i = 0; i < writes.count; i++) trace_add(trace, writes.items[i].statement);
  }
}

Node *find_feedback(const Survey *survey, const Node *loop, Node *accumulation,
                    const NodeMap *loads) {
  Trace trace = trace_create(survey, loop);
  trace_add(&trace, accumulation);
  Node *node;
  while ((node = trace_next(&trace)) && !map_get(loads, node)) {
    if (node == loop) continue;
    trace_operands(&trace, node);
    if (has_trait(node, PURE)) continue;
    trace_add(&trace, owner_of(node));
    if (node != accumulation && node->operation == IR_ACCUMULATE && node->combiner->count > 1)
      trace_tuple(&trace, node);
    if (!has_trait(node, READS) || node->operation == IR_ACCUMULATE) continue;
    Accesses writes = writes_in(survey, node->operands[0], trace.inside);
    for (int i = 0; i < writes.count; i++) {
      if (may_reach(survey, loop, writes.items[i], node))
        trace_add(&trace, writes.items[i].statement);
    }
  }
  arena_free(trace.arena);
  return node;
}

typedef struct {
  const Survey *survey;
  const Node *loop;
  int direction;  // of the counter found
} CounterSearch;

static bool is_counter_load(Node *load, void *state) {
  CounterSearch *search = state;
  Stretch inside = stretch_of(search->survey, search->loop);
  if (load->operation != IR_LOAD || !is_integer(load->type)) return false;
  const Node *counter = load->operands[0];
  if (is_narrow(counter->buffer->element) || lies_in(search->survey, counter, inside) ||
      !lies_in(search->survey, load, inside) ||
      elements_of(search->survey, search->loop, load) != ELEMENT_FIXED) {
    return false;
  }
  Accesses writes = writes_in(search->survey, counter, inside);
  bool rises = writes.count > 0, falls = rises;
  for (int i = 0; i < writes.count; i++) {
    const Node *write = writes.items[i].statement;
    if (write->operation != IR_ACCUMULATE || write->combiner->kind != COMBINE_ADD ||
        write->operands[0] != counter || !same_indices(write, load)) {
      return false;
    }
    // Larger steps could wrap it all the way round in a loop that really ends.
    Range step = access_values(write)[0]->range;
    Wide largest = ((Wide)1 << (4 * type_bytes(load->type)));
    rises &= step.low >= 0 && step.high <= largest;
    falls &= step.high <= 0 && step.low >= -largest;
  }
  search->direction = rises ? 1 : -1;
  return rises || falls;
}

static Node *find_counter_load(CounterSearch *search, const Node *access) {
  Node *load = NULL;
  for (int axis = 0; axis < access_rank(access) && !load; axis++) {
    load = find_operand(access_indices(access)[axis], is_counter_load, search);
  }
  return load;
}

// The counter as `load` reads it, plus `sign` times the steps in `stretch` that are sure to run in
// the same iteration as `access`.
static Affine counter_across(Question *question, int run, const Node *access, const Node *load,
                             Stretch stretch, int sign) {
  Affine counter = integer_in(question, run, load);
  Accesses steps = writes_in(question->values.survey, load->operands[0], stretch);
  for (int i = 0; i < steps.count; i++) {
    const Node *step = steps.items[i].statement;
    if (!is_within_region(access, step->parent)) continue;
    Affine amount = integer_in(question, run, access_values(step)[0]);
    counter = affine_add(&question->system, counter, sign, amount);
  }
  return counter;
}

void assume_counter_advances(Question *question, const Node *loop, const Node *earlier,
                             const Node *later) {
  const Survey *survey = question->values.survey;
  CounterSearch search = {.survey = survey, .loop = loop};
  const Node *first = find_counter_load(&search, earlier);
  const Node *second = first ? find_counter_load(&search, later) : NULL;
  if (!second || first->operands[0] != second->operands[0]) return;
  Stretch inside = stretch_of(survey, loop);
  Stretch after_first = {stretch_of(survey, first).first, inside.last};
  Stretch before_second = {inside.first, stretch_of(survey, second).first};
  Affine left = counter_across(question, 0, earlier, first, after_first, 1);
  Affine found = counter_across(question, 1, later, second, before_second, -1);
  System *system = &question->system;
  Affine moved = affine_scale(system, search.direction, affine_add(system, found, -1, left));
  add_fact(system, formula_at_most(system, affine_constant(0), moved));
}
