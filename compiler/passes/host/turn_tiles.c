// Runs a transposed tile along the rows that it writes. What it reads across those is first copied,
// along its own rows, to a box that stays in the cache whatever the tensor's stride is.
//   before:  for i in 64, j in 64 { y[j, i] = x[i, j]; }
//   after:   for i in 64, j in 64 { box[i, j] = x[i, j]; }
//            for j in 64, i in 64 { y[j, i] = box[i, j]; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/directions.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { MOST_ELEMENTS = 16384, PADDING = 16 };

typedef struct {
  Node *written, *read;  // the loops along which the tile is
  Node *place[2];        // their iterators in the nest in hand
  NodeMap boxes;         // of loads
} Turn;

static void open_nest(Rewriter *rewriter, Turn *turn, bool ends_with_read) {
  for (int level = 0; level < 2; level++) {
    int side = ends_with_read ? level : 1 - level;
    Node *loop = side ? turn->read : turn->written;
    turn->place[side] = open_inner_loop(&rewriter->builder, loop->loop->name, loop_count(loop));
    rewriter_bind(rewriter, loop, turn->place[side]);
  }
}

static bool can_box(const Node *load, Node *inner) {
  if (load->operation != IR_LOAD || !load->operands[0]->buffer->read_only) return false;
  for (int i = 0; i < load->operand_count; i++) {
    if (needs_body(load->operands[i], inner)) return false;
  }
  return true;
}

static void fill_box(Builder builder, Turn *turn, Node *load) {
  int64_t extents[] = {loop_bound(turn->written), loop_bound(turn->read) + PADDING};
  Node *box = build_local_array(&builder, "box", load->type, 2, extents);
  map_put(builder.kernel->arena, &turn->boxes, load, box);
  Rewriter rewriter = {.builder = builder};
  open_nest(&rewriter, turn, true);
  build_store(&rewriter.builder, box, turn->place, copy_head(&rewriter, load));
}

static bool read_box(Rewriter *rewriter, Node *statement) {
  const Turn *turn = rewriter->state;
  Node *box = map_get(&turn->boxes, statement);
  if (box) rewriter_bind(rewriter, statement, build_load(&rewriter->builder, box, turn->place));
  return box != NULL;
}

static bool is_tile_side(const Node *loop) {
  return is_free_loop(loop) && runs(loop, RUNS_IN_ORDER) && loop_bound(loop) > SMALL_LOOP &&
         loop_bound(loop) <= MOST_ELEMENTS;
}

static void turn_tile(Kernel *kernel, Node *outer) {
  Node *inner = is_tile_side(outer) ? only_statement(outer->regions[0]) : NULL;
  if (!inner || !is_tile_side(inner) || !stage_around(outer) ||
      loop_bound(outer) * loop_bound(inner) > MOST_ELEMENTS ||
      varies_within(loop_count(inner), outer) || !transposes(kernel, outer, inner) ||
      holds_trait(inner->regions[0], EFFECT))
    return;
  Turn turn = {.written = inner, .read = outer};
  EACH_STATEMENT (statement, inner->regions[0]) {
    if (statement->operation == IR_STORE && runs_along(kernel, statement, outer, inner))
      turn = (Turn){.written = outer, .read = inner};
  }
  Rewriter rewriter = {builder_before(kernel, outer), read_box, .state = &turn};
  EACH_STATEMENT (statement, inner->regions[0]) {
    if (can_box(statement, inner) && runs_along(kernel, statement, turn.read, turn.written))
      fill_box(rewriter.builder, &turn, statement);
  }
  open_nest(&rewriter, &turn, false);
  rewrite_statements(&rewriter, inner->regions[0]);
  add_remark(kernel, outer->span, "the tile is turned in the cache");
  remove_statement(outer);
}

bool turn_tiles(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) turn_tile(kernel, statements.items[i]);
  return true;
}
