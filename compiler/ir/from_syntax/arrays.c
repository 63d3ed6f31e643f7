// Array definitions. An array covers the bounding box of its iterators, and is indexed from 0.
//   before:  let t[i in 1..N, j in i] = e;
//   after:   t = array N - 1, N - 1;  zeros everywhere;  for i, j { t[i - 1, j] = e; }
#include "compiler/ir/from_syntax/lowering.h"

enum { MAX_BOUND_STEPS = 1000 };

typedef struct {
  Kernel *kernel;
  const OpenNest *open;
  int steps;
} Survey;

// A bound on the value over all of the nest that can be computed ahead of it, or NULL.
static Node *bound(Survey *survey, Node *value, bool upper) {
  Kernel *kernel = survey->kernel;
  if (++survey->steps > MAX_BOUND_STEPS) return NULL;
  if (!varies_within(value, survey->open->loops[0])) return value;
  if (value->operation == IR_FOR) {
    Node *limit = bound(survey, value->operands[upper], upper);
    return limit && upper ? make_with(kernel, IR_SUB, limit, 1) : limit;
  }
  Node *const *operands = value->operands;
  Operation operation = value->operation;
  bool flips_first = operation == IR_NEG, flips_second = operation == IR_SUB;
  switch (operation) {
    case IR_SELECT:
      operands++;
      operation = upper ? IR_MAX : IR_MIN;
      break;
    case IR_MUL:
    case IR_DIV:
    case IR_CDIV:
      if (operation == IR_MUL && !varies_within(operands[0], survey->open->loops[0])) {
        operands =
            arena_copy(kernel->arena, (Node *[]){operands[1], operands[0]}, 2 * sizeof(Node *));
      }
      if (varies_within(operands[1], survey->open->loops[0])) return NULL;
      flips_first = operands[1]->range.high < 0;
      if (!flips_first && operands[1]->range.low < 0) return NULL;
      break;
    case IR_ADD:
    case IR_SUB:
    case IR_NEG:
    case IR_MIN:
    case IR_MAX: break;
    default: return NULL;
  }
  Node *first = bound(survey, operands[0], upper != flips_first);
  if (operation == IR_NEG) return first ? make_unary(kernel, IR_NEG, first) : NULL;
  Node *second = bound(survey, operands[1], upper != flips_second);
  return first && second ? make_binary(kernel, operation, first, second) : NULL;
}

// Where no formula bounds a range, a run of the nest measures it. Gives the variable.
static Node *measure(Lowering *lowering, const OpenNest *open, Node *value, bool upper) {
  Kernel *kernel = lowering->kernel;
  Builder before = builder_before(kernel, open->loops[0]);
  int64_t none = upper ? -(INT64_MAX / 2) : INT64_MAX / 2;
  Node *variable = build_variable(&before, "bound", make_index(kernel, none));
  build_accumulate(&lowering->builder, builtin_combiner(upper ? COMBINE_MAX : COMBINE_MIN),
                   &variable, NULL, &value);
  return variable;
}

// Replaces each range that uses an earlier iterator by one that covers it.
static void cover_dependent_ranges(Lowering *lowering, OpenNest *open, Sweep *box) {
  open_nest(lowering, open, false);
  Node *limits[MAX_RANK][2] = {{0}};
  bool measured = false;
  for (int axis = 0; axis < open->nest->iterators.count; axis++) {
    for (int upper = 0; upper < 2 && open->nest->iterators.items[axis].dependent; upper++) {
      Node *value = upper ? open->sweeps[axis].end : open->sweeps[axis].start;
      limits[axis][upper] = bound(&(Survey){lowering->kernel, open, 0}, value, upper);
      measured |= !limits[axis][upper];
      if (!limits[axis][upper]) limits[axis][upper] = measure(lowering, open, value, upper);
    }
  }
  close_nest(lowering, open);
  if (!measured) remove_statement(open->loops[0]);
  for (int axis = 0; axis < open->nest->iterators.count; axis++) {
    Node **limit = limits[axis];
    if (!limit[0]) continue;
    for (int i = 0; i < 2; i++) {
      if (limit[i]->operation == IR_ARRAY)
        limit[i] = build_load(&lowering->builder, limit[i], NULL);
    }
    box[axis] =
        (Sweep){.start = limit[0], .end = limit[1], .step = make_index(lowering->kernel, 1)};
  }
}

static void fill_with_zeros(Lowering *lowering, const View *array, const Nest *nest) {
  Kernel *kernel = lowering->kernel;
  Header *header = NEW(kernel->arena, Header);
  *header = (Header){.span = nest->span, .iterators = array->rank};
  Builder builder = *at(lowering, nest->span);
  Node *positions[MAX_RANK];
  for (int axis = 0; axis < array->rank; axis++) {
    Loop loop = {
        .name = nest->iterators.items[axis].symbol->name, .header = header, .position = axis};
    positions[axis] = build_counted(&builder, array->axes[axis].extent, &loop);
    builder = builder_in(&builder, positions[axis]->regions[0]);
  }
  for (int i = 0; i < array->buffers.count; i++) {
    Node *buffer = array->buffers.items[i];
    build_store(&builder, buffer, positions, zero_of(kernel, buffer->buffer->element));
  }
}

static View *allocate_array(Lowering *lowering, const Term *definition, const Sweep *box) {
  Kernel *kernel = lowering->kernel;
  const Symbol *symbol = definition->symbol;
  Axis *axes = NEW_ARRAY(lowering->scratch, Axis, symbol->rank);
  Node *extents[MAX_RANK];
  for (int axis = 0; axis < symbol->rank; axis++) {
    const Sweep *sweep = &box[axis];
    Node *step = sweep->block_size ? make_mul(kernel, sweep->block_size, sweep->step) : sweep->step;
    extents[axis] = make_trip_count(kernel, sweep->start, sweep->end, step);
    axes[axis] =
        (Axis){sweep->start, step, extents[axis], sweep->block_size && sweep->reverse_within};
  }
  View *array = NEW(lowering->scratch, View);
  *array = (View){.name = symbol->name, .rank = symbol->rank, .axes = axes};
  for (int i = 0; i < symbol->type.count; i++) {
    Buffer buffer = {.name = symbol->name, .element = symbol->type.parts[i], .rank = symbol->rank};
    APPEND(lowering->scratch, array->buffers,
           build_array(at(lowering, definition->span), new_buffer(kernel, buffer), extents));
  }
  return array;
}

void lower_array(Lowering *lowering, const Term *definition) {
  Kernel *kernel = lowering->kernel;
  const Nest *nest = definition->nest;
  int rank = nest->iterators.count;
  OpenNest open = prepare_nest(lowering, nest);
  Sweep *box = arena_copy(lowering->scratch, open.sweeps, sizeof(Sweep) * (size_t)rank);
  bool has_holes = false;
  for (int axis = 0; axis < rank; axis++) has_holes |= nest->iterators.items[axis].dependent;
  if (has_holes) cover_dependent_ranges(lowering, &open, box);
  const View *array = allocate_array(lowering, definition, box);
  if (has_holes) fill_with_zeros(lowering, array, nest);
  open_nest(lowering, &open, true);
  View element = *array;
  for (int axis = 0; axis < rank; axis++) {
    const Axis *along = &array->axes[axis];
    const Symbol *iterator = nest->iterators.items[axis].symbol;
    Node *index = iterator->kind == SYMBOL_BLOCK ? binding_of(lowering, iterator)->block->start
                                                 : open.loops[axis];
    element.positions[axis] = make_binary(kernel, along->of_blocks ? IR_CDIV : IR_DIV,
                                          make_sub(kernel, index, along->origin), along->step);
  }
  Nodes values = lower_value(lowering, operand_of(definition, 0));
  Span written = {nest->span.source, definition->symbol->span.start, nest->span.end + 1};
  store_view(lowering, &element, values.items, written);
  close_nest(lowering, &open);
  binding_of(lowering, definition->symbol)->view = array;
  name_symbol(lowering, definition->span, definition->symbol, 0);
}
