// Marks the loops whose scans can run all at once: those that carry nothing but accumulations into
// variables, each of whose operands can be computed ahead of the iteration's effects. It lists the
// accumulators so that none depends on a later one.
#include "compiler/analysis/accumulators.h"
#include "compiler/analysis/dependence.h"
#include "compiler/ir/combine.h"
#include "compiler/passes/passes.h"

enum { MOST_ACCUMULATORS = 4 };

// An operator is inlined after the passes that would deal with these.
static bool is_beyond_operator(Node *node, void *unused) {
  (void)unused;
  return is_loop(node) || has_combiner(node) || node->operation == IR_SCOPE;
}

// The first of the variable's writes, if they are all one plain accumulation; else NULL.
static Node *model_of(const Survey *survey, const Node *loop, const Node *variable) {
  Accesses writes = writes_in(survey, variable, stretch_of(survey, loop));
  Node *model = writes.items[0].statement;
  for (int i = 0; i < writes.count; i++) {
    const Node *write = writes.items[i].statement;
    if (write->operation != IR_ACCUMULATE || !same_combiner(write->combiner, model->combiner))
      return NULL;
    for (int part = 0; part < write->combiner->count; part++) {
      if (write->operands[part] != model->operands[part] || !is_variable(write->operands[part]) ||
          access_values(write)[part]->type != write->operands[part]->buffer->element)
        return NULL;
    }
  }
  for (const Node *outer = loop_around(loop); outer != loop_around(variable);
       outer = loop_around(outer)) {
    if (outer->operation == IR_FOR && outer->loop->carries < CARRIES_SCAN) return NULL;
  }
  return find_statement(model->regions[0], is_beyond_operator, NULL) ? NULL : model;
}

static bool needs(const Survey *survey, const Node *loop, const Node *model,
                  const NodeMap *values) {
  Accesses writes = writes_in(survey, model->operands[0], stretch_of(survey, loop));
  for (int i = 0; i < writes.count; i++) {
    if (find_feedback(survey, loop, writes.items[i].statement, values)) return true;
  }
  return false;
}

// Atomics, and the loads that may see a store of their own iteration.
static NodeMap find_unrepeatable(const Survey *survey, const Node *loop) {
  Stretch inside = stretch_of(survey, loop);
  NodeMap found = {0};
  for (int position = inside.first; position <= inside.last; position++) {
    Node *node = survey->statements.items[position];
    bool is_bound = node->operation == IR_ATOMIC;
    if (node->operation == IR_LOAD && !is_variable(node->operands[0]) &&
        !lies_in(survey, node->operands[0], inside)) {
      Stretch earlier = {inside.first, loop_around(node) == loop ? position : inside.last};
      is_bound = writes_in(survey, node->operands[0], earlier).count > 0;
    }
    if (is_bound) map_put(survey->arena, &found, node, node);
  }
  return found;
}

static bool reads_one_of(const Survey *survey, const Node *loop, const Node *model, Nodes others) {
  NodeMap reads = {0};
  for (int i = 0; i < others.count; i++) {
    for (int part = 0; part < others.items[i]->combiner->count; part++) {
      Accesses uses =
          accesses_in(survey, others.items[i]->operands[part], stretch_of(survey, loop));
      for (int j = 0; j < uses.count; j++) {
        Node *use = uses.items[j].statement;
        if (use->operation == IR_LOAD) map_put(survey->arena, &reads, use, use);
      }
    }
  }
  return needs(survey, loop, model, &reads);
}

static bool put_in_order(const Survey *survey, const Node *loop, Nodes models) {
  for (int placed = 0; placed < models.count; placed++) {
    Nodes left = {models.items + placed, models.count - placed, 0};
    int next = 0;
    while (next < left.count && reads_one_of(survey, loop, left.items[next], left)) next++;
    if (next == left.count) return false;
    Node *model = left.items[next];
    left.items[next] = left.items[0];
    left.items[0] = model;
  }
  return true;
}

static void mark_scan(const Survey *survey, Node *loop) {
  Arena *arena = survey->kernel->arena;
  Nodes buffers = buffers_written_in(survey, loop), models = {0};
  NodeMap unrepeatable = find_unrepeatable(survey, loop);
  for (int i = 0; i < buffers.count; i++) {
    if (!is_variable(buffers.items[i])) {
      Carried carried = carried_through(survey, loop, buffers.items[i]);
      if (carried.carries != CARRIES_NOTHING || carried.scatter) return;
      continue;
    }
    Node *model = model_of(survey, loop, buffers.items[i]);
    if (!model || needs(survey, loop, model, &unrepeatable)) return;
    if (model->operands[0] == buffers.items[i]) APPEND(arena, models, model);
  }
  if (models.count <= MOST_ACCUMULATORS && put_in_order(survey, loop, models))
    loop->loop->scanned = arena_copy(arena, &models, sizeof models);
}

bool find_scans(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  for (int i = 0; i < survey->statements.count; i++) {
    Node *loop = survey->statements.items[i];
    if (loop->operation == IR_FOR && loop->loop->carries == CARRIES_SCAN && !loop->loop->serial)
      mark_scan(survey, loop);
  }
  survey_free(survey);
  return true;
}
