#include "compiler/passes/workspace.h"

#include "compiler/passes/schedule/branches.h"

enum { ALIGNMENT = 256, LEAST_GUESS = 1 << 16 };

typedef struct {
  Kernel *kernel;
  NodeMap known[2];
  bool may_wrap;  // the bound rests on arithmetic that might
} Bounds;

static Node *bound(Bounds *bounds, Node *value, bool upper);

static Node *both(Kernel *kernel, Operation operation, Node *a, Node *b) {
  return a && b ? make_binary(kernel, operation, a, b) : NULL;
}

static Node *bound_from_operands(Bounds *bounds, Node *value, bool upper) {
  Kernel *kernel = bounds->kernel;
  Operation operation = value->operation;
  if (value->operand_count < 2) return NULL;
  Node *a = value->operands[operation == IR_SELECT],
       *b = value->operands[1 + (operation == IR_SELECT)];
  if (operation == IR_ADD || operation == IR_SUB || operation == IR_MUL || operation == IR_FOR)
    bounds->may_wrap = true;
  switch (operation) {
    case IR_FOR:
      return upper ? bound(bounds, make_with(kernel, IR_SUB, b, 1), true) : bound(bounds, a, false);
    case IR_DIGIT: return upper ? bound(bounds, b, true) : make_index(kernel, 0);
    case IR_ADD: return both(kernel, IR_ADD, bound(bounds, a, upper), bound(bounds, b, upper));
    case IR_SUB: return both(kernel, IR_SUB, bound(bounds, a, upper), bound(bounds, b, !upper));
    case IR_MUL:
      if (a->range.low >= 0 && b->range.low >= 0) {
        return both(kernel, IR_MUL, bound(bounds, a, upper), bound(bounds, b, upper));
      }
      // fall through
    case IR_DIV:
    case IR_CDIV:
      if (!is_launch_value(b) || b->range.low < 0) return NULL;
      return both(kernel, operation, bound(bounds, a, upper), b);
    case IR_SELECT:
      return both(kernel, upper ? IR_MAX : IR_MIN, bound(bounds, a, upper),
                  bound(bounds, b, upper));
    case IR_MIN:
    case IR_MAX: {
      Node *of_a = bound(bounds, a, upper), *of_b = bound(bounds, b, upper);
      bool either_serves = upper == (operation == IR_MIN);
      if (either_serves && !(of_a && of_b)) return of_a ? of_a : of_b;
      return both(kernel, operation, of_a, of_b);
    }
    default: return NULL;
  }
}

// A launch value at or beyond every value of `value`, wrapping aside; NULL if there is no near one.
static Node *bound(Bounds *bounds, Node *value, bool upper) {
  if (is_launch_value(value)) return value;
  Node *result = map_get(&bounds->known[upper], value);
  if (result) return result == value ? NULL : result;
  result = bound_from_operands(bounds, value, upper);
  int64_t limit = upper ? value->range.high : value->range.low;
  if (limit >= -LEAST_GUESS && limit <= LEAST_GUESS) {
    Node *fixed = make_index(bounds->kernel, limit);
    result = result ? make_binary(bounds->kernel, upper ? IR_MIN : IR_MAX, result, fixed) : fixed;
  }
  map_put(bounds->kernel->arena, &bounds->known[upper], value, result ? result : value);
  return result;
}

Node *sure_bound(Kernel *kernel, Node *value) {
  Bounds bounds = {.kernel = kernel};
  Node *result = bound(&bounds, value, true);
  return bounds.may_wrap ? NULL : result;
}

// In f64 where it might wrap; an allocation that large fails, with a message.
static Node *make_product(Kernel *kernel, int count, Node *const *factors) {
  Node *product = make_index(kernel, 1);
  for (int i = 0; i < count; i++) {
    Node *factor = make_with(kernel, IR_MAX, factors[i], 0),
         *exact = make_mul(kernel, product, factor);
    if (exact->range.low < 0) {
      exact = make_convert(kernel, TYPE_I64,
                           make_mul(kernel, make_convert(kernel, TYPE_F64, product),
                                    make_convert(kernel, TYPE_F64, factor)));
    }
    product = make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, exact, 0), MAX_SIZE);
  }
  return product;
}

static Node *largest_tensor(Kernel *kernel) {
  Node *largest = make_index(kernel, LEAST_GUESS);
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    if (parameter->role == ROLE_SCALAR || parameter->absent) continue;
    largest = make_binary(kernel, IR_MAX, largest,
                          make_product(kernel, parameter->rank, parameter->extents));
  }
  return largest;
}

Node *make_capacity(Kernel *kernel, int rank, Node *const *extents) {
  Bounds bounds = {.kernel = kernel};
  Node **most = NEW_ARRAY(kernel->arena, Node *, rank);
  int known = 0;
  for (int axis = 0; axis < rank; axis++) {
    most[known] = bound(&bounds, extents[axis], true);
    if (most[known]) known++;
  }
  Node *capacity = make_product(kernel, known, most);
  if (known < rank) capacity = make_binary(kernel, IR_MAX, capacity, largest_tensor(kernel));
  return make_with(kernel, IR_MAX, capacity, 1);
}

static Node *reserve(Kernel *kernel, Context context, Node **used, Type element, Node *elements) {
  Node *address =
      make_add(kernel, make_context(kernel, context), make_convert(kernel, TYPE_U64, *used));
  Node *bytes = make_with(kernel, IR_MUL, elements, type_bytes(element));
  bytes = make_with(kernel, IR_MUL, make_with(kernel, IR_CDIV, bytes, ALIGNMENT), ALIGNMENT);
  *used = make_add(kernel, *used, bytes);
  return address;
}

Node *reserve_workspace(Kernel *kernel, Type element, Node *elements) {
  return reserve(kernel, CONTEXT_WORKSPACE, &kernel->workspace_bytes, element, elements);
}

static const Buffer *global_buffer(Kernel *kernel, const char *name, Type element, int rank) {
  return new_buffer(
      kernel, (Buffer){.name = name, .element = element, .rank = rank, .space = SPACE_GLOBAL});
}

Node *reserve_tensor(Kernel *kernel, const char *name, Type element, int rank,
                     Node *const *extents) {
  Node *address = reserve_workspace(kernel, element, make_capacity(kernel, rank, extents));
  return make_tensor(kernel, global_buffer(kernel, name, element, rank), address, extents, NULL);
}

Node *reserve_counters(Kernel *kernel, Node *count) {
  Node *address = reserve(kernel, CONTEXT_COUNTERS, &kernel->counter_bytes, TYPE_U32,
                          make_capacity(kernel, 1, &count));
  return make_tensor(kernel, global_buffer(kernel, "counters", TYPE_U32, 1), address, &count, NULL);
}

Reserved reserved_so_far(const Kernel *kernel) {
  return (Reserved){kernel->workspace_bytes, kernel->counter_bytes};
}

void reserve_only_for(Kernel *kernel, const Node *statement, Reserved before) {
  Nodes conditions = launch_conditions_around(kernel, statement);
  Node *reached = make_bool(kernel, true);
  for (int i = conditions.count - 1; i >= 0; i--)
    reached = make_and(kernel, reached, conditions.items[i]);
  kernel->workspace_bytes =
      make_select(kernel, reached, kernel->workspace_bytes, before.workspace_bytes);
  kernel->counter_bytes = make_select(kernel, reached, kernel->counter_bytes, before.counter_bytes);
}

Node *build_array_at(Builder *builder, const Buffer *array, Node *const *extents, Node *address,
                     Node *capacity) {
  Kernel *kernel = builder->kernel;
  bool certain = true;
  for (int axis = 0; axis < array->rank; axis++)
    certain &= sure_bound(kernel, extents[axis]) != NULL;
  Node *stride = make_index(kernel, 1);
  if (!certain) {
    Node *fits = make_binary(kernel, IR_LE, make_product(kernel, array->rank, extents), capacity);
    Builder failing = build_when(builder, make_not(kernel, fits));
    build_fault(&failing, arena_format(kernel->arena, "the array '%s' is larger than its workspace",
                                       array->name));
    stride = make_convert(kernel, TYPE_I64, fits);
  }
  Node **strides = NEW_ARRAY(kernel->arena, Node *, array->rank);
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride = make_mul(kernel, stride, extents[axis]);
  }
  return make_tensor(kernel, global_buffer(kernel, array->name, array->element, array->rank),
                     address, extents, strides);
}
