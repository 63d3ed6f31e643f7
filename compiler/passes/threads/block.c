#include "compiler/passes/threads/block.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/passes/tiles/layouts.h"

static bool has_axis(Axes axes, int depth) { return (axes >> depth & 1) != 0; }

Point *next_point(const Block *block, Axes varied, Point *point) {
  for (int depth = block->depth - 1; depth >= 0; depth--) {
    if (!has_axis(varied, depth)) continue;
    if (++point->registers[depth] < block->axes[depth].registers) return point;
    point->registers[depth] = 0;
  }
  return NULL;
}

Tile *new_tile(const Block *block, Axes axes) {
  int count = 1;
  for (int depth = 0; depth < block->depth; depth++) {
    if (has_axis(axes, depth)) count *= block->axes[depth].registers;
  }
  Tile *tile = NEW(block->kernel->arena, Tile);
  *tile = (Tile){axes, NEW_ARRAY(block->kernel->arena, Node *, count), block->conditions.count};
  return tile;
}

Tile *uniform_tile(const Block *block, Node *value) {
  Tile *tile = new_tile(block, 0);
  tile->registers[0] = value;
  return tile;
}

Node **register_at(const Block *block, const Tile *tile, Point point) {
  int number = 0;
  for (int depth = 0; depth < block->depth; depth++) {
    if (has_axis(tile->axes, depth))
      number = number * block->axes[depth].registers + point.registers[depth];
  }
  return &tile->registers[number];
}

void give_up(Block *block, const char *obstacle) {
  if (block->obstacle) return;
  block->obstacle = obstacle;
  block->obstacle_span = block->builder.span;
}

static const Tile *apply(Block *block, Node *expression) {
  Arena *arena = block->kernel->arena;
  const Tile **tiles = NEW_ARRAY(arena, const Tile *, expression->operand_count);
  Node **operands = NEW_ARRAY(arena, Node *, expression->operand_count);
  Axes axes = 0;
  for (int i = 0; i < expression->operand_count; i++) {
    tiles[i] = tile_of(block, expression->operands[i]);
    axes |= tiles[i]->axes;
  }
  Tile *result = new_tile(block, axes);
  EACH_POINT (point, block, axes, (Point){0}) {
    for (int i = 0; i < expression->operand_count; i++)
      operands[i] = value_at(block, tiles[i], point);
    *register_at(block, result, point) = remake(block->kernel, expression, operands);
  }
  return result;
}

const Tile *tile_of(Block *block, Node *value) {
  const Tile *tile =
      map_get(has_trait(value, PURE) ? &block->expressions : &block->statements, value);
  if (tile) return tile;
  if (has_trait(value, PURE)) {
    tile = apply(block, value);
    map_put(block->kernel->arena, &block->expressions, value, (void *)tile);
    return tile;
  }
  if (stage_around(value))
    give_up(block, "the result of an atomic is needed outside the innermost tile");
  return uniform_tile(block, value);
}

void bind_tile(Block *block, const Node *statement, const Tile *tile) {
  if (map_get(&block->statements, statement)) map_clear(&block->expressions);
  map_put(block->kernel->arena, &block->statements, statement, (void *)tile);
}

int register_offset(const Axis *axis, int register_number) {
  return layout_element(&axis->loop->loop->layout, (Place){.register_number = register_number});
}

// Where the count is whole vectors, all of a vector gets one node, so that it can move as one.
static Node *exists_at(const Block *block, int depth, Point point) {
  Kernel *kernel = block->kernel;
  const Axis *axis = &block->axes[depth];
  Node *count = value_at(block, axis->count, point);
  int vector = layout_vector(&axis->loop->loop->layout), together = vector & -vector;
  while (__builtin_ctz((unsigned)together) > count->range.zeros) together /= 2;
  Node *offset =
      make_integer(kernel, TYPE_I32,
                   (int64_t)(register_offset(axis, point.registers[depth]) / together) * together);
  return make_binary(kernel, IR_LT, offset,
                     make_sub(kernel, make_convert(kernel, TYPE_I32, count), axis->first));
}

Node *conditions_at(const Block *block, int first, Point point) {
  Node *all = make_bool(block->kernel, true);
  for (int i = first; i < block->conditions.count; i++) {
    all = make_and(block->kernel, all, value_at(block, block->conditions.items[i], point));
  }
  return all;
}

static const Tile *make_mask(Block *block, Axes axes, Axes unchecked) {
  Kernel *kernel = block->kernel;
  for (int i = 0; i < block->conditions.count; i++) axes |= block->conditions.items[i]->axes;
  // An axis that does not matter must still have some element; a block always has.
  Axes may_be_empty = 0;
  for (int depth = block->depth - 1; depth >= 0; depth--) {
    const Axis *axis = &block->axes[depth];
    const Loop *loop = axis->loop->loop;
    if (!has_axis(axes, depth) && (!loop->over_block || loop->may_be_empty))
      may_be_empty |= 1U << depth;
    if (has_axis(axes | may_be_empty, depth)) axes |= axis->count->axes;
  }
  Tile *mask = new_tile(block, axes);
  EACH_POINT (point, block, axes, (Point){0}) {
    Node *active = conditions_at(block, 0, point);
    for (int depth = 0; depth < block->depth; depth++) {
      if (has_axis(unchecked, depth)) continue;
      if (has_axis(axes, depth)) {
        active = make_and(kernel, active, exists_at(block, depth, point));
      } else if (has_axis(may_be_empty, depth)) {
        Node *count = value_at(block, block->axes[depth].count, point);
        active = make_and(kernel, active, make_binary(kernel, IR_LT, make_index(kernel, 0), count));
      }
    }
    *register_at(block, mask, point) = active;
  }
  return mask;
}

const Tile *active_mask(Block *block, Axes axes) { return make_mask(block, axes, 0); }

const Tile *owner_mask(Block *block, Axes unchecked) {
  Kernel *kernel = block->kernel;
  Node *is_owner = make_bool(kernel, true);
  for (DigitSource source = FROM_LANE; source <= FROM_WARP; source++) {
    Layout copies = free_in_block(block, source);
    is_owner =
        make_and(kernel, is_owner, make_with(kernel, IR_EQ, gather_digits(block, &copies), 0));
  }
  const Tile *active = make_mask(block, open_axes(block), unchecked);
  Tile *mask = new_tile(block, active->axes);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    *register_at(block, mask, point) = make_and(kernel, is_owner, value_at(block, active, point));
  }
  return mask;
}

Layout free_in_block(const Block *block, DigitSource source) {
  Node *loops[MAX_AXES];
  for (int depth = 0; depth < block->depth; depth++) loops[depth] = block->axes[depth].loop;
  int lanes = block->target->warp_width;
  Layout primes = free_digits(source, source == FROM_LANE ? lanes : block->threads / lanes,
                              (Nodes){loops, block->depth, 0});
  Layout merged = {0};
  for (int i = 0; i < primes.count; i++) layout_append(&merged, primes.digits[i]);
  return merged;
}

Node *thread_number(const Block *block, DigitSource source) {
  return make_with(block->kernel, source == FROM_LANE ? IR_REM : IR_DIV,
                   make_thread_index(block->kernel, block->threads), block->target->warp_width);
}

Node *gather_digits(const Block *block, const Layout *layout) {
  Kernel *kernel = block->kernel;
  Node *element = make_integer(kernel, TYPE_I32, 0);
  int weight = 1;
  for (int i = 0; i < layout->count; weight *= layout->digits[i++].size) {
    Digit digit = layout->digits[i];
    if (digit.source == FROM_REGISTER) continue;
    Node *value = make_with(
        kernel, IR_REM, make_with(kernel, IR_DIV, thread_number(block, digit.source), digit.stride),
        digit.size);
    element = make_add(kernel, element, make_with(kernel, IR_MUL, value, weight));
  }
  return element;
}

Node *build_shared(Block *block, const Buffer *buffer, Node *const *extents) {
  Node *array = build_array(&block->builder, buffer, extents);
  if (buffer->panels) return array;  // the crew counts those
  int alignment = block->target->widest_access;
  block->shared_bytes += round_up(array_bytes(array), alignment);
  // One more word may follow, for `arrive` or `ticket`.
  if (block->shared_bytes + alignment > block->target->shared_bytes) {
    give_up(block,
            arena_format(block->kernel->arena, "'%s' does not fit in shared memory", buffer->name));
  }
  return array;
}

Node *any_of(const Block *block, const Tile *mask) {
  Node *any = make_bool(block->kernel, false);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    any = make_binary(block->kernel, IR_OR, any, value_at(block, mask, point));
  }
  return any;
}
