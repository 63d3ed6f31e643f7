// Inlining: calls, and functions as the operators of accumulations.
#include "compiler/ir/from_syntax/lowering.h"

// An extent is a * size + b, so two trial sizes tell a and b.
static void solve_size(Lowering *lowering, const Function *function, const Solution *solution) {
  Kernel *kernel = lowering->kernel;
  const Symbol *parameter = function->parameters.items[solution->parameter];
  const View *view = binding_of(lowering, parameter)->view;
  Binding *size = binding_of(lowering, solution->size);
  Node *trials[2];
  for (int i = 0; i < 2; i++) {
    size->parts = only(lowering, make_index(kernel, i)).items;
    trials[i] = lower_scalar(lowering, parameter->extents.items[solution->axis]);
  }
  Node *excess = make_sub(kernel, view->axes[view->indexed + solution->axis].extent, trials[0]);
  Node *solved = make_binary(kernel, IR_DIV, excess, make_sub(kernel, trials[1], trials[0]));
  bool is_bare = parameter->extents.items[solution->axis]->kind == TERM_VALUE;
  size->parts = only(lowering, is_bare ? solved : make_with(kernel, IR_MAX, solved, 0)).items;
}

static void compare_shape(Lowering *lowering, const Symbol *parameter, Span argument) {
  const View *view = binding_of(lowering, parameter)->view;
  for (int i = 0; i < parameter->rank; i++) {
    const Axis *axis = &view->axes[view->indexed + i];
    if (!is_integer_constant(axis->origin, 0) || !is_integer_constant(axis->step, 1)) {
      report_error(lowering->diagnostics, argument,
                   "a function takes only arrays that are indexed from 0, in steps of 1");
      return;
    }
    const Term *declared = parameter->extents.items[i];
    Node *agree =
        make_binary(lowering->kernel, IR_EQ, lower_scalar(lowering, declared), axis->extent);
    const char *message =
        arena_format(lowering->scratch,
                     "axis %d of this argument does not have the extent '%s' of parameter '%s'", i,
                     span_text(lowering->scratch, declared->span), parameter->name);
    if (is_integer_constant(agree, false))
      report_error(lowering->diagnostics, argument, "%s", message);
    fault_unless(lowering, agree, argument, message);
  }
}

// `frame` holds the arguments. `call` is NULL where they are all values.
static Nodes inline_function(Lowering *lowering, const Function *function, Binding *frame,
                             const Term *call, Span span) {
  Binding *caller = lowering->frame;
  lowering->frame = frame;
  for (int i = 0; i < function->solutions.count; i++)
    solve_size(lowering, function, &function->solutions.items[i]);
  for (int i = 0; call && i < function->parameters.count; i++) {
    compare_shape(lowering, function->parameters.items[i], operand_of(call, i)->span);
  }
  bool kept_names = lowering->keeps_names;
  lowering->keeps_names &= !function->syntax->span.source->from_library;
  name_call(lowering, span, function);
  Nodes result = lower_body(lowering, function->body, function->result);
  name_return(lowering, span, function);
  lowering->keeps_names = kept_names;
  lowering->frame = caller;
  return result;
}

Nodes lower_call(Lowering *lowering, const Term *call) {
  const Function *function = call->function;
  Binding *frame = NEW_ARRAY(lowering->scratch, Binding, function->slot_count);
  for (int i = 0; i < call->operands.count; i++) {
    const Term *argument = operand_of(call, i);
    Binding *binding = &frame[function->parameters.items[i]->slot];
    if (argument->kind == TERM_PLACE) {
      View *view = NEW(lowering->scratch, View);
      *view = lower_place(lowering, argument);
      binding->view = view;
    } else {
      binding->parts = lower_value(lowering, argument).items;
    }
  }
  return inline_function(lowering, function, frame, call, call->span);
}

const Combiner *function_combiner(Lowering *lowering, const Function *function) {
  Arena *arena = lowering->kernel->arena;
  Nodes identity = lower_value(lowering, function->identity);
  uint64_t *bits = NEW_ARRAY(arena, uint64_t, identity.count);
  for (int i = 0; i < identity.count; i++) bits[i] = identity.items[i]->number;
  Combiner combiner = {COMBINE_FUNCTION, identity.count, function->commutative, function->name,
                       bits};
  return arena_copy(arena, &combiner, sizeof(combiner));
}

void accumulate(Lowering *lowering, const Combiner *combiner, const Function *function,
                const View *view, Nodes values, Span span) {
  Node *node = build_accumulate(at(lowering, span), combiner, view->buffers.items, view->positions,
                                values.items);
  if (!function) return;
  Builder outside = enter(lowering, node->regions[0]);
  Binding *frame = NEW_ARRAY(lowering->scratch, Binding, function->slot_count);
  for (int side = 0; side < 2; side++) {
    Nodes arguments = {0};
    for (int i = 0; i < values.count; i++) {
      Node *argument = build(&lowering->builder, IR_ARGUMENT, values.items[i]->type, 0, NULL);
      argument->number = (uint64_t)side * (uint64_t)values.count + (uint64_t)i;
      APPEND(lowering->scratch, arguments, argument);
    }
    frame[function->parameters.items[side]->slot].parts = arguments.items;
  }
  Nodes result = inline_function(lowering, function, frame, NULL, span);
  build(at(lowering, span), IR_YIELD, TYPE_VOID, result.count, result.items);
  lowering->builder = outside;
}
