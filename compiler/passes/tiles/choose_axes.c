// Chooses the loops that run all at once across a block's threads, and how many threads that is.
// A loop too long for the registers is walked in pieces.
//   before:  for n in min(65536, N) { ... }
//   after:   for piece in cdiv(count, 8192) { axis n in min(8192, count - 8192 * piece) { ... } }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"

enum {
  MOST_OPERATIONS = 16384,  // statements and expressions, times those elements
};

static int choose_threads(const Target *target, Extent extent, bool in_cluster) {
  enum { BYTES_IN_FLIGHT = 64, MOST = 32 };  // for each thread; the second is elements
  int bytes = extent.bytes_read > extent.bytes_written ? extent.bytes_read : extent.bytes_written;
  int64_t each = bytes > BYTES_IN_FLIGHT ? 1 : bytes > 1 ? BYTES_IN_FLIGHT / bytes : MOST;
  if (!extent.bytes_written && each < MOST) each *= 2;
  if (extent.loads > 6 && each > 4) each = 4;
  // A block's loads stand still while it waits for other blocks, so it needs more of them.
  if (extent.scanned_bytes == 4 || in_cluster) each = extent.bytes_read > 4 ? MOST : MOST_REGISTERS;
  if (extent.scanned_bytes > 4 && each > MOST / 2) each = MOST / 2;
  if (extent.elements <= 512 && each > 4) each = 4;
  int64_t wanted = extent.is_heavy ? extent.elements : extent.elements / each;
  int threads = target->warp_width;
  while (2 * (int64_t)threads <= wanted && threads < USUAL_THREADS) threads *= 2;
  return threads;
}

static bool count_tensor_access(Node *node, void *count) {
  *(int64_t *)count += is_access(node) && node->operands[0]->operation == IR_TENSOR;
  return false;
}

// Where a masked access is a branch, each holds an address of its own, in two registers. More
// threads then share a long body's elements, so that none spills.
static int spare_registers(const Target *target, const Region *region, int64_t elements,
                           int threads) {
  enum { MOST_ACCESSES = 256 };  // of one thread
  int64_t accesses = 0;
  if (!target->masks_accesses) find_statement(region, count_tensor_access, &accesses);
  while (accesses && elements / threads > MOST_ACCESSES / accesses && threads < 2 * USUAL_THREADS)
    threads *= 2;
  return threads;
}

static bool accumulates_within(Node *node, void *loop) {
  return node->operation == IR_ACCUMULATE && is_inside(node->operands[0], loop);
}

typedef struct {
  int64_t room;  // for the product of the axes from here inward
  int depth;
  Node *divergent;  // the outermost such loop around here
} Nesting;

static void copy_as_axis(Rewriter *rewriter, Node *loop, int64_t extent) {
  Kernel *kernel = rewriter->builder.kernel;
  Builder builder = rewriter->builder;
  Loop axis = *loop->loop;
  Node *count = rewrite_value(rewriter, loop_count(loop)), *first = make_index(kernel, 0);
  if (extent < loop_bound(loop)) {
    Loop pieces = {.name = axis.name, .carries = axis.carries, .walks = true};
    Node *piece = build_counted(&builder, make_with(kernel, IR_CDIV, count, extent), &pieces);
    builder = builder_in(&builder, piece->regions[0]);
    first = make_with(kernel, IR_MUL, piece, extent);
    count = make_with(kernel, IR_MIN, make_sub(kernel, count, first), extent);
    axis.over_block = true;
    axis.may_be_empty = false;
    add_outcome(kernel, loop->span, ANNOTATION_TILE,
                "'%s' is walked in pieces of %lld, to fit the registers", axis.name,
                (long long)extent);
  }
  axis.runs = RUNS_AS_AXIS;
  Node *copy = build_counted(&builder, count, &axis);
  rewriter_bind(rewriter, loop, make_add(kernel, first, copy));
  rewrite_into(rewriter, loop->regions[0], copy->regions[0]);
}

static bool mark_axes(Rewriter *rewriter, Node *statement) {
  Nesting *nesting = rewriter->state, outer = *nesting;
  if (runs(statement, RUNS_AS_AXIS)) {  // a product has laid it out, and all that it holds
    rewriter->hook = NULL;
    copy_statement(rewriter, statement);
    rewriter->hook = mark_axes;
    return true;
  }
  // Threads that leave a loop at different times cannot combine their values inside it.
  bool is_stranded = outer.divergent && find_within(statement, accumulates_within, outer.divergent);
  if (may_be_axis(statement) && !holds_axis(statement->regions[0]) && outer.room > 1 &&
      outer.depth < MAX_AXES && !is_stranded) {
    int64_t extent = loop_bound(statement);
    if (extent > outer.room) extent = (int64_t)1 << (63 - __builtin_clzll((uint64_t)outer.room));
    *nesting = (Nesting){outer.room / extent, outer.depth + 1, outer.divergent};
    copy_as_axis(rewriter, statement, extent);
  } else if (has_combiner(statement)) {
    nesting->room = 1;
    copy_statement(rewriter, statement);
  } else if (is_loop(statement)) {
    if (may_be_axis(statement) && statement->loop->over_block) {
      add_outcome(rewriter->builder.kernel, statement->span, ANNOTATION_TILE,
                  "'%s' runs in order in each thread: %s", statement->loop->name,
                  is_stranded ? "the loop around it differs from element to element"
                              : "the registers are full");
    }
    Node *copy = copy_head(rewriter, statement);
    if (!outer.divergent && is_divergent(copy)) nesting->divergent = statement;
    for (int i = 0; i < operations[statement->operation].regions; i++) {
      rewrite_into(rewriter, statement->regions[i], copy->regions[i]);
    }
  } else {
    return false;
  }
  *nesting = outer;
  return true;
}

static void count_operations(Arena *arena, NodeMap *seen, Node *node) {
  if (!node->operand_count || map_get(seen, node)) return;
  map_put(arena, seen, node, node);
  for (int i = 0; i < node->operand_count; i++) count_operations(arena, seen, node->operands[i]);
}

static int64_t choose_registers(Arena *arena, const Region *region) {
  Nodes statements = collect_statements(arena, region);
  NodeMap seen = {0};
  for (int i = 0; i < statements.count; i++) count_operations(arena, &seen, statements.items[i]);
  int64_t registers = MOST_REGISTERS;
  while (registers > 1 && registers * seen.count > MOST_OPERATIONS) registers /= 2;
  return registers;
}

static void tile_stage(Kernel *kernel, const Target *target, Node *node) {
  Region *region = node->regions[0];
  Stage *stage = node->stage;
  if (stage->fills) return;
  if (!stage->crew && kernel->warps) {
    stage->threads = kernel->warps * target->warp_width;
  } else if (!stage->crew) {
    Extent extent = measure_axes(region);
    int threads = choose_threads(target, extent, stage->cluster > 0);
    if (threads < stage->fewest_threads) threads = stage->fewest_threads;
    stage->threads = spare_registers(target, region, extent.elements, threads);
  }
  Nesting nesting = {.room = choose_registers(kernel->arena, region) * stage->threads};
  rewrite_region(&(Rewriter){.builder = {.kernel = kernel}, .hook = mark_axes, .state = &nesting},
                 region);
}

bool choose_axes(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) tile_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
