// Scans an axis one digit of its layout at a time: through a thread's registers, across lanes by
// shuffles, and across warps through shared memory. The order depends only on the layout.
#include "compiler/ir/combine.h"
#include "compiler/passes/threads/block.h"

// The axis, cut into spans that grow with each digit. A thread has a share in `totals.count`.
typedef struct {
  Block *block;
  const Node *scan;
  Tuples totals;
  Tuples before;  // for each vector of the thread, all that precedes it in its span
} Sweep;

Tuple neutral_tuple(Kernel *kernel, const Node *scan) {
  Tuple tuple = {0};
  for (int i = 0; i < scan->combiner->count; i++)
    tuple.parts[i] = make_neutral(kernel, scan->combiner, i, scan->operands[i]->buffer->element);
  return tuple;
}

Tuple combined(Block *block, const Node *node, const Tuple *earlier, const Tuple *later) {
  Tuple result = {0};
  build_combine(&block->builder, node, earlier->parts, later->parts, result.parts);
  return result;
}

static Tuple chosen(const Sweep *sweep, Node *condition, const Tuple *if_true,
                    const Tuple *if_false) {
  Tuple result = {0};
  for (int i = 0; i < sweep->scan->combiner->count; i++)
    result.parts[i] =
        make_select(sweep->block->kernel, condition, if_true->parts[i], if_false->parts[i]);
  return result;
}

// Left alone, these sums would be computed at their use, and all their terms kept until then.
static void settle(Sweep *sweep, Tuple *tuple) {
  for (int i = 0; i < sweep->scan->combiner->count && tuple->parts[i]; i++)
    tuple->parts[i] =
        build(&sweep->block->builder, IR_SETTLE, tuple->parts[i]->type, 1, &tuple->parts[i]);
}

// Puts `earlier` ahead of the vectors in one span.
static void precede(Sweep *sweep, int span, const Tuple *earlier) {
  int each = sweep->before.count / sweep->totals.count;
  for (Tuple *own = &sweep->before.items[span * each]; each > 0; each--, own++) {
    *own = own->parts[0] ? combined(sweep->block, sweep->scan, earlier, own) : *earlier;
    settle(sweep, own);
  }
}

static void join_registers(Sweep *sweep, int size) {
  Tuple *totals = sweep->totals.items;
  for (int first = 0; first < sweep->totals.count; first += size) {
    Tuple running = totals[first];
    for (int span = first + 1; span < first + size; span++) {
      if (sweep->before.count) precede(sweep, span, &running);
      running = combined(sweep->block, sweep->scan, &running, &totals[span]);
    }
    totals[first / size] = running;
  }
  sweep->totals.count /= size;
}

// Both lanes get the same bits, so no product may be left to fuse with a sum.
static void join_lanes(Sweep *sweep, Digit digit, bool may_fuse) {
  Block *block = sweep->block;
  Kernel *kernel = block->kernel;
  const Combiner *combiner = sweep->scan->combiner;
  const Tuple neutral = neutral_tuple(kernel, sweep->scan);
  for (int span = 0; span < sweep->totals.count; span++) {
    Tuple *total = &sweep->totals.items[span], earlier = neutral, other = {0};
    if (may_fuse && combiner->kind == COMBINE_ADD && is_float(total->parts[0]->type))
      total->parts[0] = build_shuffle(block, total->parts[0], 0);
    for (int bit = digit.stride; bit < digit.stride * digit.size; bit *= 2) {
      Node *is_upper = make_with(
          kernel, IR_NE, make_with(kernel, IR_AND, thread_number(block, FROM_LANE), bit), 0);
      for (int i = 0; i < combiner->count; i++)
        other.parts[i] = build_shuffle(block, total->parts[i], bit);
      Tuple more = bit == digit.stride ? other : combined(block, sweep->scan, &other, &earlier);
      earlier = chosen(sweep, is_upper, &more, &earlier);
      bool in_order = combiner->kind == COMBINE_FUNCTION;
      Tuple lower = in_order ? chosen(sweep, is_upper, &other, total) : *total;
      Tuple upper = in_order ? chosen(sweep, is_upper, total, &other) : other;
      *total = combined(block, sweep->scan, &lower, &upper);
    }
    precede(sweep, span, &earlier);
    settle(sweep, total);
  }
}

static void join_warps(Sweep *sweep, Digit digit) {
  Block *block = sweep->block;
  Kernel *kernel = block->kernel;
  int parts = sweep->scan->combiner->count, apart = digit.stride * block->target->warp_width;
  Node *thread = make_convert(kernel, TYPE_I64, make_thread_index(kernel, block->threads));
  Node *own = make_with(kernel, IR_REM, make_with(kernel, IR_DIV, thread, apart), digit.size);
  Node *extents[] = {make_index(kernel, sweep->totals.count), make_index(kernel, block->threads)};
  Node *arrays[MAX_TUPLE];
  if (is_repeated(sweep->scan)) build(&block->builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  for (int i = 0; i < parts; i++) {
    Buffer buffer = {"totals", sweep->totals.items[0].parts[i]->type, 2, .space = SPACE_SHARED};
    arrays[i] = build_shared(block, new_buffer(kernel, buffer), extents);
    for (int span = 0; span < sweep->totals.count; span++) {
      build_store(&block->builder, arrays[i], (Node *[]){make_index(kernel, span), thread},
                  sweep->totals.items[span].parts[i]);
    }
  }
  build(&block->builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  Node *first = make_sub(kernel, thread, make_with(kernel, IR_MUL, own, apart));
  for (int span = 0; span < sweep->totals.count; span++) {
    Tuple earlier = neutral_tuple(kernel, sweep->scan), *total = &sweep->totals.items[span],
          read = {0};
    for (int warp = 0; warp < digit.size; warp++) {
      Node *indices[] = {make_index(kernel, span),
                         make_with(kernel, IR_ADD, first, (int64_t)warp * apart)};
      for (int i = 0; i < parts; i++)
        read.parts[i] = build_load(&block->builder, arrays[i], indices);
      if (warp) earlier = chosen(sweep, make_with(kernel, IR_EQ, own, warp), total, &earlier);
      *total = warp ? combined(block, sweep->scan, total, &read) : read;
    }
    precede(sweep, span, &earlier);
  }
}

static void sweep_up(Sweep *sweep, const Layout *layout) {
  int vector = layout_vector(layout);
  join_registers(sweep, vector);
  sweep->before.count = sweep->totals.count;
  sweep->before.items = NEW_ARRAY(sweep->block->kernel->arena, Tuple, sweep->before.count);
  for (int i = vector > 1; i < layout->count; i++) {
    Digit digit = layout->digits[i];
    if (digit.source == FROM_REGISTER) join_registers(sweep, digit.size);
    if (digit.source == FROM_LANE) join_lanes(sweep, digit, i == 0);
    if (digit.source == FROM_WARP) join_warps(sweep, digit);
  }
}

static void scan_row(Block *block, const Node *scan, const Tile *mask, Point row) {
  Kernel *kernel = block->kernel;
  Axes along = 1U << (block->depth - 1);
  const Layout *layout = &block->axes[block->depth - 1].loop->loop->layout;
  int parts = scan->combiner->count, vector = layout_vector(layout), at = 0;
  const Tuple neutral = neutral_tuple(kernel, scan);
  Sweep sweep = {.block = block, .scan = scan};
  Tuples elements = {0};
  EACH_POINT (point, block, along, row) {
    Tuple own = load_tuple(block, scan, scan->operands, point);
    Tuple masked = chosen(&sweep, value_at(block, mask, point), &own, &neutral);
    APPEND(kernel->arena, sweep.totals, masked);
    // Only others like it follow an element that does not exist, but a function might fault on it.
    APPEND(kernel->arena, elements, scan->combiner->kind == COMBINE_FUNCTION ? masked : own);
  }
  sweep_up(&sweep, layout);
  Tuple carried = load_tuple(block, scan, scan->operands + parts, row), running = neutral;
  if (scan->operand_count > 2 * parts) {
    Tuple earlier_tiles = look_back(block, scan, &sweep.totals.items[0]);
    carried = combined(block, scan, &carried, &earlier_tiles);
  }
  precede(&sweep, 0, &carried);
  carried = combined(block, scan, &carried, &sweep.totals.items[0]);
  store_tuple(block, scan, scan->operands + parts, row, &carried);
  EACH_POINT (point, block, along, row) {
    running = at % vector ? combined(block, scan, &running, &elements.items[at - 1])
                          : sweep.before.items[at / vector];
    store_tuple(block, scan, scan->operands, point, &running);
    at++;
  }
}

void distribute_scan(Block *block, Node *scan) {
  if (block->is_divergent)
    give_up(block, "a scan lies in a loop that differs from element to element");
  const Tile *mask = active_mask(block, open_axes(block));
  EACH_POINT (row, block, open_axes(block) >> 1, (Point){0}) scan_row(block, scan, mask, row);
}
