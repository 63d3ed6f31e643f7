#include "compiler/analysis/scans.h"

static Node *written_as(const Node *access, const Buffer *buffer) {
  for (int i = 0; has_trait(access, WRITES) && i < access_buffer_count(access); i++) {
    if (access->operands[i]->buffer == buffer) return access->operands[i];
  }
  return NULL;
}

static bool writes(Node *node, void *buffer) { return written_as(node, buffer) != NULL; }

Node *find_accumulator(const Node *loop, const Node *model, int part) {
  const Buffer *buffer = model->operands[part]->buffer;
  const Node *write = find_statement(loop->regions[0], writes, (void *)buffer);
  return write ? written_as(write, buffer) : NULL;
}

static bool writes_other_variable(Node *node, void *state) {
  const Node *loop = state;
  if (!has_trait(node, WRITES) || node->operands[0]->buffer->rank ||
      is_inside(node->operands[0], loop))
    return false;
  for (int i = 0; i < loop->loop->scanned->count; i++) {
    const Node *model = loop->loop->scanned->items[i];
    for (int part = 0; part < model->combiner->count; part++) {
      if (written_as(node, model->operands[part]->buffer)) return false;
    }
  }
  return true;
}

int accumulator_bytes(const Node *loop) {
  int bytes = 0;
  for (int i = 0; loop->loop->scanned && i < loop->loop->scanned->count; i++) {
    const Node *model = loop->loop->scanned->items[i];
    for (int part = 0; part < model->combiner->count; part++)
      bytes += type_bytes(model->operands[part]->buffer->element);
  }
  return bytes;
}

bool is_parallel_scan(const Node *loop) {
  return loop->operation == IR_FOR && loop->loop->scanned && loop->loop->carries == CARRIES_SCAN &&
         !find_statement(loop->regions[0], writes_other_variable, (void *)loop);
}
