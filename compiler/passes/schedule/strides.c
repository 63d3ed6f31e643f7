#include "compiler/passes/schedule/strides.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

enum {
  LONGEST_RECORD = 16,  // elements
  // Distances within one axis. A constant step counts twice.
  UNEVEN = 3,
  FAR = 1 << 20,
  INDIRECT = 2 * FAR,
  NEXT_AXIS = 4 * FAR,
};

bool is_long_loop(Kernel *kernel, const Node *node) {
  if (node->operation != IR_FOR) return false;
  Node *count = count_of_loop(kernel, node);
  return count->range.high > (is_constant(count) ? SMALL_LOOP : 1);
}

// Sets of the loops around a place have a bit for each depth.
static uint64_t loops_around(const Node *statement) {
  uint64_t loops = 0;
  for (const Node *owner = owner_of(statement); owner; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR) loops = loops << 1 | 1;
  }
  return loops;
}

static uint64_t bit_of(const Node *loop) { return loops_around(loop) + 1; }

static uint64_t loops_moving(Strides *strides, const Node *node) {
  if (is_constant(node) || node->operation == IR_TENSOR) return 0;
  uint64_t *loops = map_get(&strides->dependences, node);
  if (loops) return *loops;
  loops = NEW(strides->kernel->arena, uint64_t);
  if (node->operation == IR_FOR) {
    *loops = bit_of(node) | loops_moving(strides, node->operands[0]);
  } else if (node->operation == IR_ARRAY) {
    *loops = loops_around(node);
  } else if (is_access(node) && (node->operation != IR_LOAD || is_private(node->operands[0])) &&
             access_rank(node) == 0) {
    *loops = loops_around(node);
  } else {
    for (int i = 0; i < node->operand_count; i++)
      *loops |= loops_moving(strides, node->operands[i]);
    for (int i = 0; node->operation == IR_IF && i < 2; i++)
      *loops |= loops_moving(strides, node->regions[i]->last);
  }
  map_put(strides->kernel->arena, &strides->dependences, node, loops);
  return *loops;
}

// Through loads and the starts of inner ranges too.
static bool moves_with(Strides *strides, Node *value, const Node *loop) {
  return (loops_moving(strides, value) & bit_of(loop)) != 0;
}

// Counts the axes from the innermost in memory; the same mapping takes them back.
static int axis_at(const Node *buffer, int place) {
  int last = buffer->buffer->rank - 1;
  bool is_column_major = buffer->operation == IR_TENSOR &&
                         is_integer_constant(tensor_stride(buffer, 0), 1) &&
                         !is_integer_constant(tensor_stride(buffer, last), 1);
  return is_column_major ? place : last - place;
}

int axis_along(Strides *strides, const Node *access, const Node *loop) {
  for (int place = 0; place < access_rank(access); place++) {
    int axis = axis_at(access->operands[0], place);
    if (moves_with(strides, access_indices(access)[axis], loop)) return axis;
  }
  return -1;
}

static int64_t magnitude(const Node *node) {
  if (!node || !is_constant(node) || integer_of(node) <= -FAR / 2 || integer_of(node) >= FAR / 2)
    return 0;
  return integer_of(node) < 0 ? -integer_of(node) : integer_of(node);
}

int64_t step_along(Strides *strides, const Node *access, const Node *loop) {
  int axis = axis_along(strides, access, loop);
  if (axis < 0) return 0;
  return magnitude(stride_along(strides->kernel, access_indices(access)[axis], loop)) *
         magnitude(loop->operands[2]);
}

int64_t distance_along(Strides *strides, const Node *access, const Node *loop) {
  int axis = axis_along(strides, access, loop);
  if (axis < 0) return STILL;
  Node *index = access_indices(access)[axis];
  int64_t step = step_along(strides, access, loop), within = FAR;
  if (!depends_on(index, loop)) {
    within = INDIRECT;
  } else if (step && step < FAR / 2) {
    within = 2 * step;
  } else if (!stride_along(strides->kernel, index, loop)) {
    within = UNEVEN;
  }
  return (int64_t)axis_at(access->operands[0], axis) * NEXT_AXIS + within;
}

// The 8 of `k / 8` or `k >> 3`, where iterations share a word.
static int64_t divisor_of(const Node *index) {
  if (index->operand_count != 2) return 1;
  int64_t constant = magnitude(index->operands[1]);
  if (index->operation == IR_SHR && constant < 32) return (int64_t)1 << constant;
  return index->operation == IR_DIV && constant ? constant : 1;
}

int64_t bits_along(Strides *strides, const Node *access, const Node *nearest) {
  const Node *buffer = access->operands[0];
  int axis = axis_along(strides, access, nearest);
  int64_t step = step_along(strides, access, nearest), elements = step ? step : 1;
  for (int place = 0; axis_at(buffer, place) != axis && elements <= LONGEST_RECORD; place++) {
    int64_t extent = magnitude(buffer_extent(buffer, axis_at(buffer, place)));
    elements *= extent ? extent : 1;
  }
  if (elements > LONGEST_RECORD) elements = LONGEST_RECORD;
  int64_t bits = 8 * elements * type_bytes(buffer->buffer->element);
  return bits / divisor_of(access_indices(access)[axis]);
}
