// Gives each expression a place. It is computed at its first use, but outside every enclosing loop
// that it does not vary in, and is remembered until the scope that holds it closes.
//
//   for i { for j { store y, add(mul(i, N), j), 0 } }
//
// `mul` goes into the block before the loop on `j`. Expressions never trap and need no branch, so
// they are safe to compute early.
#include "compiler/llvm/debug.h"
#include "compiler/llvm/lower.h"

typedef struct Binding {
  LLVMValueRef value;
  int depth, serial;  // of the scope that holds it
  int home;           // the depth of the innermost statement that it names
} Binding;

Scope *innermost_scope(Emitter *emitter) {
  return &emitter->scopes.items[emitter->scopes.count - 1];
}

void push_scope(Emitter *emitter, const Node *owner, LLVMBasicBlockRef preheader_or_null) {
  if (!emitter->bindings)
    emitter->bindings = NEW_ARRAY(emitter->arena, Binding, emitter->kernel->node_count);
  int depth = emitter->scopes.count;
  if (preheader_or_null) {
    for (int outer = depth - 1; outer >= 0 && !emitter->scopes.items[outer].loop; outer--)
      emitter->scopes.items[outer].loop = depth;
  }
  Scope scope = {.serial = ++emitter->scope_count, .preheader = preheader_or_null, .owner = owner};
  APPEND(emitter->arena, emitter->scopes, scope);
}

void release_heap_arrays(Emitter *emitter, int outermost_depth) {
  for (int depth = outermost_depth; depth < emitter->scopes.count; depth++) {
    const Scope *scope = &emitter->scopes.items[depth];
    for (int index = 0; index < scope->heap_arrays.count; index++)
      emit_call(emitter, "free", emitter->nothing, scope->heap_arrays.items[index], NULL);
  }
}

void pop_scope(Emitter *emitter) {
  int depth = emitter->scopes.count - 1;
  release_heap_arrays(emitter, depth);
  for (int outer = depth - 1; outer >= 0 && emitter->scopes.items[outer].loop == depth; outer--)
    emitter->scopes.items[outer].loop = 0;
  emitter->scopes.count--;
}

static void bind(Emitter *emitter, const Node *node, LLVMValueRef value, int depth, int home) {
  emitter->bindings[node->id] = (Binding){value, depth, emitter->scopes.items[depth].serial, home};
}

void bind_value(Emitter *emitter, const Node *statement, LLVMValueRef value) {
  int depth = emitter->scopes.count - 1;
  bind(emitter, statement, value, depth, depth);
}

static LLVMValueRef compute(Emitter *emitter, const Node *node, LLVMValueRef *operands) {
  switch (node->operation) {
    case IR_CONSTANT: return constant_of_type(emitter, node->type, node->number);
    case IR_PARAMETER:
      return emit_from_bits(emitter, emitter->parameters[node->number],
                            llvm_type(emitter, node->type));
    case IR_BLOCK_INDEX: return emitter->block_index;
    case IR_THREAD_INDEX: return emitter->thread_index;
    case IR_WARP_INDEX: return emitter->warp_index;
    case IR_WORD:
      return LLVMBuildExtractValue(emitter->builder, operands[0], (unsigned)node->number, "");
    case IR_TABLE: return emit_table(emitter, node);
    case IR_TENSOR:
      return LLVMBuildIntToPtr(
          emitter->builder, operands[0],
          LLVMPointerTypeInContext(emitter->context, emitter->machine->global_space), "");
    case IR_ELEMENT: return emit_element(emitter, node, operands[0]);
    default: return emit_arithmetic(emitter, node, operands);
  }
}

LLVMValueRef emit_value(Emitter *emitter, const Node *node) {
  const Binding *known = &emitter->bindings[node->id];
  if (known->depth < emitter->scopes.count &&
      emitter->scopes.items[known->depth].serial == known->serial)
    return known->value;
  INVARIANT(has_trait(node, PURE), "a stage uses a '%s' that it cannot see",
            operations[node->operation].spelling);

  LLVMValueRef operands[3] = {0};
  int home = node->operation == IR_BLOCK_INDEX ? emitter->block_depth : 0;
  int first = node->operation == IR_TENSOR ? node->operand_count - 1 : 0;  // just its address
  for (int index = first; index < node->operand_count; index++) {
    operands[index - first] = emit_value(emitter, node->operands[index]);
    int operand_home = emitter->bindings[node->operands[index]->id].home;
    if (operand_home > home) home = operand_home;
  }

  int loop = emitter->scopes.items[home].loop;
  LLVMBasicBlockRef here = current_block(emitter);
  if (loop) {
    LLVMBasicBlockRef preheader = emitter->scopes.items[loop].preheader;
    LLVMPositionBuilderBefore(emitter->builder, LLVMGetBasicBlockTerminator(preheader));
  }
  // On `ref` a step must not go back to the line where an expression first appeared.
  Position position = current_position(emitter);
  // LLVM folds an element into its load, which then has the element's line.
  const Node *origin = node->operation == IR_ELEMENT ? node->operands[0] : node;
  if (emitter->target->level != LEVEL_MEANING) go_to_span(emitter, origin->span);
  LLVMValueRef value = compute(emitter, node, operands);
  go_to_position(emitter, position);
  LLVMPositionBuilderAtEnd(emitter->builder, here);
  bind(emitter, node, value, (loop ? loop : emitter->scopes.count) - 1, home);
  return value;
}
