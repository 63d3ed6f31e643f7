#include "compiler/analysis/alignment.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

static Node *is_multiple(Kernel *kernel, Node *value, int64_t power_of_two) {
  return make_with(kernel, IR_EQ, make_with(kernel, IR_AND, value, power_of_two - 1), 0);
}

static Node *find_device_atom(Polynomial polynomial) {
  for (int i = 0; i < polynomial.count; i++) {
    for (int j = 0; j < polynomial.items[i].degree; j++) {
      if (!is_host_value(polynomial.items[i].atoms[j])) return polynomial.items[i].atoms[j];
    }
  }
  return NULL;
}

// Takes from `offset` the terms that vary on the device, and gives the condition that they are
// multiples of `width` whatever their values.
static Node *take_varying_terms(Kernel *kernel, Polynomial *offset, int width) {
  Node *condition = make_bool(kernel, constant_term(*offset) % (uint64_t)width == 0);
  for (Node *atom = find_device_atom(*offset); atom; atom = find_device_atom(*offset)) {
    Polynomial factor = take_multiples(kernel, offset, atom);
    int lacking = atom->range.zeros < 16 ? width >> atom->range.zeros : 0;
    if (lacking <= 1) continue;
    condition = make_and(kernel, condition, take_varying_terms(kernel, &factor, lacking));
    condition =
        make_and(kernel, condition, is_multiple(kernel, make_polynomial(kernel, factor), lacking));
  }
  return condition;
}

Node *alignment_condition(Kernel *kernel, const Node *access, const Node *axis, int width) {
  const Node *buffer = access->operands[0];
  Node *index = access_offset(kernel, access), *stride = stride_along(kernel, index, axis);
  if (!stride || !is_integer_constant(stride, 1)) return make_bool(kernel, false);
  Polynomial offset = polynomial_of(kernel, index);
  take_multiples(kernel, &offset, axis);
  Node *condition = take_varying_terms(kernel, &offset, width);
  int bytes = type_bytes(buffer->buffer->element);
  Node *first = make_convert(kernel, TYPE_U64,
                             make_with(kernel, IR_MUL, make_polynomial(kernel, offset), bytes));
  if (buffer->operation == IR_TENSOR) first = make_add(kernel, tensor_address(buffer), first);
  return is_host_value(first)
             ? make_and(kernel, condition, is_multiple(kernel, first, (int64_t)width * bytes))
             : make_bool(kernel, false);
}
