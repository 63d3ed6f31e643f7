#include "compiler/output/order.h"

typedef struct {
  Arena *arena;
  NodeMap seen;
  Order order;
  bool narrows;  // a float is rounded to a narrow type
} Findings;

static void raise_to(Order *order, Order least) {
  if (*order < least) *order = least;
}

static void look_for_narrowing(Findings *findings, Node *node) {
  findings->narrows |= node->operation == IR_NARROW && is_float((Type)node->number);
  for (int index = 0; index < node->operand_count; index++) {
    Node *operand = node->operands[index];
    if (!has_trait(operand, PURE) || map_get(&findings->seen, operand)) continue;
    map_put(findings->arena, &findings->seen, operand, operand);
    look_for_narrowing(findings, operand);
  }
}

static bool is_indexed_by(const Node *access, const Node *loop) {
  for (int axis = 0; axis < access_rank(access); axis++)
    if (access_indices(access)[axis] == loop) return true;
  return false;
}

// As `y[i] += x[i]` does not: each iteration has an element, or a variable, of its own.
static bool may_repeat(const Node *access) {
  const Node *buffer = access->operands[0];
  for (const Node *outer = owner_of(access); outer; outer = owner_of(outer)) {
    if (buffer->operation == IR_ARRAY && is_inside(buffer, outer)) return false;
    if (outer->operation == IR_WHILE) return true;
    if (outer->operation == IR_FOR && !is_indexed_by(access, outer)) return true;
  }
  return false;
}

static bool rounds_as_it_goes(const Node *statement) {
  if (statement->operation != IR_ACCUMULATE || !may_repeat(statement)) return false;
  CombineKind kind = statement->combiner->kind;
  return kind == COMBINE_ADD || kind == COMBINE_MUL || kind == COMBINE_FUNCTION;
}

static bool note_statement(Node *statement, void *state) {
  Findings *findings = state;
  if (statement->operation == IR_ATOMIC || statement->operation == IR_SPAWN)
    raise_to(&findings->order, ORDER_ANY);
  look_for_narrowing(findings, statement);
  if (!has_trait(statement, WRITES)) return false;
  for (int index = 0; index < access_buffer_count(statement); index++) {
    Type element = statement->operands[index]->buffer->element;
    if (!is_float(element)) continue;
    findings->narrows |= is_narrow(element);
    if (rounds_as_it_goes(statement))
      raise_to(&findings->order, element == TYPE_F64 ? ORDER_F64_SUMS : ORDER_SUMS);
  }
  return false;
}

const Order *find_orders(Arena *arena, const Kernels *kernels) {
  int count = kernels->count ? kernels->items[kernels->count - 1]->specialization + 1 : 1;
  Order *orders = NEW_ARRAY(arena, Order, count);
  for (int index = 0; index < kernels->count; index++) {
    const Kernel *kernel = kernels->items[index];
    Findings findings = {.arena = arena_create(arena)};
    find_statement(kernel->body, note_statement, &findings);
    if (findings.narrows && findings.order != ORDER_FIXED)
      raise_to(&findings.order, ORDER_NARROW_SUMS);
    raise_to(&orders[kernel->specialization], findings.order);
    arena_free(findings.arena);
  }
  return orders;
}
