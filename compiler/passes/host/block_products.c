// Runs a contraction from packed copies of its factors, a few rows and vectors of the result at a
// time, in registers. Factors are computed as they are packed. The tiles that were asked for give
// way to blocks that suit the caches.
//   before:  for m in M, n in N { c[m, n] = f(sum(a[m, k] * b[k, n] for k in K)); }
//   after:   for each block of rows and of columns {
//              for each block of k { pack a;  pack b;  for each strip, panel { total += a * b; } }
//              for i, j in the block { c[m, n] = f(total[i, j]); }
//            }
// A strip is as many rows as the registers hold, and a panel as many columns.
#include "compiler/analysis/survey.h"
#include "compiler/ir/combine.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/host/product_nest.h"
#include "compiler/passes/passes.h"

enum {
  BLOCK_ROWS = 264,
  BLOCK_ROW_BYTES = 1024,
  DEPTH_BYTES = 512,  // of a block of `k`
  PANEL_VECTORS = 2,
  MOST_STRIP_ROWS = 12,
  THIN = 3,
  BLOCKS_PER_PROCESSOR = 2,
};

// A run of one loop's iterations.
typedef struct {
  Node *first, *count;
  int64_t most;
} Extent;

typedef struct {
  ProductNest nest;
  Type type;
  int64_t lanes, unit[2];  // the second: rows in a strip, and columns in a panel
  Extent sides[2], depth;
  Node *packed[2];  // [row, k] and [panel, k, column]
  Node *total;      // [row, column]
  Node *place[2];   // in the last loops
} Blocking;

static Node *count_units(Kernel *kernel, const Blocking *blocking, int side) {
  return make_with(kernel, IR_CDIV, blocking->sides[side].count, blocking->unit[side]);
}

static Node *unit_start(Kernel *kernel, const Blocking *blocking, int side, Node *unit) {
  return make_with(kernel, IR_MUL, unit, blocking->unit[side]);
}

static void bind_position(Rewriter *rewriter, Node *loop, Extent extent, Node *position) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *steps = make_mul(kernel, make_add(kernel, extent.first, position), loop->operands[2]);
  rewriter_bind(rewriter, loop, make_add(kernel, loop->operands[0], steps));
}

// Opens a loop over the blocks of `loop`.
static Extent open_blocks(Builder *builder, const Node *loop, Node *size, int64_t unit,
                          Carries carries) {
  Kernel *kernel = builder->kernel;
  Node *count = count_of_loop(kernel, loop);
  Loop walk = {.name = loop->loop->name, .carries = carries};
  Node *block = build_counted(builder, make_binary(kernel, IR_CDIV, count, size), &walk);
  *builder = builder_in(builder, block->regions[0]);
  Node *first = make_mul(kernel, block, size);
  Node *own = make_binary(kernel, IR_MIN, make_sub(kernel, count, first), size);
  int64_t most = count->range.high < size->range.high ? count->range.high : size->range.high;
  return (Extent){first, make_with(kernel, IR_MAX, own, 0), round_up(most, unit)};
}

// Blocks of even height; and enough of them for every processor, if this nest is the whole grid.
static Node *choose_height(Kernel *kernel, const Blocking *blocking, int64_t width) {
  const Node *rows = blocking->nest.factors[ROWS].axis;
  Node *count = count_of_loop(kernel, rows);
  Node *blocks = make_with(kernel, IR_CDIV, count, BLOCK_ROWS);
  if (!loop_around(rows)) {
    Node *columns = count_of_loop(kernel, blocking->nest.factors[COLUMNS].axis);
    Node *processors = make_processor_count(kernel);
    Node *wanted =
        make_binary(kernel, IR_CDIV, make_with(kernel, IR_MUL, processors, BLOCKS_PER_PROCESSOR),
                    make_with(kernel, IR_CDIV, columns, width));
    blocks = make_binary(kernel, IR_MAX, blocks, wanted);
  }
  Node *strips =
      make_with(kernel, IR_CDIV, make_binary(kernel, IR_CDIV, count, blocks), blocking->unit[ROWS]);
  strips = make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, strips, 1),
                     BLOCK_ROWS / blocking->unit[ROWS]);
  return unit_start(kernel, blocking, ROWS, strips);
}

static void store_packed(Builder *builder, const Blocking *blocking, int side, Node *unit,
                         Node *within, Node *k, Node *value) {
  Kernel *kernel = builder->kernel;
  Node *row = make_add(kernel, unit_start(kernel, blocking, ROWS, unit), within);
  build_store(builder, blocking->packed[side],
              side == ROWS ? (Node *[]){row, k} : (Node *[]){unit, k, within}, value);
}

static void pack_element(Rewriter *rewriter, const Blocking *blocking, int side, Node *unit,
                         Node *within, Node *k) {
  Kernel *kernel = rewriter->builder.kernel;
  const Factor *factor = &blocking->nest.factors[side];
  bind_position(rewriter, factor->axis, blocking->sides[side],
                make_add(kernel, unit_start(kernel, blocking, side, unit), within));
  bind_position(rewriter, blocking->nest.reduced, blocking->depth, k);
  copy_slice(rewriter, &factor->slice, blocking->nest.factors[ROWS].axis);
  store_packed(&rewriter->builder, blocking, side, unit, within, k,
               rewrite_value(rewriter, factor->value));
}

// The last strip or panel, if it is not whole. What pads it is multiplied, and never looked at.
static void pack_edge(Rewriter *rewriter, const Blocking *blocking, int side, Node *unit) {
  Kernel *kernel = rewriter->builder.kernel;
  Builder *builder = &rewriter->builder;
  Node *rest = make_with(kernel, IR_REM, blocking->sides[side].count, blocking->unit[side]);
  *builder = build_when(builder, make_with(kernel, IR_NE, rest, 0));
  Node *zero = make_constant(kernel, blocking->type, 0);
  Node *size = make_index(kernel, blocking->unit[side]);
  if (side == COLUMNS) {
    Node *k = open_inner_loop(builder, "k", blocking->depth.count);
    Builder padding = *builder;
    store_packed(&padding, blocking, side, unit, open_inner_loop(&padding, "pad", size), k, zero);
    pack_element(rewriter, blocking, side, unit, open_inner_loop(builder, "edge", rest), k);
    return;
  }
  Builder padding = *builder;
  Node *row =
      make_add(kernel, rest, open_inner_loop(&padding, "pad", make_sub(kernel, size, rest)));
  store_packed(&padding, blocking, side, unit, row,
               open_inner_loop(&padding, "k", blocking->depth.count), zero);
  row = open_inner_loop(builder, "edge", rest);
  pack_element(rewriter, blocking, side, unit, row,
               open_inner_loop(builder, "k", blocking->depth.count));
}

// Reads the factor along its rows in memory.
static void pack(Rewriter *rewriter, const Blocking *blocking, int side) {
  Kernel *kernel = rewriter->builder.kernel;
  const Factor *factor = &blocking->nest.factors[side];
  Builder outer = rewriter->builder, *builder = &rewriter->builder;
  Node *whole = make_with(kernel, IR_DIV, blocking->sides[side].count, blocking->unit[side]);
  bool is_k_outermost = is_contiguous_along(kernel, factor->load, factor->axis);
  Node *k = is_k_outermost ? open_inner_loop(builder, "k", blocking->depth.count) : NULL;
  Node *unit = open_inner_loop(builder, "unit", whole);
  Node *within = is_k_outermost && side == COLUMNS
                     ? open_lanes(builder, blocking->unit[side])
                     : open_inner_loop(builder, "within", make_index(kernel, blocking->unit[side]));
  if (!k) k = open_inner_loop(builder, "k", blocking->depth.count);
  pack_element(rewriter, blocking, side, unit, within, k);
  *builder = outer;
  pack_edge(rewriter, blocking, side, whole);
  *builder = outer;
}

static void add_to(Builder *builder, Node *array, Node *const *indices, Node *value) {
  Node *held = build_load(builder, array, indices);
  build_store(builder, array, indices, make_add(builder->kernel, held, value));
}

static Node *make_zero(Kernel *kernel, const Blocking *blocking) {
  return make_neutral(kernel, blocking->nest.accumulation->combiner, 0, blocking->type);
}

// The micro-kernel. Each row of a strip has its own array of lanes.
static void multiply(Builder builder, const Blocking *blocking) {
  Kernel *kernel = builder.kernel;
  Node *panel = open_inner_loop(&builder, "panel", count_units(kernel, blocking, COLUMNS));
  Node *strip = open_inner_loop(&builder, "strip", count_units(kernel, blocking, ROWS));
  int64_t width = blocking->unit[COLUMNS];
  Node *sums[MOST_STRIP_ROWS] = {0}, *rows[MOST_STRIP_ROWS] = {0};
  for (int i = 0; i < blocking->unit[ROWS]; i++) {
    rows[i] = make_with(kernel, IR_ADD, unit_start(kernel, blocking, ROWS, strip), i);
    sums[i] = build_local_array(&builder, "sums", blocking->type, 1, &width);
    Builder inside = builder;
    Node *lane = open_lanes(&inside, width);
    build_store(&inside, sums[i], &lane, make_zero(kernel, blocking));
  }
  Builder step = builder;
  Node *k = open_inner_loop(&step, "k", blocking->depth.count);
  Node *columns = build_local_array(&step, "columns", blocking->type, 1, &width);
  Builder inside = step;
  Node *lane = open_lanes(&inside, width);
  build_store(&inside, columns, &lane,
              build_load(&inside, blocking->packed[COLUMNS], (Node *[]){panel, k, lane}));
  for (int i = 0; i < blocking->unit[ROWS]; i++) {
    Node *factor = build_load(&step, blocking->packed[ROWS], (Node *[]){rows[i], k});
    inside = step;
    lane = open_lanes(&inside, width);
    add_to(&inside, sums[i], &lane, make_mul(kernel, factor, build_load(&inside, columns, &lane)));
  }
  for (int i = 0; i < blocking->unit[ROWS]; i++) {
    inside = builder;
    lane = open_lanes(&inside, width);
    Node *column = make_add(kernel, unit_start(kernel, blocking, COLUMNS, panel), lane);
    add_to(&inside, blocking->total, (Node *[]){rows[i], column},
           build_load(&inside, sums[i], &lane));
  }
}

static void start_total(Builder *builder, Blocking *blocking) {
  Kernel *kernel = builder->kernel;
  int64_t extents[] = {blocking->sides[ROWS].most, blocking->sides[COLUMNS].most + blocking->lanes};
  blocking->total = build_local_array(builder, "totals", blocking->type, 2, extents);
  Builder inside = *builder;
  Node *place[2];
  for (int side = 0; side < 2; side++) {
    Node *count = unit_start(kernel, blocking, side, count_units(kernel, blocking, side));
    place[side] = open_inner_loop(&inside, "total", count);
  }
  build_store(&inside, blocking->total, place, make_zero(kernel, blocking));
}

static void build_sum(Builder builder, Blocking *blocking) {
  Rewriter rewriter = {.builder = builder};
  for (Node *loop = blocking->nest.sum; loop != blocking->nest.reduced;
       loop = loop->regions[0]->first) {
    Node *copy = copy_head(&rewriter, loop);
    *copy->loop = (Loop){.name = loop->loop->name, .carries = CARRIES_DEPENDENCE};
    rewriter.builder = builder_in(&rewriter.builder, copy->regions[0]);
  }
  Node *size = make_index(builder.kernel, DEPTH_BYTES / type_bytes(blocking->type));
  blocking->depth =
      open_blocks(&rewriter.builder, blocking->nest.reduced, size, 1, CARRIES_DEPENDENCE);
  int64_t depth = blocking->depth.most, width = blocking->unit[COLUMNS];
  int64_t strips[] = {blocking->sides[ROWS].most, depth + blocking->lanes};
  int64_t panels[] = {blocking->sides[COLUMNS].most / width, depth + 1, width};
  blocking->packed[ROWS] =
      build_local_array(&rewriter.builder, "strips", blocking->type, 2, strips);
  blocking->packed[COLUMNS] =
      build_local_array(&rewriter.builder, "panels", blocking->type, 3, panels);
  pack(&rewriter, blocking, ROWS);
  pack(&rewriter, blocking, COLUMNS);
  multiply(rewriter.builder, blocking);
}

static bool read_total(Rewriter *rewriter, Node *statement) {
  const Blocking *blocking = rewriter->state;
  if (statement != blocking->nest.sum) return false;
  Node *accumulation = blocking->nest.accumulation;
  Node *variable = rewrite_value(rewriter, accumulation->operands[0]);
  Node *total = build_load(&rewriter->builder, blocking->total, blocking->place);
  build_accumulate_like(&rewriter->builder, accumulation, &variable, NULL, &total);
  return true;
}

static void build_results(Builder builder, Blocking *blocking) {
  Rewriter rewriter = {builder, read_total, .state = blocking};
  for (int side = 0; side < 2; side++) {
    Node *loop = blocking->nest.factors[side].axis;
    blocking->place[side] =
        open_inner_loop(&rewriter.builder, loop->loop->name, blocking->sides[side].count);
    bind_position(&rewriter, loop, blocking->sides[side], blocking->place[side]);
  }
  rewrite_statements(&rewriter, blocking->nest.factors[COLUMNS].axis->regions[0]);
}

// Tiles of the earlier loops of the header would only make the blocks of the grid too large.
static void untile_header(const Node *rows) {
  for (Node *loop = owner_of(rows); is_free_loop(loop) && loop->loop->header == rows->loop->header;
       loop = owner_of(loop))
    loop->loop->tile = loop->loop->vector = 0;
}

static void disown_requests(Kernel *kernel, Node *rows) {
  static const AnnotationKind requests[] = {ANNOTATION_TILE, ANNOTATION_SPLIT, ANNOTATION_GROUP};
  Nodes statements = collect_within(kernel->arena, rows);
  for (int i = 0; i < statements.count; i++) {
    for (int j = 0; statements.items[i]->operation == IR_FOR && j < COUNT_OF(requests); j++)
      add_expected(kernel, statements.items[i]->span, requests[j],
                   "where the product is packed, it has blocks of its own");
  }
}

static void block_product(Kernel *kernel, const Target *target, ProductNest nest) {
  Node *rows = nest.factors[ROWS].axis;
  Blocking blocking = {.nest = nest, .type = nest.factors[ROWS].value->type};
  blocking.lanes = vector_lanes(target, blocking.type);
  blocking.unit[ROWS] = vector_registers(target) * 3 / 4 / PANEL_VECTORS;
  blocking.unit[COLUMNS] = PANEL_VECTORS * blocking.lanes;
  int64_t width = BLOCK_ROW_BYTES / type_bytes(blocking.type);
  Node *sizes[] = {choose_height(kernel, &blocking, width), make_index(kernel, width)};
  Builder builder = builder_before(kernel, rows);
  for (int side = 0; side < 2; side++) {
    blocking.sides[side] = open_blocks(&builder, nest.factors[side].axis, sizes[side],
                                       blocking.unit[side], CARRIES_NOTHING);
  }
  start_total(&builder, &blocking);
  build_sum(builder, &blocking);
  build_results(builder, &blocking);
  add_remark(kernel, nest.accumulation->span,
             "the product is packed, and runs in %d x %d registers", (int)blocking.unit[ROWS],
             PANEL_VECTORS);
  disown_requests(kernel, rows);
  untile_header(rows);
  remove_statement(rows);
}

// Packing costs more than it saves where a side has only a few elements. If the launch can tell,
// those shapes run a copy of the whole top-level loop as it was written.
static void keep_thin_version(Kernel *kernel, const ProductNest *nest) {
  Node *top = nest->factors[ROWS].axis;
  Node *shorter = make_binary(kernel, IR_MIN, count_of_loop(kernel, top),
                              count_of_loop(kernel, nest->factors[COLUMNS].axis));
  Node *is_thin = make_with(kernel, IR_LE, shorter, THIN);
  while (owner_of(top)) top = owner_of(top);
  if (top->operation != IR_FOR || is_constant(is_thin) || !is_launch_value(is_thin)) return;
  Builder builder = builder_before(kernel, top);
  Node *choice = build_if(&builder, is_thin, TYPE_VOID);
  copy_statement(&(Rewriter){.builder = builder_in(&builder, choice->regions[0])}, top);
  move_statement(choice->regions[1], NULL, top);
}

bool block_products(Compilation *compilation, Kernel *kernel) {
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = statements.count - 1; i >= 0; i--) {
    ProductNest nest;
    if (!find_product_nest(kernel, statements.items[i], &nest)) continue;
    keep_thin_version(kernel, &nest);
    block_product(kernel, compilation->target, nest);
  }
  return true;
}
