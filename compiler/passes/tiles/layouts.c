// Each nest of axes is laid out as a whole, the one that moves the most bytes first. Lanes go along
// the axis that is contiguous in memory, so that accesses coalesce. Warps go to axes that are not
// reduced, so that reductions stay inside a warp. The innermost axis takes whatever is left, padded
// if need be, so that no two threads hold the same element of it.
#include "compiler/passes/tiles/layouts.h"

#include "compiler/analysis/nest.h"
#include "compiler/ir/notation.h"
#include "compiler/passes/tiles/traffic.h"

enum { VECTORS_TO_AMORTISE = 4 };  // in each thread, before a reduction spreads over more lanes

typedef struct {
  Node *loop;
  double score;  // bytes moved contiguously along it
  bool is_reduced;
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

// Of the axes' digits, the lowest from `stride` up; or an empty one at `count`.
static Digit next_taken(DigitSource source, int count, Nodes axes, int stride) {
  Digit lowest = {source, 1, count};
  for (int i = 0; i < axes.count; i++) {
    const Layout *layout = &axes.items[i]->loop->layout;
    for (const Digit *digit = layout->digits; digit < layout->digits + layout->count; digit++) {
      if (digit->source == source && digit->stride >= stride && digit->stride < lowest.stride)
        lowest = *digit;
    }
  }
  return lowest;
}

Layout free_digits(DigitSource source, int count, Nodes axes) {
  Layout free = {0};
  for (int stride = 1; stride < count;) {
    Digit taken = next_taken(source, count, axes, stride);
    for (Digit prime = {source, 2, stride}; prime.stride < taken.stride;
         prime.stride *= prime.size) {
      while (taken.stride / prime.stride % prime.size) prime.size++;
      free.digits[free.count++] = prime;
    }
    stride = taken.stride * taken.size;
  }
  return free;
}

typedef struct {
  Kernel *kernel;
  const Target *target;
  const Node *stage;
  Nodes innermost;  // the axes, by falling weight
  bool may_assume;
} Planner;

static Share open_share(const Planner *planner, Node *axis) {
  Flow flow = flow_along(planner->kernel, axis);
  Share share = {axis,        flow.bytes, .element_bytes = flow.element_bytes,
                 .vector = 1, .lanes = 1, .remaining = loop_bound(axis)};
  share.is_reduced = axis->loop->carries != CARRIES_NOTHING;
  for (int i = 0; i < planner->innermost.count; i++) {
    const Node *other = planner->innermost.items[i];
    share.is_reduced |= other->loop->carries != CARRIES_NOTHING && are_twins(axis, other);
  }
  return share;
}

static void describe_vectors(Kernel *kernel, const Nest *nest, bool is_misaligned) {
  for (int i = 0; i < nest->count; i++) {
    const Node *axis = nest->shares[i].loop;
    if (axis->loop->vector <= 1) continue;
    if (i > 0)
      add_expected(kernel, axis->span, ANNOTATION_VECTORIZE,
                   "'%s' has no vectors: they go along '%s'", axis->loop->name,
                   nest->shares[0].loop->loop->name);
    else if (is_misaligned)
      add_expected(kernel, axis->span, ANNOTATION_VECTORIZE,
                   "a thread takes single elements where alignment is unknown");
    else
      add_expected(kernel, axis->span, ANNOTATION_VECTORIZE, "a thread takes %d neighbours",
                   nest->shares[0].vector);
  }
}

static void choose_vector(const Planner *planner, Nest *nest) {
  enum { LONGEST_VECTOR = 64 };
  Share *share = &nest->shares[0];
  int64_t vector = best_vector(planner->kernel, planner->target, share->loop, planner->may_assume);
  int64_t asked = share->loop->loop->vector, elements = 1;
  bool is_misaligned = vector == 1 && share->score > 0 && !planner->may_assume &&
                       share->loop->loop->carries != CARRIES_SCAN;
  for (int i = 0; i < nest->count; i++) elements *= nest->shares[i].remaining;
  int64_t threads = (int64_t)nest->lanes * layout_extent(&nest->warps);
  while (vector > 1 && (share->remaining % vector || vector * threads > elements)) vector /= 2;
  if (asked > 1 && !is_misaligned) vector = asked < share->remaining ? asked : share->remaining;
  share->vector = vector < LONGEST_VECTOR ? (int)vector : LONGEST_VECTOR;
  share->remaining = (share->remaining + share->vector - 1) / share->vector;
  describe_vectors(planner->kernel, nest, is_misaligned);
}

// Whether spreading it over `size` times the threads would idle at most a fifth of them.
static bool has_room(const Share *share, int size) {
  return 4 * round_up(share->remaining, size) <= 5 * share->remaining;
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

static bool has_a_thread_for_each(const Nest *nest) {
  int64_t elements = 1;
  for (int i = 0; i < nest->count; i++) elements *= nest->shares[i].remaining;
  return elements <= (int64_t)nest->lanes * layout_extent(&nest->warps);
}

// Where no register is at stake, warps go outermost first, which leaves lanes the nearest elements.
static void offer(Nest *nest, DigitSource source, bool to_reduced) {
  bool goes_inward = source == FROM_WARP && has_a_thread_for_each(nest);
  for (int i = 0; i < nest->count; i++) {
    Share *share = &nest->shares[goes_inward && i ? nest->count - i : i];
    if (share->is_reduced != to_reduced) continue;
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
    if (contiguous->is_reduced && fills_line && contiguous->remaining <= VECTORS_TO_AMORTISE) break;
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
  return leads(share->loop, share->score, other->loop, other->score);
}

static void write_layout(Kernel *kernel, const Share *share, bool is_contiguous,
                         const Digit **lane) {
  Layout *layout = &share->loop->loop->layout;
  // A thread that walks down a stencil loads each row once.
  bool walks_down = !is_contiguous && overlaps_along(kernel, share->loop);
  Digit rest = {FROM_REGISTER, walks_down ? 1 : (int)share->remaining, share->vector};
  layout_append(layout,
                (Digit){FROM_REGISTER, walks_down ? (int)share->remaining : share->vector, 1});
  for (int given = 1; given < share->lanes; given *= 2) layout_append(layout, *(*lane)++);
  // A warp that scans one stretch has only one total to pass on.
  bool is_scanned = share->loop->loop->carries == CARRIES_SCAN;
  if (is_scanned) layout_append(layout, rest);
  for (int j = 0; j < share->warps.count; j++) layout_append(layout, share->warps.digits[j]);
  if (!is_scanned) layout_append(layout, rest);
}

static void lay_out_nest(const Planner *planner, Node *innermost) {
  Nodes axes = axes_around(planner->kernel->arena, innermost);
  APPEND(planner->kernel->arena, axes, innermost);
  int width = planner->target->warp_width;
  Layout lanes = free_digits(FROM_LANE, width, axes);
  Nest nest = {.lanes = layout_extent(&lanes),
               .warps = free_digits(FROM_WARP, planner->stage->stage->threads / width, axes)};
  for (int i = 0; i < axes.count; i++) {
    if (axes.items[i]->loop->layout.count) continue;
    Share share = open_share(planner, axes.items[i]);
    int at = nest.count++;
    for (; at > 0 && goes_before(&share, &nest.shares[at - 1]); at--)
      nest.shares[at] = nest.shares[at - 1];
    nest.shares[at] = share;
    nest.innermost = &nest.shares[at];
  }
  choose_vector(planner, &nest);
  share_threads(planner->target, &nest);
  const Digit *lane = lanes.digits;
  for (int i = 0; i < nest.count; i++)
    write_layout(planner->kernel, &nest.shares[i], i == 0, &lane);
}

static Nodes innermost_by_weight(Kernel *kernel, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]), innermost = {0};
  double *weights = NEW_ARRAY(kernel->arena, double, statements.count);
  for (int i = 0; i < statements.count; i++) {
    Node *axis = statements.items[i];
    if (!runs(axis, RUNS_AS_AXIS) || holds_axis(axis->regions[0])) continue;
    double weight = bytes_moved_in(kernel, axis);
    APPEND(kernel->arena, innermost, axis);
    int at = innermost.count - 1;
    for (; at > 0 && weight > weights[at - 1]; at--) {
      innermost.items[at] = innermost.items[at - 1];
      weights[at] = weights[at - 1];
    }
    innermost.items[at] = axis;
    weights[at] = weight;
  }
  return innermost;
}

void assign_layouts(Kernel *kernel, const Target *target, const Node *stage, bool may_assume) {
  Planner planner = {kernel, target, stage, innermost_by_weight(kernel, stage), may_assume};
  Node **axes = planner.innermost.items;
  for (int i = 0; i < planner.innermost.count; i++) {
    int twin = 0;
    while (twin < i && !are_twins(axes[twin], axes[i])) twin++;
    if (twin < i) {
      axes[i]->loop->layout = axes[twin]->loop->layout;
      add_expected(kernel, axes[i]->span, ANNOTATION_VECTORIZE,
                   "'%s' is laid out like the loop of %s", axes[i]->loop->name,
                   place_text(kernel, axes[twin]->span));
    } else {
      lay_out_nest(&planner, axes[i]);
    }
  }
}
