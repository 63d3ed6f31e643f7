// Adds to what `--explain` says of each tiled stage the widest access that each line makes.
#include "compiler/analysis/nest.h"
#include "compiler/passes/passes.h"

typedef struct {
  const Buffer *buffer;
  bool writes;
  int line, bytes;
} Traffic;

typedef LIST(Traffic) Traffics;

static void note_access(Arena *arena, Traffics *traffics, const Node *access) {
  const Buffer *buffer = access->operands[0]->buffer;
  if (buffer->space != SPACE_GLOBAL) return;
  Traffic traffic = {buffer, access->operation == IR_STORE_WIDE, span_line(access->span),
                     (int)access->number * type_bytes(buffer->element)};
  for (int i = 0; i < traffics->count; i++) {
    Traffic *other = &traffics->items[i];
    if (other->buffer->name != buffer->name || other->writes != traffic.writes ||
        other->line != traffic.line)
      continue;
    if (traffic.bytes > other->bytes) *other = traffic;
    return;
  }
  APPEND(arena, *traffics, traffic);
}

static void describe_stage(Arena *arena, const Node *stage) {
  Nodes statements = collect_statements(arena, stage->regions[0]);
  Traffics traffics = {0};
  for (int i = 0; i < statements.count; i++) {
    Operation operation = statements.items[i]->operation;
    if (operation == IR_LOAD_WIDE || operation == IR_STORE_WIDE)
      note_access(arena, &traffics, statements.items[i]);
  }
  Text text = {.arena = arena};
  text_format(&text, "%s", stage->stage->description);
  for (int i = 0; i < traffics.count; i++) {
    const Traffic *traffic = &traffics.items[i];
    text_format(&text, "\n%s %s, line %d: %d bytes at a time%s%s",
                traffic->writes ? "writes" : "reads", traffic->buffer->name, traffic->line,
                traffic->bytes, traffic->buffer->streamed ? ", streamed" : "",
                traffic->buffer->whole ? ", at any address" : "");
  }
  stage->stage->description = text_string(&text);
}

bool describe_accesses(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) describe_stage(kernel->arena, stages.items[i]);
  return true;
}
