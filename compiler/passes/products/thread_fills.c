// Has the fillers' threads compute a tile, whatever its factor is made of. Elements that do not
// exist are zeros. Each thread takes chunks of neighbours, in lines that are a multiple of eight
// apart, so that they share a swizzle:
//
//   axis thread { axis line { axis element { tile[...] = exists ? factor : 0; } } }
//
// Later passes make wide accesses of these, and asynchronous copies where nothing is computed.
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/products/design.h"

// Elements of a thread, in one batch. The first, where each has a branch and an address of its own.
enum { MOST_BRANCHING = 16, MOST_IN_REGISTERS = 64, MOST_COPIED = 256 };

typedef struct {
  Design *design;
  Rewriter *outer;
  const Operand *operand;
  const Panels *panels;
  Node *loops[2];
  int vector;        // elements of a chunk
  bool goes_down;    // neighbouring lanes take neighbouring lines, as memory lies that way
  int across, down;  // chunks and lines that the threads take at once
  int step, lines;   // between a thread's lines, and how many it has in a batch
  int batches;       // of a panel
  Node *element;     // the innermost axis
  Node *counts[2];
} Fill;

static Node *open_axis(Builder *builder, const char *name, int count, int warp_width) {
  Loop loop = {.name = name, .over_block = true, .runs = RUNS_AS_AXIS};
  if (warp_width) {
    layout_append(&loop.layout, (Digit){FROM_LANE, warp_width, 1});
    layout_append(&loop.layout, (Digit){FROM_WARP, count / warp_width, 1});
  } else {
    layout_append(&loop.layout, (Digit){FROM_REGISTER, count, 1});
  }
  Node *axis = build_counted(builder, make_index(builder->kernel, count), &loop);
  *builder = builder_in(builder, axis->regions[0]);
  return axis;
}

// Where its limit is a multiple of a chunk, a bound holds for all of a chunk's elements or none.
static Node *share_bound(Fill *fill, Node *left, Node *right) {
  Kernel *kernel = fill->design->kernel;
  Node *first = substitute(kernel, left, fill->element, make_index(kernel, 0));
  Polynomial beyond = polynomial_of(kernel, make_sub(kernel, left, first));
  bool is_shared = make_polynomial(kernel, beyond) == fill->element &&
                   !depends_on(right, fill->element) &&
                   demand_multiple(fill->design, make_sub(kernel, right, first), fill->vector);
  return make_binary(kernel, IR_LT, is_shared ? first : left, right);
}

static Node *rewrite_factor(Rewriter *rewriter, Node *node) {
  Fill *fill = rewriter->state;
  if (node->operation == IR_FOR) return rewrite_value(fill->outer, node);
  if (node->operation != IR_LT || node->operands[0]->type != TYPE_I64) return NULL;
  Node **operands = rewrite_operands(rewriter, node);
  return share_bound(fill, operands[0], operands[1]);
}

static void demand_alignment(Fill *fill) {
  Kernel *kernel = fill->design->kernel;
  const Slice *slice = &fill->operand->factor->slice;
  for (int i = 0; i < slice->statements.count; i++) {
    const Node *load = slice->statements.items[i];
    if (load->operation != IR_LOAD || !is_contiguous_along(kernel, load, fill->loops[ALONG]))
      continue;
    int width = CHUNK_BYTES / type_bytes(load->operands[0]->buffer->element);
    Node *offset =
        substitute(kernel, access_offset(kernel, load), fill->loops[ALONG], make_index(kernel, 0));
    demand(fill->design, alignment_condition(kernel, load->operands[0], offset,
                                             width < fill->vector ? width : fill->vector));
  }
}

static Node *build_value(Fill *fill, Builder *builder, Node *line, Node *position) {
  Kernel *kernel = builder->kernel;
  Node *value = fill->operand->factor->value;
  if (value->operation == IR_NARROW && value->number == fill->operand->buffer->element &&
      value->operands[0]->type == value->type)
    value = value->operands[0];
  Node *exists = make_and(kernel, make_binary(kernel, IR_LT, line, fill->counts[DOWN]),
                          share_bound(fill, position, fill->counts[ALONG]));
  Node *choice = build_if(builder, exists, value->type);
  Rewriter rewriter = {builder_in(builder, choice->regions[0]), NULL, rewrite_factor,
                       .state = fill};
  rewriter_bind(&rewriter, fill->loops[DOWN], line);
  rewriter_bind(&rewriter, fill->loops[ALONG], position);
  copy_slice(&rewriter, &fill->operand->factor->slice, NULL);
  build_yield(&rewriter.builder, rewrite_value(&rewriter, value));
  Builder otherwise = builder_in(builder, choice->regions[1]);
  build_yield(&otherwise, make_constant(kernel, value->type, 0));
  return choice;
}

static Node *add_scaled(Kernel *kernel, Node *base, Node *value, int factor) {
  return make_add(kernel, base, make_with(kernel, IR_MUL, value, factor));
}

static void build_batch(Fill *fill, Builder builder, Node *slot, Node *batch) {
  Kernel *kernel = builder.kernel;
  const Panels *panels = fill->panels;
  int length = panel_length(panels), line_turns = fill->step / fill->down;
  Node *thread =
      open_axis(&builder, "thread", fill->design->crew->fillers, fill->design->target->warp_width);
  Node *turn = open_axis(&builder, "turn", line_turns * length / fill->vector / fill->across, 0);
  Node *further = open_axis(&builder, "line", fill->lines, 0);
  fill->element = open_axis(&builder, "element", fill->vector, 0);
  int fastest = fill->goes_down ? fill->down : fill->across;
  Node *near = make_with(kernel, IR_REM, thread, fastest);
  Node *far = make_with(kernel, IR_DIV, thread, fastest);
  Node *line = add_scaled(kernel, fill->goes_down ? near : far,
                          make_with(kernel, IR_REM, turn, line_turns), fill->down);
  Node *chunk = add_scaled(kernel, fill->goes_down ? far : near,
                           make_with(kernel, IR_DIV, turn, line_turns), fill->across);
  Node *position = make_with(kernel, IR_MUL, chunk, fill->vector);
  Node *offset =
      make_panel_offset(kernel, panels, slot, (Coordinate){make_convert(kernel, TYPE_I32, line), 0},
                        (Coordinate){make_convert(kernel, TYPE_I32, position), 0});
  Node *panel = make_with(kernel, IR_DIV, batch, fill->batches);
  further =
      add_scaled(kernel, further, make_with(kernel, IR_REM, batch, fill->batches), fill->lines);
  offset = add_scaled(kernel, add_scaled(kernel, offset, panel, panels->lines * length), further,
                      fill->step * length);
  line = add_scaled(kernel, line, further, fill->step);
  position = make_add(kernel, add_scaled(kernel, position, panel, length), fill->element);
  builder = build_when(&builder, make_with(kernel, IR_LT, line, panels->lines));
  build_store(&builder, fill->operand->array, (Node *[]){make_add(kernel, offset, fill->element)},
              build_value(fill, &builder, line, position));
}

// Gives whether its batches need no registers.
static bool share_among_threads(Fill *fill) {
  const Design *design = fill->design;
  const Panels *panels = fill->panels;
  const Factor *factor = fill->operand->factor;
  Node *guard;
  const Node *load = plain_load(factor->value, &guard);
  fill->goes_down = is_contiguous_along(design->kernel, factor->load, fill->loops[DOWN]);
  // Elements that move singly are best taken by neighbouring lanes.
  int bytes = design->is_fast || fill->goes_down ? CHUNK_BYTES : 4;
  fill->vector = bytes > panels->element_bytes ? bytes / panels->element_bytes : 1;
  fill->across = panel_length(panels) / fill->vector;
  if (fill->goes_down && fill->across > 4) fill->across = 4;
  fill->down = design->crew->fillers / fill->across;
  fill->step = fill->down > SWIZZLE_LINES ? fill->down : SWIZZLE_LINES;
  bool is_copied = design->is_fast && design->target->copies_in_flight && !fill->goes_down &&
                   load && load->operands[0]->buffer->element == fill->operand->buffer->element;
  int lines = (panels->lines + fill->step - 1) / fill->step;
  int in_each = fill->step * panel_length(panels) / design->crew->fillers;
  bool branches = !design->target->masks_accesses && (!design->is_fast || fill->goes_down);
  int most = is_copied ? MOST_COPIED : branches ? MOST_BRANCHING : MOST_IN_REGISTERS;
  fill->batches = 1;
  while (fill->batches < lines && (lines % fill->batches || lines / fill->batches * in_each > most))
    fill->batches++;
  fill->lines = lines / fill->batches;
  return is_copied;
}

static void build_batches(Fill *fill, Builder builder, Node *slot, bool unrolls) {
  Kernel *kernel = builder.kernel;
  int count = fill->batches * fill->panels->length / panel_length(fill->panels);
  if (unrolls || count == 1) {
    for (int i = 0; i < count; i++) build_batch(fill, builder, slot, make_index(kernel, i));
    return;
  }
  Node *batch =
      build_counted(&builder, make_index(kernel, count), &(Loop){.name = "batch", .walks = true});
  build_batch(fill, builder_in(&builder, batch->regions[0]), slot, batch);
}

// A full tile has a way of its own, since a thread has few masks, and would wait for each load.
void fill_by_threads(Design *design, Rewriter *outer, const Operand *operand, Node *slot) {
  Kernel *kernel = design->kernel;
  Fill fill = {design, outer, operand, operand->buffer->panels, .vector = 1};
  fill.loops[fill.panels->is_turned ? DOWN : ALONG] = operand->reduced;
  fill.loops[fill.panels->is_turned ? ALONG : DOWN] = operand->factor->axis;
  bool is_copied = share_among_threads(&fill);
  demand_alignment(&fill);
  Node *is_full = make_bool(kernel, true);
  for (int i = 0; i < 2; i++) {
    fill.counts[i] = rewrite_value(outer, loop_count(fill.loops[i]));
    is_full = make_and(kernel, is_full,
                       make_with(kernel, IR_EQ, fill.counts[i], loop_bound(fill.loops[i])));
  }
  Builder builder = outer->builder;
  if (!is_constant(is_full)) {
    Node *choice = build_if(&builder, is_full, TYPE_VOID);
    build_batches(&fill, builder_in(&builder, choice->regions[1]), slot, false);
    builder = builder_in(&builder, choice->regions[0]);
    for (int i = 0; i < 2; i++) fill.counts[i] = make_index(kernel, loop_bound(fill.loops[i]));
  }
  build_batches(&fill, builder, slot, is_copied);
}
