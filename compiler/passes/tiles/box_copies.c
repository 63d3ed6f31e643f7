// Gives a box its shared array, and the axes that fill or drain it.
//   before:  axis n in count { load x, start + n }
//   after:   axis j in body { box[place + j] = x[first + j] }     whole aligned vectors
//            axis e in 2 * vector { box[lead + k] = x[start + k] }  the head and the tail
//            axis n in count { load box, lead + n }
// A run lies `lead` elements into its row, so that both memories are aligned at the same elements.
// A turned run starts its row instead, and rows are an odd number of banks apart.
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/tiles/boxes.h"
#include "compiler/passes/tiles/views.h"

enum { BANK_BYTES = 4 };

typedef struct {
  Kernel *kernel;
  const Box *box;
  const Shape *first;
  Node *shared;
  View view;
  int vector;
} Staging;

static Type element_of(const Box *box) {
  return box->shapes.items[0].access->operands[0]->buffer->element;
}

static int64_t longest_run(const Box *box) {
  const Shape *shape = &box->shapes.items[0];
  int64_t steps = loop_bound(shape->axes.items[shape->run]) - 1;
  return steps * integer_of(shape->strides[shape->run]) + box->high - box->low + 1;
}

static int64_t pitch_of(const Target *target, const Box *box) {
  int bytes = type_bytes(element_of(box));
  int64_t vector = target->widest_access / bytes,
          bank = bytes < BANK_BYTES ? BANK_BYTES / bytes : 1;
  if (box->turned) return ((longest_run(box) + bank - 1) / bank | 1) * bank;
  return (longest_run(box) + 2 * vector - 2) / vector * vector;
}

int64_t box_bytes(const Target *target, const Box *box) {
  const Shape *shape = &box->shapes.items[0];
  int64_t bytes = pitch_of(target, box) * type_bytes(element_of(box));
  for (int i = 0; i < shape->axes.count; i++) {
    if (i != shape->run) bytes *= loop_bound(shape->axes.items[i]);
  }
  return bytes;
}

// Where in the view the run of these elements of the axes starts.
static Node *start_of(const Staging *staging, Node *const *axes) {
  Kernel *kernel = staging->kernel;
  const Shape *shape = staging->first;
  Node *start = make_with(kernel, IR_ADD, make_add(kernel, staging->view.skew, shape->origin),
                          staging->box->low);
  for (int i = shape->anchor; i < shape->axes.count; i++) {
    if (i != shape->run)
      start = make_add(kernel, start, make_mul(kernel, axes[i], shape->strides[i]));
  }
  return start;
}

static Node *lead_of(const Staging *staging, Node *start) {
  return make_with(staging->kernel, IR_AND, start, staging->box->turned ? 0 : staging->vector - 1);
}

static Node **shared_indices(const Staging *staging, Node *const *axes, Node *position) {
  const Shape *shape = staging->first;
  Node **indices = NEW_ARRAY(staging->kernel->arena, Node *, shape->axes.count);
  for (int i = 0, at = 0; i < shape->axes.count; i++) {
    if (i != shape->run) indices[at++] = axes[i];
  }
  indices[shape->axes.count - 1] = position;
  return indices;
}

static Node *open_axis(Builder *builder, const Node *model, Node *count, int64_t vector) {
  Loop loop = {.name = model->loop->name,
               .over_block = true,
               .may_be_empty = true,
               .vector = vector,
               .runs = RUNS_AS_AXIS};
  Node *axis = build_counted(builder, count, &loop);
  *builder = builder_in(builder, axis->regions[0]);
  return axis;
}

static void build_move(const Staging *staging, Builder *builder, Node **indices, Node *offset) {
  if (staging->first->access->operation == IR_STORE) {
    build_store(builder, staging->view.tensor, &offset,
                build_load(builder, staging->shared, indices));
  } else {
    build_store(builder, staging->shared, indices,
                build_load(builder, staging->view.tensor, &offset));
  }
}

static Node *length_of(const Staging *staging) {
  Kernel *kernel = staging->kernel;
  const Shape *shape = staging->first;
  Node *count = loop_count(shape->axes.items[shape->run]), *step = shape->strides[shape->run];
  Node *length =
      make_with(kernel, IR_ADD, make_mul(kernel, make_with(kernel, IR_MAX, count, 0), step),
                staging->box->high - staging->box->low + 1 - integer_of(step));
  Node *zero = make_index(kernel, 0);
  return make_select(kernel, make_binary(kernel, IR_LT, zero, count), length, zero);
}

static void build_copy(const Staging *staging, Builder builder, bool of_edges) {
  Kernel *kernel = staging->kernel;
  const Shape *shape = staging->first;
  const Builder outside = builder;
  Node *axes[MAX_AXES];
  for (int i = 0; i < shape->axes.count; i++) {
    axes[i] = shape->axes.items[i];
    if (i >= shape->anchor && i != shape->run)
      axes[i] = open_axis(&builder, axes[i], loop_count(axes[i]), 0);
  }
  int64_t vector = staging->vector;
  Node *start = start_of(staging, axes), *length = length_of(staging),
       *lead = lead_of(staging, start);
  Node *head = make_with(kernel, IR_AND, make_unary(kernel, IR_NEG, start), vector - 1);
  Node *body = make_with(kernel, IR_MAX, make_sub(kernel, length, head), 0);
  body = make_with(kernel, IR_MIN, make_with(kernel, IR_AND, body, -vector),
                   longest_run(staging->box) & -vector);
  if (!of_edges) {
    Node *along = open_axis(&builder, axes[shape->run], body, vector);
    Node *place = staging->box->turned ? head : make_round_up(kernel, lead, staging->vector);
    build_move(staging, &builder, shared_indices(staging, axes, make_add(kernel, place, along)),
               make_add(kernel, make_round_up(kernel, start, staging->vector), along));
    return;
  }
  Node *edge = open_axis(&builder, axes[shape->run], make_index(kernel, 2 * vector), 0);
  Node *at = make_select(kernel, make_binary(kernel, IR_LT, edge, head), edge,
                         make_add(kernel, edge, body));
  builder = build_when(&builder, make_binary(kernel, IR_LT, at, length));
  build_move(staging, &builder, shared_indices(staging, axes, make_add(kernel, lead, at)),
             make_add(kernel, start, at));
  last_built(&outside)->loop->apart = true;
}

static void redirect(const Staging *staging, const Shape *shape) {
  Kernel *kernel = staging->kernel;
  Node *const *axes = shape->axes.items;
  Node *position = make_add(kernel, lead_of(staging, start_of(staging, axes)),
                            make_mul(kernel, axes[shape->run], shape->strides[shape->run]));
  position = make_with(kernel, IR_ADD, position, shape->constant - staging->box->low);
  redirect_access(kernel, shape->access, staging->shared, shared_indices(staging, axes, position));
}

void move_to_shared(Kernel *kernel, const Target *target, const Box *box) {
  const Shape *shape = &box->shapes.items[0];
  const Node *tensor = shape->access->operands[0];
  Node *anchor = shape->axes.items[shape->anchor], *bounds[MAX_AXES];
  bool reads = shape->access->operation == IR_LOAD;
  Staging staging = {kernel, box, shape,
                     .vector = target->widest_access / type_bytes(element_of(box))};
  staging.view = make_view(kernel, tensor, staging.vector, 0);
  for (int i = 0; i < shape->axes.count; i++)
    bounds[i] = make_index(kernel, loop_bound(shape->axes.items[i]));
  Buffer buffer = {tensor->buffer->name, element_of(box), shape->axes.count, .space = SPACE_SHARED};
  Builder top = builder_before(kernel, grid_body(stage_around(anchor))->first);
  staging.shared =
      build_array(&top, new_buffer(kernel, buffer),
                  shared_indices(&staging, bounds, make_index(kernel, pitch_of(target, box))));
  Builder builder = reads ? builder_before(kernel, anchor) : builder_after(kernel, anchor);
  builder.span = shape->access->span;
  build_copy(&staging, builder, false);
  build_copy(&staging, builder, true);
  for (int i = 0; i < box->shapes.count; i++) redirect(&staging, &box->shapes.items[i]);
}
