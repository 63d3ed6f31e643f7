// Annotates the loops that the source leaves bare, by how they go through memory. Where the sizes
// decide, the launch chooses between copies of the nest.
//   before:  for m in M { y[m] = sum(x[m, n] for n in N); }
//   after:   if N <= 256 { for m in M @tile(32) { y[m] = sum(x[m, n] for n in N @tile(128)); } }
//            else if ... else { for m in M { y[m] = sum(x[m, n] for n in N @tile(2048)); } }
#include <inttypes.h>
#include <string.h>

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/schedule/align_ranges.h"
#include "compiler/passes/schedule/branches.h"
#include "compiler/passes/schedule/ladder.h"

enum {
  MOST_COPIED = 600,        // statements of a kernel, for all of its branches
  MOST_COPIED_TWICE = 240,  // and for it to be compiled again with other schedules
  MOST_UNROLLED = 64,       // statements of a loop that is unrolled
  BLOCK_ELEMENTS = 2048,    // of a tile that is completed
};

typedef struct {
  Kernel *kernel;
  const Target *target;
  int copied;
} Scheduler;

// Of the longest way through the statement, up to just past WORTH_A_GRID.
static int64_t iterations(Kernel *kernel, const Node *statement) {
  if (statement->operation == IR_WHILE) return WORTH_A_GRID + 1;
  int64_t inside = 1;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    EACH_STATEMENT (inner, statement->regions[i]) {
      int64_t own = iterations(kernel, inner);
      if (own > inside) inside = own;
    }
  }
  int64_t own = statement->operation == IR_FOR ? count_of_loop(kernel, statement)->range.high : 1;
  return own > WORTH_A_GRID || own * inside > WORTH_A_GRID ? WORTH_A_GRID + 1 : own * inside;
}

static bool is_directed(Node *node, void *unused) {
  (void)unused;
  if (node->operation != IR_FOR) return false;
  const Loop *loop = node->loop;
  return loop->tile || loop->parts || loop->vector > 1 || loop->over_block;
}

static int count_statements(Kernel *kernel, Node *statement) {
  return collect_within(kernel->arena, statement).count;
}

// Remarks, in the notation of the source.

static void name_loops(Text *text, Nodes loops) {
  for (int i = 0; i < loops.count; i++)
    text_format(text, "%s%s", i ? ", " : "", loops.items[i]->loop->name);
}

static void describe_requests(Text *text, const Run *run) {
  const Loop *first = run->loops.items[0]->loop,
             *last = run->loops.items[run->loops.count - 1]->loop;
  if (run->written.count && memcmp(run->written.items, run->loops.items,
                                   sizeof(Node *) * (size_t)run->loops.count) != 0) {
    text_format(text, " @order(");
    name_loops(text, run->loops);
    text_format(text, ")");
  }
  if (first->fused) text_format(text, " @fuse");
  if (first->serial && first->header && !first->header->annotations.count)
    text_format(text, " @serial");
  if (first->parts) text_format(text, " @split(%" PRId64 ")", first->parts);
  int tiles = !first->tile ? 0 : first->fused ? 1 : run->loops.count;
  for (int i = 0; i < tiles; i++) {
    text_format(text, "%s%" PRId64 "%s", i ? ", " : " @tile(", run->loops.items[i]->loop->tile,
                i + 1 == tiles ? ")" : "");
  }
  int64_t unroll = first->fused ? first->unroll : last->unroll;
  if (unroll) text_format(text, " @unroll(%" PRId64 ")", unroll);
  int64_t pipeline = first->fused ? first->pipeline : last->pipeline;
  if (pipeline) text_format(text, " @pipeline(%" PRId64 ")", pipeline);
}

static void remark_on_run(Kernel *kernel, const Run *run, const char *conditions_or_null) {
  Text requests = {.arena = kernel->arena}, names = {.arena = kernel->arena};
  describe_requests(&requests, run);
  if (!requests.size) return;
  Nodes written = run->written.count ? run->written : run->loops;
  name_loops(&names, written);
  add_remark(kernel, written.items[0]->span, "'%s' takes%s%s%s", text_string(&names),
             text_string(&requests), conditions_or_null ? " where " : "",
             conditions_or_null ? conditions_or_null : "");
}

static void remark_on_loop(Kernel *kernel, Node *loop, const char *conditions_or_null) {
  remark_on_run(kernel, &(Run){.loops = {&loop, 1, 1}}, conditions_or_null);
}

// Nests with annotations of their own, and what runs in a single block.

typedef struct {
  Strides strides;
  const Node *loop;
  bool is_near, is_far;
} Direction;

static bool note_direction(Node *access, void *state) {
  Direction *direction = state;
  if (!is_access(access) || is_inside(access->operands[0], direction->loop)) return false;
  int64_t own = distance_along(&direction->strides, access, direction->loop);
  if (own == STILL) return false;
  bool is_nearest = true, is_alone = true;
  for (const Node *outer = owner_of(direction->loop); outer; outer = owner_of(outer)) {
    if (outer->operation != IR_FOR) continue;
    int64_t distance = distance_along(&direction->strides, access, outer);
    is_nearest &= own < distance;
    is_alone &= distance == STILL;
  }
  direction->is_near |= is_nearest && !is_alone;
  direction->is_far |= !is_nearest;
  return false;
}

// Whether threads that take neighbouring iterations gain over those that take neighbouring rows.
static bool runs_along_memory(Kernel *kernel, Node *loop) {
  Direction direction = {.strides = {.kernel = kernel}, .loop = loop};
  find_within(loop, note_direction, &direction);
  return direction.is_near && !direction.is_far;
}

static int64_t elements_at_once(Kernel *kernel, const Node *loop) {
  if (loop->operation != IR_FOR) return 1;
  const Loop *asked = loop->loop;
  if (asked->tile) return asked->tile;
  if (asked->vector > 1) return BLOCK_ELEMENTS;
  int64_t most = count_of_loop(kernel, loop)->range.high;
  bool is_axis = asked->over_block || (most <= LONGEST_UNTILED_AXIS && may_tile(kernel, loop));
  return is_axis && !asked->serial ? most : 1;
}

static bool lacks_tile(Kernel *kernel, Node *node) {
  if (node->operation != IR_FOR || !may_tile(kernel, node)) return false;
  const Loop *loop = node->loop;
  const Node *owner = owner_of(node);
  bool shares_header = owner && owner->operation == IR_FOR && owner->loop->header == loop->header &&
                       (owner->loop->fused || owner->loop->tile);
  return !loop->tile && loop->vector <= 1 && !loop->over_block && !loop->unroll && !shares_header &&
         count_of_loop(kernel, node)->range.high > LONGEST_UNTILED_AXIS &&
         !holds_long_loop(kernel, node) && !find_statement(node->regions[0], is_directed, NULL);
}

// The tile of a loop beside this one over the same range, so that they can share their loads.
static int64_t tile_of_sibling(const Node *loop) {
  EACH_STATEMENT (other, loop->parent) {
    if (other->operation == IR_FOR && other->loop->tile && !other->loop->fused &&
        memcmp(other->operands, loop->operands, 3 * sizeof(Node *)) == 0)
      return other->loop->tile;
  }
  return 0;
}

static void complete(Kernel *kernel, Node *statement, int64_t elements) {
  if (has_combiner(statement)) return;
  if (lacks_tile(kernel, statement)) {
    int64_t tile = tile_of_sibling(statement), room = BLOCK_ELEMENTS;
    while (room * elements > BLOCK_ELEMENTS) room /= 2;
    if (!tile && (elements == 1 || (room >= 8 && runs_along_memory(kernel, statement))))
      tile = room;
    statement->loop->tile = tile;
    if (tile) remark_on_loop(kernel, statement, describe_conditions_around(kernel, statement));
    return;
  }
  int64_t own = elements_at_once(kernel, statement);
  if (own > BLOCK_ELEMENTS || own * elements > BLOCK_ELEMENTS) return;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    EACH_STATEMENT (inner, statement->regions[i]) complete(kernel, inner, own * elements);
  }
}

// Bare nests.

// Gives the loops one header, in which `@tile` and `@fuse` can span them, and no requests.
static void clear_run(Kernel *kernel, const Run *run, bool fused) {
  Header *header = NEW(kernel->arena, Header);
  *header = (Header){.span = run->loops.items[0]->span, .iterators = run->loops.count};
  for (int i = 0; i < run->loops.count; i++) {
    Loop *loop = run->loops.items[i]->loop;
    loop->header = header;
    loop->position = i;
    loop->tile = loop->parts = 0;

    loop->fused = fused && i + 1 < run->loops.count;
  }
}

static void tile_apart(const Run *run) {
  for (int i = 0; i < run->loops.count; i++) run->loops.items[i]->loop->tile = 1;
}

static void annotate_band(Kernel *kernel, const Pattern *pattern, Rung rung, bool must_fuse) {
  const Run *band = &pattern->band;
  if (must_fuse && rung.across) rung = (Rung){.along = rung.along * rung.across};
  clear_run(kernel, band, must_fuse || (!rung.across && (rung.along > 1 || rung.parts)));
  for (int i = 0; i < band->loops.count; i++) band->loops.items[i]->loop->serial = rung.is_serial;
  Loop *first = band->loops.items[0]->loop;
  first->parts = rung.parts;
  if (!rung.unroll && !pattern->is_pipelined && (first->fused || band->loops.count == 1))
    first->pipeline = rung.pipeline;
  if (rung.across) {
    tile_apart(band);
    pattern->along->loop->tile = rung.along;
    if (pattern->across) pattern->across->loop->tile = rung.across;
  } else if (rung.along > 1) {
    first->tile = rung.along;
  }
}

static void annotate_pass(Kernel *kernel, const Run *pass, Rung rung, int64_t longest) {
  clear_run(kernel, pass, rung.step > 1);
  Loop *first = pass->loops.items[0]->loop;
  first->parts = rung.pass_parts;
  if (rung.step == 1) tile_apart(pass);
  if (rung.step <= 1) return;
  first->tile = 1;
  while (2 * first->tile * pass->width <= rung.step && first->tile < longest) first->tile *= 2;
}

static void unroll_if_short(Kernel *kernel, Node *loop, Rung rung) {
  if (rung.unroll && loop->operation == IR_FOR && !loop->loop->unroll &&
      !holds_long_loop(kernel, loop) && count_statements(kernel, loop) <= MOST_UNROLLED) {
    loop->loop->unroll = rung.unroll;
    if (!loop->loop->pipeline) loop->loop->pipeline = rung.pipeline;
  }
}

// The iterations of a tile each have their own arrays, and all of them must fit the block.
static Rung make_room_for_arrays(const Scheduler *scheduler, const Pattern *pattern,
                                 Rewriter *assumed, Rung rung) {
  int64_t bytes = 0;
  for (int i = 0; i < pattern->arrays.count; i++) {
    Node array = *pattern->arrays.items[i];
    array.operands = rewrite_operands(assumed, &array);
    int64_t own = array_bytes(&array);
    if (own > scheduler->target->private_bytes || rung.step > 1) bytes += own;
  }
  int64_t room = scheduler->target->shared_bytes * 3 / 4;
  while (rung.across > 1 && bytes > room / (rung.along * rung.across)) rung.across /= 2;
  while (rung.along > 1 && bytes > room / rung.along) rung.along /= 2;
  return rung;
}

static void annotate(Rewriter *assumed, const Pattern *pattern, Rung rung, bool must_fuse) {
  Kernel *kernel = assumed->builder.kernel;
  annotate_band(kernel, pattern, rung, must_fuse);
  for (int i = 0; i < pattern->passes.count; i++) {
    const Run *pass = &pattern->passes.items[i];
    annotate_pass(kernel, pass, rung, rewrite_value(assumed, pass->count)->range.high);
    unroll_if_short(kernel, pass->loops.items[pass->loops.count - 1], rung);
  }
  for (int i = 0; i < pattern->nested.count; i++)
    pattern->nested.items[i]->loop->tile = rung.step > 1 ? NESTED_TILE : 0;
  for (int i = 0; i < pattern->in_order.count; i++)
    unroll_if_short(kernel, pattern->in_order.items[i], rung);
}

static void remark_on_nest(Kernel *kernel, const Pattern *pattern, const char *conditions) {
  remark_on_run(kernel, &pattern->band, conditions);
  for (int i = 0; i < pattern->passes.count; i++)
    remark_on_run(kernel, &pattern->passes.items[i], conditions);
  for (int i = 0; i < pattern->nested.count; i++)
    remark_on_loop(kernel, pattern->nested.items[i], conditions);
  for (int i = 0; i < pattern->in_order.count; i++) {
    Node *loop = pattern->in_order.items[i];
    if (loop->operation == IR_FOR) remark_on_loop(kernel, loop, conditions);
  }
}

static void schedule_statement(Scheduler *scheduler, Node *statement);

// What is inside a statement that the launch plan runs.
static void schedule_inside(Scheduler *scheduler, const Node *statement) {
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    EACH_STATEMENT (inner, statement->regions[i]) schedule_statement(scheduler, inner);
  }
}

static void finish_branch(Scheduler *scheduler, const Pattern *pattern, Rung rung, Node *copy) {
  if (rung.is_afresh) {
    schedule_statement(scheduler, copy);
    return;
  }
  remark_on_nest(scheduler->kernel, pattern, describe_conditions_around(scheduler->kernel, copy));
  for (int i = 1; copy && i < pattern->band.loops.count; i++) copy = copy->regions[0]->first;
  if (copy && rung.is_serial) schedule_inside(scheduler, copy);
}

static void schedule_nest(Scheduler *scheduler, Node *root) {
  Kernel *kernel = scheduler->kernel;
  int size = count_statements(kernel, root);
  Pattern pattern = find_pattern(kernel, root);
  for (int i = 0; i < pattern.band.loops.count; i++)
    pattern.is_pipelined |= pattern.band.loops.items[i]->loop->pipeline > 0;
  Ladder ladder = choose_ladder(scheduler->target, &pattern);
  bool must_fuse = root->loop->fused;
  // Where copies are too dear, rungs are left out evenly. The last always stays.
  int last = ladder.count - 1, gap = 1;
  while (last / gap && scheduler->copied + size * (last / gap) > MOST_COPIED) gap++;
  scheduler->copied += size * (last / gap);
  kernel->has_other_schedules |= pattern.kind != PATTERN_OPAQUE && !is_constant(pattern.band.count);
  Chain chain = open_chain(kernel, pattern.band.loops.items[0]);
  for (int i = last % gap; i <= last && !chain.is_closed; i += gap) {
    Rung rung = ladder.items[i];
    if (!rung.is_afresh) {
      Rewriter assumed = assume_branch(&chain, rung.condition);
      annotate(&assumed, &pattern, make_room_for_arrays(scheduler, &pattern, &assumed, rung),
               must_fuse);
    }
    Node *copy = add_branch(&chain, rung.condition);
    if (copy) finish_branch(scheduler, &pattern, rung, copy);
  }
}

static bool is_parallel(const Node *node) {
  return node->operation == IR_FOR && node->loop->carries == CARRIES_NOTHING && !node->loop->serial;
}

// Whether the launch plan will run this statement, around stages: see `cut_stages`.
static bool holds_grid(Kernel *kernel, const Node *statement) {
  if (statement->operation == IR_FOR && !statement->loop->serial &&
      statement->loop->carries <= CARRIES_ORDERED_REDUCTION)
    return false;
  for (int i = 0; statement->type == TYPE_VOID || statement->operation == IR_FOR; i++) {
    if (i == operations[statement->operation].regions) break;
    EACH_STATEMENT (inner, statement->regions[i]) {
      if (inner->operation == IR_FOR && inner->loop->parts > 1) return true;
      if (is_parallel(inner) && !inner->loop->over_block &&
          (inner->loop->tile || iterations(kernel, inner) > WORTH_A_GRID))
        return true;
      if (holds_grid(kernel, inner)) return true;
    }
  }
  return false;
}

static bool may_start_nest(Kernel *kernel, Node *node) {
  if (node->operation != IR_FOR || node->loop->serial || find_within(node, is_directed, NULL))
    return false;
  return may_tile(kernel, node) || node->loop->carries == CARRIES_ORDERED_REDUCTION;
}

static bool runs_once(Kernel *kernel, const Node *node) {
  return node->operation == IR_FOR && is_integer_constant(count_of_loop(kernel, node), 1);
}

static void schedule_statement(Scheduler *scheduler, Node *statement) {
  Kernel *kernel = scheduler->kernel;
  if (has_combiner(statement) || iterations(kernel, statement) <= WORTH_A_GRID) return;
  if ((statement->operation == IR_IF && statement->type == TYPE_VOID) ||
      (runs_once(kernel, statement) && !is_directed(statement, NULL) && !statement->loop->fused) ||
      holds_grid(kernel, statement)) {
    schedule_inside(scheduler, statement);
  } else if (may_start_nest(kernel, statement)) {
    schedule_nest(scheduler, statement);
  } else {
    complete(kernel, statement, 1);
  }
}

bool choose_schedule(Compilation *compilation, Kernel *kernel) {
  remove_dead_code(compilation, kernel);
  Scheduler scheduler = {.kernel = kernel, .target = compilation->target};
  EACH_STATEMENT (statement, kernel->body) schedule_statement(&scheduler, statement);
  align_ranges(kernel);
  kernel->has_other_schedules &= scheduler.copied <= MOST_COPIED_TWICE;
  return true;
}
