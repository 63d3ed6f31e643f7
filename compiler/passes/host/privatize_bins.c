// Gives a block its own copy of a small tensor that it only updates atomically, and adds the copy
// to the tensor at the end.
//   before:  grid t { for i in tile t { atomic.add count[x[i]], 1; } }
//   after:   grid t { var own[256] = 0;  for i in tile t { own[x[i]] += 1; }
//                     for b in 256 { if own[b] != 0 { atomic.add count[b], own[b]; } } }
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { MOST_BINS = 4096 };

// Whether all that the block does to the tensor is the model's update, with no use for the result.
static bool is_only_updated(const Region *body, Nodes statements, const Node *model) {
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation == IR_FENCE || node->operation == IR_ARRIVE ||
        node->operation == IR_WHILE || node->operation == IR_LEAVE)
      return false;
    if (!is_access(node) || !may_share_memory(node->operands[0], model->operands[0])) continue;
    if (node->operation != IR_ATOMIC || node->operands[0] != model->operands[0] ||
        node->number != model->number || find_statement(body, uses_value, node))
      return false;
  }
  return true;
}

static bool is_in_long_loop(const Node *update, const Region *body) {
  for (const Node *owner = owner_of(update); owner != body->owner; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR && loop_bound(owner) >= MOST_BINS) return true;
  }
  return false;
}

static bool is_candidate(const Node *update, const Region *body) {
  if (update->operation != IR_ATOMIC || update->number >= COMBINE_MIN_AT) return false;
  Node *tensor = update->operands[0];
  return tensor->operation == IR_TENSOR && tensor->buffer->rank == 1 &&
         !is_narrow(tensor->buffer->element) && tensor->buffer->element != TYPE_BOOL &&
         is_launch_value(buffer_extent(tensor, 0)) &&
         buffer_extent(tensor, 0)->range.low <= MOST_BINS && is_in_long_loop(update, body);
}

typedef struct {
  Node *tensor, *bins;
} Bins;

static bool update_own(Rewriter *rewriter, Node *update) {
  const Bins *own = rewriter->state;
  if (update->operation != IR_ATOMIC || update->operands[0] != own->tensor) return false;
  Node **operands = rewrite_operands(rewriter, update);
  Node *held = build_load(&rewriter->builder, own->bins, operands + 1);
  build_store(&rewriter->builder, own->bins, operands + 1,
              make_binary(rewriter->builder.kernel, combine_operation((CombineKind)update->number),
                          held, operands[2]));
  return true;
}

static void build_private_version(Builder builder, const Region *body, const Node *model) {
  Kernel *kernel = builder.kernel;
  CombineKind kind = (CombineKind)model->number;
  Bins own = {.tensor = model->operands[0]};
  Node *count = make_with(kernel, IR_MIN, buffer_extent(own.tensor, 0), MOST_BINS);
  Type type = own.tensor->buffer->element;
  Node *neutral = make_neutral(kernel, builtin_combiner(kind), 0, type);
  own.bins = build_local_array(&builder, own.tensor->buffer->name, type, 1, &count->range.high);
  Builder inside = builder;
  Node *bin = open_inner_loop(&inside, "bin", count);
  build_store(&inside, own.bins, &bin, neutral);
  rewrite_statements(&(Rewriter){builder, update_own, .state = &own}, body);
  bin = open_inner_loop(&builder, "bin", count);
  Node *value = build_load(&builder, own.bins, &bin);
  inside = build_when(
      &builder, make_binary(kernel, IR_NE, make_bits(kernel, value), make_bits(kernel, neutral)));
  build_atomic(&inside, kind, own.tensor, &bin, &value);
}

// Where only the launch knows whether the tensor is small, both versions stay.
static void privatize(Kernel *kernel, Region *body, const Node *model) {
  Builder builder = {kernel, new_region(kernel), NULL, model->span};
  Node *tensor = model->operands[0];
  Node *is_small = make_with(kernel, IR_LE, buffer_extent(tensor, 0), MOST_BINS);
  build_private_version(build_when(&builder, is_small), body, model);
  if (!is_constant(is_small))
    rewrite_statements(&(Rewriter){.builder = build_when(&builder, make_not(kernel, is_small))},
                       body);
  add_remark(kernel, model->span, "each block has its own copy of '%s'", tensor->buffer->name);
  replace_statements(body, builder.region);
}

bool privatize_bins(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Region *body = grid_body(stages.items[i]);
    Nodes statements = collect_statements(kernel->arena, body);
    for (int j = 0; j < statements.count; j++) {
      const Node *update = statements.items[j];
      if (!is_candidate(update, body) || !is_only_updated(body, statements, update)) continue;
      privatize(kernel, body, update);
      break;
    }
  }
  return true;
}
