// Adds to what `--explain` says of each stage the widest access that each line makes.
#include <string.h>

#include "compiler/analysis/nest.h"
#include "compiler/ir/notation.h"
#include "compiler/passes/passes.h"

typedef struct {
  const Buffer *buffer;
  const char *verb, *place;
  int bytes;
} Traffic;

typedef LIST(Traffic) Traffics;

static void note_access(const Kernel *kernel, Traffics *traffics, const Node *access) {
  const Buffer *buffer = access->operands[0]->buffer;
  if (buffer->space != SPACE_GLOBAL) return;
  const char *verb = access->operation == IR_ATOMIC ? "atomics on"
                     : has_trait(access, WRITES)    ? "writes"
                                                    : "reads";

  Traffic traffic = {buffer, verb, place_text(kernel, access->span),
                     access_count(access) * type_bytes(buffer->element)};
  for (int i = 0; i < traffics->count; i++) {
    Traffic *other = &traffics->items[i];
    if (other->buffer->name != buffer->name || strcmp(other->verb, verb) != 0 ||
        strcmp(other->place, traffic.place) != 0)
      continue;
    if (traffic.bytes > other->bytes) *other = traffic;
    return;
  }
  APPEND(kernel->arena, *traffics, traffic);
}

static void describe_stage(const Kernel *kernel, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  Traffics traffics = {0};
  for (int i = 0; i < statements.count; i++) {
    const Node *statement = statements.items[i];
    if (is_access(statement) && !has_trait(statement, TOGETHER))
      note_access(kernel, &traffics, statement);
  }
  Text text = {.arena = kernel->arena};
  if (stage->stage->description) text_format(&text, "%s", stage->stage->description);
  for (int i = 0; i < traffics.count; i++) {
    const Traffic *traffic = &traffics.items[i];
    text_format(&text, "\n%s %s, %s: %d bytes at a time%s%s", traffic->verb, traffic->buffer->name,
                traffic->place, traffic->bytes, traffic->buffer->streamed ? ", streamed" : "",
                traffic->buffer->whole ? ", at any address" : "");
  }
  stage->stage->description = text_string(&text);
}

bool describe_accesses(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) describe_stage(kernel, stages.items[i]);
  return true;
}
