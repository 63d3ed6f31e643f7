// Removes statements that no result depends on, by marking outward from those that write a tensor
// or report to the runtime.
//   before:  var t = x[0]; y[0] = 1;
//   after:   y[0] = 1;
#include "compiler/analysis/scans.h"
#include "compiler/passes/passes.h"

typedef struct {
  Arena *arena;
  NodeMap live;
  NodeMap
      dependents;  // to the Nodes that are needed if it is: an array's writers, a region's yield
  Nodes pending;
} Liveness;

static void mark(Liveness *liveness, Node *node) {
  if (!node || map_get(&liveness->live, node)) return;
  map_put(liveness->arena, &liveness->live, node, node);
  APPEND(liveness->arena, liveness->pending, node);
}

static void mark_with(Liveness *liveness, const Node *cause, Node *node) {
  Nodes *dependents = map_get(&liveness->dependents, cause);
  if (!dependents) {
    dependents = NEW(liveness->arena, Nodes);
    map_put(liveness->arena, &liveness->dependents, cause, dependents);
  }
  APPEND(liveness->arena, *dependents, node);
}

// Combining two totals of a scan may take a part that the loop itself never reads.
static void tie_accumulators(Liveness *liveness, const Node *loop) {
  for (int i = 0; i < loop->loop->scanned->count; i++) {
    const Node *model = loop->loop->scanned->items[i];
    for (int part = 0, count = model->combiner->count; count > 1 && part < count; part++) {
      const Node *variable = find_accumulator(loop, model, part);
      if (variable)
        mark_with(liveness, variable, find_accumulator(loop, model, (part + 1) % count));
    }
  }
}

static bool find_roots(Node *node, void *state) {
  Liveness *liveness = state;
  if (node->operation == IR_FOR && node->loop->scanned) tie_accumulators(liveness, node);
  if (node->operation == IR_YIELD || node->operation == IR_ARGUMENT) {
    mark_with(liveness, owner_of(node), node);
  } else if (has_trait(node, WRITES)) {
    for (int i = 0; i < access_buffer_count(node); i++) {
      if (node->operands[i]->operation == IR_ARRAY) {
        mark_with(liveness, node->operands[i], node);
      } else {
        mark(liveness, node);
      }
    }
  } else if (has_trait(node, EFFECT) && node->operation != IR_STAGE) {
    mark(liveness, node);
  }
  return false;
}

static void sweep(const Liveness *liveness, Region *region) {
  EACH_STATEMENT (statement, region) {
    if (!map_get(&liveness->live, statement)) {
      remove_statement(statement);
      continue;
    }
    for (int i = 0; i < operations[statement->operation].regions; i++) {
      sweep(liveness, statement->regions[i]);
    }
  }
}

bool remove_dead_code(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Liveness liveness = {.arena = arena_create(NULL)};
  find_statement(kernel->body, find_roots, &liveness);
  while (liveness.pending.count) {
    Node *node = liveness.pending.items[--liveness.pending.count];
    mark(&liveness, owner_of(node));
    for (int i = 0; i < node->operand_count; i++) mark(&liveness, node->operands[i]);
    const Nodes *dependents = map_get(&liveness.dependents, node);
    for (int i = 0; dependents && i < dependents->count; i++) mark(&liveness, dependents->items[i]);
  }
  sweep(&liveness, kernel->body);
  arena_free(liveness.arena);
  return true;
}
