// Wraps a long scan that no parallel loop encloses in a grid of one, with accumulators of its own.
// It then has a stage to itself, whose grid `lower_scans` can widen to a block for each tile.
//   before:  for t in tiles { for i in t { running += x[i]; y[i] = running; } }
//   after:   let start = running;
//            for once in 1 { var own = start; for t in tiles { ... own ... } running = own; }
#include "compiler/analysis/nest.h"
#include "compiler/analysis/scans.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { MOST_IN_ONE_BLOCK = 4 };  // tiles

static bool is_long_scan(const Node *loop) {
  if (!is_parallel_scan(loop) || !loop->loop->walks || loop_bound(loop) <= MOST_IN_ONE_BLOCK)
    return false;
  for (const Node *owner = owner_of(loop); owner; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR ? owner->loop->carries <= CARRIES_SCAN
                                   : owner->type != TYPE_VOID)
      return false;
  }
  return true;
}

// A constant start needs no earlier stage to pass it on.
static Node *start_of(Builder *builder, Node *variable) {
  for (Node *earlier = builder->before->previous; earlier; earlier = earlier->previous) {
    Footprint footprint = {0};
    add_footprint(builder->kernel->arena, &footprint, earlier);
    if (!holds_buffer(&footprint.written, variable)) continue;
    if (earlier->operation != IR_STORE || !is_constant(access_values(earlier)[0])) break;
    Node *constant = access_values(earlier)[0];
    bool is_read = false;
    for (Node *later = earlier->next; later != builder->before; later = later->next) {
      add_footprint(builder->kernel->arena, &footprint, later);
      is_read |= holds_buffer(&footprint.read, variable);
    }
    if (!is_read) remove_statement(earlier);
    return constant;
  }
  return build_load(builder, variable, NULL);
}

static void isolate(Kernel *kernel, Node *scan) {
  Builder outside = builder_before(kernel, scan);
  Loop loop = {.name = scan->loop->name, .walks = true};
  Node *once = build_counted(&outside, make_index(kernel, 1), &loop);
  outside.before = once;
  Rewriter rewriter = {.builder = builder_in(&outside, once->regions[0])};
  Nodes variables = {0};
  for (int i = 0; i < scan->loop->scanned->count; i++) {
    const Node *model = scan->loop->scanned->items[i];
    for (int part = 0; part < model->combiner->count; part++) {
      Node *variable = find_accumulator(scan, model, part);
      if (!variable) continue;
      Node *own = build_array(&rewriter.builder, variable->buffer, NULL);
      build_store(&rewriter.builder, own, NULL, start_of(&outside, variable));
      rewriter_bind(&rewriter, variable, own);
      APPEND(kernel->arena, variables, variable);
    }
  }
  scan->loop->by_ticket = true;
  copy_statement(&rewriter, scan);
  for (int i = 0; i < variables.count; i++) {
    Node *own = rewrite_value(&rewriter, variables.items[i]);
    build_store(&rewriter.builder, variables.items[i], NULL,
                build_load(&rewriter.builder, own, NULL));
  }
  remove_statement(scan);
}

bool isolate_scans(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body), scans = {0};
  for (int i = 0; i < statements.count; i++) {
    if (is_long_scan(statements.items[i])) APPEND(kernel->arena, scans, statements.items[i]);
  }
  for (int i = 0; i < scans.count; i++) isolate(kernel, scans.items[i]);
  return true;
}
