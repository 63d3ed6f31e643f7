// Gives several tiled passes over one range a version for when it fits their tile, in which what
// the first loads stays on the chip for the others.
//   before:  for m in M { for n in N @tile(B) { ... }  for n in N @tile(B) { ... } }
//   after:   if N <= B { the same, where N is at most B } else { the same }
#include "compiler/analysis/assumptions.h"
#include "compiler/passes/passes.h"

static bool may_fit(const Node *loop) {
  if (loop->operation != IR_FOR || loop->loop->tile <= 1 || loop->loop->parts > 1 ||
      loop->loop->fused || !is_integer_constant(loop->operands[0], 0) ||
      !is_integer_constant(loop->operands[2], 1))
    return false;
  Node *end = loop->operands[1];
  return end->range.low <= loop->loop->tile && end->range.high > loop->loop->tile &&
         is_launch_value(end);
}

static bool is_first_pass(Node *loop, void *unused) {
  (void)unused;
  for (const Node *later = may_fit(loop) ? loop->next : NULL; later; later = later->next) {
    if (may_fit(later) && later->operands[1] == loop->operands[1] &&
        later->loop->tile == loop->loop->tile)
      return true;
  }
  return false;
}

static void specialize(Kernel *kernel, Node *nest, const Node *pass) {
  Node *end = pass->operands[1], *fits = make_with(kernel, IR_LE, end, pass->loop->tile);
  Builder builder = builder_before(kernel, nest);
  Node *choice = build_if(&builder, fits, TYPE_VOID);
  Rewriter rewriter = {.builder = builder_in(&builder, choice->regions[0])};
  assume(&rewriter, fits);
  rewriter_bind(&rewriter, end,
                make_with(kernel, IR_MIN, rewrite_value(&rewriter, end), pass->loop->tile));
  copy_statement(&rewriter, nest);
  move_statement(choice->regions[1], NULL, nest);
}

static void specialize_in(Kernel *kernel, const Region *region) {
  EACH_STATEMENT (statement, region) {
    bool is_grid = statement->operation == IR_FOR && statement->loop->carries == CARRIES_NOTHING;
    const Node *pass = is_grid ? find_statement(statement->regions[0], is_first_pass, NULL) : NULL;
    if (pass) specialize(kernel, statement, pass);
    bool may_be_plan = statement->operation == IR_FOR
                           ? statement->loop->carries == CARRIES_DEPENDENCE
                           : statement->type == TYPE_VOID;
    if (!may_be_plan || has_combiner(statement)) continue;
    for (int i = 0; i < operations[statement->operation].regions; i++)
      specialize_in(kernel, statement->regions[i]);
  }
}

bool specialize_rows(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  specialize_in(kernel, kernel->body);
  return true;
}
