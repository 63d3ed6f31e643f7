// Tests a short loop's edge conditions once, at its two ends. LLVM unrolls such a loop before it
// looks for vectors, and finds none among loads that each have a branch.
//   before:  for k in 32 { s += x + k < W ? row[x + k] : 0; }
//   after:   if x < W && x + 31 < W { for k in 32 { s += row[x + k]; } } else { as before }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { LONGEST = 64, MOST_STATEMENTS = 32 };

// In true arithmetic: whatever may wrap has its type's whole range.
static bool is_linear(Node *value, Node *loop) {
  if (value == loop || !varies_within(value, loop)) return true;
  Operation operation = value->operation;
  if (operation != IR_ADD && operation != IR_SUB && operation != IR_MUL) return false;
  Node *a = value->operands[0], *b = value->operands[1];
  if (value->type != TYPE_I64 || value->range.low == INT64_MIN) return false;
  if (operation == IR_MUL && varies_within(a, loop) && varies_within(b, loop)) return false;
  return is_linear(a, loop) && is_linear(b, loop);
}

// If it holds in two iterations, it holds in all between them.
static bool is_convex(Node *condition, Node *loop) {
  if (!varies_within(condition, loop)) return true;
  Node *const *operands = condition->operands;
  switch (condition->operation) {
    case IR_AND: return is_convex(operands[0], loop) && is_convex(operands[1], loop);
    case IR_LT:
    case IR_LE: return is_linear(operands[0], loop) && is_linear(operands[1], loop);
    default: return false;
  }
}

static Node *in_iteration(Kernel *kernel, Node *condition, Node *loop, int64_t iteration) {
  Rewriter rewriter = {.builder = {.kernel = kernel}};
  rewriter_bind(&rewriter, loop, make_index(kernel, iteration));
  return rewrite_value(&rewriter, condition);
}

static void test_ends_of(Kernel *kernel, Node *loop) {
  Node *inside = make_bool(kernel, true);
  Rewriter copier = {.builder = {.kernel = kernel}};
  EACH_STATEMENT (choice, loop->regions[0]) {
    if (choice->operation != IR_IF || !find_operation(choice->regions[0], IR_LOAD)) continue;
    Node *condition = choice->operands[0];
    if (!varies_within(condition, loop) || !is_convex(condition, loop)) continue;
    Node *always = make_and(kernel, in_iteration(kernel, condition, loop, 0),
                            in_iteration(kernel, condition, loop, loop_bound(loop) - 1));
    if (is_constant(always)) continue;
    inside = make_and(kernel, inside, always);
    rewriter_bind(&copier, condition, make_bool(kernel, true));
  }
  if (is_constant(inside)) return;
  add_remark(kernel, loop->span, "'%s' is tested only at its ends", loop->loop->name);
  Builder builder = builder_before(kernel, loop);
  Node *versions = build_if(&builder, inside, TYPE_VOID);
  copier.builder = builder_in(&builder, versions->regions[0]);
  copy_statement(&copier, loop);
  move_statement(versions->regions[1], NULL, loop);
}

bool test_ends(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *loop = statements.items[i];
    if (runs(loop, RUNS_IN_ORDER) && stage_around(loop) && is_constant(loop_count(loop)) &&
        loop_bound(loop) > SMALL_LOOP && loop_bound(loop) <= LONGEST &&
        !holds_loop(loop->regions[0]) && !find_operation(loop->regions[0], IR_LEAVE) &&
        collect_within(kernel->arena, loop).count <= MOST_STATEMENTS)
      test_ends_of(kernel, loop);
  }
  return true;
}
