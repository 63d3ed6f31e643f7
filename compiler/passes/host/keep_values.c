// Keeps the results of math functions from one pass over a row to the next, in an array.
//   before:  for n in N { s += exp(x[n]); }  for n in N { y[n] = exp(x[n]) / s; }
//   after:   for n in N { s += exp(x[n]);  kept[n] = exp(x[n]); }
//            for n in N { y[n] = kept[n] / s; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { LONGEST_ROW = 1 << 18, MOST_STATEMENTS = 64 };

typedef struct {
  Node *earlier, *later;
  Rewriter as_earlier;  // gives what a value of the later loop would be in the earlier
} Passes;

static bool is_same_load(Rewriter *as_earlier, const Node *load, const Node *other) {
  if (other->operation != IR_LOAD || other->operand_count != load->operand_count) return false;
  for (int i = 0; i < load->operand_count; i++) {
    if (rewrite_value(as_earlier, load->operands[i]) != other->operands[i]) return false;
  }
  return true;
}

// Binds each load to the first of the same element in the earlier loop.
static void match_loads(Passes *passes, const Node *loop) {
  EACH_STATEMENT (load, loop->regions[0]) {
    if (load->operation != IR_LOAD || !load->operands[0]->buffer->read_only) continue;
    Node *other = passes->earlier->regions[0]->first;
    while (other && !is_same_load(&passes->as_earlier, load, other)) other = other->next;
    if (other) rewriter_bind(&passes->as_earlier, load, other);
  }
}

static bool is_computed_earlier(Passes *passes, Node *value) {
  EACH_STATEMENT (statement, passes->earlier->regions[0]) {
    if (uses_value(statement, value)) return true;
  }
  return false;
}

static Node *take_kept(Rewriter *rewriter, Node *value) {
  Passes *passes = rewriter->state;
  if (value->operation < IR_EXP || value->operation > IR_ERF ||
      !varies_within(value, passes->later))
    return NULL;
  Node *same = rewrite_value(&passes->as_earlier, value);
  if (!is_computed_earlier(passes, same)) return NULL;
  Kernel *kernel = rewriter->builder.kernel;
  Builder builder = builder_before(kernel, passes->earlier);
  int64_t count = loop_bound(passes->earlier);
  Node *kept = build_local_array(&builder, "kept", value->type, 1, &count);
  builder = builder_in(&builder, passes->earlier->regions[0]);
  build_store(&builder, kept, &passes->earlier, same);
  add_remark(kernel, passes->later->span, "'%s' is kept from the earlier pass",
             operations[value->operation].spelling);
  return build_load(&rewriter->builder, kept, &passes->later);
}

static bool is_pass(Kernel *kernel, Node *node) {
  return runs(node, RUNS_IN_ORDER) && stage_around(node) && loop_bound(node) > SMALL_LOOP &&
         loop_bound(node) <= LONGEST_ROW && !holds_loop(node->regions[0]) &&
         !find_operation(node->regions[0], IR_LEAVE) &&
         collect_within(kernel->arena, node).count <= MOST_STATEMENTS;
}

static void keep_between(Kernel *kernel, Node *earlier, Node *later) {
  Passes passes = {earlier, later, {.builder = {.kernel = kernel}}};
  rewriter_bind(&passes.as_earlier, later, earlier);
  match_loads(&passes, later);
  Rewriter rewriter = {builder_before(kernel, later->regions[0]->first),
                       .expression_hook = take_kept, .state = &passes};
  Nodes statements = collect_statements(kernel->arena, later->regions[0]);
  for (int i = 0; i < statements.count; i++)
    statements.items[i]->operands = rewrite_operands(&rewriter, statements.items[i]);
}

bool keep_values(Compilation *compilation, Kernel *kernel) {
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *later = statements.items[i], *earlier = later->previous;
    if (!is_pass(kernel, later) || !later->regions[0]->first) continue;
    while (earlier && earlier->operation != IR_FOR) earlier = earlier->previous;
    if (earlier && is_pass(kernel, earlier) && loop_count(earlier) == loop_count(later))
      keep_between(kernel, earlier, later);
  }
  return remove_dead_code(compilation, kernel);
}
