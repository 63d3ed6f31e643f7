#include "compiler/output/remarks.h"

#include <string.h>

#include "compiler/ir/notation.h"
#include "compiler/output/files.h"

// What holds of an annotation that no pass has spoken of.
static const char *const silences[] = {
    [ANNOTATION_TILE] = "nothing: the loop is empty or unused, or was made part of another",
    [ANNOTATION_SPLIT] = "nothing: the loop has only one step, or was made part of another",
    [ANNOTATION_FUSE] = "nothing: there is only one iterator",
    [ANNOTATION_FUSE_ARRAYS] = "nothing: the array is unused",
    [ANNOTATION_VECTORIZE] = "nothing: the loop does not run across threads, or is a product's",
    [ANNOTATION_PIPELINE] = "nothing: the loop has no later step whose addresses are known ahead",
    [ANNOTATION_UNROLL] = "nothing: the loop does not take several steps in order inside a stage",
    [ANNOTATION_ORDER] = "nothing: the loops are in that order, or already fused",
    [ANNOTATION_GROUP] = "nothing: it needs two neighbouring loops of the grid, and no clusters",
    [ANNOTATION_SERIAL] = "the loop stays in order",
    [ANNOTATION_INDEPENDENT] = "its iterations are taken not to conflict, with no proof",
};

static bool holds(Span outer, Span inner) {
  return outer.source == inner.source && outer.start <= inner.start && inner.start < outer.end;
}

static bool is_about(const Remark *remark, const Header *header, const Annotation *annotation) {
  if (remark->kind == REMARK_NOTE || remark->request != annotation->kind) return false;
  return holds(annotation->kind == ANNOTATION_FUSE_ARRAYS ? annotation->span : header->span,
               remark->span);
}

static bool is_replaced(const Header *header, const Annotation *annotation) {
  const Annotation *end = header->annotations.items + header->annotations.count;
  if (!annotation->values.count || annotation->kind == ANNOTATION_ORDER) return false;
  for (const Annotation *later = annotation + 1; later < end; later++) {
    if (later->kind == ANNOTATION_FUSE) return false;
    if (later->kind == annotation->kind) return true;
  }
  return false;
}

static bool asks_nothing(const Annotation *annotation) {
  for (int i = 0; i < annotation->values.count; i++) {
    if (annotation->values.items[i] != 1) return false;
  }
  return annotation->values.count && annotation->kind != ANNOTATION_ORDER;
}

static const char *unspoken_outcome(const Target *target, const Annotation *annotation) {
  if (asks_nothing(annotation))
    return annotation->kind == ANNOTATION_UNROLL ? "the loop stays rolled" : "1 asks for nothing";
  if (target->level == LEVEL_LOOPS && annotation->kind == ANNOTATION_VECTORIZE)
    return "nothing more: on a CPU, the vectors are those of the target";
  if (target->level == LEVEL_LOOPS && annotation->kind == ANNOTATION_PIPELINE)
    return "nothing: only a GPU loads ahead";
  return silences[annotation->kind];
}

// Marks in `said` the remarks that it uses.
static const char *outcome_of(Arena *arena, const Target *target, const Kernel *kernel,
                              const Header *header, const Annotation *annotation, bool *said) {
  if (target->level == LEVEL_MEANING) return "nothing: ref runs the loops as they are written";
  if (is_replaced(header, annotation)) return "nothing: a later one replaces it";
  Words parts = {0};
  Text text = {.arena = arena};
  for (int i = 0; i < kernel->remarks.count; i++) {
    const Remark *remark = &kernel->remarks.items[i];
    if (!is_about(remark, header, annotation)) continue;
    said[i] = true;
    if (has_word(&parts, remark->text)) continue;
    text_format(&text, "%s%s", parts.count ? "; " : "", remark->text);
    APPEND(arena, parts, remark->text);
  }
  return parts.count ? text_string(&text) : unspoken_outcome(target, annotation);
}

void write_remarks(Text *text, const Target *target, const Kernel *kernel) {
  Arena *arena = text->arena;
  bool *said = NEW_ARRAY(arena, bool, kernel->remarks.count);
  Words lines = {0};  // a function's header comes once for each call
  for (int i = 0; i < kernel->headers.count; i++) {
    const Header *header = kernel->headers.items[i];
    for (int j = 0; j < header->annotations.count; j++) {
      const Annotation *annotation = &header->annotations.items[j];
      const char *line = arena_format(arena, "%s: %s: %s", place_text(kernel, annotation->span),
                                      span_text(arena, annotation->span),
                                      outcome_of(arena, target, kernel, header, annotation, said));
      if (!has_word(&lines, line)) APPEND(arena, lines, line);
    }
  }
  for (int i = 0; i < kernel->remarks.count; i++) {
    const Remark *remark = &kernel->remarks.items[i];
    if (said[i] || remark->kind == REMARK_EXPECTED) continue;
    const char *line =
        arena_format(arena, "%s: %s", place_text(kernel, remark->span), remark->text);
    if (!has_word(&lines, line)) APPEND(arena, lines, line);
  }
  for (int i = 0; i < lines.count; i++) text_format(text, "  %s\n", lines.items[i]);
}
