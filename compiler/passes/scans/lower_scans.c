// Runs the body of a scanned axis once for each accumulator, without its effects, to find what each
// element adds; and then once more, from the values that the earlier elements leave.
//   before:  axis i { running += x[i]; y[i] = running; }
//   after:   axis i { var own = 0; own += x[i];  scan own, running;  own += x[i]; y[i] = own; }
// Where `isolate_scans` has made room, each tile gets a block. Blocks take tiles by ticket, so
// that they wait only for tiles that have started.
#include "compiler/analysis/nest.h"
#include "compiler/analysis/scans.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/scans/links.h"
#include "compiler/passes/workspace.h"

typedef struct {
  const Node *model;
  Node *variables[MAX_TUPLE], *carried[MAX_TUPLE], *prefix[MAX_TUPLE];
} Accumulator;

typedef struct {
  const Target *target;
  const Node *linked;  // the axis whose tiles are on different blocks
  Node *link[LINK_OPERANDS];
  Node *most_tiles;      // that its links have room for
  const Node *silenced;  // the axis that is being copied without its effects
} Scanner;

static bool is_scanned_axis(const Node *node) {
  return runs(node, RUNS_AS_AXIS) && node->loop->carries == CARRIES_SCAN;
}

static Type type_of(const Node *model, int part) { return model->operands[part]->buffer->element; }

static Node *count_words(Kernel *kernel, const Scanner *scanner, const Node *model, Node *tiles) {
  int words = 0, radix = scanner->target->warp_width;
  for (int part = 0; part < model->combiner->count; part++) words += words_in(type_of(model, part));
  Node *levels = make_index(kernel, count_levels(tiles, radix));
  return make_with(kernel, IR_MUL, entries_below(kernel, tiles, radix, levels), words);
}

// Gives the variables of one of them in `own`.
static void copy_phase(Rewriter *rewriter, const Node *axis, const Accumulator *all, int count,
                       int wanted, Node **own) {
  for (int i = 0; i < count; i++) {
    for (int part = 0; part < all[i].model->combiner->count; part++) {
      Node *variable = build_variable(&rewriter->builder, "own", all[i].prefix[part]);
      if (all[i].variables[part]) rewriter_bind(rewriter, all[i].variables[part], variable);
      if (i == wanted) own[part] = variable;
    }
  }
  rewrite_statements(rewriter, axis->regions[0]);
}

static void build_phase(Rewriter *rewriter, const Node *axis, Accumulator *all, int count,
                        int wanted) {
  Scanner *scanner = rewriter->state;
  Accumulator *accumulator = &all[wanted];
  int parts = accumulator->model->combiner->count, total = 2 * parts;
  Node *operands[2 * MAX_TUPLE + LINK_OPERANDS];
  const Node *outer = scanner->silenced;
  if (!outer) scanner->silenced = axis;
  copy_phase(rewriter, axis, all, count, wanted, operands);
  scanner->silenced = outer;
  for (int part = 0; part < parts; part++) operands[parts + part] = accumulator->carried[part];
  if (axis == scanner->linked) {
    Kernel *kernel = rewriter->builder.kernel;
    for (int i = 0; i < LINK_OPERANDS; i++) operands[total++] = scanner->link[i];
    scanner->link[LINK_FIRST_WORD] =
        make_add(kernel, scanner->link[LINK_FIRST_WORD],
                 count_words(kernel, scanner, accumulator->model, scanner->most_tiles));
  }
  rewriter->builder.span = accumulator->model->span;
  build_scan(&rewriter->builder, accumulator->model, total, operands);
  for (int part = 0; part < parts; part++)
    accumulator->prefix[part] = build_load(&rewriter->builder, operands[part], NULL);
}

static void lower_axis(Rewriter *rewriter, Node *axis) {
  Kernel *kernel = rewriter->builder.kernel;
  const Nodes *models = axis->loop->scanned;
  Accumulator *all = NEW_ARRAY(kernel->arena, Accumulator, models->count);
  Nodes variables = {0}, outer_variables = {0}, carried = {0};
  for (int i = 0; i < models->count; i++) {
    const Node *model = all[i].model = models->items[i];
    for (int part = 0; part < model->combiner->count; part++) {
      Node *variable = all[i].variables[part] = find_accumulator(axis, model, part);
      Node *start = all[i].prefix[part] =
          make_neutral(kernel, model->combiner, part, type_of(model, part));
      if (variable) start = build_load(&rewriter->builder, rewrite_value(rewriter, variable), NULL);
      all[i].carried[part] = build_variable(&rewriter->builder, "carried", start);
      if (!variable) continue;
      APPEND(kernel->arena, variables, variable);
      APPEND(kernel->arena, outer_variables, rewrite_value(rewriter, variable));
      APPEND(kernel->arena, carried, all[i].carried[part]);
    }
  }
  Builder outer = rewriter->builder;
  Node *copy = copy_head(rewriter, axis);
  copy->loop->may_be_empty |= axis == ((Scanner *)rewriter->state)->linked;
  rewriter->builder = builder_in(&outer, copy->regions[0]);
  for (int i = 0; i < models->count; i++) build_phase(rewriter, axis, all, models->count, i);
  copy_phase(rewriter, axis, all, models->count, -1, NULL);
  rewriter->builder = outer;
  for (int i = 0; i < variables.count; i++) {
    build_store(&outer, outer_variables.items[i], NULL, build_load(&outer, carried.items[i], NULL));
    rewriter_bind(rewriter, variables.items[i], outer_variables.items[i]);
  }
}

static void build_clearing(Kernel *kernel, Node *stage, Node *words) {
  Builder builder = builder_before(kernel, stage);
  Node *clearing = build(&builder, IR_STAGE, TYPE_VOID, 1, (Node *[]){make_index(kernel, 1)});
  clearing->stage = NEW(kernel->arena, Stage);
  builder = builder_in(&builder, clearing->regions[0]);
  Node *word = build_counted(&builder, buffer_extent(words, 0),
                             &(Loop){.name = "link", .runs = RUNS_ON_GRID});
  builder = builder_in(&builder, word->regions[0]);
  build_store(&builder, words, &word, make_integer(kernel, TYPE_U64, 0));
}

// The walk gives way to one tile, and what follows it is left to the last.
static bool take_ticket(Rewriter *rewriter, Node *walk) {
  Kernel *kernel = rewriter->builder.kernel;
  Scanner *scanner = rewriter->state;
  Node *stage = stage_around(walk), *axis = only_statement(walk->regions[0]), *pieces = NULL;
  if (runs(axis, RUNS_IN_ORDER) && axis->loop->walks) {
    pieces = axis;
    axis = only_statement(pieces->regions[0]);
  }
  Node *most = is_host_value(loop_count(walk)) ? sure_bound(kernel, loop_count(walk)) : NULL;
  if (!most || !is_scanned_axis(axis) || owner_of(walk) != stage->regions[0]->first ||
      !runs(owner_of(walk), RUNS_ON_GRID))
    return false;
  int64_t in_each = pieces ? loop_bound(pieces) : 1;
  Node *tiles = make_with(kernel, IR_MAX, make_with(kernel, IR_MUL, loop_count(walk), in_each), 1);
  scanner->most_tiles = make_with(kernel, IR_MAX, make_with(kernel, IR_MUL, most, in_each), 1);
  scanner->linked = axis;
  scanner->link[LINK_TILES] = tiles;
  Node *count = scanner->link[LINK_FIRST_WORD] = make_index(kernel, 1);  // after the ticket's
  for (int i = 0; i < axis->loop->scanned->count; i++)
    count =
        make_add(kernel, count,
                 count_words(kernel, scanner, axis->loop->scanned->items[i], scanner->most_tiles));
  Node *words = scanner->link[LINK_WORDS] = reserve_tensor(kernel, "links", TYPE_U64, 1, &count);
  build_clearing(kernel, stage, words);
  Node *grid = rewrite_value(rewriter, owner_of(walk));
  grid->operands[1] = tiles;
  grid->loop->pipeline = walk->loop->pipeline;
  Node *tile =
      build(&rewriter->builder, IR_TICKET, TYPE_U64, 2, (Node *[]){words, make_index(kernel, 0)});
  tile = make_with(kernel, IR_MAX, make_convert(kernel, TYPE_I64, tile), 0);
  tile = scanner->link[LINK_TILE] = make_with(kernel, IR_MIN, tile, tiles->range.high - 1);
  rewriter_bind(rewriter, walk, make_with(kernel, IR_DIV, tile, in_each));
  if (pieces) rewriter_bind(rewriter, pieces, make_with(kernel, IR_REM, tile, in_each));
  lower_axis(rewriter, axis);
  rewriter->builder = build_when(
      &rewriter->builder, make_binary(kernel, IR_EQ, tile, make_with(kernel, IR_SUB, tiles, 1)));
  return true;
}

static bool lower(Rewriter *rewriter, Node *statement) {
  const Scanner *scanner = rewriter->state;
  if (statement->operation == IR_FOR && statement->loop->by_ticket)
    return take_ticket(rewriter, statement);
  if (is_scanned_axis(statement)) {
    lower_axis(rewriter, statement);
    return true;
  }
  if (!scanner->silenced || statement->operation == IR_YIELD) return false;
  bool is_outer_write = has_trait(statement, WRITES) &&
                        !is_inside(statement->operands[0], scanner->silenced) &&
                        statement->operands[0]->buffer->rank > 0;
  if (!is_outer_write && !has_trait(statement, EFFECT)) return false;
  if (statement->type != TYPE_VOID)
    rewriter_bind(rewriter, statement, make_constant(rewriter->builder.kernel, statement->type, 0));
  return true;
}

static bool is_scanned(Node *node, void *unused) {
  (void)unused;
  return is_scanned_axis(node);
}

bool lower_scans(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Region *region = stages.items[i]->regions[0];
    Scanner scanner = {.target = compilation->target};
    if (find_statement(region, is_scanned, NULL))
      rewrite_region(&(Rewriter){.builder = {.kernel = kernel}, .hook = lower, .state = &scanner},
                     region);
  }
  return true;
}
