// Each nest of axes is laid out as a whole, the one that moves the most bytes first. Lanes go along
// the axis that is contiguous in memory, so that accesses coalesce. Warps go to axes that are not
// reduced, so that reductions stay inside a warp. The innermost axis takes whatever is left, padded
// if need be, so that no two threads hold the same element of it.
#include "compiler/passes/tiles/layouts.h"

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

enum {

  LONGEST_RECORD = 16,      // in elements: a stride up to this still shares cache lines
  VECTORS_TO_AMORTISE = 4,  // in each thread, before a reduction spreads over more lanes
};

typedef struct {
  Node *loop;
  double score;  // bytes moved contiguously along it
  int element_bytes, vector, lanes;
  int64_t remaining;  // elements for each thread, in vectors
  Layout warps;
} Share;

typedef struct {
  Share shares[MAX_AXES];  // the contiguous axis first
  int count;
  Share *innermost;
  int lanes;  // not yet given
  Layout warps;
} Nest;

bool may_move_wide(const Node *statement) {
  if (statement->operation != IR_LOAD && statement->operation != IR_STORE) return false;
  const Buffer *buffer = statement->operands[0]->buffer;
  return (buffer->space == SPACE_GLOBAL || buffer->space == SPACE_SHARED) &&
         buffer->element != TYPE_BOOL;
}

int widest_for(const Target *target, const Node *access, int vector) {
  int widest = target->widest_access / type_bytes(access->operands[0]->buffer->element);
  int power_of_two = vector & -vector;
  return power_of_two < widest ? power_of_two : widest;
}

static bool takes(const Layout *layout, Digit prime) {
  for (int i = 0; i < layout->count; i++) {
    Digit digit = layout->digits[i];
    if (digit.source == prime.source && digit.stride <= prime.stride &&
        prime.stride < digit.stride * digit.size) {
      return true;
    }
  }
  return false;
}

Layout free_digits(DigitSource source, int count, Nodes axes) {
  Layout free = {0};
  for (Digit prime = {source, 2, 1}; prime.stride < count; prime.stride *= prime.size) {
    while (count / prime.stride % prime.size) prime.size++;
    bool is_taken = false;
    for (int i = 0; i < axes.count; i++) is_taken |= takes(&axes.items[i]->loop->layout, prime);
    if (!is_taken) free.digits[free.count++] = prime;
  }
  return free;
}

static double bytes_moved(Kernel *kernel, const Node *access) {
  Node *offset = access_offset(kernel, access);
  double bytes = type_bytes(access->operands[0]->buffer->element);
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

static Share score_axis(Kernel *kernel, Node *axis) {
  Share share = {axis, .element_bytes = 1, .vector = 1, .lanes = 1, .remaining = loop_bound(axis)};
  Nodes accesses = accesses_in(kernel, axis);
  for (int i = 0; i < accesses.count; i++) {
    const Node *access = accesses.items[i];
    const Node *stride = stride_along(kernel, access_offset(kernel, access), axis);
    if (!stride || !is_constant(stride) || !stride->number) continue;
    int64_t step = integer_of(stride);
    if (step < -LONGEST_RECORD || step > LONGEST_RECORD) continue;
    share.score += bytes_moved(kernel, access) / (double)(step < 0 ? -step : step);
    int bytes = type_bytes(access->operands[0]->buffer->element);
    if (axis_around(access) == axis && bytes > share.element_bytes) share.element_bytes = bytes;
  }
  return share;
}

// The widest element among the accesses that move most of the bytes along the axis; 0 for none.
static int vector_element_bytes(Kernel *kernel, const Share *share) {
  Nodes accesses = accesses_in(kernel, share->loop);
  int widest = 0;
  for (int i = 0; i < accesses.count; i++) {
    const Node *access = accesses.items[i];
    int bytes = type_bytes(access->operands[0]->buffer->element);
    if (bytes <= widest || 16 * bytes_moved(kernel, access) < share->score) continue;
    if (!is_integer_constant(alignment_condition(kernel, access, share->loop, 2), false))
      widest = bytes;
  }
  return widest;
}

static void choose_vector(Kernel *kernel, const Target *target, Nest *nest, bool wide) {
  Share *share = &nest->shares[0];
  int bytes = vector_element_bytes(kernel, share);
  int64_t asked = share->loop->loop->vector, elements = 1;
  if (bytes) share->element_bytes = bytes;
  if (bytes && !wide) return;
  for (int i = 0; i < nest->count; i++) elements *= nest->shares[i].remaining;
  int64_t vector = bytes ? target->widest_access / bytes : 1;
  int64_t threads = (int64_t)nest->lanes * layout_extent(&nest->warps);
  while (vector > 1 && (share->remaining % vector || vector * threads > elements)) vector /= 2;
  if (asked > 1) vector = asked < share->remaining ? asked : share->remaining;
  enum { LONGEST_VECTOR = 64 };
  share->vector = vector < LONGEST_VECTOR ? (int)vector : LONGEST_VECTOR;
  share->remaining = (share->remaining + share->vector - 1) / share->vector;
}

static bool is_reduced(const Share *share) { return share->loop->loop->carries != CARRIES_NOTHING; }

// Whether spreading it over `size` times the threads would idle at most a fifth of them.
static bool has_room(const Share *share, int size) {
  return 4 * ((share->remaining + size - 1) / size * size) <= 5 * share->remaining;
}

static void give_lane(Nest *nest, Share *share) {
  nest->lanes /= 2;
  share->lanes *= 2;
  share->remaining = (share->remaining + 1) / 2;
}

static void give_warps(Nest *nest, Share *share, int position) {
  Digit digit = nest->warps.digits[position];
  layout_append(&share->warps, digit);
  share->remaining = (share->remaining + digit.size - 1) / digit.size;
  for (int i = position + 1; i < nest->warps.count; i++)
    nest->warps.digits[i - 1] = nest->warps.digits[i];
  nest->warps.count--;
}

static void offer(Nest *nest, DigitSource source, bool to_reduced) {
  for (int i = 0; i < nest->count; i++) {
    Share *share = &nest->shares[i];
    if (is_reduced(share) != to_reduced) continue;
    while (source == FROM_LANE && nest->lanes > 1 && has_room(share, 2)) give_lane(nest, share);
    for (int j = 0; source == FROM_WARP && j < nest->warps.count; j++) {
      if (has_room(share, nest->warps.digits[j].size)) give_warps(nest, share, j--);
    }
  }
}

static Share *neediest(Nest *nest) {
  Share *most = nest->innermost;
  for (int i = 0; i < nest->count; i++) {
    if (nest->shares[i].remaining > most->remaining) most = &nest->shares[i];
  }
  return most;
}

static void share_threads(const Target *target, Nest *nest) {
  Share *contiguous = &nest->shares[0];
  while (nest->lanes > 1 && has_room(contiguous, 2)) {
    bool fills_line =
        contiguous->lanes * contiguous->vector * contiguous->element_bytes >= target->line_bytes;
    if (is_reduced(contiguous) && fills_line && contiguous->remaining <= VECTORS_TO_AMORTISE) break;
    give_lane(nest, contiguous);
  }
  for (int to_reduced = 0; to_reduced < 2; to_reduced++) {
    offer(nest, to_reduced ? FROM_LANE : FROM_WARP, to_reduced);
    offer(nest, to_reduced ? FROM_WARP : FROM_LANE, to_reduced);
  }
  while (nest->lanes > 1) give_lane(nest, neediest(nest));
  while (nest->warps.count) give_warps(nest, neediest(nest), 0);
}

static bool goes_before(const Share *share, const Share *other) {
  bool asked = share->loop->loop->vector > 1, other_asked = other->loop->loop->vector > 1;
  return asked == other_asked ? share->score >= other->score : asked;
}

static void lay_out_nest(Kernel *kernel, const Target *target, const Node *stage, Node *innermost,
                         bool wide) {
  Nodes axes = axes_around(kernel->arena, innermost);
  APPEND(kernel->arena, axes, innermost);
  Layout lanes = free_digits(FROM_LANE, target->warp_width, axes);
  Nest nest = {.lanes = layout_extent(&lanes),
               .warps = free_digits(FROM_WARP, stage->stage->threads / target->warp_width, axes)};
  for (int i = 0; i < axes.count; i++) {
    if (axes.items[i]->loop->layout.count) continue;
    Share share = score_axis(kernel, axes.items[i]);
    int at = nest.count++;
    for (; at > 0 && goes_before(&share, &nest.shares[at - 1]); at--)
      nest.shares[at] = nest.shares[at - 1];
    nest.shares[at] = share;
    nest.innermost = &nest.shares[at];
  }
  choose_vector(kernel, target, &nest, wide);
  share_threads(target, &nest);
  const Digit *lane = lanes.digits;
  for (int i = 0; i < nest.count; i++) {
    const Share *share = &nest.shares[i];
    Layout *layout = &share->loop->loop->layout;
    layout_append(layout, (Digit){FROM_REGISTER, share->vector, 1});
    for (int given = 1; given < share->lanes; given *= 2) layout_append(layout, *lane++);
    for (int j = 0; j < share->warps.count; j++) layout_append(layout, share->warps.digits[j]);
    layout_append(layout, (Digit){FROM_REGISTER, (int)share->remaining, share->vector});
  }
}

void assign_layouts(Kernel *kernel, const Target *target, const Node *stage, bool wide) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]), innermost = {0};
  double *weights = NEW_ARRAY(kernel->arena, double, statements.count);
  for (int i = 0; i < statements.count; i++) {
    Node *axis = statements.items[i];
    if (!runs(axis, RUNS_AS_AXIS) || holds_axis(axis->regions[0])) continue;
    Nodes accesses = accesses_in(kernel, axis);
    double weight = 0;
    for (int j = 0; j < accesses.count; j++) weight += bytes_moved(kernel, accesses.items[j]);
    APPEND(kernel->arena, innermost, axis);
    int at = innermost.count - 1;
    for (; at > 0 && weight > weights[at - 1]; at--) {
      innermost.items[at] = innermost.items[at - 1];
      weights[at] = weights[at - 1];
    }
    innermost.items[at] = axis;
    weights[at] = weight;
  }
  for (int i = 0; i < innermost.count; i++)
    lay_out_nest(kernel, target, stage, innermost.items[i], wide);
}
