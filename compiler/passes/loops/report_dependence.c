#include "compiler/passes/loops/report_dependence.h"

const char *describe_dependence(Arena *arena, Dependence dependence) {
  static const char *const kinds[] = {"a flow", "an anti", "an output"};
  return arena_format(arena, "%s dependence on '%s'", kinds[dependence.kind],
                      dependence.earlier.buffer->buffer->name);
}

const char *describe_distance(Arena *arena, Distance distance) {
  if (distance.least == 0) return "";
  return arena_format(arena, " at distance %lld%s", (long long)distance.least,
                      distance.varies ? " or more" : "");
}

void note_accesses(Diagnostics *diagnostics, Arena *arena, Dependence dependence,
                   const char *when) {
  Span earlier = dependence.earlier.statement->span, later = dependence.later.statement->span;
  report_note(diagnostics, earlier, "'%s' %s it", span_text(arena, earlier),
              dependence.kind == DEPENDENCE_ANTI ? "reads" : "writes");
  report_note(diagnostics, later, "and '%s' %s it%s", span_text(arena, later),
              dependence.kind == DEPENDENCE_FLOW ? "reads" : "overwrites", when);
  if (dependence.assumed) {
    report_note(diagnostics, later,
                "the analysis reached its limit of effort here, and assumes that they conflict");
  }
}

void report_control_dependence(Diagnostics *diagnostics, Arena *arena, const Annotation *annotation,
                               const Node *loop) {
  report_error(diagnostics, annotation->span,
               "cannot apply '%s': loop '%s' carries a control dependence",
               span_text(arena, annotation->span), loop->loop->name);
  report_note(diagnostics, loop->loop->exit,
              "this leaves the loop, so each iteration depends on those before it; to search in "
              "parallel, use a reduction such as 'any' or 'min(i for i in N if ...)'");
}
