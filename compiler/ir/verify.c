#include "compiler/ir/verify.h"

typedef struct {
  Arena *arena;
  NodeMap visible;  // statements, and expressions checked so far, to the region that they need
  NodeMap open;     // statements whose regions are being checked
  const Node *offender;
} Verifier;

static bool all_have_type(Node *const *nodes, int count, Type type) {
  for (int i = 0; i < count; i++) {
    if (nodes[i]->type != type) return false;
  }
  return true;
}

static const char *check_expression_types(const Node *node) {
  Node *const *operands = node->operands;
  int count = node->operand_count;
  switch (node->operation) {
    case IR_TENSOR:
      if (count != 2 * node->buffer->rank + 1) return "a tensor has the wrong operands";
      return all_have_type(operands, count - 1, TYPE_I64) && operands[count - 1]->type == TYPE_U64
                 ? NULL
                 : "a tensor needs i64 extents and strides, and a u64 address";
    case IR_SELECT:
      return operands[0]->type == TYPE_BOOL && all_have_type(operands + 1, 2, node->type)
                 ? NULL
                 : "operand types differ";
    case IR_BITCAST:
      return type_bytes(operands[0]->type) == type_bytes(node->type) ? NULL : "sizes differ";
    case IR_ELEMENT:
      return operands[0]->operation == IR_LOAD_WIDE || operands[0]->operation == IR_SHIFT_WIDE
                 ? NULL
                 : "not of a wide load";
    case IR_WORD: return operands[0]->operation == IR_LOAD_MATRICES ? NULL : "not of matrices";
    case IR_TABLE:
    case IR_CONVERT:
    case IR_NARROW:
    case IR_ENCODE:
    case IR_DECODE: return NULL;
    default: {
      Type type = has_trait(node, COMPARES) ? operands[0]->type : node->type;
      if (type == TYPE_VOID || is_narrow(type)) return "not a value type";
      return all_have_type(operands, count, type) ? NULL : "operand types differ";
    }
  }
}

static const char *check_access_types(const Node *node) {
  const Node *buffer = node->operands[0];
  Operation kind = buffer->operation;
  if (kind != IR_TENSOR && kind != IR_TABLE && kind != IR_ARRAY) return "not a buffer";
  Node **values = access_values(node);
  int value_count = (int)(node->operands + node->operand_count - values);
  if (value_count < 0) return "too few indices";
  if (!all_have_type(access_indices(node), access_rank(node), TYPE_I64))
    return "an index is not i64";
  if (has_trait(node, WRITES) && buffer->buffer->read_only) return "the buffer is read-only";
  if (has_combiner(node) || node->operation == IR_ARRIVE) return NULL;
  if (node->operation == IR_STORE && value_count != 1) return "a store takes one value";
  Type type = value_type(buffer->buffer->element);
  return all_have_type(values, value_count, type) ? NULL : "a value is not of the buffer's type";
}

static bool yields(const Region *region, Type type) {
  const Node *last = region->last;
  if (last && last->operation == IR_LEAVE) return true;
  if (!last || last->operation != IR_YIELD) return type == TYPE_VOID;
  return last->operand_count == 1 && last->operands[0]->type == type;
}

static const char *check_statement_types(const Verifier *verifier, const Node *node) {
  if (is_access(node)) return check_access_types(node);
  switch (node->operation) {
    case IR_ARRAY:
    case IR_FOR:
      return all_have_type(node->operands, node->operand_count, TYPE_I64) ? NULL : "not i64";
    case IR_IF:
      if (node->operands[0]->type != TYPE_BOOL) return "the condition is not a bool";
      return yields(node->regions[0], node->type) && yields(node->regions[1], node->type)
                 ? NULL
                 : "a region does not yield its type";
    case IR_WHILE: return yields(node->regions[0], TYPE_BOOL) ? NULL : "no condition";
    case IR_LEAVE:
      if (!map_get(&verifier->open, node->operands[0])) return "not inside its scope";
      return node->next ? "not last in its region" : NULL;
    case IR_YIELD: return node->next ? "not last in its region" : NULL;
    default: return NULL;
  }
}

static bool is_open(const Verifier *verifier, const Region *region) {
  return !region->owner || map_get(&verifier->open, region->owner) == region;
}

static const char *check_operands(Verifier *verifier, const Node *node, Region *within) {
  verifier->offender = node;
  int expected = operations[node->operation].operands;
  if (expected != VARIADIC && node->operand_count != expected) return "wrong number of operands";
  for (int i = 0; i < node->operand_count; i++) {
    const Node *operand = node->operands[i];
    if (!operand) return "an operand is missing";
    const Region *needs = map_get(&verifier->visible, operand);
    if (needs && is_open(verifier, needs)) continue;
    verifier->offender = operand;
    if (!has_trait(operand, PURE)) return "used where it is not visible";
    const char *problem = check_operands(verifier, operand, within);
    if (problem) return problem;
    map_put(verifier->arena, &verifier->visible, operand, within);
  }
  verifier->offender = node;
  return has_trait(node, PURE) ? check_expression_types(node)
                               : check_statement_types(verifier, node);
}

static const char *check_region(Verifier *verifier, Region *region) {
  EACH_STATEMENT (statement, region) {
    verifier->offender = statement;
    if (has_trait(statement, PURE)) return "an expression stands in a region";
    if (statement->parent != region) return "its parent is another region";
    const char *problem = check_operands(verifier, statement, region);
    // An iterator, or a scope's name, is visible only inside.
    bool inside_only = statement->operation == IR_FOR || statement->operation == IR_SCOPE;
    if (inside_only) map_put(verifier->arena, &verifier->visible, statement, statement->regions[0]);
    for (int i = 0; !problem && i < operations[statement->operation].regions; i++) {
      map_put(verifier->arena, &verifier->open, statement, statement->regions[i]);
      problem = check_region(verifier, statement->regions[i]);
      map_put(verifier->arena, &verifier->open, statement, NULL);
    }
    if (problem) return problem;
    if (!inside_only) map_put(verifier->arena, &verifier->visible, statement, region);
  }
  return NULL;
}

const char *find_ir_violation(const Kernel *kernel) {
  Verifier verifier = {.arena = arena_create(NULL)};
  const char *problem = check_region(&verifier, kernel->body);
  arena_free(verifier.arena);
  if (!problem) return NULL;
  const Node *node = verifier.offender;
  return arena_format(kernel->arena, "'%s' from line %d: %s", operations[node->operation].spelling,
                      span_line(node->span), problem);
}
