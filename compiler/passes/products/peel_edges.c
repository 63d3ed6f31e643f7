// Where a loop walks tiles of products and works on their results, its first iterations get a body
// of their own, in which the tiles are full and the comparisons of indices are decided.
//   before:  for t in T { axis n in min(S - 64 * t, 64) { m < 64 * t + n ? -inf : s } }
//   after:   for t in clean { axis n in 64 { s } }  for t in clean..T { as before }
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/products/design.h"
#include "compiler/passes/products/limits.h"

typedef struct {
  Kernel *kernel;
  Node *rows, *loop;
  Node *clean;  // iterations
  Nodes decided, values;
  NodeMap seen;
} Edge;

static bool is_moderate(const Node *value) {
  const int64_t most = (int64_t)1 << 60;
  return value->type == TYPE_I64 && value->range.low >= -most && value->range.high <= most;
}

// How many iterations, from the first, keep `value` from being negative at any element. NULL
// unless it falls by a constant in each, or with `may_stay` stays the same.
static Node *count_while_natural(const Edge *edge, Node *value, bool may_stay) {
  Kernel *kernel = edge->kernel;
  Polynomial terms = polynomial_of(kernel, value);
  Node *slope = make_polynomial(kernel, take_multiples(kernel, &terms, edge->loop));
  if (!is_constant(slope) || integer_of(slope) > (may_stay ? 0 : -1)) return NULL;
  Node *least = make_polynomial(kernel, terms);
  for (int i = 0; i < terms.count; i++) {
    const Term *term = &terms.items[i];
    if (term->degree != 1 || !runs(term->atoms[0], RUNS_AS_AXIS)) continue;
    int64_t worst = (int64_t)term->factor < 0 ? loop_bound(term->atoms[0]) - 1 : 0;
    Node *short_of_worst = make_sub(kernel, make_index(kernel, worst), term->atoms[0]);
    least =
        make_add(kernel, least, make_with(kernel, IR_MUL, short_of_worst, (int64_t)term->factor));
  }
  least = multiplied_out(kernel, least);  // other uses of an axis remain
  if (varies_within(least, edge->rows) || !is_moderate(least)) return NULL;
  Node *count =
      integer_of(slope)
          ? make_with(kernel, IR_ADD, make_with(kernel, IR_DIV, least, -integer_of(slope)), 1)
          : loop_count(edge->loop);
  return make_select(kernel, make_with(kernel, IR_LT, least, 0), make_index(kernel, 0), count);
}

static void decide(Edge *edge, Node *node, Node *value, Node *iterations) {
  APPEND(edge->kernel->arena, edge->decided, node);
  APPEND(edge->kernel->arena, edge->values, value);
  edge->clean = make_binary(edge->kernel, IR_MIN, edge->clean, iterations);
}

static void decide_count(Edge *edge, const Node *axis) {
  Kernel *kernel = edge->kernel;
  if (!depends_on(loop_count(axis), edge->loop)) return;
  Nodes limits = limits_of(kernel, loop_count(axis));
  Node *full = loop_count(edge->loop);
  for (int i = 0; i < limits.count; i++) {
    Node *own = count_while_natural(
        edge, make_with(kernel, IR_SUB, limits.items[i], loop_bound(axis)), true);
    if (!own) return;
    full = make_binary(kernel, IR_MIN, full, own);
  }
  decide(edge, loop_count(axis), make_index(kernel, loop_bound(axis)), full);
}

static bool is_column(Node *node, void *edge) {
  return runs(node, RUNS_AS_AXIS) && node != ((Edge *)edge)->rows;
}

static bool decide_comparison(Node *node, void *state) {
  Edge *edge = state;
  Kernel *kernel = edge->kernel;
  if ((node->operation != IR_LT && node->operation != IR_LE) || map_get(&edge->seen, node) ||
      !is_moderate(node->operands[0]) || !is_moderate(node->operands[1]) ||
      !find_operand(node, is_column, edge))
    return false;
  map_put(kernel->arena, &edge->seen, node, node);
  Node *margin = make_with(kernel, IR_SUB, make_sub(kernel, node->operands[1], node->operands[0]),
                           node->operation == IR_LT);
  for (int holds = 1; holds >= 0; holds--) {
    Node *value = holds ? margin : make_sub(kernel, make_index(kernel, -1), margin);
    Node *iterations = count_while_natural(edge, value, false);
    if (iterations) decide(edge, node, make_bool(kernel, holds), iterations);
  }
  return false;
}

static bool survey(Node *statement, void *state) {
  if (runs(statement, RUNS_AS_AXIS)) decide_count(state, statement);
  for (int i = 0; statement->operation != IR_FOR && i < statement->operand_count; i++)
    find_operand(statement->operands[i], decide_comparison, state);
  return false;
}

static void peel(Kernel *kernel, Node *rows, Node *loop) {
  Edge edge = {kernel, rows, loop, .clean = loop_count(loop)};
  find_statement(loop->regions[0], survey, &edge);
  if (!edge.decided.count) return;
  edge.clean = make_with(kernel, IR_MAX, edge.clean, 0);
  for (int is_clean = 1; is_clean >= 0; is_clean--) {
    Rewriter rewriter = {.builder = builder_before(kernel, loop)};
    Node *count = is_clean ? edge.clean : make_sub(kernel, loop_count(loop), edge.clean);
    Node *copy = build_counted(&rewriter.builder, count, loop->loop);
    rewriter_bind(&rewriter, loop, is_clean ? copy : make_add(kernel, edge.clean, copy));
    for (int i = 0; is_clean && i < edge.decided.count; i++)
      rewriter_bind(&rewriter, edge.decided.items[i], edge.values.items[i]);
    rewrite_into(&rewriter, loop->regions[0], copy->regions[0]);
  }
  remove_statement(loop);
}

// With one axis in it, the loop has too little beside its products to be worth a second body.
static bool holds_several_axes(const Region *region) {
  int axes = 0;
  EACH_STATEMENT (statement, region) axes += runs(statement, RUNS_AS_AXIS);
  return axes > 1;
}

void peel_edges(Kernel *kernel, Node *rows) {
  EACH_STATEMENT (loop, rows->regions[0]) {
    if (runs(loop, RUNS_IN_ORDER) && find_operation(loop->regions[0], IR_CONTRACT) &&
        holds_several_axes(loop->regions[0]))
      peel(kernel, rows, loop);
  }
}
