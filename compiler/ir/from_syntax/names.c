// `name` statements, which tell a debugger what the source calls each value: see ir/names.h.
#include "compiler/ir/names.h"

#include "compiler/ir/from_syntax/lowering.h"

static void build_name(Lowering *lowering, Span span, const char *text, unsigned flags,
                       Nodes operands) {
  Node *name = build(at(lowering, span), IR_NAME, TYPE_VOID, operands.count, operands.items);
  name->name = text;
  name->number = flags;
}

static const char *part_name(Lowering *lowering, const char *whole, int part, int parts) {
  return parts == 1 ? whole : arena_format(lowering->kernel->arena, "%s_%d", whole, part);
}

void name_values(Lowering *lowering, Span span, const char *text, unsigned flags, Nodes parts) {
  for (int i = 0; lowering->keeps_names && i < parts.count; i++) {
    build_name(lowering, span, part_name(lowering, text, i, parts.count), flags,
               only(lowering, parts.items[i]));
  }
}

static Nodes describe_memory(Lowering *lowering, const View *view, Node *buffer, unsigned *flags) {
  Kernel *kernel = lowering->kernel;
  Node *strides[MAX_RANK], *dense = make_index(kernel, 1), *offset = make_index(kernel, 0);
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    bool is_given = buffer->operation == IR_TENSOR;
    strides[axis] = is_given ? tensor_stride(buffer, axis) : dense;
    if (is_given && strides[axis]->operation == IR_INPUT && strides[axis] != dense)
      *flags |= NAMES_STRIDED;
    dense = make_mul(kernel, dense, buffer_extent(buffer, axis));
    if (axis < view->indexed)
      offset = make_add(kernel, offset, make_mul(kernel, view->positions[axis], strides[axis]));
  }
  Nodes operands = {0};
  APPEND(lowering->scratch, operands, buffer);
  APPEND(lowering->scratch, operands, offset);
  for (int axis = view->indexed; axis < view->rank; axis++) {
    const Axis *along = &view->axes[axis];
    bool counts_by_one = is_integer_constant(along->step, 1);
    APPEND(lowering->scratch, operands, counts_by_one ? along->origin : make_index(kernel, 0));
    APPEND(lowering->scratch, operands, along->extent);
    APPEND(lowering->scratch, operands, strides[axis]);
  }
  return operands;
}

void name_symbol(Lowering *lowering, Span span, const Symbol *symbol, unsigned flags) {
  if (!lowering->keeps_names) return;
  const Binding *binding = binding_of(lowering, symbol);
  if (symbol->kind == SYMBOL_BLOCK) {
    Arena *arena = lowering->kernel->arena;
    name_values(lowering, span, arena_format(arena, "%s_start", symbol->name), flags,
                only(lowering, binding->block->start));
    name_values(lowering, span, arena_format(arena, "%s_end", symbol->name), flags,
                only(lowering, binding->block->end));
  } else if (symbol->kind < SYMBOL_VARIABLE) {
    name_values(lowering, span, symbol->name, flags,
                (Nodes){binding->parts, symbol->type.count, 0});
  } else {
    const Nodes *buffers = &binding->view->buffers;
    for (int i = 0; i < buffers->count; i++) {
      Nodes operands = describe_memory(lowering, binding->view, buffers->items[i], &flags);
      build_name(lowering, span, part_name(lowering, symbol->name, i, buffers->count), flags,
                 operands);
    }
  }
}

void name_signature(Lowering *lowering, const CheckedKernel *checked) {
  if (!lowering->keeps_names) return;
  const Span before = {0};
  for (int i = 0; i < checked->parameters.count; i++)
    name_symbol(lowering, before, checked->parameters.items[i], NAMES_PARAMETER);
  for (int i = 0; i < checked->sizes.count; i++)
    name_symbol(lowering, before, checked->sizes.items[i], 0);
  for (int i = 0; i < checked->chosen.count; i++) {
    const Symbol *symbol = checked->chosen.items[i].symbol;
    if (symbol->kind == SYMBOL_CONSTANT && symbol->known->kind == TERM_CONSTANT)
      name_values(lowering, before, symbol->name, 0, lower_value(lowering, symbol->known));
  }
  for (int i = 0; i < checked->clauses.count; i++) {
    const Term *term = checked->clauses.items[i].term;
    if (checked->clauses.items[i].kind != CLAUSE_LET || term->kind != TERM_DEFINE) continue;
    for (int j = 0; j < term->operands.count - 1; j++)
      name_symbol(lowering, before, operand_of(term, j)->symbol, 0);
  }
}

void name_call(Lowering *lowering, Span call, const Function *function) {
  if (!lowering->keeps_names) return;
  const Span before = {0};
  build_name(lowering, call, function->name, NAMES_CALL, (Nodes){0});
  build_name(lowering, function->syntax->span, function->name, NAMES_CALLEE, (Nodes){0});
  for (int i = 0; i < function->parameters.count; i++)
    name_symbol(lowering, before, function->parameters.items[i], NAMES_PARAMETER);
  for (int i = 0; i < function->solutions.count; i++)
    name_symbol(lowering, before, function->solutions.items[i].size, 0);
}

void name_return(Lowering *lowering, Span call, const Function *function) {
  if (lowering->keeps_names) build_name(lowering, call, function->name, NAMES_RETURN, (Nodes){0});
}
