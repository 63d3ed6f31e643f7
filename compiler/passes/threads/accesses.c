// One thread's share of a block's accesses and effects.
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/threads/block.h"

typedef struct {
  const Tile **tiles;
  int count;
  Axes axes;
} Operands;

static const Tile *register_numbers(const Block *block) {
  Tile *numbers = new_tile(block, 1U << (block->depth - 1));
  for (int i = 0; i < block->axes[block->depth - 1].registers; i++)
    numbers->registers[i] = make_index(block->kernel, i);
  return numbers;
}

static Operands operands_of(Block *block, const Node *statement) {
  Operands operands = {NEW_ARRAY(block->kernel->arena, const Tile *, statement->operand_count),
                       statement->operand_count, 0};
  int dealt = is_access(statement) ? statement->operands[0]->buffer->dealt : 0;
  for (int i = 0; i < operands.count; i++) {
    operands.tiles[i] =
        dealt && i == dealt ? register_numbers(block) : tile_of(block, statement->operands[i]);
    operands.axes |= operands.tiles[i]->axes;
  }
  return operands;
}

// A copy of `statement` for one point, which runs only where `mask` holds and is 0 elsewhere.
static Node *build_at(Block *block, const Node *statement, Operands operands, Point point,
                      Node *mask) {
  Kernel *kernel = block->kernel;
  Type type = statement->type;
  Node *zero = type == TYPE_VOID ? NULL : make_constant(kernel, type, 0);
  if (is_integer_constant(mask, false)) return zero;
  Node **nodes = NEW_ARRAY(kernel->arena, Node *, operands.count);
  for (int i = 0; i < operands.count; i++) nodes[i] = value_at(block, operands.tiles[i], point);
  Node *choice = is_constant(mask) ? NULL : build_if(&block->builder, mask, type);
  Builder inside = choice ? builder_in(&block->builder, choice->regions[0]) : block->builder;
  Node *copy = build(&inside, statement->operation, type, operands.count, nodes);
  copy->number = statement->number;
  if (!choice || !zero) return copy;
  Builder otherwise = builder_in(&inside, choice->regions[1]);
  build_yield(&inside, copy);
  build_yield(&otherwise, zero);
  return choice;
}

static bool is_access_of(Node *node, void *array) {
  return is_access(node) && node->operands[0] == array;
}

void distribute_array(Block *block, Node *array) {
  Kernel *kernel = block->kernel;
  const Buffer *buffer = array->buffer;
  Node **extents = NEW_ARRAY(kernel->arena, Node *, buffer->rank);
  for (int i = 0; i < buffer->rank; i++)
    extents[i] = make_index(kernel, array->operands[i]->range.high);
  if (buffer->dealt) {
    const Node *axis = axis_around(find_statement(array->parent, is_access_of, array));
    extents[buffer->dealt - 1] =
        make_index(kernel, layout_size(&axis->loop->layout, FROM_REGISTER));
  }
  if (!is_private(array)) {
    bind_tile(block, array, uniform_tile(block, build_shared(block, buffer, extents)));
    return;
  }
  Tile *copies = new_tile(block, open_axes(block));
  int64_t bytes = 0;
  EACH_POINT (point, block, copies->axes, (Point){0}) {
    Node *copy = *register_at(block, copies, point) = build_array(&block->builder, buffer, extents);
    // A masked store keeps the old value, so there must be one.
    if (!buffer->rank)
      build_store(&block->builder, copy, NULL,
                  make_constant(kernel, value_type(buffer->element), 0));
    bytes += array_bytes(copy);
  }
  if (buffer->rank && bytes > block->target->private_bytes) {
    give_up(block, arena_format(kernel->arena, "'%s' is too large for a thread", buffer->name));
  }
  bind_tile(block, array, copies);
}

// A digit's range holds only for active elements.
static bool is_unsure_digit(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_DIGIT &&
         (node->operands[0]->range.low < 0 || node->operands[1]->range.low < 1);
}

// Whether even an inactive element's indices are inside the array.
static bool is_harmless(const Block *block, Operands operands, Point point) {
  const Node *array = value_at(block, operands.tiles[0], point);
  for (int axis = 0; axis < array->buffer->rank; axis++) {
    Node *index = value_at(block, operands.tiles[1 + axis], point);
    if (index->range.low < 0 || index->range.high >= buffer_extent(array, axis)->range.low ||
        find_operand(index, is_unsure_digit, NULL))
      return false;
  }
  return true;
}

static bool is_in_memory(const Node *access) {
  Space space = access->operands[0]->buffer->space;
  return space == SPACE_GLOBAL || space == SPACE_SHARED;
}

static void load_own(Block *block, Node *load) {
  Operands operands = operands_of(block, load);
  bool harmless = true;
  EACH_POINT (point, block, operands.axes, (Point){0})
    harmless &= is_harmless(block, operands, point);
  const Tile *mask = harmless ? uniform_tile(block, make_bool(block->kernel, true))
                              : active_mask(block, operands.axes);
  Tile *result = new_tile(block, operands.axes | mask->axes);
  EACH_POINT (point, block, result->axes, (Point){0}) {
    *register_at(block, result, point) =
        build_at(block, load, operands, point, value_at(block, mask, point));
  }
  bind_tile(block, load, result);
}

// Every thread that holds a copy of the array keeps it up to date.
static void store_own(Block *block, Node *store) {
  Operands operands = operands_of(block, store);
  const Tile *active =
      store->operands[0]->buffer->rank ? active_mask(block, open_axes(block)) : NULL;
  Node **nodes = NEW_ARRAY(block->kernel->arena, Node *, operands.count);
  EACH_POINT (point, block, open_axes(block), (Point){0}) {
    if (active && !is_harmless(block, operands, point)) {
      build_at(block, store, operands, point, value_at(block, active, point));
      continue;
    }
    for (int i = 0; i < operands.count; i++) nodes[i] = value_at(block, operands.tiles[i], point);
    Node *value = nodes[operands.count - 1],
         *mask = conditions_at(block, operands.tiles[0]->conditions, point);
    if (!is_integer_constant(mask, true)) {
      value =
          make_select(block->kernel, mask, value, build_load(&block->builder, nodes[0], nodes + 1));
    }
    build_store(&block->builder, nodes[0], nodes + 1, value);
  }
}

// Offsets are one base for the thread, plus a constant or a multiple of a stride for each register.
typedef struct {
  const Tile *buffer, *rest;
  Node *strides[MAX_AXES];  // NULL where the offset is not linear in the axis
  Axes axes;
  Axes along;  // the axis, if any, whose neighbours are neighbours in memory
} Address;

static Address address_of(Block *block, const Node *access) {
  Kernel *kernel = block->kernel;
  Address address = {.buffer = tile_of(block, access->operands[0])};
  Polynomial rest = polynomial_of(kernel, access_offset(kernel, access));
  for (int depth = 0; depth < block->depth; depth++) {
    Polynomial without = rest;
    const Node *loop = block->axes[depth].loop;
    const Tile *stride =
        tile_of(block, make_polynomial(kernel, take_multiples(kernel, &without, loop)));
    if (stride->axes || is_integer_constant(stride->registers[0], 0)) continue;
    rest = without;
    address.strides[depth] = stride->registers[0];
    address.axes |= 1U << depth;
    if (is_integer_constant(stride->registers[0], 1)) address.along = 1U << depth;
  }
  address.rest = tile_of(block, make_polynomial(kernel, rest));
  address.axes |= address.rest->axes | address.buffer->axes;
  return address;
}

static Node *offset_at(const Block *block, const Address *address, Point point) {
  Kernel *kernel = block->kernel;
  Node *base = make_index(kernel, 0), *step = base;
  for (int depth = 0; depth < block->depth; depth++) {
    const Axis *axis = &block->axes[depth];
    Node *stride = address->strides[depth];
    if (!stride) continue;
    base = make_add(kernel, base,
                    make_mul(kernel, make_convert(kernel, TYPE_I64, axis->first), stride));
    step =
        make_add(kernel, step,
                 make_with(kernel, IR_MUL, stride, register_offset(axis, point.registers[depth])));
  }
  return make_add(kernel, make_add(kernel, value_at(block, address->rest, point), base), step);
}

void distribute_load(Block *block, Node *load) {
  if (!is_in_memory(load)) {
    load_own(block, load);
    return;
  }
  Address address = address_of(block, load);
  const Tile *mask = active_mask(block, address.axes | operands_of(block, load).axes);
  Tile *result = new_tile(block, mask->axes);
  EACH_POINT (point, block, result->axes, (Point){0}) {
    Node *operands[] = {value_at(block, address.buffer, point), offset_at(block, &address, point),
                        value_at(block, mask, point)};
    *register_at(block, result, point) =
        is_integer_constant(operands[2], false)
            ? make_constant(block->kernel, load->type, 0)
            : make_element(block->kernel, build_wide(&block->builder, IR_LOAD_WIDE, 1, 3, operands),
                           0);
  }
  bind_tile(block, load, result);
}

// Neighbours in memory follow each other, so that they can become one wide store.
void distribute_store(Block *block, Node *store) {
  if (!is_in_memory(store)) {
    store_own(block, store);
    return;
  }
  Address address = address_of(block, store);
  const Tile *mask = owner_mask(block, 0), *value = tile_of(block, access_values(store)[0]);
  EACH_POINT (row, block, mask->axes & ~address.along, (Point){0}) {
    EACH_POINT (point, block, mask->axes & address.along, row) {
      Node *operands[] = {value_at(block, address.buffer, point), offset_at(block, &address, point),
                          value_at(block, mask, point), value_at(block, value, point)};
      if (!is_integer_constant(operands[2], false))
        build_wide(&block->builder, IR_STORE_WIDE, 1, 4, operands);
    }
  }
}

void distribute_effect(Block *block, Node *statement) {
  Operands operands = operands_of(block, statement);
  bool is_own = statement->operation == IR_ATOMIC && is_private(statement->operands[0]);
  const Tile *mask = is_own ? active_mask(block, open_axes(block)) : owner_mask(block, 0);
  if (statement->operation == IR_FAULT) {
    build_at(block, statement, operands, (Point){0}, any_of(block, mask));
    return;
  }
  Tile *result = new_tile(block, mask->axes);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    *register_at(block, result, point) =
        build_at(block, statement, operands, point, value_at(block, mask, point));
  }
  bool has_copies = free_in_block(block, FROM_LANE).count || free_in_block(block, FROM_WARP).count;
  bind_tile(block, statement, is_own || !has_copies ? result : NULL);
}
