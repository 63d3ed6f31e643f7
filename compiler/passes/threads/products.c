// One thread's share of a `contract`: matrix instructions of its group or its warp, or `fma`s.
//
// Of each 16 by 8 results a thread has four, in the order (row, column) (row, column + 1)
// (row + 8, column) (row + 8, column + 1). Of 16 rows by 32 bytes of the first factor it has four
// words, for (row, left half) (row + 8, left half) (row, right half) (row + 8, right half).
#include "compiler/ir/products.h"

#include "compiler/passes/threads/block.h"

enum { FRAGMENT_COLUMNS = 8, MOST_UNROLLED = 2048 };  // the second, of `fma`s

typedef struct {
  Block *block;
  const Node *contract;
  const Product *product;
  Node *tiles[2], *slots[2];  // NULL for a first factor in registers
  Nodes held;                 // then its values, row by row
  const Axis *rows, *columns;
} Contract;

static void add(const Block *block, Nodes *list, Node *node) {
  APPEND(block->kernel->arena, *list, node);
}

static Node *uniform(Block *block, Node *value) { return tile_of(block, value)->registers[0]; }

Node *first_in_warp(const Block *block, const Axis *axis) {
  Kernel *kernel = block->kernel;
  const Layout *layout = &axis->loop->loop->layout;
  Node *warp = make_warp_index(kernel, block->crew), *first = make_integer(kernel, TYPE_I32, 0);
  for (int i = 0, weight = 1; i < layout->count; weight *= layout->digits[i++].size) {
    Digit digit = layout->digits[i];
    if (digit.source != FROM_WARP) continue;
    Node *value =
        make_with(kernel, IR_REM, make_with(kernel, IR_DIV, warp, digit.stride), digit.size);
    first = make_add(kernel, first, make_with(kernel, IR_MUL, value, weight));
  }
  return first;
}

Node *load_shared(Block *block, Node *array, Node *offset) {
  Node *operands[] = {array, offset, make_bool(block->kernel, true)};
  return make_element(block->kernel, build_wide(&block->builder, IR_LOAD_WIDE, 1, 3, operands), 0);
}

void store_shared(Block *block, Node *array, Node *offset, Node *value) {
  build_wide(&block->builder, IR_STORE_WIDE, 1, 4,
             (Node *[]){array, offset, make_bool(block->kernel, true), value});
}

// The array and the index.
static void add_accumulator(const Contract *contract, Nodes *list, int row, int column) {
  Block *block = contract->block;
  Node *total = contract->contract->operands[0];
  add(block, list, value_at(block, tile_of(block, total), (Point){{row, column}}));
  add(block, list, make_index(block->kernel, total->buffer->rank ? column : 0));
}

static void add_fragment(const Contract *contract, Nodes *list, int down, int across) {
  for (int i = 0; i < 4; i++) add_accumulator(contract, list, 2 * down + i / 2, 2 * across + i % 2);
}

static Nodes all_accumulators(const Contract *contract) {
  Nodes places = {0};
  for (int i = 0; i < contract->rows->registers * contract->columns->registers; i++)
    add_accumulator(contract, &places, i / contract->columns->registers,
                    i % contract->columns->registers);
  return places;
}

static void clear_accumulators(const Contract *contract) {
  Block *block = contract->block;
  Nodes places = all_accumulators(contract);
  for (int i = 0; i < places.count; i += 2)
    build_store(&block->builder, places.items[i], &places.items[i + 1],
                make_constant(block->kernel, places.items[i]->buffer->element, 0));
}

// Gives the axis along which they lie.
static Axis load_held(Contract *contract) {
  Block *block = contract->block;
  Kernel *kernel = block->kernel;
  Node *array = contract->contract->operands[1], *loop = array;
  while (loop->operation != IR_FOR) loop = loop->next;
  const Layout *layout = &loop->loop->layout;
  Axis axis = {loop, layout_size(layout, FROM_REGISTER), gather_digits(block, layout), NULL};
  Node *count = make_convert(kernel, TYPE_I32, uniform(block, contract->contract->operands[2]));
  for (int i = 0; i < contract->rows->registers * axis.registers; i++) {
    Node *own = value_at(block, tile_of(block, array), (Point){{i / axis.registers}});
    Node *value =
        build_load(&block->builder, own, (Node *[]){make_index(kernel, i % axis.registers)});
    Node *offset = make_integer(kernel, TYPE_I32, register_offset(&axis, i % axis.registers));
    Node *exists = make_binary(kernel, IR_LT, offset, make_sub(kernel, count, axis.first));
    add(block, &contract->held,
        make_select(kernel, exists, value, make_constant(kernel, value->type, 0)));
  }
  return axis;
}

static void pass_through_tile(Contract *contract, const Axis *reduced) {
  Block *block = contract->block;
  Node *tile = contract->tiles[0] = uniform(block, contract->contract->operands[5]);
  build_operation(&block->builder, IR_BARRIER, 0, 0, NULL);
  for (int i = 0; i < contract->held.count; i++) {
    Coordinate line = {contract->rows->first,
                       register_offset(contract->rows, i / reduced->registers)};
    Coordinate position = {reduced->first, register_offset(reduced, i % reduced->registers)};
    store_shared(block, tile,
                 make_panel_offset(block->kernel, tile->buffer->panels, NULL, line, position),
                 contract->held.items[i]);
  }
  if (contract->product->method == BY_GROUP)
    build_operation(&block->builder, IR_PUBLISH, 0, 0, NULL);
  build_operation(&block->builder, IR_BARRIER, 0, 0, NULL);
}

static void add_packed(const Contract *contract, Nodes *list, int side, Node *const *pair) {
  Node *word = build(&contract->block->builder, IR_PACK, TYPE_U32, 2, pair);
  word->number = contract->product->types[side];
  add(contract->block, list, word);
}

static void add_held_words(const Contract *contract, Nodes *list, int down, int step) {
  int in_row = contract->held.count / contract->rows->registers;
  for (int i = 0; i < 4; i++)
    add_packed(contract, list, 0,
               &contract->held.items[(2 * down + i % 2) * in_row + 4 * step + i / 2 * 2]);
}

// Of the element at `result` along the factor's own axis, and at `reduced` along the reduction.
static Node *factor_offset(const Contract *contract, int side, Coordinate result,
                           Coordinate reduced) {
  const Panels *panels = contract->tiles[side]->buffer->panels;
  return make_panel_offset(contract->block->kernel, panels, contract->slots[side],
                           panels->is_turned ? reduced : result,
                           panels->is_turned ? result : reduced);
}

static int step_depth(const Product *product) {
  return NARROWEST_SPAN / type_bytes(product->types[0]);
}

static void build_multiply(const Contract *contract, Nodes operands, int blocks, int columns) {
  Block *block = contract->block;
  Product *product = arena_copy(block->kernel->arena, contract->product, sizeof(Product));
  product->is_held = !contract->tiles[0];
  product->blocks = blocks;
  product->columns = columns;
  build_operation(&block->builder, IR_MULTIPLY, 0, operands.count, operands.items)->product =
      product;
}

static void multiply_by_group(const Contract *contract) {
  Block *block = contract->block;
  Kernel *kernel = block->kernel;
  int blocks = contract->rows->registers / 2, across = contract->columns->registers / 2;
  Nodes operands = {0};
  for (int i = 0; i < blocks * across; i++)
    add_fragment(contract, &operands, i / across, i % across);
  int steps = contract->product->depth / step_depth(contract->product);
  for (int i = 0; !contract->tiles[0] && i < steps * blocks; i++)
    add_held_words(contract, &operands, i % blocks, i / blocks);
  Node *group = make_with(kernel, IR_DIV, make_warp_index(kernel, block->crew), GROUP_WARPS);
  Node *firsts[] = {
      make_with(kernel, IR_MUL, make_with(kernel, IR_REM, group, block->crew->row_warps),
                (int64_t)blocks * GROUP_WARPS * FRAGMENT_ROWS),
      first_in_warp(block, contract->columns)};
  for (int side = !contract->tiles[0]; side < 2; side++) {
    add(block, &operands, contract->tiles[side]);
    add(block, &operands,
        factor_offset(contract, side, (Coordinate){firsts[side], 0}, (Coordinate){NULL, 0}));
  }
  build_multiply(contract, operands, blocks, across * FRAGMENT_COLUMNS);
}

// Sixteen rows or columns, from `first`, of one step. Each lane names one line of the four
// matrices, which come in the order of a first factor's words, or of two second factors'.
static void add_loaded_words(const Contract *contract, Nodes *list, int side, int first, int step) {
  Block *block = contract->block;
  Kernel *kernel = block->kernel;
  const Panels *panels = contract->tiles[side]->buffer->panels;
  Node *lane = thread_number(block, FROM_LANE);
  Node *low = make_with(kernel, IR_REM, make_with(kernel, IR_DIV, lane, 8), 2);
  Node *high = make_with(kernel, IR_DIV, lane, 16), *line = make_with(kernel, IR_REM, lane, 8);
  Node *result = make_add(kernel, first_in_warp(block, side ? contract->columns : contract->rows),
                          make_with(kernel, IR_MUL, side ? high : low, 8));
  Node *reduced = make_with(kernel, IR_MUL, side ? low : high, CHUNK_BYTES / panels->element_bytes);
  if (panels->is_turned) reduced = make_add(kernel, reduced, line);
  if (!panels->is_turned) result = make_add(kernel, result, line);
  Node *offset = factor_offset(contract, side, (Coordinate){result, first},
                               (Coordinate){reduced, step * step_depth(contract->product)});
  Node *load = build_operation(&block->builder, IR_LOAD_MATRICES, panels->is_turned, 2,
                               (Node *[]){contract->tiles[side], offset});
  for (int i = 0; i < 4; i++)
    add(block, list, make_node(kernel, IR_WORD, TYPE_U32, (uint64_t)i, 1, &load));
}

static void multiply_step_by_warp(const Contract *contract, int step) {
  Block *block = contract->block;
  int blocks = contract->rows->registers / 2;
  Nodes first = {0}, second = {0};
  for (int down = 0; down < blocks; down++) {
    if (contract->tiles[0]) add_loaded_words(contract, &first, 0, down * FRAGMENT_ROWS, step);
    if (!contract->tiles[0]) add_held_words(contract, &first, down, step);
  }
  for (int across = 0; across < contract->columns->registers / 2; across++) {
    // One load is always ahead of the products.
    while (second.count <= 2 * across + 4 && second.count < contract->columns->registers)
      add_loaded_words(contract, &second, 1, second.count / 2 * FRAGMENT_COLUMNS, step);
    for (int down = 0; down < blocks; down++) {
      Nodes operands = {0};
      add_fragment(contract, &operands, down, across);
      for (int i = 0; i < 4; i++) add(block, &operands, first.items[4 * down + i]);
      for (int i = 0; i < 2; i++) add(block, &operands, second.items[2 * across + i]);
      build_multiply(contract, operands, 1, FRAGMENT_COLUMNS);
    }
  }
}

// A lane's part of sixteen rows or columns, from `first`, of one step.
static void add_wave_words(const Contract *contract, Nodes *list, int side, int first, int step) {
  Block *block = contract->block;
  Kernel *kernel = block->kernel;
  int depth = block->target->matrix_depth;
  if (!contract->tiles[side]) {
    int in_row = contract->held.count / contract->rows->registers;
    for (int i = 0; i < depth; i += 2)
      add_packed(contract, list, side,
                 &contract->held.items[first / FRAGMENT_ROWS * in_row + step * depth + i]);
    return;
  }
  Node *lane = thread_number(block, FROM_LANE);
  Node *result = make_add(kernel, first_in_warp(block, side ? contract->columns : contract->rows),
                          make_with(kernel, IR_REM, lane, FRAGMENT_ROWS));
  Node *reduced =
      depth == FRAGMENT_ROWS
          ? NULL
          : make_with(kernel, IR_MUL, make_with(kernel, IR_DIV, lane, FRAGMENT_ROWS), depth);
  Nodes values = {0};
  for (int i = 0; i < depth; i++)
    add(block, &values,
        load_shared(block, contract->tiles[side],
                    factor_offset(contract, side, (Coordinate){result, first},
                                  (Coordinate){reduced, step * FRAGMENT_ROWS + i})));
  for (int i = 0; i < depth; i += 2) add_packed(contract, list, side, &values.items[i]);
}

static void multiply_step_by_wave(const Contract *contract, int step) {
  Block *block = contract->block;
  int words = block->target->matrix_depth / 2;
  int totals = FRAGMENT_ROWS * FRAGMENT_ROWS / block->target->warp_width;
  Nodes first = {0};
  for (int down = 0; down < contract->rows->registers; down++)
    add_wave_words(contract, &first, 0, down * FRAGMENT_ROWS, step);
  for (int across = 0; across < contract->columns->registers / totals; across++) {
    Nodes second = {0};
    add_wave_words(contract, &second, 1, across * FRAGMENT_ROWS, step);
    for (int down = 0; down < contract->rows->registers; down++) {
      Nodes operands = {0};
      for (int i = 0; i < totals; i++)
        add_accumulator(contract, &operands, down, across * totals + i);
      for (int i = 0; i < words; i++) add(block, &operands, first.items[down * words + i]);
      for (int i = 0; i < words; i++) add(block, &operands, second.items[i]);
      build_multiply(contract, operands, 1, FRAGMENT_ROWS);
    }
  }
}

static void multiply_by_fma(const Contract *contract) {
  Block *block = contract->block;
  Kernel *kernel = block->kernel;
  const Axis *axes[] = {contract->rows, contract->columns};
  int results = axes[0]->registers * axes[1]->registers, run = contract->product->depth;
  while (run % (2 * SWIZZLE_LINES) == 0 && run * results > MOST_UNROLLED) run /= 2;
  Builder outer = block->builder;
  Node *done = NULL;
  if (run < contract->product->depth) {
    Node *loop = build_counted(&outer, make_index(kernel, contract->product->depth / run),
                               &(Loop){.name = "steps", .walks = true});
    block->builder = builder_in(&outer, loop->regions[0]);
    done = make_with(kernel, IR_MUL, make_convert(kernel, TYPE_I32, loop), run);
  }
  Nodes places = all_accumulators(contract), totals = {0};
  for (int i = 0; i < places.count; i += 2)
    add(block, &totals, build_load(&block->builder, places.items[i], &places.items[i + 1]));
  for (int step = 0; step < run; step++) {
    Nodes values[2] = {0};
    for (int side = 0; side < 2; side++) {
      for (int i = 0; i < axes[side]->registers; i++) {
        Coordinate result = {axes[side]->first, register_offset(axes[side], i)};
        add(block, &values[side],
            load_shared(block, contract->tiles[side],
                        factor_offset(contract, side, result, (Coordinate){done, step})));
      }
    }
    // The stores keep the steps in order, and so keep few factors in the registers.
    // Rows go back and forth, so that neighbouring `fma`s always share a register.
    for (int turn = 0; turn < results; turn++) {
      int across = values[1].count, row = turn / across, column = turn % across;
      int i = row * across + (row % 2 ? across - 1 - column : column), at = 2 * i;
      Node *term = make_mul(kernel, values[0].items[i / values[1].count],
                            values[1].items[i % values[1].count]);
      totals.items[i] = make_add(kernel, totals.items[i], term);
      build_store(&block->builder, places.items[at], &places.items[at + 1], totals.items[i]);
    }
  }
  block->builder = outer;
}

void distribute_contract(Block *block, const Node *statement) {
  const Product *product = statement->product;
  Contract contract = {block, statement, product, .rows = &block->axes[0],
                       .columns = &block->axes[1]};
  for (int side = product->is_held; side < 2; side++) {
    contract.tiles[side] = uniform(block, statement->operands[1 + 2 * side]);
    contract.slots[side] = uniform(block, statement->operands[2 + 2 * side]);
  }
  if (product->is_held) {
    Axis reduced = load_held(&contract);
    if (statement->operand_count > 5) pass_through_tile(&contract, &reduced);
  }
  if (product->is_fresh && product->method != BY_GROUP) clear_accumulators(&contract);
  if (product->method == BY_GROUP) multiply_by_group(&contract);
  if (product->method == BY_FMA) multiply_by_fma(&contract);
  for (int step = 0; step * step_depth(product) < product->depth; step++) {
    if (product->method == BY_WARP) multiply_step_by_warp(&contract, step);
    if (product->method == BY_WAVE) multiply_step_by_wave(&contract, step);
  }
}
