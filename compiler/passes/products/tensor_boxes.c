#include "compiler/passes/products/tensor_boxes.h"

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/products/limits.h"

enum {
  LONGEST_EXTENT = 1 << 30,
  FAR_BEFORE = -(1 << 16),  // no box that starts here reaches the tensor
  STRIDE_BITS = 40,
  FARTHEST_CORNER = 127,
  LONGEST_STEP = 8,
  WINDOW_RANK = 4,
};

typedef struct {
  Node *origin, *extent, *stride;
  int direction;  // ALONG, DOWN, or -1 if the tile has one index in it
} Dimension;

typedef struct {
  Kernel *kernel;
  const TileAccess *tile;
  TensorBox *found;
  Dimension dimensions[MAX_RANK];
  int rank;
} Finder;

static void require(Finder *finder, Node *condition) {
  finder->found->condition = make_and(finder->kernel, finder->found->condition, condition);
}

static void require_between(Finder *finder, int64_t low, Node *value, int64_t high) {
  Kernel *kernel = finder->kernel;
  require(finder, make_binary(kernel, IR_LE, make_index(kernel, low), value));
  require(finder, make_with(kernel, IR_LE, value, high));
}

static bool is_fixed(const Finder *finder, Node *value) {
  return !depends_on(value, finder->tile->loops[ALONG]) &&
         !depends_on(value, finder->tile->loops[DOWN]);
}

// A mask of the dimensions whose bounds make up the guard; -1 if it says anything else.
static int guarded_dimensions(Kernel *kernel, const Node *access, const Node *guard) {
  if (!guard) return 0;
  if (guard->operation == IR_AND)
    return guarded_dimensions(kernel, access, guard->operands[0]) |
           guarded_dimensions(kernel, access, guard->operands[1]);
  for (int i = 0; i < access_rank(access); i++) {
    Node *index = access_indices(access)[i];
    if (guard == make_binary(kernel, IR_LE, make_index(kernel, 0), index) ||
        guard == make_binary(kernel, IR_LT, index, buffer_extent(access->operands[0], i)))
      return 1 << i;
  }
  return -1;
}

static Dimension dimension_of(const Node *access, int axis) {
  const Node *tensor = access->operands[0];
  return (Dimension){access_indices(access)[axis], buffer_extent(tensor, axis),
                     tensor_stride(tensor, axis), -1};
}

// Takes one of the tile's iterators out of `origin`, if that leaves none.
static bool settle(const Finder *finder, Dimension *dimension) {
  Kernel *kernel = finder->kernel;
  for (int direction = -1; direction <= DOWN; direction++) {
    Node *rest = dimension->origin;
    if (direction >= 0) rest = make_sub(kernel, rest, finder->tile->loops[direction]);
    rest = multiplied_out(kernel, rest);
    if (!is_fixed(finder, rest)) continue;
    dimension->origin = rest;
    dimension->direction = direction;
    return true;
  }
  return false;
}

// Indices that `@fuse` took apart come together again in one dimension.
static bool find_dimensions(Finder *finder, int guarded) {
  Kernel *kernel = finder->kernel;
  const Node *access = finder->tile->access;
  for (int axis = access_rank(access) - 1; axis >= 0; axis--) {
    Dimension own = dimension_of(access, axis);
    for (; !settle(finder, &own); axis--) {
      if (!axis || guarded >> (axis - 1) & 3) return false;
      Dimension outer = dimension_of(access, axis - 1);
      Node *gap = make_sub(kernel, outer.stride, make_mul(kernel, own.stride, own.extent));
      if (polynomial_of(kernel, gap).count) return false;
      own.origin = make_add(kernel, make_mul(kernel, outer.origin, own.extent), own.origin);
      own.extent = make_mul(kernel, outer.extent, own.extent);
    }
    int at = finder->rank++;
    for (; own.direction == ALONG && at > 0; at--)
      finder->dimensions[at] = finder->dimensions[at - 1];
    finder->dimensions[at] = own;
  }
  int lines = 0;
  for (int i = 1; i < finder->rank; i++) {
    if (finder->dimensions[i].direction == ALONG) return false;
    if (finder->dimensions[i].direction == DOWN) finder->found->box.line_dimension = i, lines++;
  }
  return lines == 1;
}

static Node *factor_of(Kernel *kernel, Node *index, const Node *atom) {
  Polynomial terms = polynomial_of(kernel, index);
  return make_polynomial(kernel, take_multiples(kernel, &terms, atom));
}

// `number` counts pixels or rows, and `counter` is its part that moves down the tile.
static bool find_window_side(Finder *finder, int side, const Node *quotient, const Node *counter) {
  Kernel *kernel = finder->kernel;
  TensorBox *found = finder->found;
  const Dimension *dimension = &finder->dimensions[1 + side];
  Node *step = factor_of(kernel, dimension->origin, counter), *pixels = quotient->operands[1];
  Node *digit = make_written_out_digit(kernel, quotient->operands[0], pixels);
  Node *tap =
      multiplied_out(kernel, make_sub(kernel, dimension->origin, make_mul(kernel, step, digit)));
  if (!is_constant(step) || integer_of(step) < 1 || integer_of(step) > LONGEST_STEP ||
      !is_host_value(pixels) || !is_fixed(finder, tap) || tap->range.low < -FARTHEST_CORNER ||
      tap->range.high > FARTHEST_CORNER)
    return false;
  found->box.steps[side] = (int)integer_of(step);
  found->pixels[side] = pixels;
  found->corners[side] = make_index(kernel, tap->range.low);
  found->taps[side] = make_with(kernel, IR_SUB, tap, tap->range.low);
  require_between(finder, 1, pixels, LONGEST_EXTENT / LONGEST_STEP);
  return true;
}

// image[p / W / H, p / W % H * step + tap, p % W * step + tap, channel], where p moves down.
static bool find_windows(Finder *finder) {
  Kernel *kernel = finder->kernel;
  const TileAccess *tile = finder->tile;
  if (access_rank(tile->access) != WINDOW_RANK || tile->is_exact[DOWN]) return false;
  finder->rank = WINDOW_RANK;
  for (int i = 0; i < WINDOW_RANK; i++)
    finder->dimensions[i] = dimension_of(tile->access, WINDOW_RANK - 1 - i);
  const Node *image = finder->dimensions[3].origin;
  if (image->operation != IR_DIV || image->operands[0]->operation != IR_DIV) return false;
  const Node *row = image->operands[0];
  Dimension pixel = {.origin = row->operands[0]};
  if (!settle(finder, &pixel) || pixel.direction != DOWN ||
      !settle(finder, &finder->dimensions[0]) ||
      !find_window_side(finder, 0, row, tile->loops[DOWN]) ||
      !find_window_side(finder, 1, image, row))
    return false;
  finder->dimensions[1].origin = make_with(kernel, IR_MAX, pixel.origin, 0);
  finder->found->box.has_windows = true;
  return pixel.origin->range.low >= 0;
}

// Where the loop may end inside the tile, the map must end there too.
static void clip(Finder *finder, Dimension *dimension) {
  Kernel *kernel = finder->kernel;
  const Node *loop = finder->tile->loops[dimension->direction];
  int extent = finder->tile->extents[dimension->direction];
  bool is_never_empty = loop->loop->over_block && !loop->loop->may_be_empty;
  Nodes limits = limits_of(kernel, loop_count(loop));
  for (int i = 0; i < limits.count; i++) {
    Node *limit = limits.items[i];
    Node *end = multiplied_out(kernel, make_add(kernel, limit, dimension->origin));
    if (limit->range.low >= extent) continue;
    if (is_host_value(end)) {
      dimension->extent = make_binary(kernel, IR_MIN, dimension->extent, end);
    } else {
      require(finder,
              is_never_empty ? make_divides(kernel, extent, limit) : make_bool(kernel, false));
    }
  }
}

static void add_corners(Finder *finder) {
  Kernel *kernel = finder->kernel;
  TensorBox *found = finder->found;
  for (int side = 0; side < 2; side++) APPEND(kernel->arena, found->fields, found->corners[side]);
  for (int side = 0; side < 2; side++) {
    Node *last = make_with(kernel, IR_MUL, make_with(kernel, IR_SUB, found->pixels[side], 1),
                           found->box.steps[side]);
    Node *upper = make_sub(kernel, make_add(kernel, last, found->corners[side]),
                           make_with(kernel, IR_SUB, finder->dimensions[1 + side].extent, 1));
    require_between(finder, -FARTHEST_CORNER, upper, FARTHEST_CORNER);
    APPEND(kernel->arena, found->fields, upper);
  }
}

static void list_fields(Finder *finder) {
  Kernel *kernel = finder->kernel;
  TensorBox *found = finder->found;
  const Node *access = finder->tile->access;
  int bytes = found->box.element_bytes, chunk = CHUNK_BYTES / bytes;
  APPEND(kernel->arena, found->fields, tensor_address(access->operands[0]));
  require(finder, make_is_multiple(kernel, found->fields.items[0], CHUNK_BYTES));
  for (int i = 0; i < finder->rank; i++) {
    Dimension *dimension = &finder->dimensions[i];
    if (dimension->direction >= 0 && finder->tile->is_exact[dimension->direction])
      clip(finder, dimension);
    found->origins[i] = dimension->origin;
    require_between(finder, 1, dimension->extent, LONGEST_EXTENT);
    APPEND(kernel->arena, found->fields, dimension->extent);
  }
  for (int i = 1; i < finder->rank; i++) {
    Node *stride = finder->dimensions[i].stride;
    require(finder, make_is_multiple(kernel, stride, chunk));
    require_between(finder, 1, stride, ((int64_t)1 << STRIDE_BITS) / bytes - 1);
    APPEND(kernel->arena, found->fields, make_with(kernel, IR_MUL, stride, bytes));
  }
  require(finder, make_divides(kernel, chunk, finder->dimensions[0].origin));
  // A store runs on to the end of its last chunk.
  if (access->operation == IR_STORE)
    require(finder, make_is_multiple(kernel, finder->dimensions[0].extent, chunk));
  if (found->box.has_windows) add_corners(finder);
}

bool find_box(Kernel *kernel, const TileAccess *tile, TensorBox *found) {
  const Buffer *buffer = tile->access->operands[0]->buffer;
  *found = (TensorBox){.box = {buffer->name, .element_bytes = type_bytes(buffer->element)},
                       .condition = make_bool(kernel, true)};
  Finder finder = {kernel, tile, found, .rank = 0};
  int guarded = guarded_dimensions(kernel, tile->access, tile->guard);
  if (guarded < 0 || !(find_dimensions(&finder, guarded) || find_windows(&finder)) ||
      finder.rank > MAX_BOX_RANK || finder.dimensions[0].direction != ALONG ||
      !is_integer_constant(finder.dimensions[0].stride, 1))
    return false;
  found->box.rank = finder.rank;
  list_fields(&finder);
  for (int i = 0; i < found->fields.count; i++) {
    if (!is_host_value(found->fields.items[i])) return false;
  }
  return !is_integer_constant(found->condition, false);
}

Node *build_map(Builder *builder, const TensorBox *found, int span, int lines, bool if_valid) {
  Kernel *kernel = builder->kernel;
  MapShape *box = arena_copy(kernel->arena, &found->box, sizeof found->box);
  box->span = span;
  box->lines = lines;
  Node *map = build_operation(builder, IR_MAP, 0, found->fields.count, found->fields.items);
  map->box = box;
  if (if_valid)
    map->operands[0] =
        make_select(kernel, found->condition, map->operands[0], make_integer(kernel, TYPE_U64, 0));
  return map;
}

static void add_coordinate(Kernel *kernel, Nodes *list, Node *origin, int64_t added) {
  origin = make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, origin, FAR_BEFORE), LONGEST_EXTENT);
  APPEND(kernel->arena, *list,
         make_with(kernel, IR_ADD, make_convert(kernel, TYPE_I32, origin), added));
}

void add_coordinates(Kernel *kernel, const TensorBox *found, int line, int position, Nodes *list) {
  add_coordinate(kernel, list, found->origins[0], position);
  if (!found->box.has_windows) {
    for (int i = 1; i < found->box.rank; i++)
      add_coordinate(kernel, list, found->origins[i], i == found->box.line_dimension ? line : 0);
    return;
  }
  Node *number = make_with(kernel, IR_ADD, found->origins[1], line);
  for (int side = 0; side < 2; side++) {
    Node *digit = make_written_out_digit(kernel, number, found->pixels[side]);
    add_coordinate(kernel, list, make_with(kernel, IR_MUL, digit, found->box.steps[side]),
                   integer_of(found->corners[side]));
    number = make_binary(kernel, IR_DIV, number, found->pixels[side]);
  }
  add_coordinate(kernel, list, number, 0);
  for (int side = 0; side < 2; side++) add_coordinate(kernel, list, found->taps[side], 0);
}
