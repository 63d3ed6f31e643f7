// Makes a fault end the `while` loops around it, which might otherwise wait for ever on the zeros
// that failed reads give. Accumulating the flag keeps the loops in between parallel.
//   before:  while c { ... fault; ... }
//   after:   var faulted = false;  while c && !faulted { ... fault;  faulted |= true; ... }
#include "compiler/ir/combine.h"
#include "compiler/passes/passes.h"

static Node *add_flag(Kernel *kernel, Node *loop) {
  Builder before = builder_before(kernel, loop);
  Node *flag = build_variable(&before, "faulted", make_bool(kernel, false));
  Node *yield = loop->regions[0]->last;
  Builder test = builder_before(kernel, yield);
  Node *unharmed = make_not(kernel, build_load(&test, flag, NULL));
  yield->operands[0] = make_and(kernel, yield->operands[0], unharmed);
  return flag;
}

static void raise_flag(Kernel *kernel, Node *fault, const Node *loop, Node *flag) {
  Builder after = builder_after(kernel, fault);
  Node *raised = make_bool(kernel, true);
  build_accumulate(&after, builtin_combiner(COMBINE_OR), &flag, NULL, &raised);
  for (Node *owner = owner_of(fault); owner != loop; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR && owner->loop->carries == CARRIES_NOTHING) {
      owner->loop->carries = CARRIES_REDUCTION;
    }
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
