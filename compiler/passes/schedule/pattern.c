#include "compiler/passes/schedule/pattern.h"

#include "compiler/analysis/dependence.h"
#include "compiler/analysis/nest.h"

enum { MOST_STREAMS = 256, MOST_WIDTH = 1 << 16 };

// An access to memory that outlives the nest.
typedef struct {
  Node *access;
  Node *nearest;   // the loop that moves it least
  int depth;       // how many loops move it
  bool is_whole;   // every long loop around it does
  bool is_inner;   // a long loop inside the band does
  bool is_shared;  // no loop of the band does
  int64_t bits;
} Stream;
typedef LIST(Stream) Streams;

static bool is_long_or_while(Node *node, void *kernel) {
  return node->operation == IR_WHILE || is_long_loop(kernel, node);
}

bool holds_long_loop(Kernel *kernel, const Node *loop) {
  return find_statement(loop->regions[0], is_long_or_while, kernel) != NULL;
}

bool may_tile(Kernel *kernel, const Node *loop) {
  if (loop->operation != IR_FOR || loop->loop->serial) return false;
  if (loop->loop->carries != CARRIES_SCAN) return loop->loop->carries <= CARRIES_REDUCTION;
  return loop->loop->scanned && !holds_long_loop(kernel, loop);
}

static bool may_follow(const Node *node, const Node *first, Carries most) {
  if (!node || node->operation != IR_FOR || node->loop->serial || node->loop->carries > most)
    return false;
  return !range_varies_within(node, first);
}

static Node *last_of(const Run *run) { return run->loops.items[run->loops.count - 1]; }

// Small loops at the end are left out, to be unrolled.
static Run find_run(Kernel *kernel, Node *first, Carries most) {
  Run run = {.count = make_index(kernel, 1), .width = 1};
  Node *loop = first;
  do {
    APPEND(kernel->arena, run.loops, loop);
    loop = only_statement(loop->regions[0]);
  } while (may_follow(loop, first, most));
  while (run.loops.count > 1 && !holds_long_loop(kernel, last_of(&run)) &&
         !is_long_loop(kernel, last_of(&run)) && !owner_of(last_of(&run))->loop->fused) {
    run.loops.count--;
  }
  for (int i = 0; i < run.loops.count; i++)
    run.count = make_mul(kernel, run.count, count_of_loop(kernel, run.loops.items[i]));
  return run;
}

// Sorts the long loops of a region, and gives how many elements those of a pass take at once.
static int64_t find_inner_loops(Pattern *pattern, const Region *region, bool in_pass);

static int64_t find_in_regions(Pattern *pattern, const Node *statement, bool in_pass) {
  int64_t width = 1;
  for (int i = 0; i < operations[statement->operation].regions && !has_combiner(statement); i++) {
    int64_t own = find_inner_loops(pattern, statement->regions[i], in_pass);
    if (own > width) width = own;
  }
  return width;
}

static int64_t find_in_statement(Pattern *pattern, Node *statement, bool in_pass) {
  Kernel *kernel = pattern->strides.kernel;
  if (!is_long_or_while(statement, kernel)) return find_in_regions(pattern, statement, in_pass);
  if (!may_tile(kernel, statement) || (in_pass && statement->loop->carries == CARRIES_SCAN)) {
    APPEND(kernel->arena, pattern->in_order, statement);
    return find_in_regions(pattern, statement, in_pass);
  }
  if (!in_pass) {
    Run pass = find_run(kernel, statement, CARRIES_REDUCTION);
    pass.width = find_in_regions(pattern, last_of(&pass), true);
    APPEND(kernel->arena, pattern->passes, pass);
    return 1;
  }
  int64_t own = count_of_loop(kernel, statement)->range.high;
  if (own > LONGEST_UNTILED_AXIS) {
    APPEND(kernel->arena, pattern->nested, statement);
    own = NESTED_TILE;
  }
  int64_t width = own * find_in_regions(pattern, statement, true);
  return width < MOST_WIDTH ? width : MOST_WIDTH;
}

static int64_t find_inner_loops(Pattern *pattern, const Region *region, bool in_pass) {
  int64_t width = 1;
  EACH_STATEMENT (statement, region) {
    int64_t own = find_in_statement(pattern, statement, in_pass);
    if (own > width) width = own;
  }
  return width;
}

static bool in_band(const Pattern *pattern, const Node *loop) {
  for (int i = 0; i < pattern->band.loops.count; i++) {
    if (pattern->band.loops.items[i] == loop) return true;
  }
  return false;
}

static Stream describe_access(Pattern *pattern, Node *access) {
  Kernel *kernel = pattern->strides.kernel;
  Stream stream = {.access = access, .is_whole = true, .is_shared = true};
  int64_t least = STILL;
  const Node *outside = owner_of(pattern->band.loops.items[0]);
  for (Node *loop = owner_of(access); loop != outside; loop = owner_of(loop)) {
    bool is_outer = in_band(pattern, loop);
    if (is_outer ? count_of_loop(kernel, loop)->range.high <= 1 : !is_long_loop(kernel, loop))
      continue;
    int64_t distance = distance_along(&pattern->strides, access, loop);
    stream.is_whole &= distance != STILL;
    if (distance == STILL) continue;
    stream.is_inner |= !is_outer;
    stream.depth++;
    stream.is_shared &= !is_outer;
    if (distance > least) continue;
    least = distance;
    stream.nearest = loop;
  }
  if (stream.nearest) stream.bits = bits_along(&pattern->strides, access, stream.nearest);
  return stream;
}

static Streams find_streams(Pattern *pattern) {
  Arena *arena = pattern->strides.kernel->arena;
  Node *root = pattern->band.loops.items[0];
  Nodes statements = collect_within(arena, root);
  Streams streams = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation == IR_ARRAY && !is_variable(node)) APPEND(arena, pattern->arrays, node);
    if (!is_access(node) || streams.count == MOST_STREAMS) continue;
    if (node->operands[0]->operation == IR_TABLE || is_inside(node->operands[0], root)) continue;
    Stream stream = describe_access(pattern, node);
    if (stream.nearest) APPEND(arena, streams, stream);
  }
  return streams;
}

static Node *index_along(Pattern *pattern, const Node *access, const Node *loop) {
  int axis = axis_along(&pattern->strides, access, loop);
  return axis < 0 ? NULL : access_indices(access)[axis];
}

static bool is_gather(Pattern *pattern, const Stream *stream) {
  return !depends_on(index_along(pattern, stream->access, stream->nearest), stream->nearest);
}

static bool matters_more(Pattern *pattern, const Stream *stream, const Stream *other) {
  if (stream->is_inner != other->is_inner) return stream->is_inner;
  if (stream->is_whole != other->is_whole) return stream->is_whole;
  if (stream->depth != other->depth) return stream->depth > other->depth;
  if (is_gather(pattern, stream) != is_gather(pattern, other)) return is_gather(pattern, other);
  return has_trait(stream->access, WRITES) > has_trait(other->access, WRITES);
}

static const Stream *find_leader(Pattern *pattern, const Streams *streams) {
  const Stream *leader = NULL;
  for (int i = 0; i < streams->count; i++) {
    const Stream *stream = &streams->items[i];
    if (!leader || matters_more(pattern, stream, leader)) leader = stream;
  }
  return leader;
}

static bool repeats_earlier(const Streams *streams, int position) {
  const Stream *stream = &streams->items[position];
  for (const Stream *earlier = streams->items; earlier < stream; earlier++) {
    if (earlier->access->operands[0] == stream->access->operands[0] &&
        earlier->access->operation == stream->access->operation && earlier->depth == stream->depth)
      return true;
  }
  return false;
}

static void weigh_streams(Pattern *pattern, const Streams *streams, const Stream *leader) {
  int64_t bits[2] = {0};
  for (int i = 0; i < streams->count; i++) {
    const Stream *stream = &streams->items[i];
    if (stream->access->operation == IR_ATOMIC || repeats_earlier(streams, i)) continue;
    if (stream->depth >= leader->depth) {
      bits[has_trait(stream->access, WRITES)] += stream->bits;
    } else if (stream->is_inner && stream->is_shared) {
      pattern->shared_bits += stream->bits;
    }
  }
  pattern->bits = bits[bits[1] > bits[0]];
}

// The band's loop that moves the access least, but for one.
static Node *nearest_in_band(Pattern *pattern, const Node *access, const Node *except) {
  Node *nearest = NULL;
  int64_t least = STILL;
  for (int i = 0; i < pattern->band.loops.count; i++) {
    Node *loop = pattern->band.loops.items[i];
    int64_t distance = distance_along(&pattern->strides, access, loop);
    if (loop == except || distance > least ||
        count_of_loop(pattern->strides.kernel, loop)->range.high <= 1)
      continue;
    least = distance;
    nearest = loop;
  }
  return nearest;
}

static bool is_inner_iterator(Node *node, void *state) {
  const Pattern *pattern = state;
  return node->operation == IR_FOR && is_inside(node, last_of(&pattern->band));
}

// Whether iterations of `loop` that are neighbours read some of the same elements.
static bool overlaps_along(Pattern *pattern, const Streams *streams, const Node *loop) {
  for (const Stream *stream = streams->items; stream < streams->items + streams->count; stream++) {
    const Node *access = stream->access;
    Node *index = index_along(pattern, access, loop);
    if (!stream->is_whole || !index || access->operation != IR_LOAD ||
        step_along(&pattern->strides, access, loop) > 1 ||
        index == index_along(pattern, access, stream->nearest))
      continue;
    if (find_operand(index, is_inner_iterator, pattern)) return true;
    for (const Stream *other = streams->items; other < stream; other++) {
      if (other->access->operation == IR_LOAD &&
          other->access->operands[0] == access->operands[0] && other->is_whole &&
          index_along(pattern, other->access, loop) != index)
        return true;
    }
  }
  return false;
}

static int64_t repeats_of(Pattern *pattern, const Node *access) {
  int64_t repeats = 1;
  for (Node *loop = owner_of(access); !in_band(pattern, loop); loop = owner_of(loop)) {
    if (loop->operation == IR_FOR && repeats < MOST_WIDTH)
      repeats *= count_of_loop(pattern->strides.kernel, loop)->range.high;
  }
  return repeats;
}

static bool gathers_rows(Pattern *pattern, const Stream *stream) {
  Node *row = pattern->across ? index_along(pattern, stream->access, pattern->across) : NULL;
  return row && stream->nearest == pattern->along && !depends_on(row, pattern->across);
}

static PatternKind classify_map(Pattern *pattern, const Streams *streams) {
  Node *turned = NULL;
  for (int i = 0; i < streams->count; i++) {
    const Stream *stream = &streams->items[i];
    if (stream->access->operation == IR_LOAD) pattern->loads += repeats_of(pattern, stream->access);
    if (!is_gather(pattern, stream)) {
      pattern->gathers_rows |= gathers_rows(pattern, stream);
      if (stream->is_whole && stream->nearest != pattern->along) turned = stream->nearest;
    } else if (stream->access->operation == IR_ATOMIC) {
      pattern->bins = stream->access->operands[0];
    }
  }
  if (pattern->bins) return PATTERN_SCATTER;
  if (turned) {
    pattern->across = turned;
    return PATTERN_TRANSPOSE;
  }
  bool overlaps = pattern->across && overlaps_along(pattern, streams, pattern->across);
  return overlaps ? PATTERN_STENCIL : PATTERN_MAP;
}

static bool is_iterator_of_band(Node *node, void *pattern) { return in_band(pattern, node); }

static PatternKind classify_in_order(const Pattern *pattern) {
  for (int i = 0; i < pattern->in_order.count; i++) {
    const Node *loop = pattern->in_order.items[i];
    if (loop->operation != IR_FOR || !is_launch_value(count_of_loop(pattern->strides.kernel, loop)))
      return PATTERN_OPAQUE;
  }
  return PATTERN_BROADCAST;
}

static PatternKind classify_passes(Pattern *pattern, const Streams *streams, const Stream *leader) {
  if (!leader || !leader->is_inner) return PATTERN_ROWS;
  Node *index = index_along(pattern, leader->access, leader->nearest);
  pattern->is_window = find_operand(index, is_iterator_of_band, pattern) &&
                       find_operand(index, is_inner_iterator, pattern);
  bool slides = pattern->is_window && leader->is_whole && in_band(pattern, leader->nearest);
  if (slides || (leader->is_shared && pattern->along)) return PATTERN_BROADCAST;
  if (!leader->is_whole && pattern->across) {
    int last = pattern->band.loops.count - 1;
    pattern->along = pattern->band.loops.items[last];
    pattern->across = pattern->band.loops.items[last - 1];
    pattern->is_turned = true;
    for (int i = 0; i < streams->count; i++)
      pattern->is_turned &=
          !streams->items[i].is_inner || !in_band(pattern, streams->items[i].nearest);
    return PATTERN_PRODUCT;
  }
  if (!in_band(pattern, leader->nearest)) return PATTERN_ROWS;
  for (int i = 0; i < pattern->passes.count; i++) {
    if (pattern->passes.items[i].loops.items[0]->loop->carries == CARRIES_SCAN)
      return PATTERN_BROADCAST;
  }
  return PATTERN_COLUMNS;
}

static bool has_asked_order(const Run *run) {
  for (int i = 0; i < run->loops.count; i++) {
    const Node *loop = run->loops.items[i];
    if (loop->loop->fused || last_annotation(loop, ANNOTATION_ORDER)) return true;
  }
  return false;
}

static void nest_in_order(Nodes written, Nodes loops) {
  Node *first = written.items[0], *before = first->next;
  Region *region = first->parent, body = {0};
  replace_statements(&body, written.items[written.count - 1]->regions[0]);
  for (int i = 0; i < written.count; i++) remove_statement(written.items[i]);
  for (int i = 0; i < loops.count; i++) {
    insert_statement(region, i ? NULL : before, loops.items[i]);
    region = loops.items[i]->regions[0];
  }
  replace_statements(region, &body);
}

// Any order is legal, since each of the loops carries at most a commutative reduction.
static void follow_memory(Pattern *pattern, Run *run, const Node *access) {
  Arena *arena = pattern->strides.kernel->arena;
  if (!is_inside(access, last_of(run)) || has_asked_order(run) ||
      run->loops.items[0]->loop->carries > CARRIES_REDUCTION)
    return;
  Nodes loops = {0};
  for (int i = 0; i < run->loops.count; i++) {
    Node *loop = run->loops.items[i];
    int64_t distance = distance_along(&pattern->strides, access, loop);
    if (distance == STILL) return;
    APPEND(arena, loops, loop);
    for (int at = i;
         at > 0 && distance_along(&pattern->strides, access, loops.items[at - 1]) < distance;
         at--) {
      loops.items[at] = loops.items[at - 1];
      loops.items[at - 1] = loop;
    }
  }
  // What only the first loop carried may now pass between the iterations of any.
  for (int i = 0; i < loops.count; i++)
    loops.items[i]->loop->carries = run->loops.items[0]->loop->carries;
  nest_in_order(run->loops, loops);
  run->written = run->loops;
  run->loops = loops;
  pattern->strides.dependences = (NodeMap){0};
}

static void order_runs(Pattern *pattern, const Streams *streams) {
  if (pattern->kind == PATTERN_TRANSPOSE || pattern->kind == PATTERN_PRODUCT) return;
  follow_memory(pattern, &pattern->band, pattern->leader);
  for (int i = 0; i < pattern->passes.count; i++) {
    Run *pass = &pattern->passes.items[i];
    for (int j = 0; j < streams->count && !pass->written.count; j++) {
      if (streams->items[j].is_whole) follow_memory(pattern, pass, streams->items[j].access);
    }
  }
}

Pattern find_pattern(Kernel *kernel, Node *root) {
  Carries carries = root->loop->carries;
  Pattern pattern = {
      .strides = {.kernel = kernel},
      .band = find_run(kernel, root, carries == CARRIES_SCAN ? CARRIES_NOTHING : carries)};
  find_inner_loops(&pattern, last_of(&pattern.band)->regions[0], false);
  Streams streams = find_streams(&pattern);
  const Stream *leader = find_leader(&pattern, &streams);
  if (leader) {
    pattern.leader = leader->access;
    pattern.nearest = leader->nearest;
    pattern.along = nearest_in_band(&pattern, leader->access, NULL);
    pattern.across = nearest_in_band(&pattern, leader->access, pattern.along);
    weigh_streams(&pattern, &streams, leader);
  }
  pattern.kind = carries == CARRIES_SCAN  ? PATTERN_SCAN
                 : pattern.passes.count   ? classify_passes(&pattern, &streams, leader)
                 : pattern.in_order.count ? classify_in_order(&pattern)
                                          : classify_map(&pattern, &streams);
  if (leader) order_runs(&pattern, &streams);
  return pattern;
}
