// Makes parallel a loop that accumulates into the same array in every iteration. In a perfect nest
// it moves inside the loops that choose the element, where it is a plain reduction. Any other is
// cut into parts: see partial_arrays.c.
//   before:  for m in M { for n in N { y[n] += x[m, n]; } }
//   after:   for n in N { for m in M { y[n] += x[m, n]; } }
#include "compiler/analysis/accumulators.h"
#include "compiler/analysis/dependence.h"
#include "compiler/passes/loops/header.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/schedule/partial_arrays.h"
#include "compiler/passes/schedule/strides.h"

typedef struct {
  const Survey *survey;
  const Target *target;
  NodeMap orders;  // from the first loop of a nest to its loops in their new order
  Nodes moved;     // the copies of those loops
  bool has_cut;
} Sharer;

static bool may_move(const Node *node) {
  return node && node->operation == IR_FOR && node->loop->carries <= CARRIES_ARRAY_REDUCTION &&
         !node->loop->serial && !node->loop->over_block;
}

static Nodes perfect_nest(Arena *arena, Node *first, int most) {
  Nodes nest = {0};
  for (Node *loop = first; may_move(loop) && nest.count < most;
       loop = only_statement(loop->regions[0]))
    APPEND(arena, nest, loop);
  return nest;
}

// Outside the loop there is a grid, or a schedule that the source has chosen.
static bool is_enclosed(const Node *loop, bool by_any_grid) {
  for (const Node *outer = loop_around(loop); outer; outer = loop_around(outer)) {
    if (outer->operation != IR_FOR || outer->loop->serial) continue;
    const Loop *around = outer->loop;
    if (around->tile || around->parts || around->over_block ||
        !is_integer_constant(outer->operands[2], 1) ||
        (by_any_grid && around->carries <= CARRIES_ORDERED_REDUCTION))
      return true;
  }
  return false;
}

// Accumulations that come back to the same elements in each iteration.
static Nodes find_repeated(const Survey *survey, Node *loop) {
  Nodes statements = collect_within(survey->arena, loop), repeated = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *node = statements.items[i];
    if (node->operation != IR_ACCUMULATE || is_inside(node->operands[0], loop)) continue;
    Elements elements = elements_of(survey, loop, node);
    if (elements == ELEMENTS_REPEATED || elements == ELEMENTS_SWEPT)
      APPEND(survey->arena, repeated, node);
  }
  return repeated;
}

static bool chooses_element(Nodes accumulations, const Node *loop) {
  for (int i = 0; i < accumulations.count; i++) {
    const Node *accumulation = accumulations.items[i];
    for (int axis = 0; axis < access_rank(accumulation); axis++) {
      if (depends_on(access_indices(accumulation)[axis], loop)) return true;
    }
  }
  return false;
}

static bool has_own_order(Nodes nest) {
  for (int i = 0; i < nest.count; i++) {
    const Node *loop = nest.items[i];
    if (loop->loop->fused || loop->loop->pipeline || last_annotation(loop, ANNOTATION_ORDER) ||
        last_annotation(loop, ANNOTATION_INDEPENDENT))
      return true;
  }
  return false;
}

static bool plan_interchange(Sharer *sharer, Node *first) {
  const Survey *survey = sharer->survey;
  Nodes nest = perfect_nest(survey->arena, first, MAX_RANK), reordered = {0};
  if (nest.count < 2 || has_own_order(nest) || is_enclosed(first, false)) return false;
  Nodes repeated = find_repeated(survey, first);
  bool gains = !is_enclosed(first, true);
  for (int i = 0; i < nest.count; i++) {
    if (!chooses_element(repeated, nest.items[i])) continue;
    APPEND(survey->arena, reordered, nest.items[i]);
    gains |= is_long_loop(survey->kernel, nest.items[i]);
  }
  if (!reordered.count || !gains) return false;
  for (int i = 0; i < nest.count; i++) {
    if (!chooses_element(repeated, nest.items[i])) APPEND(survey->arena, reordered, nest.items[i]);
  }
  if (!can_interchange(survey->kernel, nest, reordered) ||
      find_reversed_dependence(survey, nest.items, reordered.items, nest.count).kind !=
          DEPENDENCE_NONE)
    return false;
  map_put(survey->arena, &sharer->orders, first,
          arena_copy(survey->arena, &reordered, sizeof reordered));
  add_remark(survey->kernel, first->span, "'%s' moves inside '%s', to become a reduction",
             first->loop->name, reordered.items[0]->loop->name);
  return true;
}

static bool try_to_cut(Sharer *sharer, Node *first) {
  if (first->loop->carries != CARRIES_ARRAY_REDUCTION || is_enclosed(first, true)) return false;
  Nodes rows = perfect_nest(sharer->survey->arena, first, MAX_RANK), all = rows;
  for (rows.count = 1; rows.count < all.count; rows.count++) {
    if (all.items[rows.count]->loop->carries != CARRIES_ARRAY_REDUCTION ||
        !is_rectangular((Nodes){all.items, rows.count + 1, 0}))
      break;
  }
  bool is_cut = cut_into_parts(sharer->survey, sharer->target, rows);
  sharer->has_cut |= is_cut;
  return is_cut;
}

// Integers would be accumulated by atomics, which a reduction beats.
static bool may_gain(const Node *node) {
  if (!may_move(node)) return false;
  return node->loop->carries == CARRIES_ARRAY_REDUCTION ||
         (node->loop->header && !node->loop->header->annotations.count);
}

// A processor keeps the order of memory, and so prefers parts.
static bool share_out(Sharer *sharer, Node *loop) {
  return may_gain(loop) &&
         ((sharer->target->level == LEVEL_THREADS && plan_interchange(sharer, loop)) ||
          try_to_cut(sharer, loop));
}

static bool reorder(Rewriter *rewriter, Node *statement) {
  Sharer *sharer = rewriter->state;
  const Nodes *order = map_get(&sharer->orders, statement);
  if (!order) return false;
  Arena *arena = rewriter->builder.kernel->arena;
  interchange(rewriter, perfect_nest(arena, statement, order->count), *order);
  for (int i = 0; i < order->count; i++)
    APPEND(arena, sharer->moved, rewrite_value(rewriter, order->items[i]));
  return true;
}

static void find_what_they_carry(Compilation *compilation, Kernel *kernel, Nodes loops) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  for (int i = 0; i < loops.count; i++)
    loops.items[i]->loop->carries = carried_by(survey, loops.items[i]).carries;
  survey_free(survey);
}

bool share_out_reductions(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  Sharer sharer = {.survey = survey, .target = compilation->target};
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    if (share_out(&sharer, statement)) i = stretch_of(survey, statement).last;
  }
  if (sharer.has_cut || sharer.orders.count) rewrite_kernel(kernel, reorder, &sharer);
  survey_free(survey);
  if (sharer.moved.count) find_what_they_carry(compilation, kernel, sharer.moved);
  return true;
}
