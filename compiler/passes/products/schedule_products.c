// Annotates the contractions that the source leaves bare. The launch chooses the tile by how many
// there would be; a product that is too thin for any is left to `choose_schedule`.
//   before:  for m in M, n in N { c[m, n] = sum(a[m, k] * b[k, n] for k in K); }
//   after:   if there are many tiles { for m in M, n in N @tile(128, 256) @group(8) {
//                                        c[m, n] = sum(... for k in K @tile(64) @pipeline(4)); }
//            } else if ...
// Where only the reduction lacks a tile, it gets one.
#include "compiler/passes/passes.h"
#include "compiler/passes/products/contractions.h"
#include "compiler/passes/schedule/branches.h"
#include "compiler/passes/schedule/strides.h"

enum {
  SHORTEST = 16,        // side of a product that gains from tiles
  LONGEST_UNCUT = 256,  // reduction
  STEP_BYTES = 128,     // of a factor's row, in a tile for matrix instructions
  FMA_STEP = 16,
  ENOUGH_LARGE = 96,  // tiles, to keep most of a GPU busy
  ENOUGH_SMALL = 32,
  BAND = 8,
};

typedef struct {
  int rows, columns, step, depth, parts;
} Tiling;

typedef struct {
  Kernel *kernel;
  const Target *target;
  Nodes written;
  Factor factors[2];
  Nodes band;             // the loops around the sum, outermost first
  int first[2], last[2];  // in the band: the loops along the rows, and along the columns
  Nodes reduced;          // the innermost loop of each sum
  int step;
  bool has_matrices, is_coarse;
} Nest;

static int64_t bound_of(Kernel *kernel, const Node *loop) {
  return count_of_loop(kernel, loop)->range.high;
}

static bool is_directed(Node *node, void *unused) {
  (void)unused;
  const Loop *loop = node->operation == IR_FOR ? node->loop : NULL;
  return loop && (loop->tile || loop->parts || loop->vector > 1 || loop->over_block ||
                  loop->fused || loop->serial);
}

// 0 or 1 if just that factor varies along the loop; else -1.
static int side_of(const Nest *nest, Node *loop) {
  bool first = varies_along(&nest->factors[0], loop);
  return first == varies_along(&nest->factors[1], loop) ? -1 : !first;
}

static bool are_nested(const Node *outer, const Node *inner) {
  return only_statement(outer->regions[0]) == inner && !range_varies_within(inner, outer);
}

static bool open_nest(Nest *nest, Node *accumulation) {
  Type types[2];
  if (!split_product(nest->kernel, &nest->written, accumulation, nest->factors) ||
      !is_portable(&nest->factors[0].slice) || !is_portable(&nest->factors[1].slice))
    return false;
  nest->has_matrices = nest->kernel->math != MATH_STRICT &&
                       choose_matrix_types(nest->factors, nest->target->matrix_types, types);
  nest->is_coarse = nest->has_matrices && is_coarse(nest->kernel, types[0]);
  nest->step = nest->has_matrices ? STEP_BYTES / type_bytes(types[0]) : FMA_STEP;
  if (nest->has_matrices && !nest->target->has_groups) nest->step /= 2;  // for less shared memory
  const Node *total = accumulation->operands[0];
  for (Node *loop = owner_of(total);
       loop && loop->operation == IR_FOR && loop->loop->carries <= CARRIES_REDUCTION;
       loop = owner_of(loop)) {
    APPEND(nest->kernel->arena, nest->band, loop);
    for (int i = nest->band.count - 1; i > 0; i--) nest->band.items[i] = nest->band.items[i - 1];
    nest->band.items[0] = loop;
  }
  return true;
}

// The innermost run of loops for each factor.
static bool find_sides(Nest *nest) {
  Node **band = nest->band.items;
  int at = nest->band.count - 1, taken = -1;
  for (int side = 1; side >= 0; side--) {
    while (at >= 0 && (side_of(nest, band[at]) < 0 || side_of(nest, band[at]) == taken)) at--;
    if (at < 0) return false;
    taken = side_of(nest, band[nest->last[side] = at]);
    while (at > 0 && side_of(nest, band[at - 1]) == taken && are_nested(band[at - 1], band[at]) &&
           band[at - 1]->loop->carries == band[at]->loop->carries)
      at--;
    nest->first[side] = at--;
  }
  return true;
}

static Node *count_between(const Nest *nest, int first, int last) {
  Node *count = make_index(nest->kernel, 1);
  for (int i = first; i <= last; i++)
    count = make_mul(nest->kernel, count, count_of_loop(nest->kernel, nest->band.items[i]));
  return count;
}

static Node *side_count(const Nest *nest, int side) {
  return count_between(nest, nest->first[side], nest->last[side]);
}

static bool is_sum_beside(const Nest *nest, Node *loop) {
  Nest other = {nest->kernel, nest->target, nest->written, .step = 0};
  Node *last = loop->regions[0]->last;
  return last && open_nest(&other, last) && find_sides(&other) &&
         other.band.count == nest->band.count &&
         other.band.items[other.band.count - 1] == nest->band.items[nest->band.count - 1] &&
         other.last[0] == nest->last[0] && other.last[1] == nest->last[1];
}

// The tiles suit nothing else that is long, or that needs room for each result.
static bool collect_sums(Nest *nest) {
  Kernel *kernel = nest->kernel;
  Node *innermost = nest->band.items[nest->band.count - 1];
  Nodes statements = collect_within(kernel->arena, nest->band.items[0]);
  for (int i = 0; i < statements.count; i++) {
    Node *statement = statements.items[i];
    if (statement->operation == IR_WHILE ||
        (statement->operation == IR_ARRAY && statement->buffer->rank))
      return false;
    if (statement->operation != IR_FOR || statement == innermost || is_inside(innermost, statement))
      continue;
    const Node *inner = only_statement(statement->regions[0]);
    if (is_sum_beside(nest, statement)) {
      APPEND(kernel->arena, nest->reduced, statement);
    } else if (is_long_loop(kernel, statement) && !(inner && inner->operation == IR_FOR)) {
      return false;
    }
  }
  return nest->reduced.count > 0;
}

static void share_header(Kernel *kernel, Node *const *loops, int count) {
  Header *header = NEW(kernel->arena, Header);
  *header = (Header){.span = loops[0]->span, .iterators = count};
  for (int i = 0; i < count; i++) {
    loops[i]->loop->header = header;
    loops[i]->loop->position = i;
  }
}

static int64_t fit(int tile, Node *count) {
  return count->range.high < tile ? count->range.high : tile;
}

// A short loop is fused with those around it, until they are long enough for a step.
static Node *open_reduction(Kernel *kernel, Node *loop, bool fuses, Node **count) {
  *count = count_of_loop(kernel, loop);
  for (Node *outer; (outer = owner_of(loop)) && (*count)->range.high < SHORTEST &&
                    outer->operation == IR_FOR && outer->loop->carries == CARRIES_REDUCTION &&
                    outer->loop->header == loop->loop->header && are_nested(outer, loop);
       loop = outer) {
    outer->loop->fused = fuses;
    *count = make_mul(kernel, *count, count_of_loop(kernel, outer));
  }
  return loop;
}

static void annotate_sum(Kernel *kernel, Node *reduced, Tiling tiling) {
  Node *count, *first = open_reduction(kernel, reduced, true, &count);
  first->loop->tile = fit(tiling.step, count);
  first->loop->parts = tiling.parts;
  if (!first->loop->pipeline) first->loop->pipeline = tiling.depth;
}

static void annotate(const Nest *nest, Tiling tiling) {
  Kernel *kernel = nest->kernel;
  Node **band = nest->band.items;
  share_header(kernel, band, nest->band.count);
  for (int i = 0; i < nest->band.count; i++) band[i]->loop->tile = 1;
  for (int side = 0; side < 2; side++) {
    for (int i = nest->first[side]; i < nest->last[side]; i++) band[i]->loop->fused = true;
    band[nest->first[side]]->loop->tile =
        fit(side ? tiling.columns : tiling.rows, side_count(nest, side));
  }
  if (nest->last[0] + 1 == nest->first[1]) band[nest->first[0]]->loop->group = BAND;
  for (int i = 0; i < nest->reduced.count; i++)
    annotate_sum(kernel, nest->reduced.items[i], tiling);
}

static void add_rung(const Nest *nest, Chain *chain, Node *condition, Tiling tiling) {
  Kernel *kernel = nest->kernel;
  Nodes statements = collect_within(kernel->arena, chain->statement);
  Loop *bare = NEW_ARRAY(kernel->arena, Loop, statements.count);
  for (int i = 0; i < statements.count; i++) {
    if (statements.items[i]->operation == IR_FOR) bare[i] = *statements.items[i]->loop;
  }
  annotate(nest, tiling);
  Node *copy = add_branch(chain, condition);
  const char *conditions = copy ? describe_conditions_around(kernel, copy) : NULL;
  if (copy) {
    const Loop *rows = nest->band.items[nest->first[0]]->loop;
    const Loop *columns = nest->band.items[nest->first[1]]->loop;
    add_remark(kernel, copy->span,
               "'%s, %s' takes @tile(%d, %d) @group(%d), and its sum%s @tile(%d) @pipeline(%d)%s%s",
               rows->name, columns->name, (int)rows->tile, (int)columns->tile, BAND,
               tiling.parts ? arena_format(kernel->arena, " @split(%d)", tiling.parts) : "",
               tiling.step, tiling.depth, conditions ? " where " : "",
               conditions ? conditions : "");
  }
  for (int i = 0; i < statements.count; i++) {
    if (statements.items[i]->operation == IR_FOR) *statements.items[i]->loop = bare[i];
  }
}

static Node *at_least(Kernel *kernel, Node *value, int64_t least) {
  return make_binary(kernel, IR_LE, make_index(kernel, least), value);
}

static Node *count_tiles(const Nest *nest, Tiling tiling) {
  Kernel *kernel = nest->kernel;
  Node *tiles = make_mul(kernel, make_with(kernel, IR_CDIV, side_count(nest, 0), tiling.rows),
                         make_with(kernel, IR_CDIV, side_count(nest, 1), tiling.columns));
  tiles = make_mul(kernel, tiles, count_between(nest, 0, nest->first[0] - 1));
  return make_mul(kernel, tiles, count_between(nest, nest->last[0] + 1, nest->first[1] - 1));
}

static void schedule_bare(const Nest *nest) {
  Kernel *kernel = nest->kernel;
  Node *rows = side_count(nest, 0), *columns = side_count(nest, 1), *depth;
  open_reduction(kernel, nest->reduced.items[0], false, &depth);
  bool is_other = kernel->schedule > 0;
  bool is_wide = nest->has_matrices && nest->target->has_groups && !nest->is_coarse &&
                 nest->reduced.count == 1 && !is_other;
  bool is_double = nest->is_coarse || type_bytes(nest->factors[0].value->type) == 8;
  int words = nest->reduced.count * (is_double ? 2 : 1);  // of registers, for each result
  Tiling large = {128, is_wide ? 256 : words > 4 ? 32 : words > 2 ? 64 : 128, nest->step, 4, 0};
  Tiling small = {64, nest->has_matrices && !is_other && nest->reduced.count == 1 ? 128 : 64,
                  nest->step, 4, 0};
  Tiling thin = {is_other ? 16 : 32, 64, 2 * nest->step, 4, is_other ? 2 : 8};
  if (!nest->has_matrices && is_other) large.step *= 2;
  if (!is_launch_value(count_tiles(nest, large)) || !is_launch_value(depth)) return;
  Node *gains =
      make_and(kernel, at_least(kernel, depth, SHORTEST),
               make_and(kernel, at_least(kernel, rows, SHORTEST / 2),
                        at_least(kernel, columns, nest->has_matrices ? SHORTEST : 2 * SHORTEST)));
  if (is_integer_constant(gains, false)) return;
  kernel->has_other_schedules = true;
  Chain chain = open_chain(kernel, nest->band.items[0]);
  Node *is_large = make_and(kernel, at_least(kernel, count_tiles(nest, large), ENOUGH_LARGE),
                            make_and(kernel, at_least(kernel, rows, large.rows * 3 / 4),
                                     at_least(kernel, columns, large.columns * 3 / 4)));
  if (!kernel->warps || kernel->warps == 8)
    add_rung(nest, &chain, make_and(kernel, gains, is_large), large);
  Node *needs_no_parts =
      make_binary(kernel, IR_OR, at_least(kernel, count_tiles(nest, small), ENOUGH_SMALL),
                  make_with(kernel, IR_LE, depth, 1024));
  add_rung(nest, &chain,
           make_and(kernel, gains,
                    make_and(kernel, at_least(kernel, rows, thin.rows + 1), needs_no_parts)),
           small);
  add_rung(nest, &chain, gains, thin);
  add_branch(&chain, make_bool(kernel, true));
}

static bool is_tiled(const Nest *nest, int side) {
  for (int i = nest->first[side]; i <= nest->last[side]; i++) {
    const Loop *loop = nest->band.items[i]->loop;
    if (loop->over_block || loop->tile >= SHORTEST / 2) return true;
  }
  return false;
}

static void complete_sum(const Nest *nest, Node *reduced) {
  Kernel *kernel = nest->kernel;
  const Node *outer = owner_of(reduced);
  bool follows_directed = outer->operation == IR_FOR &&
                          outer->loop->header == reduced->loop->header &&
                          (outer->loop->fused || outer->loop->tile);
  if (reduced->loop->tile || reduced->loop->over_block || follows_directed ||
      bound_of(kernel, reduced) <= LONGEST_UNCUT || !is_tiled(nest, 0) || !is_tiled(nest, 1))
    return;
  reduced->loop->tile = nest->step;
  add_remark(kernel, reduced->span, "'%s' takes @tile(%d)", reduced->loop->name, nest->step);
}

static bool is_bare(Node *root) {
  for (Node *owner = owner_of(root); owner; owner = owner_of(owner)) {
    if (owner->operation == IR_FOR && owner->loop->carries < CARRIES_SCAN && !owner->loop->serial)
      return false;
    if (owner->operation == IR_FOR && (owner->loop->tile || owner->loop->over_block)) return false;
  }
  return root->loop->carries == CARRIES_NOTHING && !find_within(root, is_directed, NULL);
}

static bool is_placed(const Kernel *kernel, const Node *statement) {
  while (owner_of(statement)) statement = owner_of(statement);
  return statement->parent == kernel->body;
}

bool schedule_products(Compilation *compilation, Kernel *kernel) {
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *accumulation = statements.items[i], *outermost = accumulation;
    if (accumulation->operation != IR_ACCUMULATE || !is_placed(kernel, accumulation)) continue;
    for (Node *owner = accumulation; owner; owner = owner_of(owner)) {
      if (owner->operation == IR_FOR && owner->loop->carries <= CARRIES_REDUCTION)
        outermost = owner;
    }
    Footprint footprint = {0};
    add_footprint(kernel->arena, &footprint, outermost);
    Nest nest = {kernel, compilation->target, footprint.written, .step = 0};
    if (!open_nest(&nest, accumulation) || !find_sides(&nest)) continue;
    if (!is_bare(nest.band.items[0])) {
      complete_sum(&nest, owner_of(accumulation));
    } else if (collect_sums(&nest)) {
      schedule_bare(&nest);
    }
  }
  return true;
}
