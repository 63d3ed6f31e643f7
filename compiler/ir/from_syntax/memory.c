// Accesses to variables, arrays, tensors and tables. Guards are left to a pass.
#include "compiler/ir/from_syntax/lowering.h"

Axis plain_axis(Kernel *kernel, Node *extent) {
  return (Axis){.origin = make_index(kernel, 0), .step = make_index(kernel, 1), .extent = extent};
}

const View *variable_view(Lowering *lowering, const char *name, Nodes initial, Span span) {
  View *view = NEW(lowering->scratch, View);
  view->name = name;
  for (int i = 0; i < initial.count; i++) {
    APPEND(lowering->scratch, view->buffers,
           build_variable(at(lowering, span), name, initial.items[i]));
  }
  return view;
}

static const View *table_view(Lowering *lowering, const Symbol *symbol) {
  for (int i = 0; i < lowering->tables.count; i++) {
    if (lowering->tables.items[i]->elements == symbol->known)
      return &lowering->tables.items[i]->view;
  }
  Kernel *kernel = lowering->kernel;
  Type type = symbol->type.parts[0];
  int count = symbol->known->operands.count;
  uint64_t *data = NEW_ARRAY(kernel->arena, uint64_t, count);
  for (int i = 0; i < count; i++)
    data[i] = constant_bits(operand_of(symbol->known, i)->constant, type);
  Buffer buffer = {.name = symbol->name,
                   .element = type,
                   .rank = 1,
                   .space = SPACE_CONSTANT,
                   .read_only = true,
                   .data = data};
  Axis *axis = NEW(lowering->scratch, Axis);
  *axis = plain_axis(kernel, make_index(kernel, count));
  Table *table = NEW(lowering->scratch, Table);
  table->elements = symbol->known;
  table->view =
      (View){.name = symbol->name,
             .rank = 1,
             .axes = axis,
             .buffers = only(lowering, make_table(kernel, new_buffer(kernel, buffer), count))};
  APPEND(lowering->scratch, lowering->tables, table);
  return &table->view;
}

// An index between two of a stepped axis's has no element, so it gets a position outside.
static Node *exact_position(Kernel *kernel, const Axis *axis, Node *index) {
  Node *offset = make_sub(kernel, index, axis->origin);
  if (is_integer_constant(axis->step, 1)) return offset;
  if (axis->of_blocks) {
    return make_select(kernel, make_with(kernel, IR_LT, offset, 0), make_index(kernel, -1),
                       make_binary(kernel, IR_CDIV, offset, axis->step));
  }
  Node *is_exact = make_with(kernel, IR_EQ, make_binary(kernel, IR_REM, offset, axis->step), 0);
  return make_select(kernel, is_exact, make_binary(kernel, IR_DIV, offset, axis->step),
                     make_index(kernel, -1));
}

static Node *nearest_position(Kernel *kernel, const Axis *axis, Node *index) {
  Node *offset = make_add(kernel, make_sub(kernel, index, axis->origin),
                          make_with(kernel, IR_DIV, axis->step, 2));
  Node *position = make_with(kernel, IR_MAX, make_binary(kernel, IR_DIV, offset, axis->step), 0);
  return make_binary(kernel, IR_MIN, position, make_with(kernel, IR_SUB, axis->extent, 1));
}

static View index_place(Lowering *lowering, const Term *place,
                        Node *(*position_of)(Kernel *, const Axis *, Node *)) {
  const Symbol *symbol = place->symbol;
  View view = symbol->kind == SYMBOL_TABLE ? *table_view(lowering, symbol)
                                           : *binding_of(lowering, symbol)->view;
  for (int i = 0; i < place->operands.count; i++, view.indexed++) {
    Node *index = lower_scalar(lowering, operand_of(place, i));
    view.positions[view.indexed] = position_of(lowering->kernel, &view.axes[view.indexed], index);
  }
  return view;
}

View lower_place(Lowering *lowering, const Term *place) {
  return index_place(lowering, place, exact_position);
}

static bool faults_as_absent(Lowering *lowering, const View *view, Span span) {
  if (view->buffers.count) return false;
  build_fault(at(lowering, span),
              arena_format(lowering->kernel->arena, "'%s' is absent", view->name));
  return true;
}

Nodes load_view(Lowering *lowering, const View *view, ValueType type, Span span) {
  if (faults_as_absent(lowering, view, span))
    return only(lowering, zero_of(lowering->kernel, type.parts[0]));
  Nodes parts = {0};
  for (int i = 0; i < view->buffers.count; i++) {
    APPEND(lowering->scratch, parts,
           build_load(at(lowering, span), view->buffers.items[i], view->positions));
  }
  return parts;
}

// A value of another type goes straight to the element's, so that it is rounded once.
static Node *as_stored(Kernel *kernel, const Node *buffer, Node *value) {
  Type element = buffer->buffer->element;
  if (value->type == value_type(element)) return value;
  return make_convert(kernel, is_float(element) ? element : value_type(element), value);
}

void store_view(Lowering *lowering, const View *view, Node *const *values, Span span) {
  faults_as_absent(lowering, view, span);
  for (int i = 0; i < view->buffers.count; i++) {
    Node *buffer = view->buffers.items[i];
    build_store(at(lowering, span), buffer, view->positions,
                as_stored(lowering->kernel, buffer, values[i]));
  }
}

Nodes lower_pad(Lowering *lowering, const Term *term) {
  Kernel *kernel = lowering->kernel;
  const Term *place = operand_of(term, 0);
  View view = lower_place(lowering, place);
  Node *inside = make_bool(kernel, true);
  for (int axis = view.rank - place->operands.count; axis < view.rank; axis++) {
    Node *position = view.positions[axis];
    inside = make_and(kernel, inside, make_binary(kernel, IR_LE, make_index(kernel, 0), position));
    inside = make_and(kernel, inside, make_binary(kernel, IR_LT, position, view.axes[axis].extent));
  }
  if (is_integer_constant(inside, false)) return lower_value(lowering, operand_of(term, 1));
  Node *branch = is_constant(inside) ? NULL : build_if(at(lowering, term->span), inside, TYPE_VOID);
  Builder outside = branch ? enter(lowering, branch->regions[0]) : lowering->builder;
  Nodes element = load_view(lowering, &view, term->type, place->span);
  INVARIANT(element.count == 1, "'pad' reads a tuple");
  Nodes arms[2] = {only(lowering, make_convert(kernel, scalar_of(term), element.items[0]))};
  if (!branch) return arms[0];
  enter(lowering, branch->regions[1]);
  arms[1] = lower_value(lowering, operand_of(term, 1));
  lowering->builder = outside;
  return join_arms(lowering, branch, arms);
}

Nodes lower_edge(Lowering *lowering, const Term *term) {
  View view = index_place(lowering, operand_of(term, 0), nearest_position);
  return load_view(lowering, &view, term->type, operand_of(term, 0)->span);
}

Nodes lower_atomic(Lowering *lowering, const Term *term) {
  static const CombineKind kinds[] = {[ATOMIC_ADD] = COMBINE_ADD,
                                      [ATOMIC_MIN] = COMBINE_MIN,
                                      [ATOMIC_MAX] = COMBINE_MAX,
                                      [ATOMIC_EXCHANGE] = COMBINE_EXCHANGE,
                                      [ATOMIC_LOAD] = COMBINE_READ,
                                      [ATOMIC_STORE] = COMBINE_WRITE,
                                      [ATOMIC_CAS] = COMBINE_COMPARE_EXCHANGE};
  const Term *place = operand_of(term, 0);
  View view = lower_place(lowering, place);
  Node *values[2] = {0};
  for (int i = 1; i < term->operands.count; i++)
    values[i - 1] = lower_scalar(lowering, operand_of(term, i));
  if (!view.buffers.count) return load_view(lowering, &view, term->type, place->span);
  if (!values[0]) values[0] = make_constant(lowering->kernel, scalar_of(term), 0);
  Node *old = build_atomic(at(lowering, place->span), kinds[term->atomic], view.buffers.items[0],
                           view.positions, values);
  return term->type.count ? only(lowering, old) : (Nodes){0};
}

void lower_assignment(Lowering *lowering, const Term *term) {
  int count = term->operands.count - 1;
  View *views = NEW_ARRAY(lowering->scratch, View, count);
  for (int i = 0; i < count; i++) views[i] = lower_place(lowering, operand_of(term, i));
  Nodes values = lower_value(lowering, last_operand(term));
  for (int i = 0; i < count; i++)
    store_view(lowering, &views[i], values.items + i, operand_of(term, i)->span);
}

static const Combiner *operator_combiner(Operator op) {
  switch (op) {
    case OPERATOR_ADD:
    case OPERATOR_SUBTRACT: return builtin_combiner(COMBINE_ADD);
    case OPERATOR_MULTIPLY: return builtin_combiner(COMBINE_MUL);
    case OPERATOR_MIN: return builtin_combiner(COMBINE_MIN);
    case OPERATOR_MAX: return builtin_combiner(COMBINE_MAX);
    case OPERATOR_BIT_AND: return builtin_combiner(COMBINE_AND);
    case OPERATOR_BIT_OR: return builtin_combiner(COMBINE_OR);
    case OPERATOR_BIT_XOR: return builtin_combiner(COMBINE_XOR);
    default: return NULL;
  }
}

void lower_update(Lowering *lowering, const Term *term) {
  Kernel *kernel = lowering->kernel;
  Span span = operand_of(term, 0)->span;
  View view = lower_place(lowering, operand_of(term, 0));
  if (term->operands.count > 2) view.buffers.capacity = 0;  // so that it is copied, and not grown
  for (int i = 1; i < term->operands.count - 1; i++) {
    APPEND(lowering->scratch, view.buffers,
           lower_place(lowering, operand_of(term, i)).buffers.items[0]);
  }
  Nodes values = lower_value(lowering, last_operand(term));
  if (faults_as_absent(lowering, &view, span)) return;
  if (term->function) {
    accumulate(lowering, function_combiner(lowering, term->function), term->function, &view, values,
               span);
    return;
  }
  Node *buffer = view.buffers.items[0], *value = values.items[0];
  const Combiner *combiner = operator_combiner(term->op);
  if (!combiner) {
    Node *old =
        make_convert(kernel, value->type, build_load(at(lowering, span), buffer, view.positions));
    Node *result = lower_operator(kernel, term->op, (Node *[]){old, value});
    build_store(at(lowering, span), buffer, view.positions, as_stored(kernel, buffer, result));
    return;
  }
  if (term->op == OPERATOR_SUBTRACT) value = make_unary(kernel, IR_NEG, value);
  // Wrapping before the operation gives the same bits as wrapping after it, except for an extreme.
  if (is_integer(value->type) && term->op != OPERATOR_MIN && term->op != OPERATOR_MAX) {
    value = as_stored(kernel, buffer, value);
  }
  accumulate(lowering, combiner, NULL, &view, only(lowering, value), span);
}
