#include "compiler/passes/tiles/views.h"

#include "compiler/analysis/polynomial.h"

View make_view(Kernel *kernel, const Node *tensor, int vector, int margin) {
  Buffer buffer = *tensor->buffer;
  buffer.rank = 1;
  buffer.whole = tensor->buffer;
  buffer.margin = margin;
  int64_t bytes = type_bytes(buffer.element);
  Node *address = tensor_address(tensor), *span = tensor_span(kernel, tensor);
  Node *below =
      make_convert(kernel, TYPE_I64, make_with(kernel, IR_AND, address, vector * bytes - 1));
  Node *skew = make_with(kernel, IR_DIV, below, bytes);
  if (!is_integer_constant(span, MAX_SIZE)) span = make_add(kernel, span, skew);
  address = make_with(kernel, IR_AND, address, -vector * bytes);
  return (View){make_tensor(kernel, new_buffer(kernel, buffer), address, &span, NULL), skew};
}

Node *make_round_up(Kernel *kernel, Node *index, int vector) {
  return make_with(kernel, IR_AND, make_with(kernel, IR_ADD, index, vector - 1), -vector);
}

void redirect_access(Kernel *kernel, Node *access, Node *buffer, Node *const *indices) {
  Nodes operands = {0};
  APPEND(kernel->arena, operands, buffer);
  for (int i = 0; i < buffer->buffer->rank; i++) APPEND(kernel->arena, operands, indices[i]);
  if (access->operation == IR_STORE) APPEND(kernel->arena, operands, access_values(access)[0]);
  access->operands = operands.items;
  access->operand_count = operands.count;
}
