#include "compiler/passes/tiles/traffic.h"

#include <math.h>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/slope.h"
#include "compiler/ir/rewrite.h"

bool may_move_wide(const Node *statement) {
  if (statement->operation != IR_LOAD && statement->operation != IR_STORE) return false;
  const Buffer *buffer = statement->operands[0]->buffer;
  return (buffer->space == SPACE_GLOBAL || buffer->space == SPACE_SHARED) &&
         buffer->element != TYPE_BOOL;
}

int element_bytes(const Node *access) { return type_bytes(access->operands[0]->buffer->element); }

static double bytes_moved(Kernel *kernel, const Node *access) {
  Node *offset = access_offset(kernel, access);
  double bytes = element_bytes(access);
  for (const Node *owner = owner_of(access);
       !runs(owner, RUNS_ON_GRID) && owner->operation != IR_STAGE; owner = owner_of(owner)) {
    if (owner->operation != IR_FOR || !varies_within(offset, owner)) continue;
    enum { TYPICAL_TRIPS = 16 };
    bool is_open_ended = !runs(owner, RUNS_AS_AXIS) && loop_bound(owner) > TYPICAL_TRIPS;
    bytes *= is_open_ended ? TYPICAL_TRIPS : (double)loop_bound(owner);
  }
  return access->operands[0]->buffer->space == SPACE_SHARED ? bytes / 8 : bytes;
}

static Nodes accesses_in(Kernel *kernel, const Node *axis) {
  Nodes statements = collect_statements(kernel->arena, axis->regions[0]), accesses = {0};
  for (int i = 0; i < statements.count; i++) {
    if (may_move_wide(statements.items[i])) APPEND(kernel->arena, accesses, statements.items[i]);
  }
  return accesses;
}

double bytes_moved_in(Kernel *kernel, const Node *axis) {
  Nodes accesses = accesses_in(kernel, axis);
  double bytes = 0;
  for (int i = 0; i < accesses.count; i++) bytes += bytes_moved(kernel, accesses.items[i]);
  return bytes;
}

static bool is_computed(Node *node, void *unused) {
  (void)unused;
  return !has_trait(node, PURE) && node->operation != IR_FOR && stage_around(node);
}

bool is_reread(Kernel *kernel, const Node *access) {
  Node *offset = access_offset(kernel, access);
  Nodes grid = grid_loops(kernel, stage_around(access));
  for (int i = 0; i < grid.count; i++) {
    if (loop_bound(grid.items[i]) > 1 && !depends_on(offset, grid.items[i]))
      return !find_operand(offset, is_computed, NULL);
  }
  return false;
}

static double slope_of(Kernel *kernel, const Node *access, const Node *axis) {
  return slope_along(kernel, access_offset(kernel, access), axis, NULL);
}

static bool is_near(double slope) { return slope != 0 && fabs(slope) <= LONGEST_RECORD; }

static double contiguous_bytes(Kernel *kernel, const Node *access, double slope) {
  return is_near(slope) ? bytes_moved(kernel, access) * fmin(fabs(slope), 1 / fabs(slope)) : 0;
}

Flow flow_along(Kernel *kernel, const Node *axis) {
  Flow flow = {0, 1};
  Nodes accesses = accesses_in(kernel, axis);
  for (int i = 0; i < accesses.count; i++) {
    const Node *access = accesses.items[i];
    double bytes = contiguous_bytes(kernel, access, slope_of(kernel, access, axis));
    flow.bytes += bytes;
    if (bytes > 0 && axis_around(access) == axis && element_bytes(access) > flow.element_bytes)
      flow.element_bytes = element_bytes(access);
  }
  return flow;
}

bool leads(const Node *axis, double bytes, const Node *outer, double outer_bytes) {
  bool asked = axis->loop->vector > 1, outer_asked = outer->loop->vector > 1;
  return asked == outer_asked ? bytes >= outer_bytes : asked;
}

Node *contiguous_axis(Kernel *kernel, Node *innermost) {
  Node *best = innermost;
  double most = flow_along(kernel, best).bytes;
  for (Node *outer = axis_around(innermost); outer; outer = axis_around(outer)) {
    double bytes = flow_along(kernel, outer).bytes;
    if (leads(best, most, outer, bytes)) continue;
    best = outer;
    most = bytes;
  }
  return best;
}

Node *offset_of_vector(Kernel *kernel, const Node *access, const Node *axis, int vector) {
  Range range = {0, axis->range.high, __builtin_ctz((unsigned)vector)};
  return substitute(kernel, access_offset(kernel, access), axis,
                    make_leaf(kernel, IR_THREAD_INDEX, TYPE_I64, 0, range));
}

// The fewest steps that move it by a whole number of the widest accesses.
static int vector_for(const Target *target, const Node *access, double slope) {
  enum { LONGEST = 32 };
  int vector = 1;
  while (vector < LONGEST &&
         fmod(vector * slope * element_bytes(access), target->widest_access) != 0)
    vector *= 2;
  return vector;
}

// A load can start anywhere in an aligned line, as its neighbours' loads fill that up.
static bool can_be_aligned(Kernel *kernel, const Target *target, const Node *access,
                           const Node *axis, int vector, bool may_assume) {
  double slope = slope_of(kernel, access, axis);
  if (access->operands[0]->buffer->margin) return true;
  Node *offset = offset_of_vector(kernel, access, axis, vector);
  if (access->operation == IR_LOAD) offset = without_constant(kernel, offset, NULL);
  int width = target->widest_access / element_bytes(access);
  while (width > 1 && width > vector * slope) width /= 2;
  Node *condition = alignment_condition(kernel, access->operands[0], offset, width);
  return may_assume ? is_typical(kernel, condition) : is_integer_constant(condition, true);
}

// Of the accesses that move most bytes, and to or from the slowest memory.
static int rank_of(Kernel *kernel, const Node *access) {
  return access->operands[0]->buffer->space == SPACE_SHARED ? 1 : is_reread(kernel, access) ? 2 : 3;
}

// Each vector of fused rows costs divisions, which is more than a load loses by coming in halves.
static bool may_come_in_halves(Kernel *kernel, const Node *access, const Node *axis) {
  Nodes rows = {0};
  double slope = slope_along(kernel, access_offset(kernel, access), axis, &rows);
  return access->operation == IR_LOAD && slope == 2 && rows.count;
}

int best_vector(Kernel *kernel, const Target *target, const Node *axis, bool may_assume) {
  Nodes accesses = accesses_in(kernel, axis);
  double total = flow_along(kernel, axis).bytes;
  int best = 1, best_rank = 0, regular = 0, gathers = 0, bytes = 1;
  for (int i = 0; i < accesses.count; i++) {
    const Node *access = accesses.items[i];
    double slope = slope_of(kernel, access, axis);
    gathers += isnan(slope) && access->operands[0]->buffer->space == SPACE_GLOBAL;
    regular += is_near(slope);
    if (!is_near(slope) || slope < 0 || 16 * bytes_moved(kernel, access) < total) continue;
    int vector = vector_for(target, access, may_come_in_halves(kernel, access, axis) ? 1 : slope);
    int rank = rank_of(kernel, access);
    bool stores_fields = access->operation == IR_STORE && slope > 1;
    while (vector > 1 &&
           (stores_fields || !can_be_aligned(kernel, target, access, axis, vector, may_assume)))
      vector /= 2;
    if (stores_fields) rank = 3;
    if (rank < best_rank || (rank == best_rank && vector >= best)) continue;
    best = vector;
    best_rank = rank;
    bytes = element_bytes(access);
  }
  // Lanes that gather do best close together.
  while (gathers > regular && best * bytes > 8 && best > 1) best /= 2;
  return best;
}

bool overlaps_along(Kernel *kernel, const Node *axis) {
  Nodes accesses = accesses_in(kernel, axis);
  NodeMap read = {0};
  for (int i = 0; i < accesses.count; i++) {
    const Node *load = accesses.items[i];
    if (load->operation == IR_LOAD)
      map_put(kernel->arena, &read, access_offset(kernel, load), load->operands[0]);
  }
  for (int i = 0; i < accesses.count; i++) {
    const Node *load = accesses.items[i];
    Node *offset = access_offset(kernel, load);
    Node *next = substitute(kernel, offset, axis, make_with(kernel, IR_ADD, (Node *)axis, 1));
    next = multiplied_out(kernel, next);
    if (next != offset && map_get(&read, next) == load->operands[0]) return true;
  }
  return false;
}
