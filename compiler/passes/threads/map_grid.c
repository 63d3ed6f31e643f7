// Gives the iterations of each grid to blocks. A tiled stage has a block for each; any other has a
// thread for each, with everything inside it serial: the fallback, which suits every program.
//   before:  stage { grid m in M, n in N { ... } }
//   after:   stage cdiv(M * N, 128) {
//              let i = 128 * block + thread; if i < M * N { m = i / N; ... }
//            }
// Arrays too large for a thread go to workspace, and then a limited number of workers take turns.
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/notation.h"
#include "compiler/ir/products.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/workspace.h"

enum {
  FALLBACK_THREADS = 128,
  HOST_CHUNK = 4096,  // iterations of a bare loop body in one block of a CPU
  WORKSPACE_BUDGET = 1 << 28,
  WORKERS_PER_PROCESSOR = 4,  // in blocks
};

typedef struct {
  const Target *target;
  Node *worker, *most_workers;
} Placement;

static bool is_large_array(const Target *target, const Node *node) {
  if (target->level == LEVEL_MEANING) return false;  // `ref` has a heap
  return node->operation == IR_ARRAY && is_private(node) &&
         array_bytes(node) > target->private_bytes;
}

// A launch value; NULL if no array of the stage goes to workspace.
static Node *limit_workers(Kernel *kernel, const Target *target, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  Node *bytes = NULL;
  for (int i = 0; i < statements.count; i++) {
    const Node *array = statements.items[i];
    if (!is_large_array(target, array)) continue;
    Node *own =
        make_with(kernel, IR_MUL, make_capacity(kernel, array->buffer->rank, array->operands),
                  type_bytes(array->buffer->element));
    bytes = bytes ? make_add(kernel, bytes, own) : own;
  }
  if (!bytes) return NULL;
  Node *processors = make_processor_count(kernel);
  Node *busy =
      make_with(kernel, IR_MUL, processors, (int64_t)WORKERS_PER_PROCESSOR * stage->stage->threads);
  Node *affordable = make_binary(kernel, IR_DIV, make_index(kernel, WORKSPACE_BUDGET), bytes);
  return make_with(kernel, IR_MAX, make_binary(kernel, IR_MIN, busy, affordable), 1);
}

static bool place_array(Rewriter *rewriter, Node *array) {
  Kernel *kernel = rewriter->builder.kernel;
  const Placement *placement = rewriter->state;
  if (!is_large_array(placement->target, array)) return false;
  Type element = array->buffer->element;
  Node *capacity = make_capacity(kernel, array->buffer->rank, array->operands);
  Node *base =
      reserve_workspace(kernel, element, make_mul(kernel, capacity, placement->most_workers));
  Node *offset =
      make_with(kernel, IR_MUL, make_mul(kernel, placement->worker, capacity), type_bytes(element));
  Node *address = make_add(kernel, base, make_convert(kernel, TYPE_U64, offset));
  add_remark(kernel, array->span, "'%s' is kept in workspace", array->buffer->name);
  rewriter_bind(rewriter, array,
                build_array_at(&rewriter->builder, array->buffer, rewrite_operands(rewriter, array),
                               address, capacity));
  return true;
}

static Node *take_digit(Kernel *kernel, Node **number, Node *base) {
  Node *rest = make_binary(kernel, IR_DIV, *number, base);
  Node *digit = make_sub(kernel, *number, make_mul(kernel, rest, base));
  *number = rest;
  return digit;
}

// `@group`: goes down a band of `height` rows before it moves to the next column.
static void walk_in_bands(Kernel *kernel, int64_t height, Node *const *counts, Node **positions) {
  Node *top = make_with(kernel, IR_MAX, positions[0], 0);
  Node *within = take_digit(kernel, &top, make_index(kernel, height));
  within = make_with(kernel, IR_MAX,
                     make_add(kernel, make_mul(kernel, within, counts[1]), positions[1]), 0);
  top = make_with(kernel, IR_MUL, top, height);
  // The last band may be lower. Both divisors are known before the launch.
  Node *last_rows = make_with(kernel, IR_REM, counts[0], height);
  Node *is_whole = make_binary(kernel, IR_LE, make_with(kernel, IR_ADD, top, height), counts[0]);
  positions[1] = make_select(kernel, is_whole, make_with(kernel, IR_DIV, within, height),
                             make_binary(kernel, IR_DIV, within, last_rows));
  Node *rows = make_select(kernel, is_whole, make_index(kernel, height), last_rows);
  positions[0] =
      make_add(kernel, top, make_sub(kernel, within, make_mul(kernel, positions[1], rows)));
}

static Node **find_positions(Kernel *kernel, Nodes grid, Node *const *counts, Node *number) {
  Node **positions = NEW_ARRAY(kernel->arena, Node *, grid.count);
  for (int i = grid.count - 1; i >= 0; i--)
    positions[i] = i ? take_digit(kernel, &number, counts[i]) : number;
  for (int i = 0; i + 1 < grid.count; i++) {
    int64_t height = grid.items[i]->loop->group;
    if (height <= 1) continue;
    walk_in_bands(kernel, height, counts + i, positions + i);
    add_expected(kernel, grid.items[i]->span, ANNOTATION_GROUP,
                 "the grid goes down a band of '%s' before it moves along '%s'",
                 grid.items[i]->loop->name, grid.items[i + 1]->loop->name);
  }
  return positions;
}

static void bind_grid(Rewriter *rewriter, Nodes grid, Node *const *counts, Node *number,
                      bool chunked) {
  Kernel *kernel = rewriter->builder.kernel;
  Node **positions = find_positions(kernel, grid, counts, number);
  if (chunked) {
    const Node *last = grid.items[grid.count - 1];
    Node *first = make_with(kernel, IR_MUL, positions[grid.count - 1], HOST_CHUNK);
    Node *count = make_with(kernel, IR_MIN, make_sub(kernel, loop_count(last), first), HOST_CHUNK);
    Node *chunk = build_counted(&rewriter->builder, count, &(Loop){.name = last->loop->name});
    rewriter->builder = builder_in(&rewriter->builder, chunk->regions[0]);
    positions[grid.count - 1] = make_add(kernel, first, chunk);
  }
  for (int i = 0; i < grid.count; i++) rewriter_bind(rewriter, grid.items[i], positions[i]);
}

static const char *describe(Kernel *kernel, const Node *stage, Nodes grid, bool on_host,
                            bool chunked) {
  Text text = {.arena = kernel->arena};
  int threads = stage->stage->threads;
  const char *unit = stage->stage->crew ? "tile" : stage->stage->tiled ? "block" : "thread";
  if (on_host && grid.count)
    text_format(&text, "the threads share ");
  else
    text_format(&text, grid.count ? "a %s for each of " : "one %s", unit);
  for (int i = 0; i < grid.count; i++) {
    text_format(&text, "%s%s (%s)", i ? " x " : "",
                value_text(kernel->arena, loop_count(grid.items[i])), grid.items[i]->loop->name);
  }
  if (chunked) text_format(&text, ", in runs of %d", HOST_CHUNK);
  if (threads > 1 && !stage->stage->crew) text_format(&text, ", %d threads a block", threads);
  text_format(&text, "%s", stage->stage->description ? stage->stage->description : "");
  return text_string(&text);
}

// Gives the index of this block or thread among `workers`, and leaves the builder where it has one.
static Node *open_worker(Builder *builder, Node *stage, Node *workers) {
  Kernel *kernel = builder->kernel;
  int per_block = stage->stage->tiled ? 1 : stage->stage->threads;
  Node *blocks = stage->operands[0] = make_with(kernel, IR_CDIV, workers, per_block);
  int64_t last = blocks->range.high > 1 ? blocks->range.high - 1 : 0;
  Node *block = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, last, 0});
  if (per_block == 1) return block;
  Node *thread = make_convert(kernel, TYPE_I64, make_thread_index(kernel, per_block));
  Node *worker = make_add(kernel, make_with(kernel, IR_MUL, block, per_block), thread);
  *builder = build_when(builder, make_binary(kernel, IR_LT, worker, workers));
  return worker;
}

// Takes the positions 0, 1, 2, ... to the last, the first, the last but one, ...
static Node *fold_ends(Kernel *kernel, Node *position, Node *count) {
  Node *half = make_with(kernel, IR_DIV, position, 2);
  return make_select(kernel, make_with(kernel, IR_EQ, make_with(kernel, IR_AND, position, 1), 0),
                     make_sub(kernel, make_with(kernel, IR_SUB, count, 1), half), half);
}

// Opens the loop over the numbers that fall to one of `units` blocks or pairs, `run` at a time.
static Node *open_turns(Builder *builder, const Stage *stage, Node *total, Node *unit, Node *units,
                        Node *run) {
  Kernel *kernel = builder->kernel;
  const Crew *crew = stage->crew;
  int teams = stage->fills ? 1 : crew->teams;
  Node *first = unit;
  if (teams > 1) {
    Node *team = make_with(kernel, IR_DIV, make_warp_index(kernel, crew), GROUP_WARPS);
    first = make_add(kernel, first, make_mul(kernel, make_convert(kernel, TYPE_I64, team), units));
  }
  Node *turn = build_for(builder, make_with(kernel, IR_MAX, first, 0),
                         make_binary(kernel, IR_CDIV, total, run),
                         make_with(kernel, IR_MUL, units, teams), &(Loop){.name = "turn"});
  *builder = builder_in(builder, turn->regions[0]);
  if (is_integer_constant(run, 1)) return turn;
  first = make_with(kernel, IR_MAX, make_mul(kernel, turn, run), 0);
  Node *end = make_binary(kernel, IR_MIN, make_add(kernel, first, run), total);
  Node *number = build_for(builder, first, end, make_index(kernel, 1), &(Loop){.name = "tile"});
  *builder = builder_in(builder, number->regions[0]);
  return number;
}

// A crew's blocks all stay on the chip and take tile after tile, so that the rings run on across
// tiles. Where the work grows along the grid, each takes a long tile and a short one together.
static void map_crew(Kernel *kernel, Node *stage, Nodes grid, Node **counts, Node *total) {
  const Crew *crew = stage->stage->crew;
  Node *one = make_index(kernel, 1), *size = one;
  Node *processors = make_processor_count(kernel);
  Node *blocks = make_binary(
      kernel, IR_MIN, total,
      make_with(kernel, IR_MUL, make_with(kernel, IR_MAX, processors, 1), crew->resident));
  if (crew->paired >= 0) {
    Node *along = grid.items[crew->paired];
    size = make_select(kernel, crew->is_paired, make_index(kernel, 2), one);
    blocks = make_with(kernel, IR_MUL, make_with(kernel, IR_CDIV, blocks, 2), 2);
    counts[crew->paired] = make_binary(kernel, IR_DIV, counts[crew->paired], size);
    along->loop->group = (along->loop->group + 1) / 2;
  }
  stage->operands[0] = blocks;
  total = make_binary(kernel, IR_DIV, total, size);
  Node *unit = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, INT32_MAX, 0});
  Node *spare = make_with(kernel, IR_SUB, size, 1), *rank = make_and(kernel, unit, spare);
  Node *units = make_with(kernel, IR_MAX, make_binary(kernel, IR_DIV, blocks, size), 1);
  unit = make_binary(kernel, IR_SHR, unit, spare);
  bool folds = crew->is_uneven && crew->teams == 1;
  Node *run = folds ? make_select(kernel, make_binary(kernel, IR_LT, units, total),
                                  make_index(kernel, 2), one)
                    : one;
  Region *mapped = new_region(kernel);
  Rewriter rewriter = {.builder = {kernel, mapped, NULL, stage->span}};
  Node *number = open_turns(&rewriter.builder, stage->stage, total, unit, units, run);
  Node **positions = find_positions(kernel, grid, counts, number);
  for (int i = 0; i < grid.count; i++) {
    if (folds && i == grid.count - 1) positions[i] = fold_ends(kernel, positions[i], counts[i]);
    if (i == crew->paired)
      positions[i] = make_add(kernel, make_mul(kernel, positions[i], size), rank);
    rewriter_bind(&rewriter, grid.items[i], positions[i]);
  }
  rewrite_statements(&rewriter, grid_body(stage));
  replace_statements(stage->regions[0], mapped);
}

// Opens the loop over the numbers that fall to one worker. On the host they are neighbours.
static Node *open_share(Builder *builder, Node *worker, Node *workers, Node *total, bool on_host) {
  Kernel *kernel = builder->kernel;
  Node *turns = make_binary(kernel, IR_CDIV, make_sub(kernel, total, worker), workers);
  Node *turn = build_counted(builder, turns, &(Loop){.name = "turn"});
  *builder = builder_in(builder, turn->regions[0]);
  if (!on_host) return make_add(kernel, worker, make_mul(kernel, turn, workers));
  Node *longer = make_binary(kernel, IR_MIN, worker, make_binary(kernel, IR_REM, total, workers));
  Node *first = make_mul(kernel, worker, make_binary(kernel, IR_DIV, total, workers));
  return make_add(kernel, make_add(kernel, first, longer), turn);
}

static void map_stage(Kernel *kernel, const Target *target, Node *stage) {
  Nodes grid = grid_loops(kernel, stage);
  const Region *body = grid_body(stage);
  bool on_host = target->level < LEVEL_THREADS,
       chunked = on_host && grid.count && !holds_loop(body);
  if (!stage->stage->tiled) stage->stage->threads = on_host || !grid.count ? 1 : FALLBACK_THREADS;
  stage->stage->description = describe(kernel, stage, grid, on_host, chunked);
  Node **counts = NEW_ARRAY(kernel->arena, Node *, grid.count), *total = make_index(kernel, 1);
  for (int i = 0; i < grid.count; i++) {
    counts[i] = make_with(kernel, IR_MAX, loop_count(grid.items[i]), 0);
    if (chunked && i == grid.count - 1)
      counts[i] = make_with(kernel, IR_CDIV, counts[i], HOST_CHUNK);
    total = make_with(kernel, IR_MAX, make_mul(kernel, total, counts[i]), 0);
  }
  if (stage->stage->crew) {
    map_crew(kernel, stage, grid, counts, total);
    return;
  }
  Placement placement = {target, NULL, limit_workers(kernel, target, stage)};
  Node *workers = total;
  if (placement.most_workers) {
    workers = make_binary(kernel, IR_MIN, total, placement.most_workers);
    if (is_launch_value(workers)) placement.most_workers = workers;
  }
  Region *mapped = new_region(kernel);
  Rewriter rewriter = {
      {kernel, mapped, NULL, stage->span}, .hook = place_array, .state = &placement};
  Node *number = placement.worker = open_worker(&rewriter.builder, stage, workers);
  if (workers != total) number = open_share(&rewriter.builder, number, workers, total, on_host);
  bind_grid(&rewriter, grid, counts, number, chunked);
  rewrite_statements(&rewriter, body);
  replace_statements(stage->regions[0], mapped);
}

bool map_grid(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) map_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
