// Expressions are folded, then shared through one hash table for each kernel.
#include <string.h>

#include "compiler/ir/fold.h"

struct ExpressionTable {
  int count, capacity;
  Node *slots[];
};

static uint64_t hash_of(const Node *node) {
  uint64_t hash = (uint64_t)node->operation * TYPE_COUNT + node->type;
  hash = (hash * 0x9e3779b97f4a7c15U ^ node->number) * 0xff51afd7ed558ccdU;
  for (int i = 0; i < node->operand_count; i++) {
    hash = ((hash >> 29) ^ hash ^ (uint64_t)node->operands[i]->id) * 0xff51afd7ed558ccdU;
  }
  return hash ^ hash >> 32;
}

static bool same_expression(const Node *a, const Node *b) {
  if (a->operation != b->operation || a->type != b->type || a->number != b->number ||
      a->operand_count != b->operand_count) {
    return false;
  }
  if (a->operation == IR_TENSOR || a->operation == IR_TABLE) {
    if (a->buffer != b->buffer) return false;
  }
  for (int i = 0; i < a->operand_count; i++) {
    if (a->operands[i] != b->operands[i]) return false;
  }
  return a->range.low == b->range.low && a->range.high == b->range.high &&
         a->range.zeros == b->range.zeros;
}

static Node **slot_for(struct ExpressionTable *table, const Node *node) {
  uint64_t mask = (uint64_t)table->capacity - 1, at = hash_of(node) & mask;
  while (table->slots[at] && !same_expression(table->slots[at], node)) at = (at + 1) & mask;
  return &table->slots[at];
}

static void grow_table(Kernel *kernel) {
  const struct ExpressionTable *old = kernel->expressions;
  int capacity = old ? 4 * old->capacity : 256;
  struct ExpressionTable *table =
      arena_allocate(kernel->arena, sizeof *table + sizeof(Node *) * (size_t)capacity);
  table->capacity = capacity;
  table->count = old ? old->count : 0;
  for (int i = 0; old && i < old->capacity; i++) {
    if (old->slots[i]) *slot_for(table, old->slots[i]) = old->slots[i];
  }
  kernel->expressions = table;
}

void own_expressions(Kernel *kernel) {
  const struct ExpressionTable *table = kernel->expressions;
  kernel->expressions =
      arena_copy(kernel->arena, table, sizeof *table + sizeof(Node *) * (size_t)table->capacity);
}

Node *allocate_node(Kernel *kernel, const Node *sketch) {
  Node *node = NEW(kernel->arena, Node);
  *node = *sketch;
  node->id = kernel->node_count++;
  node->operands = NEW_ARRAY(kernel->arena, Node *, sketch->operand_count);
  for (int i = 0; i < sketch->operand_count; i++) node->operands[i] = sketch->operands[i];
  return node;
}

static Node *share(Kernel *kernel, const Node *sketch) {
  if (!kernel->expressions || 2 * kernel->expressions->count >= kernel->expressions->capacity) {
    grow_table(kernel);
  }
  Node **slot = slot_for(kernel->expressions, sketch);
  if (!*slot) {
    *slot = allocate_node(kernel, sketch);
    kernel->expressions->count++;
  }
  return *slot;
}

static bool is_known(const Node *node) {
  return (is_integer(node->type) || node->type == TYPE_BOOL) && node->range.low == node->range.high;
}

Node *make_constant(Kernel *kernel, Type type, uint64_t bits) {
  if (type == TYPE_BOOL) bits = bits != 0;
  if (type == TYPE_I32) bits = (uint64_t)(int64_t)(int32_t)bits;
  if (type == TYPE_U32 || type == TYPE_F32) bits = (uint32_t)bits;
  Node sketch = {.operation = IR_CONSTANT, .type = type, .number = bits};
  sketch.range = range_of(&sketch);
  return share(kernel, &sketch);
}

Node *make_integer(Kernel *kernel, Type type, int64_t value) {
  return make_constant(kernel, type, (uint64_t)value);
}

Node *make_float(Kernel *kernel, Type type, double value) {
  uint64_t wide_bits;
  uint32_t bits;
  float rounded = (float)value;
  memcpy(&wide_bits, &value, sizeof value);
  memcpy(&bits, &rounded, sizeof rounded);
  return make_constant(kernel, type, type == TYPE_F64 ? wide_bits : bits);
}

Node *make_index(Kernel *kernel, int64_t value) { return make_integer(kernel, TYPE_I64, value); }
Node *make_bool(Kernel *kernel, bool value) { return make_constant(kernel, TYPE_BOOL, value); }

static Node *share_unless_known(Kernel *kernel, const Node *sketch) {
  if (is_known(sketch)) return make_integer(kernel, sketch->type, sketch->range.low);
  return share(kernel, sketch);
}

Node *make_input(Kernel *kernel, const char *name, Type type, int number, Range range) {
  return share_unless_known(kernel, &(Node){.operation = IR_INPUT,
                                            .type = type,
                                            .number = (uint64_t)number,
                                            .range = range,
                                            .name = name});
}

Node *make_leaf(Kernel *kernel, Operation operation, Type type, uint64_t number, Range range) {
  return share_unless_known(
      kernel, &(Node){.operation = operation, .type = type, .number = number, .range = range});
}

Node *make_context(Kernel *kernel, Context context) {
  Range range = type_range(TYPE_U64);
  if (context == CONTEXT_WORKSPACE) range.zeros = 8;
  return make_leaf(kernel, IR_CONTEXT, TYPE_U64, context, range);
}

Node *make_processor_count(Kernel *kernel) {
  return make_convert(kernel, TYPE_I64, make_context(kernel, CONTEXT_PROCESSORS));
}

Node *make_thread_index(Kernel *kernel, int threads) {
  return make_leaf(kernel, IR_THREAD_INDEX, TYPE_I32, 0, (Range){0, threads - 1, 0});
}

Node *make_node(Kernel *kernel, Operation operation, Type type, uint64_t number, int count,
                Node *const *operands) {
  Node *own[3] = {0};
  Node sketch = {.operation = operation,
                 .type = type,
                 .number = number,
                 .operand_count = count,
                 .operands = own};
  for (int i = 0; i < count; i++) {
    Node *operand = operands[i];
    own[i] = is_known(operand) ? make_integer(kernel, operand->type, operand->range.low) : operand;
  }
  // One order for `a + b` and `b + a`, with a constant last.
  if (count == 2 && has_trait(&sketch, COMMUTATIVE) && !is_constant(own[1]) &&
      (is_constant(own[0]) || own[0]->id > own[1]->id)) {
    Node *first = own[0];
    own[0] = own[1];
    own[1] = first;
  }
  Node *folded = evaluate(kernel, &sketch);
  if (!folded) folded = simplify(kernel, &sketch);
  if (folded) return folded;
  sketch.range = range_of(&sketch);
  return share_unless_known(kernel, &sketch);
}

Node *make_unary(Kernel *kernel, Operation operation, Node *operand) {
  return make_node(kernel, operation, operand->type, 0, 1, &operand);
}

Node *make_binary(Kernel *kernel, Operation operation, Node *left, Node *right) {
  Type type = operations[operation].traits & COMPARES ? TYPE_BOOL : left->type;
  return make_node(kernel, operation, type, 0, 2, (Node *[]){left, right});
}

Node *make_select(Kernel *kernel, Node *condition, Node *if_true, Node *if_false) {
  return make_node(kernel, IR_SELECT, if_true->type, 0, 3,
                   (Node *[]){condition, if_true, if_false});
}

Node *make_convert(Kernel *kernel, Type type, Node *value) {
  if (is_narrow(type)) return make_node(kernel, IR_NARROW, value_type(type), type, 1, &value);
  return make_node(kernel, IR_CONVERT, type, 0, 1, &value);
}

Node *make_bitcast(Kernel *kernel, Type type, Node *value) {
  return make_node(kernel, IR_BITCAST, type, 0, 1, &value);
}

Node *make_bits(Kernel *kernel, Node *value) {
  if (!is_float(value->type)) return value;
  return make_bitcast(kernel, value->type == TYPE_F64 ? TYPE_U64 : TYPE_U32, value);
}

Node *make_not(Kernel *kernel, Node *value) { return make_unary(kernel, IR_NOT, value); }

Node *make_and(Kernel *kernel, Node *left, Node *right) {
  return make_binary(kernel, IR_AND, left, right);
}

Node *make_add(Kernel *kernel, Node *left, Node *right) {
  return make_binary(kernel, IR_ADD, left, right);
}

Node *make_sub(Kernel *kernel, Node *left, Node *right) {
  return make_binary(kernel, IR_SUB, left, right);
}

Node *make_mul(Kernel *kernel, Node *left, Node *right) {
  return make_binary(kernel, IR_MUL, left, right);
}

Node *make_with(Kernel *kernel, Operation operation, Node *left, int64_t right) {
  return make_binary(kernel, operation, left, make_integer(kernel, left->type, right));
}

Node *make_trip_count(Kernel *kernel, Node *start, Node *end, Node *step) {
  int64_t unused;
  if (!__builtin_sub_overflow(end->range.high, start->range.low, &unused) &&
      !__builtin_sub_overflow(end->range.low, start->range.high, &unused)) {
    Node *length = make_with(kernel, IR_MAX, make_sub(kernel, end, start), 0);
    return make_binary(kernel, IR_CDIV, length, step);
  }
  // The length may need all 64 bits. No loop lives to see 2^63 iterations.
  Node *length = make_convert(kernel, TYPE_U64, make_sub(kernel, end, start));
  Node *count = make_binary(kernel, IR_CDIV, length, make_convert(kernel, TYPE_U64, step));
  count = make_convert(kernel, TYPE_I64, make_with(kernel, IR_MIN, count, INT64_MAX));
  return make_select(kernel, make_binary(kernel, IR_LT, start, end), count, make_index(kernel, 0));
}

static Node *make_buffer(Kernel *kernel, Operation operation, const Buffer *buffer, int count,
                         Node *const *operands) {
  return share(kernel, &(Node){.operation = operation,
                               .operand_count = count,
                               .operands = (Node **)operands,
                               .buffer = buffer});
}

Node *make_tensor(Kernel *kernel, const Buffer *buffer, Node *address, Node *const *extents,
                  Node *const *strides_or_null) {
  int rank = buffer->rank, last = 2 * rank;
  Node **operands = NEW_ARRAY(kernel->arena, Node *, last + 1);
  Node *dense = make_index(kernel, 1);
  for (int axis = rank - 1; axis >= 0; axis--) {
    operands[axis] = extents[axis];
    operands[rank + axis] = strides_or_null ? strides_or_null[axis] : dense;
    dense = make_mul(kernel, dense, extents[axis]);
  }
  operands[last] = address;
  return make_buffer(kernel, IR_TENSOR, buffer, last + 1, operands);
}

Node *make_table(Kernel *kernel, const Buffer *buffer, int64_t extent) {
  return make_buffer(kernel, IR_TABLE, buffer, 1, (Node *[]){make_index(kernel, extent)});
}

const Buffer *new_buffer(Kernel *kernel, Buffer buffer) {
  return arena_copy(kernel->arena, &buffer, sizeof buffer);
}

Node *remake(Kernel *kernel, const Node *expression, Node *const *operands) {
  int count = expression->operand_count;
  if (!count || memcmp(operands, expression->operands, sizeof(Node *) * (size_t)count) == 0) {
    return (Node *)expression;
  }
  if (expression->operation == IR_TENSOR || expression->operation == IR_TABLE) {
    return make_buffer(kernel, expression->operation, expression->buffer, count, operands);
  }
  int first_new = kernel->node_count;
  Node *made = make_node(kernel, expression->operation, expression->type, expression->number, count,
                         operands);
  if (made->id >= first_new) made->span = expression->span;
  return made;
}

Node *count_of_loop(Kernel *kernel, const Node *loop) {
  return make_trip_count(kernel, loop->operands[0], loop->operands[1], loop->operands[2]);
}
