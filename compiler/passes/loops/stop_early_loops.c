// Makes a `for` that an exit leaves really stop, once the analyses no longer need its range.
//   before:  for i in a..b { if !left { ... } }
//   after:   var done = 0;  while done < b - a && !left { let i = a + done;  done += 1;  ... }
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static bool is_left_early(Node *statement, void *state) {
  (void)state;
  return statement->operation == IR_FOR && statement->loop->left_early;
}

static bool stop_loop(Rewriter *rewriter, Node *loop) {
  if (!is_left_early(loop, NULL)) return false;
  Kernel *kernel = rewriter->builder.kernel;
  Builder outer = rewriter->builder;
  Node **range = rewrite_operands(rewriter, loop), *going_on = loop->regions[0]->last;
  Node *trips = make_trip_count(kernel, range[0], range[1], range[2]);
  Node *counter = build_variable(&outer, loop->loop->name, make_index(kernel, 0));
  Node *stopping = build(&outer, IR_WHILE, TYPE_VOID, 0, NULL);

  rewriter->builder = builder_in(&outer, stopping->regions[0]);
  for (Node *load = loop->regions[0]->first; load != going_on; load = load->next) {
    rewrite_statement(rewriter, load);
  }
  Node *more = make_binary(kernel, IR_LT, build_load(&rewriter->builder, counter, NULL), trips);
  build_yield(&rewriter->builder,
              make_and(kernel, more, rewrite_value(rewriter, going_on->operands[0])));

  Builder body = builder_in(&outer, stopping->regions[1]);
  Node *done = build_load(&body, counter, NULL), *next = make_with(kernel, IR_ADD, done, 1);
  build_store(&body, counter, NULL, next);
  Node *steps = loop->loop->reverse ? make_sub(kernel, trips, next) : done;
  Node *iterator = make_add(kernel, range[0], make_mul(kernel, steps, range[2]));
  // This changes no value, and keeps the bounds that arrays sized by the iterator need.
  iterator = make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, iterator, loop->range.low),
                       loop->range.high);
  rewriter_bind(rewriter, loop, iterator);
  rewriter->builder = outer;
  rewrite_into(rewriter, going_on->regions[0], stopping->regions[1]);
  return true;
}

bool stop_early_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  if (find_statement(kernel->body, is_left_early, NULL)) rewrite_kernel(kernel, stop_loop, NULL);
  return true;
}
