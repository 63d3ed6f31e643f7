// Reductions across a thread's registers, then across lanes by shuffles, then across warps through
// shared memory. The order depends only on the layout, so the bits repeat.
#include "compiler/ir/combine.h"
#include "compiler/passes/threads/block.h"

Tuple load_tuple(Block *block, const Node *node, Node *const *variables, Point point) {
  Tuple tuple = {0};
  for (int i = 0; i < node->combiner->count; i++) {
    tuple.parts[i] =
        build_load(&block->builder, value_at(block, tile_of(block, variables[i]), point), NULL);
  }
  return tuple;
}

void store_tuple(Block *block, const Node *node, Node *const *variables, Point point,
                 const Tuple *tuple) {
  for (int i = 0; i < node->combiner->count; i++) {
    build_store(&block->builder, value_at(block, tile_of(block, variables[i]), point), NULL,
                tuple->parts[i]);
  }
}

static void combine_into(Block *block, const Node *node, Tuple *total, const Tuple *later) {
  build_combine(&block->builder, node, total->parts, later->parts, total->parts);
}

// A rank as a base and a constant.
static Node *rank_base(Node *rank, int64_t *constant) {
  if (rank->operation == IR_CONVERT && is_integer(rank->operands[0]->type))
    rank = rank->operands[0];
  bool is_sum = rank->operation == IR_ADD && is_constant(rank->operands[1]);
  *constant = is_sum ? integer_of(rank->operands[1]) : is_constant(rank) ? integer_of(rank) : 0;
  return is_sum ? rank->operands[0] : is_constant(rank) ? NULL : rank;
}

// The offset of the first active element that equals `extreme`, or with NULL that is `nan`; else
// -1.
static Node *make_search(Kernel *kernel, Tuples elements, Nodes masks, const int64_t *offsets,
                         Node *extreme) {
  Node *offset = make_integer(kernel, TYPE_I32, -1);
  for (int i = elements.count - 1; i >= 0; i--) {
    Node *value = elements.items[i].parts[0], *found = masks.items[i];
    // If the last is active and no earlier one is found, it must be the one.
    if (i < elements.count - 1 || !is_constant(found)) {
      found =
          make_and(kernel, found,
                   make_binary(kernel, extreme ? IR_EQ : IR_NE, value, extreme ? extreme : value));
    }
    offset = make_select(kernel, found, make_integer(kernel, TYPE_I32, offsets[i]), offset);
  }
  return offset;
}

// The extreme first, and then which register held it: three short instructions an element, where
// combining in turn would compare and select whole ranks. It needs ranks that rise by constants.
static bool find_extreme(Block *block, const Combiner *combiner, Tuples elements, Nodes masks,
                         Tuple *result) {
  Kernel *kernel = block->kernel;
  int64_t lowest, constant, *offsets = NEW_ARRAY(kernel->arena, int64_t, elements.count);
  Node *first_rank = elements.items[0].parts[1], *base = rank_base(first_rank, &lowest);
  Node *extreme = elements.items[0].parts[0];
  for (int i = 1; i < elements.count; i++) {
    if (rank_base(elements.items[i].parts[1], &constant) != base) return false;
    if (__builtin_sub_overflow(constant, lowest, &offsets[i]) || offsets[i] < offsets[i - 1] ||
        offsets[i] > INT32_MAX)
      return false;
    extreme =
        make_binary(kernel, combine_operation(combiner->kind), extreme, elements.items[i].parts[0]);
  }
  Node *offset = make_search(kernel, elements, masks, offsets, extreme);
  if (is_float(extreme->type)) {
    Node *variable = build_variable(&block->builder, "offset", offset);
    Builder rarely = build_when(&block->builder, make_binary(kernel, IR_NE, extreme, extreme));
    build_store(&rarely, variable, NULL, make_search(kernel, elements, masks, offsets, NULL));
    offset = build_load(&block->builder, variable, NULL);
  }
  Node *rank = make_add(kernel, first_rank, make_convert(kernel, first_rank->type, offset));
  Node *none = make_identity(kernel, combiner, 1, rank->type);
  bool may_be_none = !is_integer_constant(masks.items[elements.count - 1], true);
  if (may_be_none) rank = make_select(kernel, make_with(kernel, IR_LT, offset, 0), none, rank);
  *result = (Tuple){{extreme, rank}};
  return true;
}

// The elements of a vector share a mask, so they are combined first and masked once.
static void join_equal_masks(Block *block, const Node *accumulation, Tuples *elements,
                             Nodes *masks) {
  int kept = 0;
  for (int i = 0; i < elements->count; i++) {
    if (kept && masks->items[i] == masks->items[kept - 1] && !is_constant(masks->items[i])) {
      combine_into(block, accumulation, &elements->items[kept - 1], &elements->items[i]);
    } else {
      elements->items[kept] = elements->items[i];
      masks->items[kept++] = masks->items[i];
    }
  }
  elements->count = masks->count = kept;
}

static void fold_registers(Block *block, const Node *accumulation, Tuple *total, Tuples elements,
                           Nodes masks) {
  Kernel *kernel = block->kernel;
  const Combiner *combiner = accumulation->combiner;
  if (combiner->kind < COMBINE_MIN_AT) join_equal_masks(block, accumulation, &elements, &masks);
  for (int part = 0; part < combiner->count; part++) {
    Tuple extreme;
    if (part == 1 && is_ranked(combiner) && elements.count > 1 &&
        find_extreme(block, combiner, elements, masks, &extreme)) {
      combine_into(block, accumulation, total, &extreme);
      return;
    }
    Node *neutral = make_neutral(kernel, combiner, part, total->parts[part]->type);
    for (int i = 0; i < elements.count; i++) {
      elements.items[i].parts[part] =
          make_select(kernel, masks.items[i], elements.items[i].parts[part], neutral);
    }
  }
  for (int i = 0; i < elements.count; i++)
    combine_into(block, accumulation, total, &elements.items[i]);
}

void distribute_accumulation(Block *block, Node *accumulation) {
  Arena *arena = block->kernel->arena;
  Axes kept = tile_of(block, accumulation->operands[0])->axes;
  // Nothing reads the total of an element that does not exist, but a function might not end on it.
  const Tile *mask = owner_mask(block, accumulation->combiner->kind == COMBINE_FUNCTION ? 0 : kept);
  EACH_POINT (outer, block, kept, (Point){0}) {
    Tuples elements = {0};
    Nodes masks = {0};
    EACH_POINT (point, block, open_axes(block) & ~kept, outer) {
      Tuple element = {0};
      for (int i = 0; i < accumulation->combiner->count; i++) {
        element.parts[i] = value_at(block, tile_of(block, access_values(accumulation)[i]), point);
      }
      APPEND(arena, elements, element);
      APPEND(arena, masks, value_at(block, mask, point));
    }
    Tuple total = load_tuple(block, accumulation, accumulation->operands, outer);
    fold_registers(block, accumulation, &total, elements, masks);
    store_tuple(block, accumulation, accumulation->operands, outer, &total);
  }
}

Node *build_shuffle(Block *block, Node *value, int lane_mask) {
  Node *shuffled = build(&block->builder, IR_SHUFFLE, value->type, 1, &value);
  shuffled->number = (uint64_t)lane_mask;
  return shuffled;
}

static Node *fold_lanes(Block *block, Operation operation, Node *value, int lane_bits) {
  // Were one lane to fuse its product with the sum, its copy of the total would differ.
  if (lane_bits && operation == IR_ADD && is_float(value->type))
    value = build_shuffle(block, value, 0);
  for (; lane_bits; lane_bits &= lane_bits - 1) {
    value = make_binary(block->kernel, operation, value,
                        build_shuffle(block, value, lane_bits & -lane_bits));
  }
  return value;
}

// Both lanes give the function the same arguments in the same order, and so get the same bits.
static void exchange_with_function(Block *block, const Node *node, Tuple *total, int lane_bit) {
  Kernel *kernel = block->kernel;
  Node *is_lower = make_with(
      kernel, IR_EQ, make_with(kernel, IR_AND, thread_number(block, FROM_LANE), lane_bit), 0);
  Tuple upper = {0};
  for (int i = 0; i < node->combiner->count; i++) {
    Node *own = total->parts[i], *other = build_shuffle(block, own, lane_bit);
    total->parts[i] = make_select(kernel, is_lower, own, other);
    upper.parts[i] = make_select(kernel, is_lower, other, own);
  }
  combine_into(block, node, total, &upper);
}

void combine_lanes(Block *block, const Node *node, Tuple *total, int lane_bits) {
  Kernel *kernel = block->kernel;
  const Combiner *combiner = node->combiner;
  if (combiner->kind == COMBINE_FUNCTION) {
    for (; lane_bits; lane_bits &= lane_bits - 1)
      exchange_with_function(block, node, total, lane_bits & -lane_bits);
    return;
  }
  Node *own = total->parts[0];
  total->parts[0] = fold_lanes(block, combine_operation(combiner->kind), own, lane_bits);
  if (!is_ranked(combiner) || !lane_bits) return;
  Node *none = make_identity(kernel, combiner, 1, total->parts[1]->type);
  Node *rank =
      make_select(kernel, make_reaches(kernel, own, total->parts[0]), total->parts[1], none);
  total->parts[1] = fold_lanes(block, IR_MIN, rank, lane_bits);
}

// The lowest bits of the lane number among `digits` that tell `count` lanes apart.
static int lowest_lane_bits(const Layout *digits, int count) {
  int bits = 0;
  for (int i = 0; i < digits->count; i++) {
    for (int bit = 1; bit < digits->digits[i].size && count > 1; bit *= 2, count /= 2)
      bits |= bit * digits->digits[i].stride;
  }
  return bits;
}

bool is_repeated(const Node *statement) {
  const Node *owner = owner_of(statement);
  if (owner->operation == IR_STAGE) return false;
  return owner->operation == IR_WHILE || runs(owner, RUNS_IN_ORDER) || is_repeated(owner);
}

// Numbers the threads that hold different elements of the open axes.
static Layout holders_of_elements(const Block *block) {
  Layout holders = {0};
  for (DigitSource source = FROM_LANE; source <= FROM_WARP; source++) {
    for (int depth = 0; depth < block->depth; depth++) {
      const Layout *layout = &block->axes[depth].loop->loop->layout;
      for (int i = 0; i < layout->count; i++) {
        if (layout->digits[i].source == source) layout_append(&holders, layout->digits[i]);
      }
    }
  }
  return holders;
}

// Each warp leaves its totals in shared memory. Lanes that held copies then take one each.
static void combine_warps(Block *block, const Node *node, Tuples totals) {
  Kernel *kernel = block->kernel;
  Builder *builder = &block->builder;
  Layout lanes = free_in_block(block, FROM_LANE), warps = free_in_block(block, FROM_WARP),
         holders = holders_of_elements(block);
  int parts = node->combiner->count, warp_count = layout_extent(&warps),
      spread = warp_count & -warp_count;
  if (spread > layout_extent(&lanes)) spread = layout_extent(&lanes);
  Node *lane = make_convert(kernel, TYPE_I64, gather_digits(block, &lanes));
  Node *extents[] = {make_index(kernel, totals.count), make_index(kernel, warp_count),
                     make_index(kernel, layout_extent(&holders))};
  Node *indices[] = {NULL, make_convert(kernel, TYPE_I64, gather_digits(block, &warps)),
                     make_convert(kernel, TYPE_I64, gather_digits(block, &holders))};
  Node *arrays[MAX_TUPLE];
  for (int part = 0; part < parts; part++) {
    Buffer buffer = {.name = "totals",
                     .element = totals.items[0].parts[part]->type,
                     .rank = 3,
                     .space = SPACE_SHARED};
    arrays[part] = build_shared(block, new_buffer(kernel, buffer), extents);
  }
  if (is_repeated(node)) build(builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  Builder first_lane = build_when(builder, make_with(kernel, IR_EQ, lane, 0));
  for (int i = 0; i < totals.count * parts; i++) {
    indices[0] = make_index(kernel, i / parts);
    build_store(&first_lane, arrays[i % parts], indices, totals.items[i / parts].parts[i % parts]);
  }
  build(builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  for (int i = 0; i < totals.count; i++) {
    indices[0] = make_index(kernel, i);
    for (int warp = 0; warp < warp_count; warp += spread) {
      indices[1] = make_with(kernel, IR_ADD, make_with(kernel, IR_REM, lane, spread), warp);
      Tuple read = {0};
      for (int part = 0; part < parts; part++)
        read.parts[part] = build_load(builder, arrays[part], indices);
      if (warp) combine_into(block, node, &totals.items[i], &read);
      if (!warp) totals.items[i] = read;
    }
    combine_lanes(block, node, &totals.items[i], lowest_lane_bits(&lanes, spread));
  }
}

void distribute_combination(Block *block, Node *combination) {
  Layout lanes = free_in_block(block, FROM_LANE);
  bool spans_warps = free_in_block(block, FROM_WARP).count > 0;
  if (!lanes.count && !spans_warps) return;
  if (block->is_divergent)
    give_up(block, "a reduction lies in a loop that differs from element to element");
  Tuples totals = {0};
  EACH_POINT (point, block, open_axes(block), (Point){0}) {
    Tuple total = load_tuple(block, combination, combination->operands, point);
    combine_lanes(block, combination, &total, lowest_lane_bits(&lanes, layout_extent(&lanes)));
    APPEND(block->kernel->arena, totals, total);
  }
  if (spans_warps) combine_warps(block, combination, totals);
  const Tuple *total = totals.items;
  EACH_POINT (point, block, open_axes(block), (Point){0})
    store_tuple(block, combination, combination->operands, point, total++);
}
