// Checks that each array of a `@fuse(t, ...)` could be computed inside the loop, tile by tile.
#include "compiler/analysis/conflict.h"
#include "compiler/passes/loops/fusion.h"
#include "compiler/passes/loops/header.h"
#include "compiler/passes/loops/report_dependence.h"
#include "compiler/passes/passes.h"

typedef struct {
  Diagnostics *diagnostics;
  const Survey *survey;
  Nodes nest;
  Span span;  // of the annotation
  Node *array, *definition;
} Fusion;

static const char *array_name(const Fusion *fusion) { return fusion->array->buffer->name; }

static Node *find_array(Node *loop, const Buffer *buffer) {
  for (Node *seen = loop; seen; seen = seen->previous ? seen->previous : owner_of(seen)) {
    if (seen->operation == IR_ARRAY && seen->buffer == buffer) return seen;
  }
  return NULL;
}

static bool is_in_fused_definition(const Fusion *fusion, const Node *statement) {
  const Header *header = fusion->nest.items[0]->loop->header;
  for (int i = 0; i < header->annotations.count; i++) {
    const Annotation *annotation = &header->annotations.items[i];
    for (int j = 0; j < annotation->arrays.count; j++) {
      const Node *array = find_array(fusion->nest.items[0], annotation->arrays.items[j]);
      const Node *definition = array ? definition_of(fusion->survey, array) : NULL;
      if (definition && is_inside(statement, definition)) return true;
    }
  }
  return false;
}

static bool refuse(const Fusion *fusion, const char *reason, const Node *culprit,
                   const char *note) {
  report_error(fusion->diagnostics, fusion->span, "cannot fuse '%s': %s", array_name(fusion),
               reason);
  report_note(fusion->diagnostics, culprit->span, "%s", note);
  return false;
}

static bool check_users(const Fusion *fusion) {
  Accesses uses = accesses_in(fusion->survey, fusion->array, whole_kernel(fusion->survey));
  for (int i = 0; i < uses.count; i++) {
    const Node *use = uses.items[i].statement;
    if (has_trait(use, WRITES)) continue;
    if (!is_inside(use, fusion->nest.items[0]) && !is_in_fused_definition(fusion, use)) {
      return refuse(fusion, "it is also read outside this loop", use,
                    "only the loop, and arrays fused with it, may read it");
    }
  }
  return true;
}

// Whether `write` can overwrite what `input` reads before `reader` needs the element made from it.
static Verdict overwrites(const Fusion *fusion, Access input, Access write, Access reader) {
  Node *first = fusion->nest.items[0];
  // An iteration may overwrite what only it needs.
  bool is_shared = is_inside(write.statement, first) && is_inside(reader.statement, first) &&
                   loop_around(first) == loop_around(fusion->array);
  return overwrites_input(fusion->survey, input, write, reader, is_shared ? &fusion->nest : NULL);
}

static bool check_input(const Fusion *fusion, Access input) {
  const Survey *survey = fusion->survey;
  Node *last = fusion->nest.items[0];
  for (Node *loop = last; loop != loop_around(fusion->array); loop = loop_around(loop)) last = loop;
  Stretch meanwhile = {stretch_of(survey, fusion->definition).last + 1,
                       stretch_of(survey, last).last};
  Accesses writes = writes_in(survey, input.buffer, meanwhile);
  Accesses readers = accesses_in(survey, fusion->array, meanwhile);
  for (int i = 0; i < writes.count * readers.count; i++) {
    Access write = writes.items[i / readers.count];
    Verdict verdict = overwrites(fusion, input, write, readers.items[i % readers.count]);
    if (verdict == IMPOSSIBLE) continue;
    Dependence dependence = {DEPENDENCE_ANTI, input, write, verdict == UNDECIDED};
    report_error(fusion->diagnostics, fusion->span, "cannot fuse '%s': that reverses %s",
                 array_name(fusion), describe_dependence(survey->arena, dependence));
    note_accesses(fusion->diagnostics, survey->arena, dependence, " before every tile has read it");
    report_note(fusion->diagnostics, fusion->span, "write to another tensor, or do not fuse '%s'",
                array_name(fusion));
    return false;
  }
  return true;
}

// The parts of a tuple are arrays of one name.
static bool is_part_of(const Node *array, const Node *buffer) {
  return buffer->parent == array->parent && buffer->buffer->name == array->buffer->name;
}

static bool check_definition(const Fusion *fusion) {
  Stretch inside = stretch_of(fusion->survey, fusion->definition);
  for (int position = inside.first; position <= inside.last; position++) {
    Node *statement = fusion->survey->statements.items[position];
    Node *buffer = is_access(statement) ? statement->operands[0] : NULL;
    if (buffer && (is_part_of(fusion->array, buffer) || lies_in(fusion->survey, buffer, inside)))
      continue;
    if (has_trait(statement, WRITES) || statement->operation == IR_PRINT ||
        statement->operation == IR_SPAWN) {
      return refuse(fusion, "its definition has an effect", statement,
                    "tiles that overlap would repeat this");
    }
    if (buffer && !check_input(fusion, (Access){statement, buffer, position})) return false;
  }
  return true;
}

static bool check_header(Diagnostics *diagnostics, const Survey *survey, Node *first) {
  const Header *header = first->loop->header;
  bool legal = true;
  for (int i = 0; i < header->annotations.count; i++) {
    const Annotation *annotation = &header->annotations.items[i];
    for (int j = 0; j < annotation->arrays.count; j++) {
      Fusion fusion = {diagnostics, survey, header_loops(survey->arena, first), annotation->span,
                       .array = find_array(first, annotation->arrays.items[j])};
      fusion.definition = fusion.array ? definition_of(survey, fusion.array) : NULL;
      if (!fusion.definition) continue;  // it has no elements
      legal &= check_users(&fusion) && check_definition(&fusion);
    }
  }
  return legal;
}

bool check_fusion(Compilation *compilation, Kernel *kernel) {
  return check_each_header(compilation, kernel, check_header);
}
