// Makes a fault end the `while` loops around it, which might otherwise wait for ever on the zeros
// that failed reads give. The loops in between stay parallel.
//   before:  while c { ... fault; ... }
//   after:   var faulted = 0;  while c && faulted == 0 { ... fault;  faulted |= 1; ... }
#include "compiler/ir/combine.h"
#include "compiler/passes/passes.h"

static Node *add_flag(Kernel *kernel, Node *loop) {
  Builder before = builder_before(kernel, loop);
  Node *flag = build_variable(&before, "faulted", make_integer(kernel, TYPE_I32, 0));
  Node *yield = loop->regions[0]->last;
  Builder test = builder_before(kernel, yield);
  Node *unharmed = make_with(kernel, IR_EQ, build_load(&test, flag, NULL), 0);
  yield->operands[0] = make_and(kernel, yield->operands[0], unharmed);
  return flag;
}

// Whether a `for` that carries at most `most` lies around the statement, and inside `limit`.
static bool is_in_for(const Node *statement, const Node *limit_or_null, Carries most) {
  for (Node *owner = owner_of(statement); owner != limit_or_null; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR && owner->loop->carries <= most) return true;
  }
  return false;
}

// A `while` at the top level may hold grids, which cannot carry a reduction but can do an atomic.
static void raise_flag(Kernel *kernel, Node *fault, const Node *loop, Node *flag) {
  Builder after = builder_after(kernel, fault);
  Node *raised = make_integer(kernel, TYPE_I32, 1);
  if (is_in_for(fault, loop, CARRIES_DEPENDENCE) && !is_in_for(loop, NULL, CARRIES_NOTHING)) {
    build_atomic(&after, COMBINE_OR, flag, NULL, &raised);
  } else {
    build_accumulate(&after, builtin_combiner(COMBINE_OR), &flag, NULL, &raised);
  }
}

bool end_faulting_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  NodeMap flags = {0};
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *fault = statements.items[i];
    if (fault->operation != IR_FAULT) continue;
    // An associative function may be applied anywhere, so its faults cannot reach outside it.
    for (Node *loop = owner_of(fault); loop && loop->operation != IR_ACCUMULATE;
         loop = owner_of(loop)) {
      if (loop->operation != IR_WHILE) continue;
      if (!map_get(&flags, loop)) map_put(kernel->arena, &flags, loop, add_flag(kernel, loop));
      raise_flag(kernel, fault, loop, map_get(&flags, loop));
    }
  }
  return true;
}
