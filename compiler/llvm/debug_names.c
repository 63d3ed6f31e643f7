// Variables for a debugger, from the `name` statements of ir/names.h.
//
// Each gets a slot on the stack, and a scope that starts once the slot is filled. For memory of
// rank R the slot is a descriptor, from which its type takes its bounds as a Fortran array's does:
//   address | R extents | R first indices
// gdb ignores strides in C, so a strided tensor has those last, and is shown as that structure.
#include <string.h>

#include "compiler/ir/names.h"
#include "compiler/llvm/debug.h"
#include "compiler/llvm/lower.h"

// DWARF's DW_ATE_ and DW_OP_ numbers, and the operands of LLVM's DISubrange.
enum { AS_BOOLEAN = 0x02, AS_FLOAT = 0x04, AS_SIGNED = 0x05, AS_UNSIGNED = 0x07 };
enum { DEREFERENCE = 0x06, PLUS_CONSTANT = 0x23, OBJECT_ADDRESS = 0x97 };
enum { RANGE_COUNT, RANGE_LOWER_BOUND };

enum { WORD_BYTES = 8, WORD_BITS = 64, MOST_WORDS = 1 + 2 * MAX_RANK };

// gdb knows bf16 by C's name for it, and has no floats of one byte.
static LLVMMetadataRef element_type(LLVMDIBuilderRef builder, Type type) {
  const char *name = type == TYPE_BF16 ? "__bf16" : type_name(type);
  unsigned encoding = type == TYPE_BOOL                        ? AS_BOOLEAN
                      : is_float(type) && type_bytes(type) > 1 ? AS_FLOAT
                      : is_signed(type) && !is_float(type)     ? AS_SIGNED
                                                               : AS_UNSIGNED;
  return LLVMDIBuilderCreateBasicType(builder, name, strlen(name), 8 * (uint64_t)type_bytes(type),
                                      encoding, LLVMDIFlagZero);
}

static int rank_of(const Node *name) {
  return (name->operand_count - NAME_FIRST_AXIS) / OPERANDS_OF_AXIS;
}

static LLVMMetadataRef descriptor_word(LLVMDIBuilderRef builder, int word) {
  uint64_t steps[] = {OBJECT_ADDRESS, PLUS_CONSTANT, (uint64_t)word * WORD_BYTES, DEREFERENCE};
  return LLVMDIBuilderCreateExpression(builder, steps, COUNT_OF(steps));
}

// The C API makes ranges only of constants, which are then replaced. Each is made once.
static LLVMMetadataRef axis_range(Emitter *emitter, int rank, int axis) {
  LLVMDIBuilderRef builder = emitter->debug->builder;
  LLVMMetadataRef *range = &emitter->debug->ranges[rank - 1][axis];
  if (*range) return *range;
  *range = LLVMDIBuilderGetOrCreateSubrange(builder, -1 - rank, 0);
  LLVMValueRef handle = LLVMMetadataAsValue(emitter->context, *range);
  LLVMReplaceMDNodeOperandWith(handle, RANGE_COUNT, descriptor_word(builder, 1 + axis));
  LLVMReplaceMDNodeOperandWith(handle, RANGE_LOWER_BOUND,
                               descriptor_word(builder, 1 + rank + axis));
  return *range;
}

static LLVMMetadataRef array_type(Emitter *emitter, LLVMMetadataRef element, int rank) {
  LLVMDIBuilderRef builder = emitter->debug->builder;
  LLVMMetadataRef ranges[MAX_RANK];
  for (int axis = 0; axis < rank; axis++) ranges[axis] = axis_range(emitter, rank, axis);
  return LLVMDIBuilderCreateDynamicArrayType(builder, NULL, "", 0, 0, NULL, 0, 0, element, ranges,
                                             (unsigned)rank, descriptor_word(builder, 0), NULL,
                                             NULL, NULL, NULL);
}

static LLVMMetadataRef strided_type(LLVMDIBuilderRef builder, LLVMMetadataRef element, int rank) {
  uint64_t list_bits = (uint64_t)rank * WORD_BITS, offset = 0;
  LLVMMetadataRef range = LLVMDIBuilderGetOrCreateSubrange(builder, 0, rank);
  LLVMMetadataRef list = LLVMDIBuilderCreateArrayType(builder, list_bits, 0,
                                                      element_type(builder, TYPE_I64), &range, 1);
  const char *names[] = {"data", "shape", "strides"};
  LLVMMetadataRef members[] = {
      LLVMDIBuilderCreatePointerType(builder, element, WORD_BITS, 0, 0, "", 0), list, list};
  for (int i = 0; i < COUNT_OF(members); i++) {
    uint64_t bits = i ? list_bits : WORD_BITS;
    members[i] = LLVMDIBuilderCreateMemberType(builder, NULL, names[i], strlen(names[i]), NULL, 0,
                                               bits, 0, offset, LLVMDIFlagZero, members[i]);
    offset += bits;
  }
  return LLVMDIBuilderCreateStructType(builder, NULL, "", 0, NULL, 0, offset, 0, LLVMDIFlagZero,
                                       NULL, members, COUNT_OF(members), 0, NULL, "", 0);
}

static bool is_memory(const Node *name) { return name->operand_count > 1; }

static LLVMMetadataRef variable_type(Emitter *emitter, const Node *name) {
  LLVMDIBuilderRef builder = emitter->debug->builder;
  if (!is_memory(name)) return element_type(builder, name->operands[0]->type);
  LLVMMetadataRef element = element_type(builder, name->operands[NAME_BUFFER]->buffer->element);
  if (rank_of(name) == 0) return element;
  return name->number & NAMES_STRIDED ? strided_type(builder, element, rank_of(name))
                                      : array_type(emitter, element, rank_of(name));
}

// Gives the count of the words.
static int emit_words(Emitter *emitter, const Node *name, LLVMValueRef *words) {
  const Node *named = name->operands[0];
  words[0] = emit_value(emitter, named);
  if (named->type == TYPE_BOOL) words[0] = emit_resize(emitter, words[0], emitter->i64, false);
  if (!is_memory(name)) return 1;
  LLVMValueRef offset = emit_value(emitter, name->operands[NAME_OFFSET]);
  words[0] = emit_byte_offset(
      emitter, words[0], emit_with(emitter, LLVMMul, offset, type_bytes(named->buffer->element)));
  int rank = rank_of(name), last = name->number & NAMES_STRIDED ? AXIS_STRIDE : AXIS_ORIGIN;
  for (int axis = 0; axis < rank; axis++) {
    int first = NAME_FIRST_AXIS + axis * OPERANDS_OF_AXIS;
    words[1 + axis] = emit_value(emitter, name->operands[first + AXIS_EXTENT]);
    words[1 + rank + axis] = emit_value(emitter, name->operands[first + last]);
  }
  return 1 + 2 * rank;
}

static LLVMValueRef emit_slot(Emitter *emitter, const Node *name) {
  LLVMValueRef words[MOST_WORDS];
  int count = emit_words(emitter, name, words);
  LLVMBuilderRef at_entry = LLVMCreateBuilderInContext(emitter->context);
  LLVMPositionBuilderBefore(at_entry,
                            LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(emitter->function)));
  LLVMValueRef slot = LLVMBuildAlloca(at_entry, LLVMArrayType2(emitter->i64, (uint64_t)count), "");
  LLVMDisposeBuilder(at_entry);
  for (int64_t i = 0; i < count; i++) {
    LLVMBuildStore(emitter->builder, words[i],
                   emit_byte_offset(emitter, slot, constant_i64(emitter, i * WORD_BYTES)));
  }
  return slot;
}

static void name_variable(Emitter *emitter, const Node *name) {
  LLVMDIBuilderRef builder = emitter->debug->builder;
  LLVMValueRef slot = emit_slot(emitter, name);
  Position position = current_position(emitter);
  LLVMMetadataRef file = LLVMDIScopeGetFile(position.scope), type = variable_type(emitter, name);
  unsigned line = (unsigned)span_line(name->span);
  if (line)
    position.scope = LLVMDIBuilderCreateLexicalBlock(builder, position.scope, file, line, 0);
  size_t length = strlen(name->name);
  LLVMMetadataRef variable =
      name->number & NAMES_PARAMETER
          ? LLVMDIBuilderCreateParameterVariable(builder, position.scope, name->name, length,
                                                 (unsigned)++position.frame->parameter_count, file,
                                                 line, type, false, LLVMDIFlagZero)
          : LLVMDIBuilderCreateAutoVariable(builder, position.scope, name->name, length, file, line,
                                            type, false, LLVMDIFlagZero, 0);
  bool holds_address = is_memory(name) && rank_of(name) == 0;
  LLVMDIBuilderInsertDeclareRecordAtEnd(
      builder, slot, variable,
      LLVMDIBuilderCreateExpression(builder, (uint64_t[]){DEREFERENCE}, holds_address),
      LLVMDIBuilderCreateDebugLocation(emitter->context, line, 0, position.scope,
                                       position.frame->called_at),
      current_block(emitter));
  go_to_position(emitter, position);
}

void emit_name(Emitter *emitter, const Node *name) {
  Position position = current_position(emitter);
  if (name->number & NAMES_CALLEE) {
    go_to_position(emitter, enter_function(emitter, name->name, name->span, &position));
    return;
  }
  if (name->number & NAMES_RETURN) go_to_position(emitter, *position.frame->caller);
  go_to_span(emitter, name->span);
  if (name->operand_count) name_variable(emitter, name);
}
