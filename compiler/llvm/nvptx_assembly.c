// Inline PTX, whose operands are numbered as they are added.
#include <inttypes.h>
#include <string.h>

#include "compiler/llvm/nvptx.h"

LLVMValueRef emit_assembly(Emitter *emitter, const char *text, const char *constraints,
                           LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
  for (int index = 0; index < count; index++) types[index] = LLVMTypeOf(arguments[index]);
  LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
  LLVMValueRef assembly =
      LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                       LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(emitter->builder, type, assembly, arguments, (unsigned)count, "");
}

static const char *constraint_of(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) return "l";
  if (LLVMGetTypeKind(type) == LLVMFloatTypeKind) return "f";
  int bits = bit_width(type);
  return bits == 64 ? "l" : bits == 32 ? "r" : bits == 16 ? "h" : "b";
}

void add_result(Emitter *emitter, Assembly *assembly, LLVMTypeRef type, LLVMValueRef old_or_null) {
  APPEND(emitter->arena, assembly->results, type);
  APPEND(emitter->arena, assembly->tied, old_or_null);
}

const char *add_operand(Emitter *emitter, Assembly *assembly, LLVMValueRef value) {
  APPEND(emitter->arena, assembly->arguments, value);
  return arena_format(emitter->arena, "$%d",
                      assembly->results.count + assembly->arguments.count - 1);
}

const char *value_operand(Emitter *emitter, Assembly *assembly, const Node *value) {
  return add_operand(emitter, assembly, emit_value(emitter, value));
}

static LLVMValueRef add_elements(Emitter *emitter, LLVMValueRef address, const Node *count,
                                 int bytes) {
  LLVMValueRef offset = emit_resize(emitter, emit_value(emitter, count), emitter->i32, true);
  return emit_binary(emitter, LLVMAdd, address, emit_with(emitter, LLVMMul, offset, bytes));
}

LLVMValueRef shared_address(Emitter *emitter, Node *const *place, int64_t *added) {
  const Node *index = place[1];
  int bytes = type_bytes(place[0]->buffer->element);
  LLVMValueRef base =
      LLVMBuildPtrToInt(emitter->builder, emit_value(emitter, place[0]), emitter->i32, "");
  for (*added = 0;; index = index->operands[0]) {
    bool adds = index->operation == IR_ADD && is_constant(index->operands[1]);
    if (adds) *added += bytes * integer_of(index->operands[1]);
    if (!adds && (index->operation != IR_CONVERT || index->operands[0]->type != TYPE_I32)) break;
  }
  // What all lanes share goes to the base, and so takes none of their registers.
  for (int side = 0; side < 2 && index->operation == IR_ADD; side++) {
    if (depends_on_operation(index->operands[side], IR_THREAD_INDEX)) continue;
    base = add_elements(emitter, base, index->operands[side], bytes);
    index = index->operands[!side];
    break;
  }
  return add_elements(emitter, base, index, bytes);
}

const char *shared_operand(Emitter *emitter, Assembly *assembly, Node *const *place) {
  int64_t added;
  const char *base = add_operand(emitter, assembly, shared_address(emitter, place, &added));
  return arena_format(emitter->arena, "%s+%" PRId64, base, added);
}

const char *as_two_terms(Emitter *emitter, const char *shared) {
  char *copy = arena_format(emitter->arena, "%s", shared);
  *strchr(copy, '+') = ',';
  return copy;
}

LLVMValueRef finish_assembly(Emitter *emitter, Assembly *assembly) {
  Text constraints = {.arena = emitter->arena};
  for (int i = 0; i < assembly->results.count; i++)
    text_format(&constraints, "=%s,", constraint_of(assembly->results.items[i]));
  for (int i = 0; i < assembly->arguments.count; i++)
    text_format(&constraints, "%s,", constraint_of(LLVMTypeOf(assembly->arguments.items[i])));
  for (int i = 0; i < assembly->tied.count; i++) {
    if (!assembly->tied.items[i]) continue;
    text_format(&constraints, "%d,", i);
    APPEND(emitter->arena, assembly->arguments, assembly->tied.items[i]);
  }
  text_format(&constraints, "~{memory}");
  LLVMTypeRef type = assembly->results.count
                         ? LLVMStructTypeInContext(emitter->context, assembly->results.items,
                                                   (unsigned)assembly->results.count, false)
                         : emitter->nothing;
  LLVMValueRef call =
      emit_assembly(emitter, text_string(&assembly->text), text_string(&constraints), type,
                    assembly->arguments.items, assembly->arguments.count);
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "convergent");
  return call;
}

void emit_plain(Emitter *emitter, const char *text) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  text_format(&assembly.text, "%s", text);
  finish_assembly(emitter, &assembly);
}
