// One thread's share of a `store_tile`. A warp writes its results in pieces of 16 rows by one
// panel: first to its own slot of the staging array, and from there to the tensor.
#include "compiler/ir/products.h"
#include "compiler/passes/threads/block.h"

enum { STAGING, VALUE, TENSOR, MAP, COORDINATES, ORIGIN = MAP, ROW_STRIDE };  // the operands
enum { AT_ONCE = 4 };                                                         // elements of a lane

typedef struct {
  Block *block;
  const Node *store;
  Node **operands;  // but for the value
  const Panels *panels;
  Node *slot;
  Node *corner[2];  // the i32 row and column of its first element, in the tile
} Piece;

static void write_to_slot(const Piece *piece, int first_row, int first_column) {
  Block *block = piece->block;
  Kernel *kernel = block->kernel;
  const Tile *values = tile_of(block, piece->store->operands[VALUE]);
  Node *lane = thread_number(block, FROM_LANE), *line = make_with(kernel, IR_DIV, lane, 4);
  Node *position = make_with(kernel, IR_MUL, make_with(kernel, IR_REM, lane, 4), 2);
  for (int half = 0; half < 2; half++) {
    for (int i = 0; i < piece->panels->length / 4; i++) {
      Coordinate along = {position, register_offset(&block->axes[1], i)};
      store_shared(block, piece->operands[STAGING],
                   make_panel_offset(kernel, piece->panels, piece->slot,
                                     (Coordinate){line, half * SWIZZLE_LINES}, along),
                   value_at(block, values, (Point){{first_row + half, first_column + i}}));
    }
  }
}

static void send_as_box(const Piece *piece) {
  Block *block = piece->block;
  Kernel *kernel = block->kernel;
  Node *map = piece->operands[MAP];
  Node *operands[3 + MAX_BOX_RANK] = {
      piece->operands[STAGING],
      make_panel_offset(kernel, piece->panels, piece->slot, (Coordinate){0}, (Coordinate){0}), map};
  for (int i = 0; i < map->box->rank; i++) {
    operands[3 + i] = piece->operands[COORDINATES + i];
    if (!i || i == map->box->line_dimension)
      operands[3 + i] = make_add(kernel, operands[3 + i], piece->corner[!i]);
  }
  build_operation(&block->builder, IR_PUBLISH, 0, 0, NULL);
  build_operation(&block->builder, IR_STORE_BOX, 0, 3 + map->box->rank, operands);
}

static void send_by_lanes(const Piece *piece) {
  Block *block = piece->block;
  Kernel *kernel = block->kernel;
  int length = piece->panels->length, width = block->target->warp_width;
  Builder outer = block->builder;
  build_operation(&outer, IR_WARP_BARRIER, 0, 0, NULL);
  Node *loop = build_counted(&outer, make_index(kernel, FRAGMENT_ROWS * length / width / AT_ONCE),
                             &(Loop){.name = "rows", .walks = true});
  block->builder = builder_in(&outer, loop->regions[0]);
  for (int i = 0; i < AT_ONCE; i++) {
    Node *turn = make_with(kernel, IR_MUL, make_convert(kernel, TYPE_I32, loop), AT_ONCE);
    Node *number =
        make_add(kernel, make_with(kernel, IR_MUL, make_with(kernel, IR_ADD, turn, i), width),
                 thread_number(block, FROM_LANE));
    Node *at[] = {make_with(kernel, IR_DIV, number, length),
                  make_with(kernel, IR_REM, number, length)};
    Node *value = load_shared(block, piece->operands[STAGING],
                              make_panel_offset(kernel, piece->panels, piece->slot,
                                                (Coordinate){at[0], 0}, (Coordinate){at[1], 0}));
    Node *exists = make_bool(kernel, true);
    for (int depth = 0; depth < 2; depth++) {
      at[depth] = make_add(kernel, at[depth], piece->corner[depth]);
      Node *count = make_convert(kernel, TYPE_I32, block->axes[depth].count->registers[0]);
      exists = make_and(kernel, exists, make_binary(kernel, IR_LT, at[depth], count));
      at[depth] = make_convert(kernel, TYPE_I64, at[depth]);
    }
    Node *offset = make_add(kernel, make_mul(kernel, at[0], piece->operands[ROW_STRIDE]), at[1]);
    build_wide(&block->builder, IR_STORE_WIDE, 1, 4,
               (Node *[]){piece->operands[TENSOR],
                          make_add(kernel, piece->operands[ORIGIN], offset), exists, value});
  }
  block->builder = outer;
}

void distribute_store_tile(Block *block, const Node *store) {
  Kernel *kernel = block->kernel;
  const Axis *rows = &block->axes[0], *columns = &block->axes[1];
  Piece piece = {block, store, NEW_ARRAY(kernel->arena, Node *, store->operand_count),
                 store->operands[STAGING]->buffer->panels, .slot = NULL};
  for (int i = 0; i < store->operand_count; i++)
    piece.operands[i] = tile_of(block, store->operands[i])->registers[0];
  bool has_map = piece.operands[MAP]->operation == IR_MAP;
  int buffers = (int)store->number, done = 0;
  for (int row = 0; row < rows->registers; row += 2) {
    for (int column = 0; column < columns->registers; column += piece.panels->length / 4, done++) {
      piece.slot = make_with(
          kernel, IR_ADD, make_with(kernel, IR_MUL, make_warp_index(kernel, block->crew), buffers),
          done % buffers);
      piece.corner[0] =
          make_with(kernel, IR_ADD, first_in_warp(block, rows), register_offset(rows, row));
      piece.corner[1] = make_with(kernel, IR_ADD, first_in_warp(block, columns),
                                  register_offset(columns, column));
      if (!done || done >= buffers)
        build_operation(&block->builder, has_map ? IR_AWAIT_BOXES : IR_WARP_BARRIER,
                        done ? (uint64_t)buffers - 1 : 0, 0, NULL);
      write_to_slot(&piece, row, column);
      (has_map ? send_as_box : send_by_lanes)(&piece);
    }
  }
}
