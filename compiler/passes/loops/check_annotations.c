// Refuses `@tile`, `@split`, `@vectorize` and `@group` on a loop that carries a dependence.
#include "compiler/analysis/accumulators.h"
#include "compiler/analysis/dependence.h"
#include "compiler/passes/loops/header.h"
#include "compiler/passes/loops/report_dependence.h"
#include "compiler/passes/passes.h"

// Whether an annotation of this kind needs the iterations of the loop at `level` to be parallel.
static bool demands(Nodes nest, int level, AnnotationKind kind) {
  int first = level;
  while (first > 0 && nest.items[first - 1]->loop->fused) first--;
  const Loop *holder = nest.items[first]->loop;
  switch (kind) {
    case ANNOTATION_TILE: return holder->tile > 1;
    case ANNOTATION_SPLIT: return holder->parts > 1;
    case ANNOTATION_VECTORIZE: return holder->vector > 1;
    case ANNOTATION_GROUP:
      return holder->group > 1 || (level > 0 && nest.items[level - 1]->loop->group > 1);
    default: return false;
  }
}

static bool hides_its_value(Node *node, void *state) {
  Node *loop = state;
  if (node->operation == IR_FOR || !varies_within(node, loop)) return false;
  if (!has_trait(node, PURE) || is_float(node->type) || node->operation == IR_XOR) return true;
  bool scales = node->operation == IR_MUL || node->operation == IR_DIV ||
                node->operation == IR_REM || node->operation == IR_MOD;
  return scales && !is_constant(node->operands[1]);
}

static bool has_computed_index(Node *loop, Access access) {
  for (int axis = 0; axis < access_rank(access.statement); axis++) {
    if (find_operand(access_indices(access.statement)[axis], hides_its_value, loop)) return true;
  }
  return false;
}

static const char *cure_for(Node *loop, const Carried *carried) {
  Access earlier = carried->dependence.earlier, later = carried->dependence.later;
  if (carried->feeds_back) {
    return "this is no scan, because what is accumulated, or whether it is, depends on the "
           "accumulator; leave the loop in order";
  }
  if (rounds_at_every_step(earlier) || rounds_at_every_step(later)) {
    return "a narrow element is rounded at every step; accumulate in a variable, and store it once";
  }
  if (earlier.statement->operation == IR_ACCUMULATE &&
      later.statement->operation == IR_ACCUMULATE) {
    return "only accumulations with one and the same operator may run in parallel";
  }
  if (is_variable(earlier.buffer)) {
    return "declare the variable inside the loop, or only accumulate into it, as with '+='";
  }
  if (carried->dependence.assumed || has_computed_index(loop, earlier) ||
      has_computed_index(loop, later)) {
    return "the analysis cannot see through these indices; if different iterations never touch one "
           "element, promise so with '@independent'";
  }
  return carried->dependence.kind == DEPENDENCE_OUTPUT
             ? "give each iteration its own element, or leave this loop in order"
             : "write the results to another tensor or array, or leave this loop in order";
}

static void report_carried(Diagnostics *diagnostics, const Survey *survey,
                           const Annotation *annotation, Node *loop) {
  Arena *arena = survey->arena;
  if (loop->loop->left_early) {
    report_control_dependence(diagnostics, arena, annotation, loop);
    return;
  }
  Carried carried = carried_by(survey, loop);
  report_error(diagnostics, annotation->span, "cannot apply '%s': loop '%s' carries %s%s",
               span_text(arena, annotation->span), loop->loop->name,
               describe_dependence(arena, carried.dependence),
               describe_distance(arena, distance_of(survey, loop, carried.dependence)));
  note_accesses(diagnostics, arena, carried.dependence, " in a later iteration");
  report_note(diagnostics, annotation->span, "%s", cure_for(loop, &carried));
}

static bool check_header(Diagnostics *diagnostics, const Survey *survey, Node *first) {
  const Header *header = first->loop->header;
  Nodes nest = header_loops(survey->arena, first);
  for (int i = 0; i < header->annotations.count; i++) {
    const Annotation *annotation = &header->annotations.items[i];
    for (int level = 0; level < nest.count; level++) {
      Node *loop = nest.items[level];
      if (loop->loop->carries != CARRIES_DEPENDENCE || !demands(nest, level, annotation->kind))
        continue;
      report_carried(diagnostics, survey, annotation, loop);
      return false;
    }
  }
  return true;
}

bool check_annotations(Compilation *compilation, Kernel *kernel) {
  return check_each_header(compilation, kernel, check_header);
}
