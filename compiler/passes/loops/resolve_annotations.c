// Applies each header's annotations from left to right, leaving what they ask for on the loops that
// they concern, and interchanges the loops for `@order`. `check_annotations` tests the requests.
//   before:  for i in M, j in N @order(j, i) @tile(8, 32) @vectorize(4)
//   after:   for j in N [tile 8] { for i in M [tile 32, vector 4] { ... } }
#include <string.h>

#include "compiler/analysis/dependence.h"
#include "compiler/passes/loops/header.h"
#include "compiler/passes/loops/report_dependence.h"
#include "compiler/passes/passes.h"

typedef struct {
  Diagnostics *diagnostics;
  const Survey *survey;
  NodeMap orders;  // from a header's first loop to its loops in their new order
  bool failed;
} Resolver;

// A header, as the annotations so far have left it.
typedef struct {
  Nodes written, loops;
  const Annotation *fuse;  // then one iterator stands for them all
  bool partitioned;        // its iterators were cut up, which a later `@fuse` cannot undo
  Loop whole;              // what is asked of the fused iterator
} Nest;

static Loop *loop_at(Nest *nest, int position) {
  return nest->fuse ? &nest->whole : nest->loops.items[position]->loop;
}

static void apply_order(Arena *arena, Nest *nest, const Annotation *order) {
  if (nest->fuse) return;
  Node **loops = NEW_ARRAY(arena, Node *, nest->loops.count);
  for (int i = 0; i < nest->loops.count; i++) loops[i] = nest->loops.items[order->values.items[i]];
  nest->loops.items = loops;
}

static void apply(Arena *arena, Nest *nest, const Annotation *annotation) {
  const int64_t *values = annotation->values.items;
  Loop *first = loop_at(nest, 0), *last = loop_at(nest, nest->loops.count - 1);
  switch (annotation->kind) {
    case ANNOTATION_TILE:
      for (int i = 0; i < annotation->values.count; i++) loop_at(nest, i)->tile = values[i];
      break;
    case ANNOTATION_SPLIT: first->parts = values[0]; break;
    case ANNOTATION_GROUP: first->group = values[0]; break;
    case ANNOTATION_VECTORIZE: last->vector = values[0]; break;
    case ANNOTATION_PIPELINE: last->pipeline = values[0]; break;
    case ANNOTATION_UNROLL: last->unroll = values[0]; break;
    case ANNOTATION_ORDER: apply_order(arena, nest, annotation); break;
    case ANNOTATION_FUSE:
      if (nest->fuse || nest->loops.count == 1) break;
      nest->partitioned = first->tile || first->parts > 1 || last->vector > 1;
      nest->whole = (Loop){.pipeline = last->pipeline, .unroll = last->unroll};
      last->pipeline = last->unroll = 0;
      nest->fuse = annotation;
      break;
    case ANNOTATION_SERIAL:
      for (int i = 0; i < nest->loops.count; i++) nest->loops.items[i]->loop->serial = true;
      break;
    case ANNOTATION_INDEPENDENT:         // see `carried_through`
    case ANNOTATION_FUSE_ARRAYS: break;  // see `check_fusion`
  }
}

static bool is_order_legal(Resolver *resolver, const Nest *nest, const Annotation *order) {
  Arena *arena = resolver->survey->arena;
  for (int i = 0; i < nest->written.count; i++) {
    if (!nest->written.items[i]->loop->left_early) continue;
    report_control_dependence(resolver->diagnostics, arena, order, nest->written.items[i]);
    return false;
  }
  Dependence reversed = find_reversed_dependence(resolver->survey, nest->written.items,
                                                 nest->loops.items, nest->loops.count);
  if (reversed.kind == DEPENDENCE_NONE) return true;
  const char *distance = "";
  for (int i = 0; i < nest->written.count && !*distance; i++) {
    Node *loop = nest->written.items[i];
    if (is_carried(resolver->survey, loop, reversed) != POSSIBLE) continue;
    distance =
        arena_format(arena, ", which loop '%s' carries%s", loop->loop->name,
                     describe_distance(arena, distance_of(resolver->survey, loop, reversed)));
  }
  report_error(resolver->diagnostics, order->span, "cannot apply '%s': it reverses %s%s",
               span_text(arena, order->span), describe_dependence(arena, reversed), distance);
  note_accesses(resolver->diagnostics, arena, reversed, " later, but would come first");
  report_note(resolver->diagnostics, order->span, "keep the order, or write to another tensor");
  return false;
}

// Leaves `nest->loops` in the order in which they will be nested.
static void settle_order(Resolver *resolver, Nest *nest) {
  Kernel *kernel = resolver->survey->kernel;
  Node *first = nest->written.items[0];
  size_t size = sizeof(Node *) * (size_t)nest->loops.count;
  if (!memcmp(nest->written.items, nest->loops.items, size)) return;
  const Annotation *order = last_annotation(first, ANNOTATION_ORDER);
  if (!is_order_legal(resolver, nest, order)) {
    resolver->failed = true;
  } else if (can_interchange(kernel, nest->written, nest->loops)) {
    Arena *arena = resolver->survey->arena;
    map_put(arena, &resolver->orders, first, arena_copy(arena, &nest->loops, sizeof nest->loops));
    add_expected(kernel, order->span, ANNOTATION_ORDER, "'%s' varies fastest",
                 nest->loops.items[nest->loops.count - 1]->loop->name);
    return;
  } else {
    add_expected(kernel, order->span, ANNOTATION_ORDER,
                 "the loops keep their order: an inner range has no simple bounds");
    report_warning(resolver->diagnostics, order->span,
                   "these loops keep their order: an inner range is worked out anew in each outer "
                   "iteration, and has no simple bounds");
  }
  nest->loops = nest->written;
}

// Where the iterators cannot be one, the first is split and the last takes the other requests.
static void settle_fusion(Kernel *kernel, Nest *nest) {
  bool fused = !nest->partitioned && is_rectangular(nest->written);
  Loop *first = nest->loops.items[0]->loop;
  Loop *holder = fused ? first : nest->loops.items[nest->loops.count - 1]->loop;
  if (nest->whole.parts) first->parts = nest->whole.parts;
  if (nest->whole.tile) holder->tile = nest->whole.tile;
  if (nest->whole.vector) holder->vector = nest->whole.vector;
  holder->pipeline = nest->whole.pipeline;
  holder->unroll = nest->whole.unroll;
  for (int i = 0; i < nest->loops.count - 1; i++) nest->loops.items[i]->loop->fused = fused;
  if (fused) {
    add_expected(kernel, nest->fuse->span, ANNOTATION_FUSE, "the iterators are one");
    return;
  }
  add_outcome(kernel, nest->fuse->span, ANNOTATION_FUSE, "the iterators are not fused: %s",
              nest->partitioned
                  ? "an earlier annotation has cut them up"
                  : "a range depends on an earlier iterator, or the loop is left early");
}

static void resolve_header(Resolver *resolver, Node *first) {
  const Header *header = first->loop->header;
  Nodes loops = header_loops(resolver->survey->arena, first);
  if (loops.count < header->iterators) return;
  Nest nest = {.written = loops, .loops = loops};
  for (int i = 0; i < header->annotations.count; i++) {
    apply(resolver->survey->arena, &nest, &header->annotations.items[i]);
  }
  settle_order(resolver, &nest);
  if (nest.fuse) settle_fusion(resolver->survey->kernel, &nest);
}

static bool reorder(Rewriter *rewriter, Node *statement) {
  const Resolver *resolver = rewriter->state;
  const Nodes *order = map_get(&resolver->orders, statement);
  if (order) interchange(rewriter, header_loops(resolver->survey->arena, statement), *order);
  return order != NULL;
}

bool resolve_annotations(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  Resolver resolver = {.diagnostics = compilation->diagnostics, .survey = survey};
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    if (starts_header(statement)) resolve_header(&resolver, statement);
  }
  if (resolver.orders.count > 0) rewrite_kernel(kernel, reorder, &resolver);
  survey_free(survey);
  return !resolver.failed;
}
