// Unrolls the innermost loops of small constant range, and those that `@unroll` names.
//   before:  for j in N @unroll(2) { f(j); }
//   after:   for j in N / 2 { f(2 * j); f(2 * j + 1); }  for j in N % 2 { f(N / 2 * 2 + j); }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

// The most statements that a loop may grow to.
enum { MOST_UNASKED = 512, MOST_ASKED = 8192 };

static int64_t unrolled_size(const Node *statement, bool *holds_long_loop);

static int64_t body_size(const Node *statement, bool *holds_long_loop) {
  int64_t size = 1;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    EACH_STATEMENT (inner, statement->regions[i]) size += unrolled_size(inner, holds_long_loop);
  }
  return size;
}

// How many copies of its body a loop is to have; 0 leaves it as it is.
static int64_t copies_of(const Node *node, int64_t size, bool holds_long_loop) {
  if (!runs(node, RUNS_IN_ORDER) || !stage_around(node)) return 0;
  int64_t asked = node->loop->unroll < loop_bound(node) ? node->loop->unroll : loop_bound(node);
  if (asked > 1 && asked * size <= MOST_ASKED) return asked;
  bool is_cheap =
      is_small_loop(node) && !holds_long_loop && loop_bound(node) * size <= MOST_UNASKED;
  return is_cheap && node->loop->unroll != 1 ? loop_bound(node) : 0;
}

static int64_t unrolled_size(const Node *statement, bool *holds_long_loop) {
  bool inside = false;
  int64_t size = body_size(statement, &inside), copies = copies_of(statement, size, inside);
  bool goes = copies && is_integer_constant(loop_count(statement), copies);
  *holds_long_loop |= inside || (!goes && is_loop(statement));
  return size * (copies + !goes);
}

static void build_copies(Rewriter *rewriter, Node *loop, Node *first, Node *count, int64_t copies) {
  Kernel *kernel = rewriter->builder.kernel;
  if (count->range.high <= 0) return;
  Builder outer = rewriter->builder;
  if (!is_integer_constant(count, 1)) {
    Loop rolled = {.name = loop->loop->name,
                   .carries = loop->loop->carries,
                   .serial = loop->loop->serial,
                   .pipeline = copies > 1 ? loop->loop->pipeline : 0,
                   .walks = true};
    rewriter->builder.span = loop->span;
    Node *group = build_counted(&rewriter->builder, count, &rolled);
    rewriter->builder = builder_in(&outer, group->regions[0]);
    first = make_add(kernel, first, make_with(kernel, IR_MUL, group, copies));
  }
  for (int64_t copy = 0; copy < copies; copy++) {
    rewriter_bind(rewriter, loop, make_with(kernel, IR_ADD, first, copy));
    rewrite_statements(rewriter, loop->regions[0]);
  }
  rewriter->builder = outer;
}

static bool unroll(Rewriter *rewriter, Node *loop) {
  if (loop->operation != IR_FOR) return false;
  Kernel *kernel = rewriter->builder.kernel;
  bool holds_long_loop = false;
  int64_t size = body_size(loop, &holds_long_loop), copies = copies_of(loop, size, holds_long_loop);
  if (copies)
    add_expected(kernel, loop->span, ANNOTATION_UNROLL, "'%s' has %lld copies of its body",
                 loop->loop->name, (long long)copies);
  else if (loop->loop->unroll > 1 && runs(loop, RUNS_IN_ORDER) && stage_around(loop) &&
           loop_bound(loop) > 1)
    add_expected(kernel, loop->span, ANNOTATION_UNROLL,
                 "'%s' is not unrolled: its copies would pass %d statements", loop->loop->name,
                 MOST_ASKED);
  if (!copies) return false;
  Node *count = make_with(kernel, IR_MAX, rewrite_value(rewriter, loop_count(loop)), 0);
  Node *groups = make_with(kernel, IR_DIV, count, copies);
  build_copies(rewriter, loop, make_index(kernel, 0), groups, copies);
  build_copies(rewriter, loop, make_with(kernel, IR_MUL, groups, copies),
               make_with(kernel, IR_REM, count, copies), 1);
  return true;
}

bool unroll_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  rewrite_kernel(kernel, unroll, NULL);
  return true;
}
