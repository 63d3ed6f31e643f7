#include "compiler/passes/tiles/boxes.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/passes/tiles/traffic.h"

enum {
  SHORTEST_RUN = 32,      // in bytes
  FEWEST_TURNED = 8,      // elements across the runs
  WIDEST_HALO = 64,       // in elements
  MOST_PER_THREAD = 512,  // bytes of one box
  SPARE_BYTES = 2048,     // of shared memory, for reductions
};

typedef LIST(Box) Boxes;

static Node *tensor_of(const Box *box) { return box->shapes.items[0].access->operands[0]; }
static Node *anchor_of(const Shape *shape) { return shape->axes.items[shape->anchor]; }
static bool writes(const Box *box) { return box->shapes.items[0].access->operation == IR_STORE; }

static bool is_affine_from(Kernel *kernel, Shape *shape) {
  const Node *anchor = anchor_of(shape);
  Polynomial rest = polynomial_of(kernel, access_offset(kernel, shape->access));
  for (int i = shape->anchor; i < shape->axes.count; i++) {
    const Node *axis = shape->axes.items[i];
    shape->strides[i] = make_polynomial(kernel, take_multiples(kernel, &rest, axis));
    if (!is_host_value(shape->strides[i]) || is_integer_constant(shape->strides[i], 0) ||
        varies_within(loop_count(axis), anchor))
      return false;
  }
  shape->origin = without_constant(kernel, make_polynomial(kernel, rest), &shape->constant);
  for (int i = 0; i < shape->anchor; i++) {
    if (!depends_on(shape->origin, shape->axes.items[i])) return false;
  }
  return !varies_within(shape->origin, anchor) &&
         !varies_within(shape->access->operands[0], anchor) && shape->constant < MAX_SIZE &&
         shape->constant > -MAX_SIZE;
}

// Every element of the axes from the anchor in must make the access, and all threads reach it.
static bool find_shape(Kernel *kernel, Node *access, Shape *shape) {
  *shape = (Shape){access, .axes = axes_around(kernel->arena, access)};
  shape->anchor = shape->axes.count;
  const Node *owner = owner_of(access);
  for (; runs(owner, RUNS_AS_AXIS); owner = owner_of(owner)) shape->anchor--;
  for (; owner->operation != IR_STAGE; owner = owner_of(owner)) {
    if (is_divergent(owner)) return false;
  }
  while (shape->anchor < shape->axes.count && !is_affine_from(kernel, shape)) shape->anchor++;
  return shape->anchor < shape->axes.count;
}

static int64_t step_of(const Shape *shape, int position) {
  const Node *stride = shape->strides[position];
  int64_t step = is_constant(stride) ? integer_of(stride) : INT64_MAX;
  return step >= -LONGEST_RECORD && step <= LONGEST_RECORD ? step : INT64_MAX;
}

// Gives a box that holds just this access, or none.
static Box open_box(Kernel *kernel, Node *access, int64_t least_store_step) {
  Box box = {0};
  Shape shape;
  if (!may_move_wide(access) || access->operands[0]->operation != IR_TENSOR ||
      !find_shape(kernel, access, &shape))
    return box;
  const Node *lanes = contiguous_axis(kernel, axis_around(access));
  for (shape.run = shape.anchor; shape.run < shape.axes.count; shape.run++) {
    if (shape.axes.items[shape.run] == lanes) break;
  }
  if (shape.run == shape.axes.count) return box;
  int bytes = type_bytes(access->operands[0]->buffer->element);
  int64_t step = step_of(&shape, shape.run);
  box.turned = step == INT64_MAX;
  if (box.turned) {
    shape.run = shape.anchor;
    while (shape.run < shape.axes.count && step_of(&shape, shape.run) != 1) shape.run++;
    if (shape.run == shape.axes.count || loop_bound(lanes) < FEWEST_TURNED) return box;
    step = 1;
  } else if (access->operation != IR_STORE || step < least_store_step) {
    return box;
  }
  if (step * bytes * loop_bound(shape.axes.items[shape.run]) < SHORTEST_RUN) return box;
  box.low = box.high = shape.constant;
  APPEND(kernel->arena, box.shapes, shape);
  return box;
}

static bool may_join(const Box *box, const Shape *shape) {
  const Shape *first = &box->shapes.items[0];
  if (shape->access->operands[0] != tensor_of(box) || shape->origin != first->origin ||
      shape->access->operation != first->access->operation || shape->anchor != first->anchor ||
      shape->run != first->run || shape->axes.count != first->axes.count ||
      shape->constant < box->high - WIDEST_HALO || shape->constant > box->low + WIDEST_HALO)
    return false;
  for (int i = shape->anchor; i < shape->axes.count; i++) {
    if (shape->strides[i] != first->strides[i] ||
        loop_count(shape->axes.items[i]) != loop_count(first->axes.items[i]))
      return false;
  }
  return tensor_of(box)->buffer->read_only
             ? anchor_of(shape)->parent == anchor_of(first)->parent
             : axis_around(shape->access) == axis_around(first->access);
}

static void add_to_boxes(Kernel *kernel, Boxes *boxes, Box own) {
  for (int i = 0; i < boxes->count; i++) {
    Box *box = &boxes->items[i];
    if (box->turned != own.turned || !may_join(box, &own.shapes.items[0])) continue;
    APPEND(kernel->arena, box->shapes, own.shapes.items[0]);
    if (own.low < box->low) box->low = own.low;
    if (own.high > box->high) box->high = own.high;
    return;
  }
  APPEND(kernel->arena, *boxes, own);
}

static bool has_every_field(const Box *box) {
  int64_t step = step_of(&box->shapes.items[0], box->shapes.items[0].run);
  unsigned fields = 0;
  if (box->high - box->low + 1 != step) return false;
  for (int i = 0; i < box->shapes.count; i++)
    fields |= 1U << (box->shapes.items[i].constant - box->low);
  return fields == (1U << step) - 1;
}

// Its loads will come before the whole anchor, or its stores after.
static bool keeps_order(Kernel *kernel, const Box *box) {
  Nodes statements = collect_within(kernel->arena, anchor_of(&box->shapes.items[0]));
  int seen = 0;
  for (int i = 0; i < statements.count; i++) {
    const Node *other = statements.items[i];
    if (seen < box->shapes.count && other == box->shapes.items[seen].access) {
      seen++;
    } else if (is_access(other) && may_share_memory(other->operands[0], tensor_of(box))) {
      if (writes(box) ? seen > 0 : has_trait(other, WRITES) && seen < box->shapes.count)
        return false;
    }
  }
  return true;
}

static Boxes find_boxes(Kernel *kernel, const Node *owner, int64_t least_store_step) {
  Nodes statements = collect_statements(kernel->arena, owner->regions[0]);
  Boxes boxes = {0};
  for (int i = 0; i < statements.count; i++) {
    Box own = open_box(kernel, statements.items[i], least_store_step);
    if (own.shapes.count) add_to_boxes(kernel, &boxes, own);
  }
  return boxes;
}

static int64_t room_in(Kernel *kernel, const Target *target, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  int64_t room = target->shared_bytes - SPARE_BYTES;
  for (int i = 0; i < statements.count; i++) {
    const Node *node = statements.items[i];
    if (node->operation == IR_ARRAY && !is_private(node)) room -= array_bytes(node);
    // Each thread leaves a scan's total there.
    for (int part = 0; node->operation == IR_SCAN && part < node->combiner->count; part++)
      room -= (int64_t)stage->stage->threads * type_bytes(node->operands[part]->buffer->element);
  }
  return room;
}

static Boxes keep_possible(Kernel *kernel, const Target *target, const Node *stage, Boxes boxes) {
  int64_t room = room_in(kernel, target, stage);
  Boxes chosen = {0};
  for (int i = 0; i < boxes.count; i++) {
    const Box *box = &boxes.items[i];
    int64_t bytes = box_bytes(target, box);
    if (bytes > room || bytes > (int64_t)MOST_PER_THREAD * stage->stage->threads ||
        (!tensor_of(box)->buffer->read_only && !(has_every_field(box) && keeps_order(kernel, box))))
      continue;
    room -= bytes;
    APPEND(kernel->arena, chosen, *box);
  }
  return chosen;
}

void stage_boxes(Kernel *kernel, const Target *target, const Node *stage) {
  Boxes boxes = keep_possible(kernel, target, stage, find_boxes(kernel, stage, 2));
  for (int i = 0; i < boxes.count; i++) move_to_shared(kernel, target, &boxes.items[i]);
}

bool stage_all_stores(Kernel *kernel, const Target *target, const Node *axis) {
  Boxes boxes = find_boxes(kernel, axis, 1);
  if (keep_possible(kernel, target, stage_around(axis), boxes).count < boxes.count) return false;
  for (int i = 0; i < boxes.count; i++) move_to_shared(kernel, target, &boxes.items[i]);
  return true;
}
