// The aim is a block with 8 to 16 KiB of loads in flight, few idle lanes, and some hundreds of
// blocks. Schedule 0 is the best guess; schedule 1 has other sizes, for the tuner.
#include "compiler/passes/schedule/ladder.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/scans.h"
#include "compiler/passes/schedule/branches.h"

enum {
  BLOCK_BITS = 8 << 14,
  ROW_OF_A_BLOCK = 16384,  // elements that its registers hold
  BINS_BYTES = 32768,      // that a block can keep of a scatter
  NARROW = 8,              // an extent that is too short for a warp's lanes
  FEW_ROWS = 512,          // too few to fill the device with a block for each
};

typedef struct {
  Kernel *kernel;
  const Target *target;
  Pattern *pattern;
  Ladder rungs;
  int64_t elements;  // of a block
} Chooser;

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return value < least ? least : value > most ? most : value;
}

static int64_t power_below(int64_t value) {
  return value > 1 ? (int64_t)1 << (63 - __builtin_clzll((uint64_t)value)) : 1;
}

// A size, or the smallest power of two that holds all there can be if that is less.
static int64_t fitted(int64_t size, const Node *count) {
  int64_t most = count->range.high;
  return most >= size ? size : most <= 1 ? 1 : 2 * power_below(most - 1);
}

static int64_t by_schedule(const Chooser *chooser, int64_t first, int64_t second) {
  return chooser->kernel->schedule == 1 ? second : first;
}

// False where the launch cannot tell.
static Node *at_most(const Chooser *chooser, Node *count, int64_t limit) {
  Node *condition = make_at_most(chooser->kernel, count, limit);
  return is_launch_value(condition) ? condition : make_bool(chooser->kernel, false);
}

static void add_rung(Chooser *chooser, Node *condition_or_null, Rung rung) {
  rung.condition = condition_or_null ? condition_or_null : make_bool(chooser->kernel, true);
  if (!is_integer_constant(rung.condition, false))
    APPEND(chooser->kernel->arena, chooser->rungs, rung);
}

static Node *count_of(const Chooser *chooser, const Node *loop) {
  return count_of_loop(chooser->kernel, loop);
}

static bool reduces(const Chooser *chooser) {
  return chooser->pattern->band.loops.items[0]->loop->carries != CARRIES_NOTHING;
}

// Maps.

static void add_flat(Chooser *chooser, Node *condition_or_null) {
  int64_t most = power_below(ROW_OF_A_BLOCK / clamp(chooser->pattern->loads, 1, 64));
  most = by_schedule(chooser, most, most / 2);
  add_rung(chooser, condition_or_null, (Rung){.along = clamp(chooser->elements, 1, most)});
}

// The second schedule takes a piece of several gathered rows, which needs no divisions.
static void add_map(Chooser *chooser) {
  enum { ROWS = 8 };
  int64_t along = chooser->elements / ROWS;
  if (chooser->pattern->gathers_rows && chooser->kernel->schedule == 1) {
    add_flat(chooser, at_most(chooser, count_of(chooser, chooser->pattern->along), along - 1));
    add_rung(chooser, NULL, (Rung){.across = ROWS, .along = along});
  } else {
    add_flat(chooser, NULL);
  }
}

static void add_stencil(Chooser *chooser) {
  const Pattern *pattern = chooser->pattern;
  add_flat(chooser, at_most(chooser, count_of(chooser, pattern->along), 64));
  int64_t rows = pattern->loads > 10 ? 8 : 16;
  add_rung(chooser, NULL,
           (Rung){.across = by_schedule(chooser, rows, rows / 2),
                  .along = by_schedule(chooser, 128, 256)});
}

static void add_transpose(Chooser *chooser) {
  Node *along = count_of(chooser, chooser->pattern->along);
  Node *across = count_of(chooser, chooser->pattern->across);
  int64_t side = chooser->pattern->bits > 64 ? 32 : 64;
  int64_t length = side * side / NARROW;
  add_rung(chooser, at_most(chooser, along, NARROW),
           (Rung){.along = fitted(NARROW, along), .across = length});
  add_rung(chooser, at_most(chooser, across, NARROW),
           (Rung){.along = length, .across = fitted(NARROW, across)});
  add_rung(chooser, NULL, (Rung){.along = side, .across = by_schedule(chooser, side, side / 2)});
}

static void add_scatter(Chooser *chooser) {
  const Node *bins = chooser->pattern->bins;
  Node *count = make_index(chooser->kernel, 1);
  for (int axis = 0; axis < bins->buffer->rank; axis++)
    count = make_mul(chooser->kernel, count, buffer_extent(bins, axis));
  int64_t most = BINS_BYTES / type_bytes(bins->buffer->element);
  add_rung(chooser, at_most(chooser, count, most),
           (Rung){.along = clamp(2 * chooser->elements, 1024, 8192),
                  .parts = by_schedule(chooser, 512, 768)});
  add_flat(chooser, NULL);
}

// Wide accumulators take more registers and instructions for each element.
static void add_scan(Chooser *chooser) {
  bool is_wide = accumulator_bytes(chooser->pattern->band.loops.items[0]) > 4;
  int64_t tile = is_wide ? by_schedule(chooser, 4096, 2048) : by_schedule(chooser, 8192, 16384);
  add_rung(chooser, NULL, (Rung){.along = clamp(8 * chooser->elements, 1024, tile), .pipeline = 2});
}

// Passes.

static const Run *first_pass(const Chooser *chooser) { return &chooser->pattern->passes.items[0]; }

static bool has_known_passes(const Chooser *chooser) {
  for (int i = 0; i < chooser->pattern->passes.count; i++) {
    if (is_launch_value(chooser->pattern->passes.items[i].count)) return true;
  }
  return false;
}

// That each pass whose length the launch knows has at most this many elements.
static Node *passes_fit(const Chooser *chooser, int64_t elements) {
  const Pattern *pattern = chooser->pattern;
  Node *all = make_bool(chooser->kernel, has_known_passes(chooser) && !pattern->nested.count);
  for (int i = 0; i < pattern->passes.count; i++) {
    const Run *pass = &pattern->passes.items[i];
    if (pass->width > elements) return make_bool(chooser->kernel, false);
    if (is_launch_value(pass->count))
      all = make_and(chooser->kernel, all, at_most(chooser, pass->count, elements / pass->width));
  }
  return all;
}

static int64_t fitted_step(const Chooser *chooser, int64_t step) {
  int64_t most = 1;
  for (int i = 0; i < chooser->pattern->passes.count; i++) {
    const Run *pass = &chooser->pattern->passes.items[i];
    int64_t own = fitted(step, pass->count) * pass->width;
    if (own > most) most = own;
  }
  return most < step ? most : step;
}

static bool may_split(const Chooser *chooser) {
  const Pattern *pattern = chooser->pattern;
  const Node *loop = first_pass(chooser)->loops.items[0];
  return pattern->passes.count == 1 && !reduces(chooser) && loop->loop->carries != CARRIES_SCAN &&
         owner_of(loop) == pattern->band.loops.items[pattern->band.loops.count - 1] &&
         !pattern->arrays.count && is_launch_value(first_pass(chooser)->count);
}

// That the grid is at most this large, and that the only pass is longer than this.
static Node *wants_split(const Chooser *chooser, int64_t grid, int64_t length) {
  const Pattern *pattern = chooser->pattern;
  const Run *pass = first_pass(chooser);
  if (!may_split(chooser)) return make_bool(chooser->kernel, false);
  Node *is_short = at_most(chooser, pass->count, length / pass->width);
  return make_and(chooser->kernel, at_most(chooser, pattern->band.count, grid),
                  make_not(chooser->kernel, is_short));
}

// A block loads nothing while it works on rows that it keeps, so it asks for later ones.
static int64_t pipeline_of_rows(const Chooser *chooser, int64_t step) {
  const Pattern *pattern = chooser->pattern;
  if (step > 4 * ROW_OF_A_BLOCK) return 2;
  if (pattern->passes.count < 2 || pattern->in_order.count || step > ROW_OF_A_BLOCK) return 0;
  return by_schedule(chooser, step > 4096 ? 3 : 5, 0);
}

static void add_rows(Chooser *chooser, Node *condition_or_null, int64_t step, int64_t elements) {
  step = fitted_step(chooser, step);
  add_rung(chooser, condition_or_null,
           (Rung){.along = clamp(elements / step, 1, 512),
                  .step = step,
                  .pipeline = elements > 1 ? pipeline_of_rows(chooser, step) : 0});
}

static void add_serial_passes(Chooser *chooser, int64_t longest) {
  add_rung(chooser, passes_fit(chooser, longest),
           (Rung){.along = by_schedule(chooser, 1024, 512), .step = 1});
}

// So few that launches for each, which share out its passes, beat a block for each.
static void add_huge_rows(Chooser *chooser) {
  enum { WORTH_LAUNCHES = 1 << 16 };  // elements
  Kernel *kernel = chooser->kernel;
  Node *rows = make_with(kernel, IR_MAX, chooser->pattern->band.count, 1);
  Node *are_few = make_binary(
      kernel, IR_LE, rows, make_with(kernel, IR_DIV, first_pass(chooser)->count, WORTH_LAUNCHES));
  if (is_launch_value(are_few) && !reduces(chooser) && !chooser->pattern->in_order.count &&
      !chooser->pattern->nested.count && chooser->kernel->schedule < 1)
    add_rung(chooser, are_few, (Rung){.is_serial = true});
}

// Each row in one tile, so that it is read once.
static void add_kept_rows(Chooser *chooser) {
  static const int64_t lengths[SCHEDULES][8] = {{8, 64, 256, 1024, 4096, 16384, 65536, 131072},
                                                {4, 32, 128, 512, 2048, 8192, 32768, 131072}};
  const int64_t *own = lengths[by_schedule(chooser, 0, 1)];
  // A cluster needs a length that can be assumed, and passes that no inner loop repeats.
  bool is_plain = first_pass(chooser)->loops.count == 1 && !chooser->pattern->in_order.count;
  int blocks = is_plain ? chooser->target->max_cluster : 1;
  int64_t longest = (int64_t)ROW_OF_A_BLOCK * blocks;
  int64_t elements = clamp(chooser->elements, 2048, 4096);
  // Where masks are branches, the longest rows of a body with many passes would spill.
  bool is_heavy = !chooser->target->masks_accesses && chooser->pattern->passes.count > 4;
  for (int i = 0; i < COUNT_OF(lengths[0]) && own[i] <= longest; i++) {
    int64_t length = is_heavy && own[i] == ROW_OF_A_BLOCK ? own[i] / 2 : own[i];
    add_rows(chooser, passes_fit(chooser, length), length, elements);
  }
  add_huge_rows(chooser);
  add_rows(chooser, NULL, clamp(2 * chooser->elements, 1024, 8192), 1);
}

static void add_walked_rows(Chooser *chooser) {
  const Pattern *pattern = chooser->pattern;
  int64_t elements = chooser->elements, step = clamp(elements / 2, 512, 4096);
  add_serial_passes(chooser, pattern->is_window ? 64 : NARROW);
  if (!pattern->is_window)
    add_rows(chooser, passes_fit(chooser, 64), by_schedule(chooser, 32, 16), elements);
  add_rows(chooser, passes_fit(chooser, 256), by_schedule(chooser, 128, 64), elements);
  // Rows that share a block share the loads of an operand that they have in common.
  bool shares = pattern->shared_bits >= pattern->bits;
  if (!shares)
    add_rows(chooser, passes_fit(chooser, 1536), by_schedule(chooser, 512, 256), elements);
  add_rung(chooser, wants_split(chooser, FEW_ROWS, 4 * step),
           (Rung){.step = 2 * step, .pass_parts = by_schedule(chooser, 256, 64)});
  int64_t rows = !shares ? 1 : pattern->shared_bits > pattern->bits ? 8 : 4;
  add_rows(chooser, NULL, shares ? elements / rows : step, shares ? elements : 1);
}

// Where the data give each row its length, the tensor's extent tells the mean.
static void add_ragged_rows(Chooser *chooser) {
  Pattern *pattern = chooser->pattern;
  Kernel *kernel = chooser->kernel;
  if (pattern->leader && access_rank(pattern->leader) == 1) {
    Node *room = make_with(kernel, IR_MUL, pattern->band.count, 48);
    Node *are_short =
        make_binary(kernel, IR_LE, buffer_extent(pattern->leader->operands[0], 0), room);
    if (is_launch_value(are_short))
      add_rows(chooser, are_short, by_schedule(chooser, 8, 4), by_schedule(chooser, 256, 512));
  }
  add_rows(chooser, NULL, by_schedule(chooser, 128, 32), by_schedule(chooser, 1024, 256));
}

// Whether every loop of the band moves the leader less than any inner loop does.
static bool has_flat_columns(Pattern *pattern) {
  int64_t farthest = 0;
  for (int i = 0; i < pattern->band.loops.count; i++) {
    int64_t distance =
        distance_along(&pattern->strides, pattern->leader, pattern->band.loops.items[i]);
    if (distance > farthest) farthest = distance;
  }
  const Node *last = pattern->band.loops.items[pattern->band.loops.count - 1];
  for (const Node *loop = owner_of(pattern->leader); loop != last; loop = owner_of(loop)) {
    if (loop->operation == IR_FOR &&
        distance_along(&pattern->strides, pattern->leader, loop) < farthest)
      return false;
  }
  return true;
}

// A band that is just one tile would leave no grid for the parts to join.
static void add_split(Chooser *chooser, Node *condition, Rung rung, int64_t elements) {
  const Node *count = chooser->pattern->band.count;
  if (is_constant(count) && integer_of(count) <= rung.along)
    rung.along = power_below(integer_of(count) - 1);
  rung.step = elements / rung.along;
  add_rung(chooser, condition, rung);
}

static void add_narrow_columns(Chooser *chooser, Node *columns, bool is_flat, int64_t elements) {
  Kernel *kernel = chooser->kernel;
  Node *is_narrow = at_most(chooser, columns, NARROW);
  Node *splits = is_flat ? make_bool(kernel, may_split(chooser))
                         : wants_split(chooser, (int64_t)FEW_ROWS * NARROW, 1024);
  int64_t along = fitted(NARROW, columns);
  add_split(chooser, make_and(kernel, is_narrow, splits),
            (Rung){.along = along, .across = !is_flat, .pass_parts = 512}, elements);
  add_rung(chooser, is_narrow,
           (Rung){.along = along, .across = is_flat ? 0 : 8, .step = is_flat ? 512 : 64});
}

static void add_columns(Chooser *chooser) {
  Pattern *pattern = chooser->pattern;
  bool is_flat = has_flat_columns(pattern);
  Node *columns = is_flat ? pattern->band.count : count_of(chooser, pattern->along);
  int64_t elements = clamp(chooser->elements, 1024, 8192);
  if (columns->operation == IR_INPUT)
    add_rung(chooser, make_with(chooser->kernel, IR_EQ, columns, 1), (Rung){.is_afresh = true});
  add_serial_passes(chooser, 16);
  add_narrow_columns(chooser, columns, is_flat, elements);
  Rung wide = {.along = fitted(clamp(elements / 64, 32, 128), columns), .across = !is_flat};
  wide.step = elements / wide.along;
  wide.pass_parts = 256;
  add_split(chooser, wants_split(chooser, 8 * wide.along, 4 * wide.step), wide, elements);
  // Blocks that do not all fit the device at once leave it half empty at the end, so the second
  // schedule has a quarter as many.
  int64_t wider = by_schedule(chooser, 1, 4);
  add_split(chooser, wants_split(chooser, FEW_ROWS * wide.along, 4 * wide.step),
            (Rung){.along = fitted(wider * wide.along, columns),
                   .across = wide.across,
                   .pass_parts = by_schedule(chooser, 32, 16)},
            wider * elements);
  wide.pass_parts = 0;
  add_rung(chooser, NULL, wide);
}

static void add_broadcast(Chooser *chooser) {
  if (chooser->pattern->passes.count) {
    add_split(chooser, wants_split(chooser, 4096, 8192), (Rung){.along = 16, .pass_parts = 64},
              4096);
  }
  bool slides = chooser->pattern->is_window;
  add_rung(chooser, NULL,
           (Rung){.along = by_schedule(chooser, 128, 256) * (slides ? 4 : 1),
                  .step = slides,
                  .unroll = slides ? 4 : 8,
                  .pipeline = slides ? 0 : 2});
}

static void add_product(Chooser *chooser) {
  int64_t rows = by_schedule(chooser, 2, 1);
  add_rung(chooser, NULL,
           chooser->pattern->is_turned
               ? (Rung){.across = 4 * rows, .along = 16, .step = 32}
               : (Rung){.across = 16 * rows, .along = 64, .step = 1, .unroll = 4});
}

static void add_rungs(Chooser *chooser) {
  switch (chooser->pattern->kind) {
    case PATTERN_MAP: add_map(chooser); break;
    case PATTERN_STENCIL: add_stencil(chooser); break;
    case PATTERN_TRANSPOSE: add_transpose(chooser); break;
    case PATTERN_SCATTER: add_scatter(chooser); break;
    case PATTERN_SCAN: add_scan(chooser); break;
    case PATTERN_ROWS:
      if (!has_known_passes(chooser)) {
        add_ragged_rows(chooser);
      } else if (chooser->pattern->passes.count > 1) {
        add_kept_rows(chooser);
      } else {
        add_walked_rows(chooser);
      }
      break;
    case PATTERN_COLUMNS: add_columns(chooser); break;
    case PATTERN_PRODUCT: add_product(chooser); break;
    case PATTERN_BROADCAST: add_broadcast(chooser); break;
    case PATTERN_OPAQUE: add_rung(chooser, NULL, (Rung){0}); break;
  }
}

// A band that reduces is split, and its parts are cut from all of its loops as one. With no passes
// it takes no branches, which would part it from the statements that use its result.
static void split_band(Chooser *chooser) {
  bool is_ordered = chooser->pattern->band.loops.items[0]->loop->carries > CARRIES_REDUCTION;
  if (is_ordered || !chooser->pattern->passes.count) {
    bool is_heavy = is_ordered || chooser->pattern->in_order.count;
    chooser->rungs.count = 0;
    add_rung(chooser, NULL,
             (Rung){.along = is_ordered ? 0
                             : is_heavy ? 128
                                        : clamp(chooser->elements, 256, 8192)});
  }
  for (int i = 0; i < chooser->rungs.count; i++) {
    Rung *rung = &chooser->rungs.items[i];
    if (rung->across) rung->along *= rung->across;
    rung->across = 0;
    rung->parts = by_schedule(chooser, 1024, 2048);
  }
}

Ladder choose_ladder(const Target *target, Pattern *pattern) {
  Chooser chooser = {.kernel = pattern->strides.kernel, .target = target, .pattern = pattern};
  int64_t elements = power_below(BLOCK_BITS / (pattern->bits ? pattern->bits : 32));
  elements =
      clamp(elements, 256, pattern->bits < 8 && pattern->passes.count ? ROW_OF_A_BLOCK : 8192);
  for (int i = 0; i < pattern->passes.count; i++) {
    if (accumulator_bytes(pattern->passes.items[i].loops.items[0]) > 4)
      elements = clamp(elements, 256, 1024);
  }
  chooser.elements = by_schedule(&chooser, elements, elements / 2);
  add_rungs(&chooser);
  if (reduces(&chooser) && pattern->kind != PATTERN_SCAN) split_band(&chooser);
  return chooser.rungs;
}
