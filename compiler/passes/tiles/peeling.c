#include "compiler/passes/tiles/peeling.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/tiles/boxes.h"
#include "compiler/passes/tiles/traffic.h"
#include "compiler/passes/tiles/views.h"

enum { NARROW_BYTES = 2, FEWEST_VECTORS = 8 };

// An access that moves by a constant along its axis, from a start that the axis does not change.
typedef struct {
  Node *access, *start;
  int64_t step;
} Stream;

typedef struct {
  Kernel *kernel;
  const Target *target;
  bool loads_in_step;
  Nodes twins;
  int vector;
  Stream leader;  // which the body is aligned for
  NodeMap views;
  Node *head, *body, *first, *condition;  // `first` is the leader's index in its view
} Row;

static bool is_to_tensor(const Node *access) {
  return may_move_wide(access) && access->operands[0]->operation == IR_TENSOR &&
         !access->operands[0]->buffer->whole;
}

// Its step is 0 if there is none.
static Stream stream_of(Kernel *kernel, Node *access, const Node *axis) {
  Node *offset = access_offset(kernel, access), *stride = stride_along(kernel, offset, axis);
  Node *start = substitute(kernel, offset, axis, make_index(kernel, 0));
  bool is_regular = stride && is_constant(stride) && integer_of(stride) > 0 &&
                    integer_of(stride) <= LONGEST_RECORD && !varies_within(start, axis) &&
                    is_host_value(tensor_address(access->operands[0]));
  return (Stream){access, multiplied_out(kernel, start), is_regular ? integer_of(stride) : 0};
}

static bool is_in_step(const Row *row, Stream stream) {
  return row->leader.access && stream.step == 1 && stream.start == row->leader.start;
}

// False if the axis cannot be cut, or would gain nothing.
static bool survey_axis(Row *row, const Node *axis, int *widest, bool *is_narrow_row) {
  Nodes statements = collect_statements(row->kernel->arena, axis->regions[0]);
  if (axis->loop->carries > CARRIES_REDUCTION || holds_loop(axis->regions[0])) return false;
  for (int i = 0; i < statements.count; i++) {
    Node *access = statements.items[i];
    if (!is_access(access) || is_inside(access->operands[0], axis)) continue;
    const Buffer *buffer = access->operands[0]->buffer;
    if (buffer->dealt || buffer->whole ||
        (buffer->space == SPACE_SHARED && access->operation != IR_ATOMIC))
      return false;
    if (!is_to_tensor(access)) continue;
    Stream stream = stream_of(row->kernel, access, axis);
    bool stores = access->operation == IR_STORE;
    bool leads = !row->leader.access || (stores && row->leader.access->operation == IR_LOAD);
    if (!stores && (!stream.step || is_reread(row->kernel, access))) continue;
    if (stream.step == 1 && leads) row->leader = stream;
    if (stores && !is_in_step(row, stream)) return false;
    if (element_bytes(access) > *widest) *widest = element_bytes(access);
    *is_narrow_row |= element_bytes(access) <= NARROW_BYTES;
  }
  return true;
}

static bool is_unknown_before(Node *node, void *first) {
  if (has_trait(node, PURE)) return false;
  for (const Node *seen = first; seen; seen = seen->previous ? seen->previous : owner_of(seen)) {
    if (seen == node && seen != first) return false;
  }
  return true;
}

static bool survey_row(Row *row) {
  int widest = 1;
  bool is_narrow_row = false;
  for (int i = 0; i < row->twins.count; i++) {
    if (!survey_axis(row, row->twins.items[i], &widest, &is_narrow_row)) return false;
  }
  Node *axis = row->twins.items[0];
  row->vector = row->target->widest_access / widest;
  int64_t elements = loop_bound(axis);
  for (const Node *outer = axis_around(axis); outer; outer = axis_around(outer))
    elements *= loop_bound(outer);
  return is_narrow_row && loop_bound(axis) >= (int64_t)FEWEST_VECTORS * row->vector &&
         elements >= (int64_t)row->vector * stage_around(axis)->stage->threads &&
         (!row->leader.access || !find_operand(row->leader.start, is_unknown_before, axis));
}

static const View *view_of(Row *row, const Node *tensor) {
  View *view = map_get(&row->views, tensor);
  if (view) return view;
  int widest = row->target->widest_access / type_bytes(tensor->buffer->element);
  int width = row->vector < widest ? row->vector : widest,
      bytes = width * type_bytes(tensor->buffer->element);
  bool has_margins = tensor->buffer->read_only && bytes >= 4 && bytes / width <= 4;
  view = NEW(row->kernel->arena, View);
  *view = make_view(row->kernel, tensor, width, has_margins ? width : 0);
  map_put(row->kernel->arena, &row->views, tensor, view);
  return view;
}

// `access` is the copy of `stream` that is made for element `position` of the row.
static void redirect(Row *row, Stream stream, Node *access, Node *position, Node *in_body) {
  Kernel *kernel = row->kernel;
  const Node *tensor = access->operands[0];
  bool stores = access->operation == IR_STORE;
  bool may_assume = stores || (row->loads_in_step && !is_reread(kernel, stream.access) &&
                               element_bytes(access) * row->vector <= row->target->widest_access);
  bool is_aligned =
      is_in_step(row, stream) && (may_assume || tensor == row->leader.access->operands[0]);
  // Only a load that every element makes is sure to have neighbours.
  bool has_margins =
      tensor->buffer->read_only && stream.step && runs(owner_of(stream.access), RUNS_AS_AXIS);
  if (!is_aligned && !has_margins) return;
  const View *view = view_of(row, tensor);
  if (view->tensor->buffer->margin && !has_margins) return;
  Node *index = make_add(kernel, make_add(kernel, view->skew, stream.start),
                         make_with(kernel, IR_MUL, position, stream.step));
  if (is_aligned) {
    index = make_add(kernel, row->first, in_body);
    row->condition = make_and(kernel, row->condition,
                              make_binary(kernel, IR_EQ, view->skew,
                                          view_of(row, row->leader.access->operands[0])->skew));
  }
  redirect_access(kernel, access, view->tensor, &index);
}

static void copy_body(Row *row, Builder builder, const Node *axis, Node *position, Node *in_body) {
  Rewriter rewriter = {.builder = builder};
  rewriter_bind(&rewriter, axis, position);
  rewrite_statements(&rewriter, axis->regions[0]);
  Nodes statements = collect_statements(row->kernel->arena, axis->regions[0]);
  for (int i = 0; in_body && i < statements.count; i++) {
    Node *access = statements.items[i], *copy = map_get(&rewriter.bound, access);
    if (copy && is_to_tensor(access))
      redirect(row, stream_of(row->kernel, access, axis), copy, position, in_body);
  }
}

static void peel_axis(Row *row, Node *axis) {
  Kernel *kernel = row->kernel;
  Builder builder = builder_before(kernel, axis);
  Loop loop = *axis->loop;
  loop.vector = row->vector;
  loop.may_be_empty = loop.seldom_full = true;
  Node *body = build_counted(&builder, row->body, &loop);
  copy_body(row, builder_in(&builder, body->regions[0]), axis, make_add(kernel, row->head, body),
            body);
  loop.vector = 0;
  loop.apart = true;
  Node *end = build_counted(&builder, make_index(kernel, (int64_t)4 * row->vector), &loop);
  Node *position = make_select(kernel, make_binary(kernel, IR_LT, end, row->head), end,
                               make_add(kernel, end, row->body));
  builder = builder_in(&builder, end->regions[0]);
  copy_body(row, build_when(&builder, make_binary(kernel, IR_LT, position, loop_count(axis))), axis,
            position, NULL);
  remove_statement(axis);
}

static void peel(Row *row) {
  Kernel *kernel = row->kernel;
  row->head = make_index(kernel, row->vector);
  if (row->leader.access) {
    Node *start =
        make_add(kernel, view_of(row, row->leader.access->operands[0])->skew, row->leader.start);
    row->first = make_with(kernel, IR_ADD, make_round_up(kernel, start, row->vector), row->vector);
    row->head =
        make_add(kernel, row->head,
                 make_with(kernel, IR_AND, make_unary(kernel, IR_NEG, start), row->vector - 1));
  }
  Node *left = make_with(kernel, IR_SUB,
                         make_sub(kernel, loop_count(row->twins.items[0]), row->head), row->vector);
  row->body = make_with(kernel, IR_AND, make_with(kernel, IR_MAX, left, 0), -row->vector);
  row->body = make_with(
      kernel, IR_MIN, row->body,
      loop_bound(row->twins.items[0]) / row->vector * row->vector - (int64_t)2 * row->vector);
  for (int i = 0; i < row->twins.count; i++) peel_axis(row, row->twins.items[i]);
}

// A scan takes a round of shuffles for each vector, so its threads keep their vectors at any
// address. It cannot be cut, but the boxes of its results can.
static bool keep_vectors(Kernel *kernel, const Target *target, Node *axis) {
  if (axis->loop->carries != CARRIES_SCAN || axis_around(axis)) return false;
  int vector = target->widest_access / flow_along(kernel, axis).element_bytes;
  int64_t threads = stage_around(axis)->stage->threads;
  if (vector < 2 || loop_bound(axis) % (vector * threads) ||
      !stage_all_stores(kernel, target, axis))
    return false;
  axis->loop->vector = vector;
  return true;
}

Node *peel_rows(Kernel *kernel, const Target *target, const Node *stage, bool loads_in_step) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  Node *condition = NULL;
  NodeMap seen = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *axis = statements.items[i];
    if (map_get(&seen, axis) || !are_twins(axis, axis)) continue;
    Row row = {kernel, target, loads_in_step,
               .condition = condition ? condition : make_bool(kernel, true)};
    for (Node *twin = axis; twin; twin = twin->next) {
      if (!are_twins(axis, twin)) continue;
      APPEND(kernel->arena, row.twins, twin);
      map_put(kernel->arena, &seen, twin, twin);
    }
    if (contiguous_axis(kernel, axis) != axis) continue;
    if (survey_row(&row)) {
      peel(&row);
    } else if (!keep_vectors(kernel, target, axis)) {
      continue;
    }
    condition = row.condition;
  }
  return condition;
}
