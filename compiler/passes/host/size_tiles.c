// Gives loops the tiles that suit a CPU, whose prefetchers and vector loops want long runs. A tile
// that was asked for only grows, and a loop gets a new one only if it could have asked. A reduction
// at the top level is split.
//   before:  for y in H, x in W @tile(8, 128) { b[y, x] = a[y, x]; }
//   after:   for y in H, x in W @tile(8, 4096) { b[y, x] = a[y, x]; }
#include "compiler/analysis/nest.h"
#include "compiler/passes/host/directions.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum {
  RUN = 4096,             // iterations of an innermost loop
  REDUCTION_RUN = 32768,  // enough to pay for combining lanes, or private bins
  LONG = 1 << 18,         // iterations that a loop must be able to pass, to be worth cutting
  PARTS = 256,
  COLUMNS = 1024,
  FEW_COLUMNS = 16,  // a smaller tile says that there are no more
  SQUARE = 64,       // the side of a transposed tile
};

// The loop before this one in its header, or NULL.
static Node *previous_in_header(const Node *loop) {
  Node *owner = owner_of(loop);
  bool is_same = owner && owner->operation == IR_FOR && loop->loop->header &&
                 owner->loop->header == loop->loop->header;
  return is_same ? owner : NULL;
}

// The loop that holds the requests of a fused run, or NULL if part of the run keeps its order.
static Node *first_of_run(Node *loop) {
  if (loop->loop->carries > CARRIES_REDUCTION || loop->loop->serial) return NULL;
  Node *previous = previous_in_header(loop);
  return previous && previous->loop->fused ? first_of_run(previous) : loop;
}

static bool is_split(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_FOR && node->loop->parts > 1;
}

static void grow_tile(Kernel *kernel, Node *loop, int64_t tile) {
  if (loop->loop->tile >= tile || loop->loop->over_block) return;
  loop->loop->tile = tile;
  add_outcome(kernel, loop->span, ANNOTATION_TILE, "'%s' has tiles of %d on a CPU",
              loop->loop->name, (int)tile);
}

static bool is_long_reduction(const Node *loop) {
  return loop->operation == IR_FOR && loop->loop->carries == CARRIES_REDUCTION &&
         !loop->loop->serial && !loop->loop->over_block && loop->range.high > LONG;
}

static void size_innermost(Kernel *kernel, Node *loop, Node *first) {
  Node *outer = previous_in_header(loop);
  bool is_tiled = first->loop->tile > 1 || first->loop->vector > 1;
  if (outer && first == loop && transposes(kernel, outer, loop)) {
    if (!is_free_loop(outer) || !is_free_loop(loop) || first_of_run(outer) != outer) return;
    grow_tile(kernel, outer, SQUARE);
    grow_tile(kernel, loop, SQUARE);
  } else if (find_operation(loop->regions[0], IR_ATOMIC)) {
    if (is_tiled || (first == loop && is_free_loop(loop))) grow_tile(kernel, first, REDUCTION_RUN);
  } else if (is_tiled || (first == loop && !outer && is_long_reduction(loop))) {
    grow_tile(kernel, first, loop->loop->carries ? REDUCTION_RUN : RUN);
  }
}

static bool size_tile(Node *loop, void *kernel) {
  if (loop->operation != IR_FOR || !loop->loop->header || loop->loop->fused) return false;
  Node *first = first_of_run(loop), *inner = only_statement(loop->regions[0]);
  if (!first || (inner && inner->operation == IR_FOR && previous_in_header(inner))) return false;
  int64_t tile = loop->loop->tile;
  if (!holds_rolled_loop(loop)) {
    size_innermost(kernel, loop, first);
  } else if (first == loop && is_free_loop(loop) && (tile <= 1 || tile >= FEW_COLUMNS) &&
             !find_within(loop, is_split, NULL) && walks_over_columns(kernel, loop)) {
    grow_tile(kernel, loop, COLUMNS);
  }
  return false;
}

bool size_tiles(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  find_statement(kernel->body, size_tile, kernel);
  EACH_STATEMENT (loop, kernel->body) {
    if (!is_long_reduction(loop) || loop->loop->fused || find_within(loop, is_split, NULL))
      continue;
    loop->loop->parts = PARTS;
    add_outcome(kernel, loop->span, ANNOTATION_SPLIT, "'%s' is split among the threads",
                loop->loop->name);
  }
  return true;
}
