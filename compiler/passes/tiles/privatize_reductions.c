// Gives each thread its own accumulator for as long as possible, and combines them once,
// afterwards.
//   before:  for t in T { axis n { accumulate total, x[t, n]; } }
//   after:   var own = neutral; for t in T { axis n { accumulate own, x[t, n]; } }
//            combine_threads own; total = combine(total, own);
// Any other accumulation is written out as a load and a store.
#include "compiler/analysis/nest.h"
#include "compiler/ir/combine.h"
#include "compiler/passes/passes.h"

static bool interferes(Node *node, void *state) {
  const Node *accumulation = state;
  if (!is_access(node)) return false;
  int shared = 0, same = 0;
  for (int i = 0; i < access_buffer_count(node); i++) {
    for (int j = 0; j < accumulation->combiner->count; j++) {
      shared += node->operands[i] == accumulation->operands[j];
      same += node->operands[i] == accumulation->operands[j] && i == j;
    }
  }
  bool is_twin = node->operation == IR_ACCUMULATE && same == accumulation->combiner->count &&
                 same_combiner(node->combiner, accumulation->combiner);
  return shared && !is_twin;
}

// The outermost loop that does nothing with the accumulator but accumulate.
static Node *find_extent(Node *accumulation) {
  Node *extent = NULL;
  for (Node *owner = owner_of(accumulation); owner->operation != IR_STAGE;
       owner = owner_of(owner)) {
    if (runs(owner, RUNS_ON_GRID) || is_inside(accumulation->operands[0], owner)) break;
    if (find_within(owner, interferes, accumulation)) break;
    if (owner->operation != IR_IF) extent = owner;
  }
  return extent;
}

static Type own_type(const Nodes *twins, int position) {
  const Combiner *combiner = twins->items[0]->combiner;
  Type type = access_values(twins->items[0])[position]->type;
  bool is_short_rank = is_ranked(combiner) && position == 1;
  for (int i = 0; i < twins->count; i++) {
    const Node *value = access_values(twins->items[i])[position];
    if (type_bytes(value->type) > type_bytes(type)) type = value->type;
    is_short_rank &= value->range.low >= 0 && value->range.high < UINT32_MAX;
  }
  return is_short_rank ? TYPE_U32 : type;
}

static void privatize(Kernel *kernel, Node *model, NodeMap *done) {
  // An axis can lack a dependence and still hold other accesses, if at most one iteration has any.
  Node *extent = find_extent(model);
  if (!extent || crosses_axis(extent, model->operands[0])) return;
  Nodes statements = collect_within(kernel->arena, extent), twins = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *other = statements.items[i];
    if (other->operation == IR_ACCUMULATE && other->operands[0] == model->operands[0])
      APPEND(kernel->arena, twins, other);
  }
  const Combiner *combiner = model->combiner;
  Builder before = builder_before(kernel, extent), after = builder_after(kernel, extent);
  Node *shared[MAX_TUPLE], *own[MAX_TUPLE], *values[MAX_TUPLE];
  for (int i = 0; i < combiner->count; i++) {
    shared[i] = model->operands[i];
    own[i] = build_variable(&before, "own", make_neutral(kernel, combiner, i, own_type(&twins, i)));
  }
  build_combine_threads(&after, model, own);
  for (int i = 0; i < combiner->count; i++) {
    values[i] = build_load(&after, own[i], NULL);
    if (is_ranked(combiner) && values[i]->type == TYPE_U32 && i == 1) {
      values[i] = make_select(kernel, make_with(kernel, IR_EQ, values[i], -1),
                              make_integer(kernel, TYPE_U64, -1),
                              make_convert(kernel, TYPE_U64, values[i]));
    }
  }
  build_update(&after, model, shared, NULL, values);
  for (int t = 0; t < twins.count; t++) {
    Node *twin = twins.items[t];
    for (int i = 0; i < combiner->count; i++) {
      twin->operands[i] = own[i];
      access_values(twin)[i] =
          make_convert(kernel, own[i]->buffer->element, access_values(twin)[i]);
    }
    map_put(kernel->arena, done, twin, twin);
  }
}

static bool is_in_combiner(const Node *statement) {
  const Node *owner = owner_of(statement);
  return owner && (has_combiner(owner) || is_in_combiner(owner));
}

static void privatize_stage(Kernel *kernel, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  NodeMap done = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation != IR_ACCUMULATE || map_get(&done, node) || is_in_combiner(node)) continue;
    if (crosses_axis(node, node->operands[0])) privatize(kernel, node, &done);
  }
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation != IR_ACCUMULATE || map_get(&done, node) || is_in_combiner(node)) continue;
    Builder here = builder_before(kernel, node);
    build_update(&here, node, node->operands, access_indices(node), access_values(node));
    remove_statement(node);
  }
}

bool privatize_reductions(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) privatize_stage(kernel, stages.items[i]);
  return true;
}
