#include "compiler/passes/products/slice.h"

static bool extend_by_part(Node *part, void *state) {
  Slice *slice = state;
  if (part->operation == IR_FAULT || part->operation == IR_YIELD) {
    for (int i = 0; i < part->operand_count; i++) extend_slice(slice, part->operands[i]);
  } else if (part->operation == IR_IF) {
    extend_slice(slice, part->operands[0]);
  } else {
    extend_slice(slice, part);
    slice->is_opaque |= part->operation != IR_LOAD;
  }
  return false;
}

void extend_slice(Slice *slice, Node *value) {
  Arena *arena = slice->kernel->arena;
  if (slice_holds(slice, value)) return;
  map_put(arena, &slice->seen, value, value);
  if (value->operation == IR_FOR || value->operation == IR_ARRAY) return;
  if (value->operation == IR_LOAD || value->operation == IR_IF)
    APPEND(arena, slice->statements, value);
  if (value->operation == IR_IF) {
    find_within(value, extend_by_part, slice);
  } else if (value->operation == IR_LOAD || has_trait(value, PURE)) {
    for (int i = 0; i < value->operand_count; i++) extend_slice(slice, value->operands[i]);
  } else {
    slice->is_opaque |= value->operation != IR_READ_BACK;
  }
  if (value->operation != IR_LOAD) return;
  Node *buffer = value->operands[0];
  if (buffer->operation == IR_ARRAY || holds_buffer(slice->written, buffer))
    add_buffer(arena, &slice->own, buffer);
}

Slice slice_of(Kernel *kernel, const Nodes *written, Node *value) {
  Slice slice = {kernel, written, .is_opaque = false};
  extend_slice(&slice, value);
  return slice;
}

static bool is_part_of_another(const Slice *slice, const Node *statement) {
  for (const Node *owner = owner_of(statement); owner; owner = owner_of(owner)) {
    if (owner->operation == IR_IF && slice_holds(slice, owner)) return true;
  }
  return false;
}

void copy_slice(Rewriter *rewriter, const Slice *slice, const Node *within_or_null) {
  if (!slice->statements.count) return;
  const Node *outer = within_or_null ? within_or_null : stage_around(slice->statements.items[0]);
  Nodes statements = collect_statements(slice->kernel->arena, outer->regions[0]);
  for (int i = 0; i < statements.count; i++) {
    Node *statement = statements.items[i];
    if ((statement->operation != IR_LOAD && statement->operation != IR_IF) ||
        !slice_holds(slice, statement) || is_part_of_another(slice, statement))
      continue;
    rewriter->builder.span = statement->span;
    copy_statement(rewriter, statement);
  }
}
