#include "compiler/analysis/polynomial.h"

#include <string.h>

enum { MAX_TERMS = 64 };

typedef struct {
  Kernel *kernel;
  NodeMap known;
} Expansion;

static void add_term(Kernel *kernel, Polynomial *sum, const Term *term) {
  for (int i = 0; i < sum->count; i++) {
    Term *other = &sum->items[i];
    if (other->degree != term->degree ||
        memcmp(other->atoms, term->atoms, sizeof(Node *) * (size_t)term->degree) != 0) {
      continue;
    }
    other->factor += term->factor;
    if (!other->factor) *other = sum->items[--sum->count];
    return;
  }
  if (term->factor) APPEND(kernel->arena, *sum, *term);
}

// Adds `a * b` to `sum`, unless that grows too large.
static bool add_product(Kernel *kernel, Polynomial *sum, Polynomial a, Polynomial b) {
  for (int i = 0; i < a.count * b.count; i++) {
    const Term *left = &a.items[i / b.count], *right = &b.items[i % b.count];
    Term term = {.factor = left->factor * right->factor, .degree = left->degree + right->degree};
    if (term.degree > MAX_DEGREE || sum->count >= MAX_TERMS) return false;
    for (int from_left = 0, from_right = 0; from_left + from_right < term.degree;) {
      Node **atom = &term.atoms[from_left + from_right];
      bool left_first =
          from_right == right->degree ||
          (from_left < left->degree && left->atoms[from_left]->id < right->atoms[from_right]->id);
      *atom = left_first ? left->atoms[from_left++] : right->atoms[from_right++];
    }
    add_term(kernel, sum, &term);
  }
  return true;
}

static Polynomial expand(Expansion *expansion, Node *node);

static bool add_scaled(Expansion *expansion, Polynomial *sum, Node *node, uint64_t factor) {
  Term scale = {.factor = factor};
  return add_product(expansion->kernel, sum, expand(expansion, node), (Polynomial){&scale, 1, 1});
}

static bool expand_operation(Expansion *expansion, Polynomial *sum, const Node *node) {
  Node *const *operands = node->operands;
  switch (node->operation) {
    case IR_CONSTANT:
      add_term(expansion->kernel, sum, &(Term){.factor = node->number});
      return true;
    case IR_NEG: return add_scaled(expansion, sum, operands[0], UINT64_MAX);
    case IR_ADD:
    case IR_SUB:
      return add_scaled(expansion, sum, operands[0], 1) &&
             add_scaled(expansion, sum, operands[1], node->operation == IR_ADD ? 1 : UINT64_MAX);
    case IR_DIGIT:
      return add_scaled(expansion, sum,
                        make_written_out_digit(expansion->kernel, operands[0], operands[1]), 1);
    case IR_SHL:
      return is_constant(operands[1]) &&
             add_scaled(expansion, sum, operands[0], (uint64_t)1 << operands[1]->number % 64);
    case IR_MUL: {
      Polynomial left = expand(expansion, operands[0]);
      return add_product(expansion->kernel, sum, left, expand(expansion, operands[1]));
    }
    default: return false;
  }
}

static Polynomial expand(Expansion *expansion, Node *node) {
  Arena *arena = expansion->kernel->arena;
  Polynomial *sum = map_get(&expansion->known, node);
  if (sum) return *sum;
  sum = NEW(arena, Polynomial);
  if (!expand_operation(expansion, sum, node)) {
    sum->count = 0;
    APPEND(arena, *sum, (Term){1, 1, {node}});
  }
  map_put(arena, &expansion->known, node, sum);
  return *sum;
}

Polynomial polynomial_of(Kernel *kernel, Node *index) {
  return expand(&(Expansion){.kernel = kernel}, index);
}

static uint64_t constant_term(Polynomial polynomial) {
  for (int i = 0; i < polynomial.count; i++) {
    if (polynomial.items[i].degree == 0) return polynomial.items[i].factor;
  }
  return 0;
}

Polynomial take_multiples(Kernel *kernel, Polynomial *polynomial, const Node *atom) {
  Polynomial multiples = {0}, rest = {0};
  for (int i = 0; i < polynomial->count; i++) {
    const Term *term = &polynomial->items[i];
    Term quotient = {.factor = term->factor};
    for (int j = 0; j < term->degree; j++) {
      if (term->atoms[j] != atom || quotient.degree < j)
        quotient.atoms[quotient.degree++] = term->atoms[j];
    }
    Polynomial *into = quotient.degree < term->degree ? &multiples : &rest;
    APPEND(kernel->arena, *into, quotient);
  }
  *polynomial = rest;
  return multiples;
}

static bool is_later(Node *atom, Node *other) {
  bool varies = !is_launch_value(atom), other_varies = !is_launch_value(other);
  return varies == other_varies ? atom->id > other->id : varies;
}

Node *make_polynomial(Kernel *kernel, Polynomial polynomial) {
  Node *latest = NULL;
  for (int i = 0; i < polynomial.count; i++) {
    for (int j = 0; j < polynomial.items[i].degree; j++) {
      Node *atom = polynomial.items[i].atoms[j];
      if (!latest || (atom != latest && is_later(atom, latest))) latest = atom;
    }
  }
  if (!latest) return make_constant(kernel, TYPE_I64, constant_term(polynomial));
  Polynomial multiples = take_multiples(kernel, &polynomial, latest);
  Node *rest = make_polynomial(kernel, polynomial);
  return make_add(kernel, rest, make_mul(kernel, latest, make_polynomial(kernel, multiples)));
}

Node *multiplied_out(Kernel *kernel, Node *value) {
  return make_polynomial(kernel, polynomial_of(kernel, value));
}

Node *without_constant(Kernel *kernel, Node *index, int64_t *constant_or_null) {
  Polynomial polynomial = polynomial_of(kernel, index);
  int64_t constant = (int64_t)constant_term(polynomial);
  if (constant_or_null) *constant_or_null = constant;
  return make_with(kernel, IR_SUB, make_polynomial(kernel, polynomial), constant);
}

Node *stride_along(Kernel *kernel, Node *index, const Node *iterator) {
  Polynomial rest = polynomial_of(kernel, index);
  Node *stride = make_polynomial(kernel, take_multiples(kernel, &rest, iterator));
  if (varies_within(stride, iterator)) return NULL;
  // Inner loops may move the index too, but not anything else that the iteration computes.
  for (int i = 0; i < rest.count; i++) {
    for (int j = 0; j < rest.items[i].degree; j++) {
      Node *atom = rest.items[i].atoms[j];
      if (atom->operation != IR_FOR && varies_within(atom, iterator)) return NULL;
    }
  }
  return stride;
}

int64_t array_bytes(const Node *array) {
  int64_t bytes = type_bytes(array->buffer->element);
  for (int axis = 0; axis < array->buffer->rank; axis++) {
    int64_t most = buffer_extent(array, axis)->range.high;
    if (most > 1 && (__builtin_mul_overflow(bytes, most, &bytes) || bytes > MAX_SIZE))
      return MAX_SIZE;
  }
  return bytes;
}

static Node *room_for(Kernel *kernel, const Node *array, int axis) {
  enum { LARGEST_FIXED = 1 << 20 };  // only `ref` keeps larger arrays
  Node *extent = buffer_extent(array, axis);
  if (array_bytes(array) <= LARGEST_FIXED) extent = make_index(kernel, extent->range.high);
  return make_with(kernel, IR_MAX, extent, 1);
}

Node *buffer_elements(Kernel *kernel, const Node *buffer) {
  Node *elements = make_index(kernel, 1);
  for (int axis = 0; axis < buffer->buffer->rank; axis++) {
    if (buffer->operation == IR_TENSOR) {
      Node *last = make_with(kernel, IR_SUB, buffer_extent(buffer, axis), 1);
      elements = make_add(kernel, elements, make_mul(kernel, last, tensor_stride(buffer, axis)));
    } else {
      elements = make_mul(kernel, elements, room_for(kernel, buffer, axis));
    }
  }
  return multiplied_out(kernel, elements);
}

// Strides that are not known to be positive may put elements on either side of the first.
Node *tensor_span(Kernel *kernel, const Node *tensor) {
  for (int axis = 0; axis < tensor->buffer->rank; axis++) {
    const Node *stride = tensor_stride(tensor, axis);
    if (stride->operation == IR_INPUT && stride->range.low < 0) return make_index(kernel, MAX_SIZE);
  }
  return buffer_elements(kernel, tensor);
}

Node *access_offset(Kernel *kernel, const Node *access) {
  const Node *buffer = access->operands[0];
  Node *offset = make_index(kernel, 0);
  for (int axis = 0; axis < access_rank(access); axis++) {
    Node *index = access_indices(access)[axis];
    if (buffer->operation == IR_TENSOR) {
      offset = make_add(kernel, offset, make_mul(kernel, index, tensor_stride(buffer, axis)));
    } else {
      offset = make_add(kernel, make_mul(kernel, offset, room_for(kernel, buffer, axis)), index);
    }
  }
  return multiplied_out(kernel, offset);
}
