// Statements. The expressions of build.h are in expression.c.
#include "compiler/ir/fold.h"

Builder builder_in(const Builder *outer, Region *region) {
  return (Builder){outer->kernel, region, NULL, outer->span};
}

Builder builder_before(Kernel *kernel, Node *statement) {
  return (Builder){kernel, statement->parent, statement, statement->span};
}

Builder builder_after(Kernel *kernel, Node *statement) {
  return (Builder){kernel, statement->parent, statement->next, statement->span};
}

Node *last_built(const Builder *builder) {
  return builder->before ? builder->before->previous : builder->region->last;
}

Region *new_region(Kernel *kernel) { return NEW(kernel->arena, Region); }

static Range range_of_statement(const Node *node) {
  if (node->operation == IR_LOAD || node->operation == IR_ATOMIC) {
    return type_range(node->operands[0]->buffer->element);
  }
  if (node->operation != IR_FOR) return type_range(node->type);
  Range start = node->operands[0]->range, end = node->operands[1]->range;
  int step_zeros = node->operands[2]->range.zeros;
  return (Range){start.low, end.high > start.low ? end.high - 1 : start.low,
                 start.zeros < step_zeros ? start.zeros : step_zeros};
}

Node *build(Builder *builder, Operation operation, Type type, int count, Node *const *operands) {
  Node *node = allocate_node(builder->kernel, &(Node){.operation = operation,
                                                      .type = type,
                                                      .operand_count = count,
                                                      .operands = (Node **)operands,
                                                      .span = builder->span});
  node->range = range_of_statement(node);
  for (int i = 0; i < operations[operation].regions; i++) {
    node->regions[i] = new_region(builder->kernel);
    node->regions[i]->owner = node;
  }
  insert_statement(builder->region, builder->before, node);
  return node;
}

Node *build_for(Builder *builder, Node *start, Node *end, Node *step, const Loop *loop) {
  Node *node = build(builder, IR_FOR, TYPE_I64, 3, (Node *[]){start, end, step});
  node->loop = arena_copy(builder->kernel->arena, loop, sizeof *loop);
  return node;
}

Node *build_counted(Builder *builder, Node *count, const Loop *loop) {
  Kernel *kernel = builder->kernel;
  return build_for(builder, make_index(kernel, 0), count, make_index(kernel, 1), loop);
}

Node *build_if(Builder *builder, Node *condition, Type type) {
  return build(builder, IR_IF, type, 1, &condition);
}

Builder build_when(Builder *builder, Node *condition) {
  if (is_integer_constant(condition, true)) return *builder;
  return builder_in(builder, build_if(builder, condition, TYPE_VOID)->regions[0]);
}

Node *build_yield(Builder *builder, Node *value) {
  return build(builder, IR_YIELD, TYPE_VOID, 1, &value);
}

Node *build_array(Builder *builder, const Buffer *buffer, Node *const *extents) {
  Node *node = build(builder, IR_ARRAY, TYPE_VOID, buffer->rank, extents);
  node->buffer = buffer;
  return node;
}

Node *build_variable(Builder *builder, const char *name, Node *initial) {
  Buffer buffer = {.name = name, .element = initial->type};
  Node *variable = build_array(builder, new_buffer(builder->kernel, buffer), NULL);
  build_store(builder, variable, NULL, initial);
  return variable;
}

static Node *build_access(Builder *builder, Operation operation, Type type, int buffer_count,
                          Node *const *buffers, Node *const *indices, int value_count,
                          Node *const *values) {
  int rank = buffers[0]->buffer->rank, count = 0;
  Node **operands = NEW_ARRAY(builder->kernel->arena, Node *, buffer_count + rank + value_count);
  for (int i = 0; i < buffer_count; i++) operands[count++] = buffers[i];
  for (int i = 0; i < rank; i++) operands[count++] = indices[i];
  for (int i = 0; i < value_count; i++) operands[count++] = values[i];
  return build(builder, operation, type, count, operands);
}

Node *build_load(Builder *builder, Node *buffer, Node *const *indices) {
  Type type = value_type(buffer->buffer->element);
  return build_access(builder, IR_LOAD, type, 1, &buffer, indices, 0, NULL);
}

Node *build_store(Builder *builder, Node *buffer, Node *const *indices, Node *value) {
  return build_access(builder, IR_STORE, TYPE_VOID, 1, &buffer, indices, 1, &value);
}

Node *build_atomic(Builder *builder, CombineKind kind, Node *buffer, Node *const *indices,
                   Node *const *values) {
  Node *node = build_access(builder, IR_ATOMIC, value_type(buffer->buffer->element), 1, &buffer,
                            indices, kind == COMBINE_COMPARE_EXCHANGE ? 2 : 1, values);
  node->number = kind;
  return node;
}

Node *build_accumulate(Builder *builder, const Combiner *combiner, Node *const *buffers,
                       Node *const *indices, Node *const *values) {
  Node *node = build_access(builder, IR_ACCUMULATE, TYPE_VOID, combiner->count, buffers, indices,
                            combiner->count, values);
  node->combiner = combiner;
  return node;
}

Node *build_wide(Builder *builder, Operation operation, int width, int count,
                 Node *const *operands) {
  Node *node = build(builder, operation, TYPE_VOID, count, operands);
  node->number = (uint64_t)width;
  return node;
}

Node *make_element(Kernel *kernel, Node *wide_load, int64_t position) {
  Type type = value_type(wide_load->operands[0]->buffer->element);
  return make_node(kernel, IR_ELEMENT, type, (uint64_t)position, 1, &wide_load);
}

Node *build_fault(Builder *builder, const char *message) {
  Node *node = build(builder, IR_FAULT, TYPE_VOID, 0, NULL);
  Site site = {.kind = SITE_FAULT, .span = builder->span, .text = message};
  node->number = (uint64_t)add_site(builder->kernel, site);
  return node;
}
