// Applies `@split`: the parts join the grid, each writes a partial result, and the last to arrive
// combines them, always in the same order, and runs the rest of the body.
//   before:  grid m { s = sum(x[m, n] for n in N @split(P)); y[m] = s; }
//   after:   grid m, p {
//              partial[m, p] = sum(x[m, n] for n in part p);
//              if arrive(counters[m], P) { s = sum(partial[m, q] for q in P); y[m] = s; }
//            }
// Both halves repeat the loops over the grid's tile, and the statements ahead of the split loop.
#include "compiler/analysis/nest.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/workspace.h"

typedef struct {
  const Node *model;  // one of the accumulations
  Node *partials[MAX_TUPLE];
} Accumulator;

typedef struct {
  Kernel *kernel;
  Nodes tile;   // the loops over the grid's tile
  Nodes ahead;  // what precedes the split loop, inside those and out
  Node *loop;
  LIST(Accumulator) accumulators;
  Node *tile_number, *part, *parts;
} Split;

static bool is_tile_loop(const Node *node) {
  return node->operation == IR_FOR && node->loop->over_block && !node->loop->serial &&
         node->loop->carries == CARRIES_NOTHING;
}

static bool asks_for_parts(const Node *loop) { return loop->loop->parts > 1; }

static bool is_long_walk(const Node *loop) {
  return !loop->loop->over_block && loop_bound(loop) >= WORTH_A_SPLIT;
}

static bool find_split(Split *split, const Region *body, bool (*is_wanted)(const Node *loop)) {
  Arena *arena = split->kernel->arena;
  EACH_STATEMENT (statement, body) {
    split->loop = statement;
    if (statement->operation == IR_FOR && is_wanted(statement)) return true;
    if (!statement->next && is_tile_loop(statement) && split->tile.count < MAX_RANK) {
      APPEND(arena, split->tile, statement);
      return find_split(split, statement->regions[0], is_wanted);
    }
    APPEND(arena, split->ahead, statement);
  }
  return false;
}

static bool is_accumulator(const Split *split, const Node *buffer) {
  for (int i = 0; i < split->accumulators.count; i++) {
    const Node *model = split->accumulators.items[i].model;
    for (int j = 0; j < model->combiner->count; j++) {
      if (model->operands[j] == buffer) return true;
    }
  }
  return false;
}

static bool note_accumulator(Node *node, void *state) {
  Split *split = state;
  if (node->operation == IR_ACCUMULATE && !is_inside(node->operands[0], split->loop) &&
      !is_accumulator(split, node->operands[0])) {
    APPEND(split->kernel->arena, split->accumulators, (Accumulator){.model = node});
  }
  return false;
}

static bool is_shared_atomic(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_ATOMIC && !is_private(node->operands[0]);
}

static bool touches(const Footprint *footprint, const Node *buffer) {
  return holds_buffer(&footprint->read, buffer) || holds_buffer(&footprint->written, buffer);
}

static const char *find_obstacle(const Split *split) {
  Arena *arena = split->kernel->arena;
  if (split->loop->loop->carries > CARRIES_ORDERED_REDUCTION || split->loop->loop->serial)
    return "it runs in order";
  Footprint ahead = {0}, within = {0};
  add_footprint(arena, &within, split->loop);
  for (int i = 0; i < split->ahead.count; i++) {
    Node *statement = split->ahead.items[i];
    if (find_within(statement, is_shared_atomic, NULL)) return "an atomic comes before it";
    add_footprint(arena, &ahead, statement);
  }
  for (int i = 0; i < ahead.written.count; i++) {
    const Node *buffer = ahead.written.items[i];
    if (is_private(buffer) || (is_accumulator(split, buffer) && !holds_buffer(&ahead.read, buffer)))
      continue;
    if (holds_buffer(&ahead.read, buffer) || touches(&within, buffer)) {
      return arena_format(arena, "its parts would have to wait for '%s'", buffer->buffer->name);
    }
  }
  for (int i = 0; i < within.written.count; i++) {
    const Node *buffer = within.written.items[i];
    if (is_accumulator(split, buffer) || is_inside(buffer, split->loop)) continue;
    if (is_private(buffer) || touches(&ahead, buffer)) {
      return arena_format(arena, "its parts cannot share '%s'", buffer->buffer->name);
    }
  }
  return NULL;
}

static bool skip_effect(Rewriter *rewriter, Node *statement) {
  (void)rewriter;
  return has_outside_effect(statement, NULL);
}

static bool needs_second_half(const Split *split) {
  for (int i = 0; i < split->ahead.count; i++) {
    Node *statement = split->ahead.items[i];
    if (find_within(statement, has_outside_effect, NULL)) return true;
  }
  return split->accumulators.count || split->loop->next;
}

// Opens the tile's loops, and copies what precedes the split loop. Gives the indices of a partial.
static Node **open_half(const Split *split, Rewriter *rewriter) {
  Node **indices = NEW_ARRAY(split->kernel->arena, Node *, 2 + split->tile.count);
  indices[0] = split->tile_number;
  for (int i = 0; i <= split->tile.count; i++) {
    Node *loop = i < split->tile.count ? split->tile.items[i] : split->loop;
    for (Node *statement = loop->parent->first; statement != loop; statement = statement->next) {
      rewrite_statement(rewriter, statement);
    }
    if (loop == split->loop) break;
    indices[2 + i] = copy_head(rewriter, loop);
    rewriter->builder = builder_in(&rewriter->builder, indices[2 + i]->regions[0]);
  }
  rewriter->builder.span = split->loop->span;
  return indices;
}

static void build_part(const Split *split, Builder builder) {
  Kernel *kernel = split->kernel;
  Rewriter rewriter = {builder, .hook = skip_effect};
  Node **indices = open_half(split, &rewriter);
  indices[1] = split->part;
  rewriter.hook = NULL;
  for (int i = 0; i < split->accumulators.count; i++) {
    const Node *model = split->accumulators.items[i].model;
    for (int j = 0; j < model->combiner->count; j++) {
      Node *neutral = make_neutral(kernel, model->combiner, j, access_values(model)[j]->type);
      rewriter_bind(&rewriter, model->operands[j],
                    build_variable(&rewriter.builder, "part", neutral));
    }
  }
  Node *count = rewrite_value(&rewriter, loop_count(split->loop));
  Node *share = make_with(kernel, IR_CDIV, count, split->loop->loop->parts);
  Node *first = make_mul(kernel, split->part, share);
  Node *own = make_binary(kernel, IR_MIN, share, make_sub(kernel, count, first));
  Loop loop = *split->loop->loop;
  loop.parts = 0;
  loop.over_block = false;
  Node *walk = build_counted(&rewriter.builder, make_with(kernel, IR_MAX, own, 0), &loop);
  rewriter_bind(&rewriter, split->loop, make_add(kernel, first, walk));
  rewrite_into(&rewriter, split->loop->regions[0], walk->regions[0]);
  for (int i = 0; i < split->accumulators.count; i++) {
    const Accumulator *accumulator = &split->accumulators.items[i];
    for (int j = 0; j < accumulator->model->combiner->count; j++) {
      Node *part = rewrite_value(&rewriter, accumulator->model->operands[j]);
      build_store(&rewriter.builder, accumulator->partials[j], indices,
                  build_load(&rewriter.builder, part, NULL));
    }
  }
}

static void build_rest(const Split *split, Builder builder) {
  const Loop *original = split->loop->loop;
  Rewriter rewriter = {.builder = builder};
  Node **indices = open_half(split, &rewriter);
  Loop parts = {.name = "part", .over_block = true, .carries = original->carries};
  indices[1] = build_counted(&rewriter.builder, split->parts, &parts);
  Builder inside = builder_in(&rewriter.builder, indices[1]->regions[0]);
  for (int i = 0; i < split->accumulators.count; i++) {
    const Accumulator *accumulator = &split->accumulators.items[i];
    Node *buffers[MAX_TUPLE], *values[MAX_TUPLE];
    for (int j = 0; j < accumulator->model->combiner->count; j++) {
      buffers[j] = rewrite_value(&rewriter, accumulator->model->operands[j]);
      values[j] = build_load(&inside, accumulator->partials[j], indices);
    }
    build_accumulate_like(&inside, accumulator->model, buffers, NULL, values);
  }
  for (Node *statement = split->loop->next; statement; statement = statement->next) {
    rewrite_statement(&rewriter, statement);
  }
}

// Where the launch can tell, parts that would be empty are left out.
static Node *count_parts(Kernel *kernel, const Node *loop) {
  Node *count = loop_count(loop), *asked = make_index(kernel, loop->loop->parts);
  if (!is_launch_value(count)) return asked;
  Node *used = make_binary(kernel, IR_CDIV, count, make_binary(kernel, IR_CDIV, count, asked));
  return make_binary(kernel, IR_MIN, make_with(kernel, IR_MAX, used, 1), asked);
}

static void reserve_partials(Split *split, Node *tiles) {
  Node *extents[2 + MAX_RANK] = {tiles, split->parts};
  for (int i = 0; i < split->tile.count; i++) {
    extents[2 + i] = make_index(split->kernel, loop_bound(split->tile.items[i]));
  }
  for (int i = 0; i < split->accumulators.count; i++) {
    Accumulator *accumulator = &split->accumulators.items[i];
    for (int j = 0; j < accumulator->model->combiner->count; j++) {
      Type type = access_values(accumulator->model)[j]->type;
      accumulator->partials[j] =
          reserve_tensor(split->kernel, "partial", type, 2 + split->tile.count, extents);
    }
  }
}

static const char *find_splittable(Kernel *kernel, Node *stage) {
  Split split = {.kernel = kernel};
  if (!find_split(&split, grid_body(stage), is_long_walk)) return NULL;
  find_within(split.loop, note_accumulator, &split);
  return find_obstacle(&split) ? NULL : split.loop->loop->name;
}

static void split_stage(Kernel *kernel, Node *stage) {
  Split split = {.kernel = kernel, .tile_number = make_index(kernel, 0)};
  if (!find_split(&split, grid_body(stage), asks_for_parts)) {
    stage->stage->splittable = find_splittable(kernel, stage);
    return;
  }
  find_within(split.loop, note_accumulator, &split);
  Node *tiles = make_index(kernel, 1), *parts = split.parts = count_parts(kernel, split.loop);
  Nodes grid = grid_loops(kernel, stage);
  for (int i = 0; i < grid.count; i++) {
    Node *count = loop_count(grid.items[i]);
    tiles = make_mul(kernel, tiles, count);
    split.tile_number = make_add(kernel, make_mul(kernel, split.tile_number, count), grid.items[i]);
  }
  const char *obstacle = find_obstacle(&split);
  if (!obstacle && !is_launch_value(tiles))
    obstacle = "the size of the grid is not known at launch";
  if (obstacle) {
    add_outcome(kernel, split.loop->span, ANNOTATION_SPLIT, "'%s' is not split: %s",
                split.loop->loop->name, obstacle);
    split.loop->loop->parts = 0;
    return;
  }
  add_expected(kernel, split.loop->span, ANNOTATION_SPLIT, "the parts of '%s' join the grid%s",
               split.loop->loop->name,
               needs_second_half(&split) ? ", and the last to finish combines them" : "");
  Reserved before = reserved_so_far(kernel);
  reserve_partials(&split, tiles);
  Builder builder = {kernel, new_region(kernel), NULL, split.loop->span};
  const char *name = arena_format(kernel->arena, PARTS_OF "%s", split.loop->loop->name);
  split.part = build_counted(&builder, parts, &(Loop){.name = name, .runs = RUNS_ON_GRID});
  builder = builder_in(&builder, split.part->regions[0]);
  build_part(&split, builder);
  if (needs_second_half(&split)) {
    Node *operands[] = {reserve_counters(kernel, tiles), split.tile_number, parts};
    build_rest(&split, build_when(&builder, build(&builder, IR_ARRIVE, TYPE_BOOL, 3, operands)));
  }
  reserve_only_for(kernel, stage, before);
  replace_statements(grid_body(stage), split.part->parent);
}

static bool remark_on_unsplit(Node *node, void *kernel) {
  if (node->operation == IR_FOR && node->loop->parts > 1) {
    add_outcome(kernel, node->span, ANNOTATION_SPLIT,
                "'%s' is not split: only the first such loop directly inside the grid can be",
                node->loop->name);
    node->loop->parts = 0;
  }
  return false;
}

bool split_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) split_stage(kernel, stages.items[i]);
  find_statement(kernel->body, remark_on_unsplit, kernel);
  return true;
}
