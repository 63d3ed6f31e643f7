// Makes every loop count from 0 by 1, applies `@fuse` and `@tile`, and dissolves loops that run
// once.
//   before:  for m in M, n in 1..N @tile(8, 128) { y[m, n] = 0; }
//   after:   for a in cdiv(M, 8), b in cdiv(N - 1, 128) {
//              for i in min(8, M - 8 * a), j in min(128, N - 1 - 128 * b) {
//                y[8 * a + i, 1 + 128 * b + j] = 0;
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { THREADS_FOR_VECTORS = 256 };  // sizes the tile of a `@vectorize` that has none

// One loop of a header, or several that are fused.
typedef struct {
  Nodes loops, counts;
  Loop loop;
  Node *count, *tile_number;
  bool fits;  // in one tile, which may be empty
} Run;

static Node *count_of(Rewriter *rewriter, const Node *loop) {
  Kernel *kernel = rewriter->builder.kernel;
  Node **bounds = rewrite_operands(rewriter, loop);
  bool never_empty = loop->loop->over_block && is_integer_constant(bounds[2], 1);
  return never_empty ? make_sub(kernel, bounds[1], bounds[0])
                     : make_trip_count(kernel, bounds[0], bounds[1], bounds[2]);
}

// The next loop of the header, if nothing stands between them and its range is the same throughout.
static Node *next_in_nest(const Node *loop, const Node *first) {
  Node *inner = only_statement(loop->regions[0]);
  if (!inner || inner->operation != IR_FOR || !loop->loop->header ||
      inner->loop->header != loop->loop->header) {
    return NULL;
  }
  return range_varies_within(inner, first) ? NULL : inner;
}

static void join_run(Rewriter *rewriter, Run *run, Node *loop) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *count = count_of(rewriter, loop);
  APPEND(kernel->arena, run->loops, loop);
  APPEND(kernel->arena, run->counts, count);
  if (run->loops.count == 1) {
    run->loop = *loop->loop;
    run->count = count;
    return;
  }
  run->count = make_with(kernel, IR_MAX, make_mul(kernel, run->count, count), 0);
  run->loop.name = arena_format(kernel->arena, "%s*%s", run->loop.name, loop->loop->name);
  run->loop.over_block &= loop->loop->over_block;
  bool keeps_order = loop->loop->carries != CARRIES_NOTHING && !loop->loop->scanned;
  if (keeps_order || loop->loop->carries > run->loop.carries) run->loop.scanned = NULL;
  if (loop->loop->carries > run->loop.carries) run->loop.carries = loop->loop->carries;
}

static void settle_tile(Kernel *kernel, Run *run, bool is_last) {
  Loop *loop = &run->loop;
  Span span = run->loops.items[0]->span;
  loop->reverse = loop->fused = false;
  if (!loop->tile && loop->vector > 1 && !loop->over_block)
    loop->tile = loop->vector * THREADS_FOR_VECTORS;
  bool in_order = loop->carries > CARRIES_REDUCTION && !(loop->scanned && is_last);
  if (loop->tile > 1 && (in_order || loop->serial)) {
    add_outcome(kernel, span, ANNOTATION_TILE, "'%s' is not tiled: it runs in order", loop->name);
    loop->tile = 1;
  }
  if (loop->tile > 1)
    add_expected(kernel, span, ANNOTATION_TILE, "'%s' goes in blocks of %lld", loop->name,
                 (long long)loop->tile);
  if (loop->tile <= 1 && !(loop->over_block && is_last)) loop->scanned = NULL;
}

static Node *open_loop(Rewriter *rewriter, const Run *run, Node *count, Loop loop) {
  Builder *builder = &rewriter->builder;
  if (count->range.high == 1 &&
      (count->range.low == 1 || (loop.over_block && !loop.may_be_empty))) {
    return make_index(builder->kernel, 0);
  }
  loop.tile = 0;
  builder->span = run->loops.items[0]->span;
  Node *node = build_counted(builder, count, &loop);
  *builder = builder_in(builder, node->regions[0]);
  return node;
}

static Node *open_elements(Rewriter *rewriter, const Run *run) {
  Kernel *kernel = rewriter->builder.kernel;
  int64_t tile = run->loop.tile;
  Node *first = make_with(kernel, IR_MUL, run->tile_number, tile);
  bool is_even = is_constant(run->count) && integer_of(run->count) % tile == 0;
  Node *count = run->fits ? run->count
                : is_even || tile == 1
                    ? make_index(kernel, tile)
                    : make_with(kernel, IR_MIN, make_sub(kernel, run->count, first), tile);

  Loop elements = {.name = run->loop.name,
                   .over_block = true,
                   .may_be_empty = run->fits,
                   .scanned = run->loop.scanned,
                   .carries = run->loop.carries,
                   .vector = run->loop.vector};
  return make_add(kernel, first, open_loop(rewriter, run, count, elements));
}

// Remainders are differences, so that they cancel in an address that puts them together.
static void bind_iterators(Rewriter *rewriter, const Run *run, Node *position) {
  Kernel *kernel = rewriter->builder.kernel;
  for (int i = run->loops.count - 1; i >= 0; i--) {
    Node *loop = run->loops.items[i], *count = run->counts.items[i], *own = position;
    if (i > 0) {
      position = make_binary(kernel, IR_DIV, own, count);
      own = run->loop.tile > 1 && !run->fits ? make_binary(kernel, IR_DIGIT, own, count)
                                             : make_written_out_digit(kernel, own, count);
    }
    if (loop->loop->reverse) own = make_sub(kernel, make_with(kernel, IR_SUB, count, 1), own);
    Node **bounds = rewrite_operands(rewriter, loop);
    rewriter_bind(rewriter, loop, make_add(kernel, bounds[0], make_mul(kernel, own, bounds[2])));
  }
}

static bool is_in_parallel_loop(const Node *statement) {
  const Node *owner = owner_of(statement);
  if (!owner) return false;
  return (owner->operation == IR_FOR && owner->loop->carries == CARRIES_NOTHING &&
          !owner->loop->serial && only_statement(owner->regions[0]) != statement) ||
         is_in_parallel_loop(owner);
}

static bool tile_nest(Rewriter *rewriter, Node *first) {
  if (first->operation != IR_FOR) return false;
  Kernel *kernel = rewriter->builder.kernel;
  LIST(Run) nest = {0};
  const Node *last = NULL;
  for (Node *loop = first; loop; loop = next_in_nest(loop, first)) {
    if (!last || !last->loop->fused) APPEND(kernel->arena, nest, (Run){0});
    join_run(rewriter, &nest.items[nest.count - 1], loop);
    last = loop;
  }
  for (int i = 0; i < nest.count; i++) {
    if (nest.items[i].count->range.high <= 0) return true;
  }
  Builder outer = rewriter->builder;
  for (int i = 0; i < nest.count; i++) {
    Run *run = &nest.items[i];
    settle_tile(kernel, run, i == nest.count - 1);
    Loop tiles = run->loop;
    tiles.walks = tiles.tile > 0;
    if (!tiles.tile) run->loop.tile = tiles.tile = 1;
    // Inside a stage, a loop that runs at most once would only keep its neighbours apart.
    run->fits = tiles.tile > 1 && run->count->range.low == 0 &&
                run->count->range.high <= tiles.tile && tiles.parts <= 1 &&
                is_in_parallel_loop(first);
    run->tile_number =
        run->fits
            ? make_index(kernel, 0)
            : open_loop(rewriter, run, make_with(kernel, IR_CDIV, run->count, tiles.tile), tiles);
  }
  for (int i = 0; i < nest.count; i++) {
    bind_iterators(rewriter, &nest.items[i], open_elements(rewriter, &nest.items[i]));
  }
  rewrite_statements(rewriter, last->regions[0]);
  rewriter->builder = outer;
  return true;
}

bool tile_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  rewrite_kernel(kernel, tile_nest, NULL);
  return true;
}
