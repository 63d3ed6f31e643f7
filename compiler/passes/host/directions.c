#include "compiler/passes/host/directions.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

bool runs_along(Kernel *kernel, const Node *statement, const Node *along, const Node *across) {
  if ((statement->operation != IR_LOAD && statement->operation != IR_STORE) ||
      statement->operands[0]->operation != IR_TENSOR)
    return false;
  Polynomial offset = polynomial_of(kernel, access_offset(kernel, statement));
  Node *near = make_polynomial(kernel, take_multiples(kernel, &offset, along));
  Node *far = make_polynomial(kernel, take_multiples(kernel, &offset, across));
  return is_integer_constant(near, 1) && (!is_constant(far) || integer_of(far) > SMALL_LOOP);
}

static bool is_rolled_loop(Node *node, void *unused) {
  (void)unused;
  if (node->operation != IR_FOR) return node->operation == IR_WHILE;
  return !is_constant(node->operands[0]) || !is_constant(node->operands[1]) ||
         node->range.high - node->range.low >= SMALL_LOOP;
}

bool holds_rolled_loop(const Node *loop) {
  return find_statement(loop->regions[0], is_rolled_loop, NULL) != NULL;
}

bool walks_over_columns(Kernel *kernel, Node *loop) {
  Nodes statements = collect_statements(kernel->arena, loop->regions[0]);
  int votes = 0;
  for (int i = 0; i < statements.count; i++) {
    Node *statement = statements.items[i], *inner = owner_of(statement);
    while (inner != loop && !is_rolled_loop(inner, NULL)) inner = owner_of(inner);
    if (inner == loop || inner->operation != IR_FOR) continue;
    votes +=
        runs_along(kernel, statement, loop, inner) - runs_along(kernel, statement, inner, loop);
  }
  return votes > 0;
}

bool transposes(Kernel *kernel, Node *outer, Node *inner) {
  if (only_statement(outer->regions[0]) != inner || holds_loop(inner->regions[0])) return false;
  bool along_outer = false, along_inner = false;
  EACH_STATEMENT (statement, inner->regions[0]) {
    along_outer |= runs_along(kernel, statement, outer, inner);
    along_inner |= runs_along(kernel, statement, inner, outer);
  }
  return along_outer && along_inner;
}
