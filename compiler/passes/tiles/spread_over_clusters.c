// Shares a long row among the blocks of a cluster, so that it stays on the chip between passes.
//   before:  grid m { for n in N { total += x[m, n]; }  for n in N { y[m, n] = x[m, n] / total; } }
//   after:   grid m, b in 4 {
//              for n in slice b { part += x[m, n]; }
//              exchange parts[b], part;  total += parts[0] + parts[1] + parts[2] + parts[3];
//              for n in slice b { y[m, n] = x[m, n] / total; }
//            }
// Every block repeats what lies between the passes, and the first has its effects.
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"

enum {
  USUAL_SLICE = 8192,
  SLICE_GRAIN = 256,  // keeps slices aligned
};

typedef struct {
  Kernel *kernel;
  Region *body;
  Nodes rows;  // the passes' axes
  int blocks;
  Node *rank;
  Builder top;
} Cluster;

// The axis of a pass: the statement itself, or all that it walks.
static Node *row_of(Node *statement) {
  if (runs(statement, RUNS_IN_ORDER) && statement->loop->walks &&
      statement->loop->carries <= CARRIES_REDUCTION && only_statement(statement->regions[0]))
    statement = statement->regions[0]->first;
  bool is_row = may_be_axis(statement) && statement->loop->over_block &&
                statement->loop->carries <= CARRIES_REDUCTION && !holds_loop(statement->regions[0]);
  return is_row ? statement : NULL;
}

static Node *row_around(const Cluster *cluster, const Node *statement) {
  for (int i = 0; i < cluster->rows.count; i++) {
    if (is_inside(statement, cluster->rows.items[i])) return cluster->rows.items[i];
  }
  return NULL;
}

// Whether no two iterations of a row reach the same element.
static bool has_element_each(Kernel *kernel, const Node *access, const Node *row) {
  Node *stride = stride_along(kernel, access_offset(kernel, access), row);
  if (stride && (stride->range.low > 0 || stride->range.high < 0)) return true;
  for (int axis = 0; axis < access_rank(access); axis++) {
    stride = stride_along(kernel, access_indices(access)[axis], row);
    if (stride && is_constant(stride) && integer_of(stride) != 0) return true;
  }
  return false;
}

// Blocks cannot wait for each other's accesses, so each element must stay with one.
static bool may_cross_blocks(const Cluster *cluster, const Node *write, const Node *other) {
  if (other == write || !is_access(other) ||
      !may_share_memory(other->operands[0], write->operands[0]))
    return false;
  Kernel *kernel = cluster->kernel;
  Node *row = row_around(cluster, write), *other_row = row_around(cluster, other);
  if (!row || !other_row) return row || other_row || has_trait(other, READS);
  if (row == other_row) return false;
  for (int axis = 0; axis < access_rank(write); axis++) {
    if (access_rank(other) != access_rank(write) ||
        substitute(kernel, access_indices(other)[axis], other_row, row) !=
            access_indices(write)[axis])
      return true;
  }
  return loop_count(row) != loop_count(other_row) || !has_element_each(kernel, write, row);
}

static bool loads(Node *node, void *buffer) {
  return node->operation == IR_LOAD && node->operands[0] == buffer;
}

static const char *find_obstacle(const Cluster *cluster) {
  Nodes statements = collect_statements(cluster->kernel->arena, cluster->body);
  for (int i = 0; i < statements.count; i++) {
    const Node *statement = statements.items[i], *row = row_around(cluster, statement);
    if (statement->operation == IR_ARRIVE) return "it is split";
    if (statement->operation == IR_ARRAY && statement->buffer->rank) return "it has an array";
    if (statement->operation == IR_ATOMIC && !row) return "an atomic lies between the passes";
    if (!has_trait(statement, WRITES)) continue;
    const Node *buffer = statement->operands[0];
    if (is_private(buffer)) {
      if (row && !is_inside(buffer, row) && statement->operation != IR_ACCUMULATE)
        return "one element sets a variable";
      if (row && !is_inside(buffer, row) && find_statement(row->regions[0], loads, (void *)buffer))
        return "a pass reads its own total";
      continue;
    }
    if (row && statement->operation == IR_ACCUMULATE) return "a total belongs to other stages too";
    for (int j = 0; j < statements.count; j++) {
      if (may_cross_blocks(cluster, statement, statements.items[j]))
        return arena_format(cluster->kernel->arena, "its blocks would share '%s'",
                            buffer->buffer->name);
    }
  }
  return NULL;
}

static void build_exchange(Cluster *cluster, Builder *builder, const Node *model,
                           Node *const *totals, Node *const *parts) {
  Kernel *kernel = cluster->kernel;
  Node *slots[MAX_TUPLE], *values[MAX_TUPLE];
  for (int i = 0; i < model->combiner->count; i++) {
    Node *part = build_load(builder, parts[i], NULL);
    if (part->type == TYPE_BOOL) part = make_convert(kernel, TYPE_U32, part);
    Buffer buffer = {"parts", part->type, 1, .space = SPACE_SHARED};
    slots[i] = build_array(&cluster->top, new_buffer(kernel, buffer),
                           (Node *[]){make_index(kernel, cluster->blocks)});
    build(builder, IR_EXCHANGE, TYPE_VOID, 3, (Node *[]){slots[i], cluster->rank, part});
  }
  for (int block = 0; block < cluster->blocks; block++) {
    for (int i = 0; i < model->combiner->count; i++) {
      values[i] =
          make_convert(kernel, parts[i]->buffer->element,
                       build_load(builder, slots[i], (Node *[]){make_index(kernel, block)}));
    }
    build_update(builder, model, totals, NULL, values);
  }
}

static void copy_slice(Rewriter *rewriter, Node *row) {
  const Cluster *cluster = rewriter->state;
  Kernel *kernel = cluster->kernel;
  Node *count = make_with(kernel, IR_MAX, rewrite_value(rewriter, loop_count(row)), 0);
  Node *grains = make_with(kernel, IR_CDIV, count, (int64_t)SLICE_GRAIN * cluster->blocks);
  Node *slice = make_with(kernel, IR_MUL, grains, SLICE_GRAIN),
       *first = make_mul(kernel, cluster->rank, slice);
  Loop loop = *row->loop;
  loop.may_be_empty = true;
  Node *own = make_with(kernel, IR_MAX,
                        make_binary(kernel, IR_MIN, slice, make_sub(kernel, count, first)), 0);
  Node *copy = build_counted(&rewriter->builder, own, &loop);
  rewriter_bind(rewriter, row, make_add(kernel, first, copy));
  rewrite_into(rewriter, row->regions[0], copy->regions[0]);
}

static void copy_pass(Rewriter *rewriter, Node *pass, Node *row) {
  Kernel *kernel = rewriter->builder.kernel;
  Nodes statements = collect_within(kernel->arena, row), models = {0}, totals = {0}, parts = {0};
  NodeMap seen = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *model = statements.items[i];
    if (model->operation != IR_ACCUMULATE || is_inside(model->operands[0], row) ||
        map_get(&seen, model->operands[0]))
      continue;
    map_put(kernel->arena, &seen, model->operands[0], model);
    APPEND(kernel->arena, models, model);
    for (int j = 0; j < model->combiner->count; j++) {
      Node *variable = model->operands[j];
      Node *part =
          build_variable(&rewriter->builder, "part",
                         make_neutral(kernel, model->combiner, j, variable->buffer->element));
      APPEND(kernel->arena, totals, rewrite_value(rewriter, variable));
      APPEND(kernel->arena, parts, part);
      rewriter_bind(rewriter, variable, part);
    }
  }
  if (pass == row) copy_slice(rewriter, row);
  if (pass != row) copy_statement(rewriter, pass);
  for (int i = 0, at = 0; i < models.count; at += models.items[i++]->combiner->count) {
    const Node *model = models.items[i];
    build_exchange(rewriter->state, &rewriter->builder, model, totals.items + at, parts.items + at);
    for (int j = 0; j < model->combiner->count; j++)
      rewriter_bind(rewriter, model->operands[j], totals.items[at + j]);
  }
}

static bool spread(Rewriter *rewriter, Node *statement) {
  const Cluster *cluster = rewriter->state;
  if (statement->parent == cluster->body && row_of(statement)) {
    copy_pass(rewriter, statement, row_of(statement));
    return true;
  }
  if (row_around(cluster, statement)) return false;
  if (statement->operation == IR_FOR && statement->regions[0]->first &&
      row_around(cluster, statement->regions[0]->first) == statement) {
    copy_slice(rewriter, statement);
    return true;
  }
  if (!has_outside_effect(statement, NULL)) return false;
  Builder outer = rewriter->builder;
  rewriter->builder = build_when(&outer, make_with(cluster->kernel, IR_EQ, cluster->rank, 0));
  copy_statement(rewriter, statement);
  rewriter->builder = outer;
  return true;
}

// Left to the compiler, a cluster is for several passes over more than a block holds.
static int count_blocks(const Cluster *cluster, const Target *target) {
  const Kernel *kernel = cluster->kernel;
  int64_t length = 0;
  int passes = 0;
  for (int i = 0; i < cluster->rows.count; i++) {
    const Node *row = cluster->rows.items[i];
    if (loop_bound(row) > length) length = loop_bound(row);
    passes += row->parent == cluster->body;
  }
  int64_t threads = kernel->warps ? kernel->warps * target->warp_width : USUAL_THREADS;
  int64_t wanted = kernel->cluster;
  if (!wanted)
    wanted = passes > 1 && length > threads * MOST_REGISTERS
                 ? (length + USUAL_SLICE - 1) / USUAL_SLICE
                 : 1;
  int blocks = 1;
  while (blocks < wanted && blocks < target->max_cluster && 2 * blocks <= length / SLICE_GRAIN)
    blocks *= 2;
  return blocks;
}

static void spread_stage(Kernel *kernel, const Target *target, const Node *stage) {
  Cluster cluster = {.kernel = kernel, .body = grid_body(stage)};
  EACH_STATEMENT (statement, cluster.body) {
    if (row_of(statement)) APPEND(kernel->arena, cluster.rows, row_of(statement));
  }
  cluster.blocks = count_blocks(&cluster, target);
  if (cluster.blocks == 1) return;
  Span span = cluster.rows.items[0]->span;
  const char *obstacle = find_obstacle(&cluster);
  if (obstacle) {
    add_remark(kernel, span, "the stage has no clusters: %s", obstacle);
    return;
  }
  // A cluster's blocks must follow each other, so they cannot be walked in bands.
  if (cluster.body->owner != stage) cluster.body->owner->loop->group = 0;
  Builder builder = {kernel, new_region(kernel), NULL, span};
  cluster.rank = build_counted(&builder, make_index(kernel, cluster.blocks),
                               &(Loop){.name = "cluster", .runs = RUNS_ON_GRID});
  Rewriter rewriter = {builder_in(&builder, cluster.rank->regions[0]), spread, .state = &cluster};
  Node *marker = build(&rewriter.builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  cluster.top = builder_before(kernel, marker);
  rewrite_statements(&rewriter, cluster.body);
  remove_statement(marker);
  replace_statements(cluster.body, builder.region);
  stage->stage->cluster = cluster.blocks;
}

bool spread_over_clusters(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) spread_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
