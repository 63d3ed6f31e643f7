// One thread's share of a block's accesses and effects.
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/threads/block.h"

typedef struct {
  const Tile **tiles;
  int count;
  Axes axes;
} Operands;

static Operands operands_of(Block *block, const Node *statement) {
  Operands operands = {NEW_ARRAY(block->kernel->arena, const Tile *, statement->operand_count),
                       statement->operand_count, 0};
  for (int i = 0; i < operands.count; i++) {
    operands.tiles[i] = tile_of(block, statement->operands[i]);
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

void distribute_array(Block *block, Node *array) {
  Kernel *kernel = block->kernel;
  const Buffer *buffer = array->buffer;
  Node **extents = NEW_ARRAY(kernel->arena, Node *, buffer->rank);
  for (int i = 0; i < buffer->rank; i++)
    extents[i] = make_index(kernel, array->operands[i]->range.high);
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
    bytes += array_bytes(array);
  }
  if (buffer->rank && bytes > block->target->private_bytes) {
    give_up(block, arena_format(kernel->arena, "'%s' is too large for a thread", buffer->name));
  }
  bind_tile(block, array, copies);
}

// Whether even an inactive element's indices are inside the array.
static bool is_harmless(const Block *block, Operands operands, Point point) {
  const Node *array = value_at(block, operands.tiles[0], point);
  for (int axis = 0; axis < array->buffer->rank; axis++) {
    Range index = value_at(block, operands.tiles[1 + axis], point)->range;
    if (index.low < 0 || index.high >= buffer_extent(array, axis)->range.low) return false;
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
  int wide_axis, width;
} Address;

static Address address_of(Block *block, const Node *access) {
  Kernel *kernel = block->kernel;
  Address address = {.buffer = tile_of(block, access->operands[0]), .width = 1};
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
    if (access->number && is_integer_constant(stride->registers[0], 1) &&
        layout_vector(&loop->loop->layout) % (int)access->number == 0) {
      address.wide_axis = depth;
      address.width = (int)access->number;
    }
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

static Point neighbour(const Address *address, Point point, int distance) {
  point.registers[address->wide_axis] += distance;
  return point;
}

// How many elements the access at `point` moves: 0 if an earlier one has moved it.
static int width_at(const Block *block, const Address *address, const Tile *mask, Point point) {
  int position = point.registers[address->wide_axis] % address->width;
  Point first = neighbour(address, point, -position);
  for (int i = 1; i < address->width; i++) {
    if (value_at(block, mask, neighbour(address, first, i)) != value_at(block, mask, first))
      return 1;
  }
  return position ? 0 : address->width;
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
    int width = width_at(block, &address, mask, point);
    if (!width) continue;
    Node *operands[] = {value_at(block, address.buffer, point), offset_at(block, &address, point),
                        value_at(block, mask, point)};
    Node *wide = NULL;
    if (!is_integer_constant(operands[2], false)) {
      wide = build(&block->builder, IR_LOAD_WIDE, TYPE_VOID, 3, operands);
      wide->number = (uint64_t)width;
    }
    for (int i = 0; i < width; i++) {
      *register_at(block, result, neighbour(&address, point, i)) =
          wide ? make_node(block->kernel, IR_ELEMENT, load->type, (uint64_t)i, 1, &wide)
               : make_constant(block->kernel, load->type, 0);
    }
  }
  bind_tile(block, load, result);
}

void distribute_store(Block *block, Node *store) {
  if (!is_in_memory(store)) {
    store_own(block, store);
    return;
  }
  Address address = address_of(block, store);
  const Tile *mask = owner_mask(block, 0), *value = tile_of(block, access_values(store)[0]);
  Node **operands = NEW_ARRAY(block->kernel->arena, Node *, 3 + address.width);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    int width = width_at(block, &address, mask, point);
    if (!width || is_integer_constant(value_at(block, mask, point), false)) continue;
    operands[0] = value_at(block, address.buffer, point);
    operands[1] = offset_at(block, &address, point);
    operands[2] = value_at(block, mask, point);
    for (int i = 0; i < width; i++)
      operands[3 + i] = value_at(block, value, neighbour(&address, point, i));
    build(&block->builder, IR_STORE_WIDE, TYPE_VOID, 3 + width, operands)->number = (uint64_t)width;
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
