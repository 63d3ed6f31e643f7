// Loads each element once, and moves neighbours that are known to be aligned as one wide access.
// This is what keeps a row on the chip between passes, and shares a stencil's taps and a record's
// fields among a thread's elements.
//   before:  a = load_wide.1 x, 2 * i;  b = load_wide.1 x, 2 * i + 1;  c = load_wide.1 x, 2 * i
//   after:   w = load_wide.2 x, 2 * i;  a and c are element.0(w), and b is element.1(w)
#include <string.h>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { MOST_AT_ONCE = 128, FARTHEST_AHEAD = 2048 };  // loads, and statements

// A wide load that has been made: its elements lie `first` and more beyond its line's base.
typedef struct {
  Node *load, *mask;
  int64_t first;
  bool is_stale;
} Chunk;

typedef struct {
  Node *load, *index, *mask;
  int64_t at;
  struct Line *line;
} Want;

// The elements of one buffer that lie a constant apart.
typedef struct Line {
  Node *buffer, *base;
  int width;  // of the widest access for which the base is aligned; 0 until needed
  LIST(Chunk *) chunks;
  Node *beyond;        // the last aligned load for a chunk that is not, if the next can use it
  LIST(Want *) wants;  // of the loads in hand
  struct Line *other;  // of another buffer, with the same base
} Line;

typedef struct {
  Node *base;
  int64_t constant;
} Position;

typedef struct {
  const Target *target;
  const Node *stage;
  Region *shifts;                    // they wait here, until all the loads in hand are on their way
  NodeMap positions, lines, joined;  // of indices; by base; the stores that an earlier one has made
  LIST(Chunk *) chunks;              // in the regions that are open
} Widener;

static Want want_of(Rewriter *rewriter, Node *access) {
  Kernel *kernel = rewriter->builder.kernel;
  Widener *widener = rewriter->state;
  Node **operands = rewrite_operands(rewriter, access), *rest = operands[1];
  Want want = {access, operands[1], operands[2], 0, NULL};
  if (rest->operation == IR_ADD && is_constant(rest->operands[1])) {
    want.at = integer_of(rest->operands[1]);
    rest = rest->operands[0];
  }
  Position *position = map_get(&widener->positions, rest);
  if (!position) {
    position = NEW(kernel->arena, Position);
    position->base = without_constant(kernel, rest, &position->constant);
    map_put(kernel->arena, &widener->positions, rest, position);
  }
  // Far constants are left in the base, so that nothing here can overflow.
  bool is_far = __builtin_add_overflow(want.at, position->constant, &want.at) ||
                want.at > MAX_SIZE || want.at < -MAX_SIZE;
  Node *base = is_far ? want.index : position->base;
  if (is_far) want.at = 0;
  Line *first = want.line = map_get(&widener->lines, base);
  while (want.line && want.line->buffer != operands[0]) want.line = want.line->other;
  if (want.line) return want;
  want.line = NEW(kernel->arena, Line);
  *want.line = (Line){.buffer = operands[0], .base = base, .other = first};
  map_put(kernel->arena, &widener->lines, base, want.line);
  return want;
}

static int width_of(const Rewriter *rewriter, Line *line) {
  Kernel *kernel = rewriter->builder.kernel;
  const Widener *widener = rewriter->state;
  Type element = line->buffer->buffer->element;
  if (line->width) return line->width;
  line->width = element == TYPE_BOOL ? 1 : widener->target->widest_access / type_bytes(element);
  while (line->width > 1 &&
         !follows_from(kernel, alignment_condition(kernel, line->buffer, line->base, line->width),
                       widener->stage->stage->assumed))
    line->width /= 2;
  return line->width;
}

// Whether `weaker` holds wherever `mask` does. It gives up on long conjunctions.
static bool implies(const Node *mask, const Node *weaker, int effort) {
  if (mask == weaker || is_integer_constant(weaker, true)) return true;
  return effort > 0 && mask->operation == IR_AND &&
         (implies(mask->operands[0], weaker, effort - 1) ||
          implies(mask->operands[1], weaker, effort - 1));
}

static bool is_among(const Node *mask, const Node *any, int effort) {
  return effort > 0 && any->operation == IR_OR &&
         (any->operands[0] == mask || any->operands[1] == mask ||
          is_among(mask, any->operands[0], effort - 1) ||
          is_among(mask, any->operands[1], effort - 1));
}

static bool serves(const Node *weaker, const Want *want) {
  return implies(want->mask, weaker, 6) || is_among(want->mask, weaker, 10);
}

static const Chunk *find_chunk(const Want *want) {
  for (int i = want->line->chunks.count - 1; i >= 0; i--) {
    const Chunk *chunk = want->line->chunks.items[i];
    if (!chunk->is_stale && want->at >= chunk->first &&
        want->at < chunk->first + (int64_t)chunk->load->number && serves(chunk->mask, want))
      return chunk;
  }
  return NULL;
}

// Whether the loads under `mask` show that these elements may be read there. What lies between
// two elements of a tensor is part of it, but another thread may be writing it.
static bool is_covered(const Line *line, const Node *mask, int64_t first, int width) {
  bool from_below = false, from_above = false;
  unsigned inside = 0;
  for (int i = 0; i < line->wants.count; i++) {
    const Want *want = line->wants.items[i];
    if (want->mask != mask) continue;
    from_below |= want->at <= first;
    from_above |= want->at >= first + width - 1;
    if (want->at >= first && want->at < first + width) inside |= 1U << (want->at - first);
  }
  return line->buffer->buffer->read_only ? from_below && from_above : inside == (1U << width) - 1;
}

static int count_wanted(const Line *line, int64_t first, int width) {
  int count = 0;
  for (int i = 0; i < line->wants.count; i++)
    count += line->wants.items[i]->at >= first && line->wants.items[i]->at < first + width;
  return count;
}

// An input that is whole vectors holds all of any vector that it holds a part of. So one whose
// elements are wanted under different masks can be read where any holds. NULL if that is not so.
static Node *mask_of_vector(Kernel *kernel, const Line *line, Node *any, int64_t first, int width) {
  const Buffer *buffer = line->buffer->buffer;
  if (line->buffer->operation != IR_TENSOR || !buffer->read_only || buffer->whole) return NULL;
  Node *span = tensor_span(kernel, line->buffer);
  if (is_integer_constant(span, MAX_SIZE) || span->range.zeros < __builtin_ctz((unsigned)width))
    return NULL;
  unsigned wanted = 0;
  for (int i = 0; i < line->wants.count; i++) {
    const Want *want = line->wants.items[i];
    if (want->at < first || want->at >= first + width) continue;
    wanted |= 1U << (want->at - first);
    if (!serves(any, want)) any = make_binary(kernel, IR_OR, any, want->mask);
  }
  return wanted == (1U << width) - 1 ? any : NULL;
}

// Takes the elements from the two aligned vectors that they lie in.
static Node *load_unaligned(Rewriter *rewriter, Line *line, const Chunk *chunk, Node *index,
                            int width) {
  Kernel *kernel = rewriter->builder.kernel;
  Builder *builder = &rewriter->builder;
  Node *base = make_with(kernel, IR_SUB, index, chunk->first);
  Node *lead = make_convert(kernel, TYPE_I32, make_with(kernel, IR_AND, base, width - 1));
  index = make_with(kernel, IR_ADD, make_with(kernel, IR_AND, base, -width), chunk->first);
  Node *low = line->beyond;
  if (!low || low->operands[1] != index || low->operands[2] != chunk->mask)
    low = build_wide(builder, IR_LOAD_WIDE, width, 3, (Node *[]){line->buffer, index, chunk->mask});
  bool goes_on = is_covered(line, chunk->mask, chunk->first + width, width);
  Node *mask =
      goes_on ? chunk->mask : make_and(kernel, chunk->mask, make_with(kernel, IR_NE, lead, 0));
  line->beyond =
      build_wide(builder, IR_LOAD_WIDE, width, 3,
                 (Node *[]){line->buffer, make_with(kernel, IR_ADD, index, width), mask});
  Builder after = *builder;
  after.before = NULL;
  after.region = ((Widener *)rewriter->state)->shifts;
  return build_wide(&after, IR_SHIFT_WIDE, width, 4,
                    (Node *[]){line->buffer, low, line->beyond, lead});
}

static const Chunk *load_chunk(Rewriter *rewriter, const Want *want) {
  Kernel *kernel = rewriter->builder.kernel;
  Line *line = want->line;
  Node *mask = want->mask;
  for (int i = 0; i < line->wants.count; i++) {
    Node *weaker = line->wants.items[i]->mask;
    if (weaker != mask && implies(mask, weaker, 6) && is_covered(line, weaker, want->at, 1))
      mask = weaker;
  }
  int width = line->wants.count > 1 ? width_of(rewriter, line) : 1;
  int margin = line->buffer->buffer->margin;
  bool is_unaligned = width < margin && is_covered(line, mask, want->at & -margin, margin);
  if (is_unaligned) width = margin;
  Node *any = width > 1 && !is_unaligned
                  ? mask_of_vector(kernel, line, mask, want->at & -width, width)
                  : NULL;
  if (any) mask = any;
  for (; width > 1 && !is_unaligned && !any; width /= 2) {
    int64_t first = want->at & -width;
    bool helps =
        count_wanted(line, first, width) > count_wanted(line, want->at & -(width / 2), width / 2);
    if (helps && is_covered(line, mask, first, width)) break;
  }
  Chunk *chunk = NEW(kernel->arena, Chunk);
  *chunk = (Chunk){.mask = mask, .first = want->at & -width};
  Node *index = make_with(kernel, IR_ADD, want->index, chunk->first - want->at);
  rewriter->builder.span = want->load->span;
  chunk->load = is_unaligned ? load_unaligned(rewriter, line, chunk, index, width)
                             : build_wide(&rewriter->builder, IR_LOAD_WIDE, width, 3,
                                          (Node *[]){line->buffer, index, mask});
  APPEND(kernel->arena, line->chunks, chunk);
  APPEND(kernel->arena, ((Widener *)rewriter->state)->chunks, chunk);
  return chunk;
}

static bool may_change(Node *node, void *buffer) {
  if (node->operation == IR_ARRIVE || node->operation == IR_FENCE) return true;
  return has_trait(node, WRITES) && may_share_memory(node->operands[0], buffer);
}

static bool orders_loads(Node *node, void *buffer) {
  return has_trait(node, TOGETHER) ? node->operation != IR_SHUFFLE : may_change(node, buffer);
}

static bool is_still_ahead(Node *node, void *state) {
  const Rewriter *rewriter = state;
  return !has_trait(node, PURE) && stage_around(node) && !map_get(&rewriter->bound, node);
}

static bool is_ready(Rewriter *rewriter, const Node *load) {
  return !find_operand(load->operands[1], is_still_ahead, rewriter) &&
         !find_operand(load->operands[2], is_still_ahead, rewriter);
}

// Makes this load, and with it the later ones of its buffer that need nothing in between.
static void load_together(Rewriter *rewriter, Node *first) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *buffer = first->operands[0], *later = first;
  Want *wants = NEW_ARRAY(kernel->arena, Want, MOST_AT_ONCE);
  int count = 0, waiting = 0;
  for (int seen = 0; later && seen < FARTHEST_AHEAD && count + waiting < MOST_AT_ONCE;
       seen++, later = later->next) {
    if (!buffer->buffer->read_only && find_within(later, orders_loads, buffer)) break;
    if (later->operation != IR_LOAD_WIDE || !may_share_memory(later->operands[0], buffer) ||
        map_get(&rewriter->bound, later))
      continue;
    if (!is_ready(rewriter, later)) {
      waiting++;
      continue;
    }
    wants[count] = want_of(rewriter, later);
    APPEND(kernel->arena, wants[count].line->wants, &wants[count]);
    count++;
  }
  for (int i = 0; i < count; i++) {
    const Chunk *chunk = find_chunk(&wants[i]);
    if (!chunk) chunk = load_chunk(rewriter, &wants[i]);
    rewriter_bind(rewriter, wants[i].load,
                  make_element(kernel, chunk->load, wants[i].at - chunk->first));
  }
  for (int i = 0; i < count; i++) {
    wants[i].line->wants.count = 0;
    wants[i].line->beyond = NULL;
  }
  EACH_STATEMENT (shift, ((Widener *)rewriter->state)->shifts)
    move_statement(rewriter->builder.region, rewriter->builder.before, shift);
}

// How many of the stores from `first` on fill an aligned vector, with so many changes of mask.
static int count_neighbours(Rewriter *rewriter, Node *first, int changes) {
  Want want = want_of(rewriter, first);
  const Node *mask = want.mask;
  int count = 1, width = 1;
  for (Node *next = first->next; next && next->operation == IR_STORE_WIDE; next = next->next) {
    Want other = want_of(rewriter, next);
    if (other.line != want.line || other.at != want.at + count ||
        count == width_of(rewriter, want.line) || (other.mask != mask && !changes--))
      break;
    mask = other.mask;
    count++;
  }
  while (2 * width <= count && (want.at & (2 * width - 1)) == 0) width *= 2;
  return width;
}

// A vector that only the ends of a range cut is stored whole where all its masks hold, and else by
// elements. A ragged tile, whose masks all differ, is too rare to repay that code.
static void store_together(Rewriter *rewriter, Node *first) {
  Kernel *kernel = rewriter->builder.kernel;
  Widener *widener = rewriter->state;
  int width = count_neighbours(rewriter, first, 2);
  if (width > 1 && width < width_of(rewriter, want_of(rewriter, first).line))
    width = count_neighbours(rewriter, first, 0);
  Node **operands = NEW_ARRAY(kernel->arena, Node *, 3 + width), *store = first;
  memcpy(operands, rewrite_operands(rewriter, first), 3 * sizeof(Node *));
  for (int i = 0; i < width; i++, store = store->next) {
    operands[2] = make_and(kernel, operands[2], rewrite_value(rewriter, store->operands[2]));
    operands[3 + i] = rewrite_value(rewriter, access_values(store)[0]);
    map_put(kernel->arena, &widener->joined, store, store);
  }
  build_wide(&rewriter->builder, IR_STORE_WIDE, width, 3 + width, operands);
  for (Node *single = first; single != store; single = single->next) {
    Node **own = rewrite_operands(rewriter, single);
    if (own[2] == operands[2]) continue;
    own[2] = make_and(kernel, own[2], make_not(kernel, operands[2]));
    build_wide(&rewriter->builder, IR_STORE_WIDE, 1, 4, own);
  }
}

typedef struct {
  Rewriter *rewriter;
  const Node *buffer;  // the last that was dealt with
} Forgetting;

static bool forget_changed(Node *node, void *state) {
  Forgetting *forgetting = state;
  const Widener *widener = forgetting->rewriter->state;
  bool changes_all = node->operation == IR_ARRIVE || node->operation == IR_FENCE;
  if (!changes_all && (!has_trait(node, WRITES) || is_private(node->operands[0]) ||
                       node->operands[0] == forgetting->buffer))
    return false;
  if (!changes_all) forgetting->buffer = node->operands[0];
  for (int i = 0; i < widener->chunks.count; i++) {
    Chunk *chunk = widener->chunks.items[i];
    const Buffer *buffer = chunk->load->operands[0]->buffer;
    if (buffer->read_only) continue;
    chunk->is_stale |= changes_all || buffer == node->operands[0]->buffer ||
                       may_share_memory(chunk->load->operands[0], node->operands[0]);
  }
  return false;
}

static bool widen(Rewriter *rewriter, Node *statement) {
  Widener *widener = rewriter->state;
  if (statement->operation == IR_LOAD_WIDE) {
    if (!map_get(&rewriter->bound, statement)) load_together(rewriter, statement);
    return true;
  }
  if (map_get(&widener->joined, statement)) return true;
  find_within(statement, forget_changed, &(Forgetting){rewriter, NULL});
  if (statement->operation == IR_STORE_WIDE) {
    store_together(rewriter, statement);
    return true;
  }
  Node *copy = copy_head(rewriter, statement);
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    int outer = widener->chunks.count;
    rewrite_into(rewriter, statement->regions[i], copy->regions[i]);
    while (widener->chunks.count > outer)
      widener->chunks.items[--widener->chunks.count]->is_stale = true;
  }
  return true;
}

static Node *find_element(Rewriter *rewriter, Node *node) {
  return node->operation == IR_ELEMENT ? map_get(&rewriter->bound, node->operands[0]) : NULL;
}

bool widen_accesses(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Widener widener = {
        .target = compilation->target, .stage = stages.items[i], .shifts = new_region(kernel)};
    rewrite_region(&(Rewriter){.builder = {.kernel = kernel},
                               .hook = widen,
                               .expression_hook = find_element,
                               .state = &widener},
                   stages.items[i]->regions[0]);
  }
  return true;
}
