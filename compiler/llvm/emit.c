#include "compiler/llvm/emit.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "compiler/llvm/debug.h"

enum { MAX_ARGUMENTS = 8 };

LLVMTypeRef integer_type(const Emitter *emitter, int bits) {
  return LLVMIntTypeInContext(emitter->context, (unsigned)bits);
}

LLVMTypeRef llvm_type(const Emitter *emitter, Type type) {
  INVARIANT(type != TYPE_VOID && !is_narrow(type), "'%s' is not a value type", type_name(type));
  if (type == TYPE_BOOL) return emitter->i1;
  if (is_float(type)) return type == TYPE_F32 ? emitter->f32 : emitter->f64;
  return integer_type(emitter, 8 * type_bytes(type));
}

int bit_width(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind: return (int)LLVMGetIntTypeWidth(type);
    case LLVMFloatTypeKind: return 32;
    case LLVMDoubleTypeKind: return 64;
    default: return 16;
  }
}

static LLVMValueRef wrapped_integer(LLVMTypeRef type, uint64_t bits) {
  return LLVMConstInt(type, bits & (UINT64_MAX >> (64 - bit_width(type))), false);
}

LLVMValueRef constant_like(LLVMValueRef model, int64_t value) {
  return wrapped_integer(LLVMTypeOf(model), (uint64_t)value);
}

LLVMValueRef float_like(LLVMValueRef model, double value) {
  return LLVMConstReal(LLVMTypeOf(model), value);
}

LLVMValueRef constant_i32(const Emitter *emitter, int64_t value) {
  return wrapped_integer(emitter->i32, (uint64_t)value);
}

LLVMValueRef constant_i64(const Emitter *emitter, int64_t value) {
  return wrapped_integer(emitter->i64, (uint64_t)value);
}

LLVMValueRef constant_of_type(const Emitter *emitter, Type type, uint64_t bits) {
  LLVMTypeRef result = llvm_type(emitter, type);
  return LLVMConstBitCast(wrapped_integer(integer_type(emitter, bit_width(result)), bits), result);
}

LLVMValueRef constant_global(Emitter *emitter, LLVMValueRef initializer, const char *name) {
  LLVMValueRef global = LLVMAddGlobalInAddressSpace(emitter->module, LLVMTypeOf(initializer), name,
                                                    emitter->machine->global_space);
  LLVMSetInitializer(global, initializer);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, 16);
  return global;
}

LLVMValueRef constant_bytes(Emitter *emitter, const char *bytes, size_t size) {
  return constant_global(emitter, LLVMConstStringInContext2(emitter->context, bytes, size, false),
                         "bytes");
}

LLVMValueRef constant_string(Emitter *emitter, const char *text) {
  return constant_bytes(emitter, text, strlen(text));
}

LLVMValueRef add_shared_memory(Emitter *emitter, const char *name, int64_t bytes) {
  LLVMTypeRef type = LLVMArrayType2(integer_type(emitter, 8), (uint64_t)bytes);
  LLVMValueRef global = LLVMAddGlobalInAddressSpace(emitter->module, type, name, SHARED_SPACE);
  LLVMSetInitializer(global, LLVMGetUndef(type));
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetAlignment(global, 16);
  return global;
}

LLVMValueRef emit_binary(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left,
                         LLVMValueRef right) {
  return LLVMBuildBinOp(emitter->builder, opcode, left, right, "");
}

LLVMValueRef emit_with(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left, int64_t right) {
  return emit_binary(emitter, opcode, left, constant_like(left, right));
}

LLVMValueRef emit_float_with(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left, double right) {
  return emit_binary(emitter, opcode, left, float_like(left, right));
}

LLVMValueRef emit_compare(Emitter *emitter, LLVMIntPredicate predicate, LLVMValueRef left,
                          LLVMValueRef right) {
  return LLVMBuildICmp(emitter->builder, predicate, left, right, "");
}

LLVMValueRef emit_compare_with(Emitter *emitter, LLVMIntPredicate predicate, LLVMValueRef left,
                               int64_t right) {
  return emit_compare(emitter, predicate, left, constant_like(left, right));
}

LLVMValueRef emit_float_compare_with(Emitter *emitter, LLVMRealPredicate predicate,
                                     LLVMValueRef left, double right) {
  return LLVMBuildFCmp(emitter->builder, predicate, left, float_like(left, right), "");
}

LLVMValueRef emit_select(Emitter *emitter, LLVMValueRef condition, LLVMValueRef if_true,
                         LLVMValueRef if_false) {
  return LLVMBuildSelect(emitter->builder, condition, if_true, if_false, "");
}

LLVMValueRef emit_resize(Emitter *emitter, LLVMValueRef integer, LLVMTypeRef type, bool has_sign) {
  return LLVMBuildIntCast2(emitter->builder, integer, type, has_sign, "");
}

LLVMValueRef emit_bits(Emitter *emitter, LLVMValueRef value) {
  LLVMTypeRef type = integer_type(emitter, bit_width(LLVMTypeOf(value)));
  return LLVMBuildBitCast(emitter->builder, value, type, "");
}

LLVMValueRef emit_from_bits(Emitter *emitter, LLVMValueRef bits, LLVMTypeRef type) {
  LLVMValueRef low = emit_resize(emitter, bits, integer_type(emitter, bit_width(type)), false);
  return LLVMBuildBitCast(emitter->builder, low, type, "");
}

LLVMValueRef emit_byte_offset(Emitter *emitter, LLVMValueRef pointer, LLVMValueRef bytes) {
  if (LLVMIsNull(bytes)) return pointer;
  return LLVMBuildGEP2(emitter->builder, integer_type(emitter, 8), pointer, &bytes, 1, "");
}

static unsigned gather_arguments(va_list list, LLVMValueRef *arguments) {
  unsigned count = 0;
  for (LLVMValueRef next; (next = va_arg(list, LLVMValueRef));) {
    INVARIANT(count < MAX_ARGUMENTS, "too many arguments in a call");
    arguments[count++] = next;
  }
  return count;
}

static LLVMValueRef call_function(Emitter *emitter, LLVMValueRef function, LLVMValueRef *arguments,
                                  unsigned count) {
  return LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function, arguments,
                        count, "");
}

// By its number: a misspelt name would become a call to an outside function.
static LLVMValueRef declare_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef *overloads,
                                      size_t count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  INVARIANT(id, "LLVM has no intrinsic '%s'", name);
  return LLVMGetIntrinsicDeclaration(emitter->module, id, overloads, count);
}

LLVMValueRef emit_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef overload, ...) {
  LLVMValueRef arguments[MAX_ARGUMENTS];
  va_list list;
  va_start(list, overload);
  unsigned count = gather_arguments(list, arguments);
  va_end(list);
  return call_function(emitter, declare_intrinsic(emitter, name, &overload, overload ? 1 : 0),
                       arguments, count);
}

LLVMValueRef emit_mixed_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef result,
                                  LLVMValueRef *arguments, int count) {
  LLVMTypeRef overloads[] = {result, LLVMTypeOf(arguments[0])};
  return call_function(emitter, declare_intrinsic(emitter, name, overloads, 2), arguments,
                       (unsigned)count);
}

LLVMValueRef emit_call(Emitter *emitter, const char *name, LLVMTypeRef result, ...) {
  LLVMValueRef arguments[MAX_ARGUMENTS];
  va_list list;
  va_start(list, result);
  unsigned count = gather_arguments(list, arguments);
  va_end(list);
  LLVMValueRef function = LLVMGetNamedFunction(emitter->module, name);
  if (!function) {
    LLVMTypeRef types[MAX_ARGUMENTS];
    for (unsigned index = 0; index < count; index++) types[index] = LLVMTypeOf(arguments[index]);
    function =
        LLVMAddFunction(emitter->module, name, LLVMFunctionType(result, types, count, false));
    add_attribute(emitter, function, LLVMAttributeFunctionIndex, "nounwind");
  }
  return call_function(emitter, function, arguments, count);
}

LLVMValueRef emit_unary_intrinsic(Emitter *emitter, const char *name, LLVMValueRef operand) {
  return emit_intrinsic(emitter, name, LLVMTypeOf(operand), operand, NULL);
}

LLVMValueRef emit_binary_intrinsic(Emitter *emitter, const char *name, LLVMValueRef left,
                                   LLVMValueRef right) {
  return emit_intrinsic(emitter, name, LLVMTypeOf(left), left, right, NULL);
}

void add_attribute(Emitter *emitter, LLVMValueRef function_or_call, int index, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  INVARIANT(kind, "LLVM has no attribute '%s'", name);
  LLVMAttributeRef attribute = LLVMCreateEnumAttribute(emitter->context, kind, 0);
  if (LLVMIsAFunction(function_or_call))
    LLVMAddAttributeAtIndex(function_or_call, (LLVMAttributeIndex)index, attribute);
  else
    LLVMAddCallSiteAttribute(function_or_call, (LLVMAttributeIndex)index, attribute);
}

void set_metadata(Emitter *emitter, LLVMValueRef instruction, const char *kind,
                  LLVMMetadataRef node) {
  unsigned id = LLVMGetMDKindIDInContext(emitter->context, kind, (unsigned)strlen(kind));
  LLVMSetMetadata(instruction, id, LLVMMetadataAsValue(emitter->context, node));
}

LLVMMetadataRef self_metadata(Emitter *emitter, LLVMMetadataRef second_or_null) {
  LLVMMetadataRef operands[] = {LLVMTemporaryMDNode(emitter->context, NULL, 0), second_or_null};
  LLVMMetadataRef node = LLVMMDNodeInContext2(emitter->context, operands, second_or_null ? 2 : 1);
  LLVMMetadataReplaceAllUsesWith(operands[0], node);
  return node;
}

LLVMValueRef begin_function(Emitter *emitter, const char *name, LLVMTypeRef *parameters,
                            int count) {
  LLVMTypeRef type = LLVMFunctionType(emitter->nothing, parameters, (unsigned)count, false);
  emitter->function = LLVMAddFunction(emitter->module, name, type);
  add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "nounwind");
  describe_function(emitter);
  // The entry block holds only allocas.
  continue_in(emitter, new_block(emitter));
  LLVMBasicBlockRef body = new_block(emitter);
  LLVMBuildBr(emitter->builder, body);
  continue_in(emitter, body);
  return emitter->function;
}

LLVMValueRef emit_stack_slot(Emitter *emitter, LLVMTypeRef type) {
  LLVMBasicBlockRef here = current_block(emitter),
                    entry = LLVMGetEntryBasicBlock(emitter->function);
  LLVMPositionBuilderBefore(emitter->builder, LLVMGetBasicBlockTerminator(entry));
  LLVMValueRef slot = LLVMBuildAlloca(emitter->builder, type, "");
  LLVMPositionBuilderAtEnd(emitter->builder, here);
  return slot;
}

LLVMBasicBlockRef new_block(Emitter *emitter) {
  return LLVMAppendBasicBlockInContext(emitter->context, emitter->function, "");
}

LLVMBasicBlockRef current_block(const Emitter *emitter) {
  return LLVMGetInsertBlock(emitter->builder);
}

// Blocks are laid out in the order in which they are filled.
void continue_in(Emitter *emitter, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef last = LLVMGetLastBasicBlock(emitter->function);
  if (block != last) LLVMMoveBasicBlockAfter(block, last);
  LLVMPositionBuilderAtEnd(emitter->builder, block);
}

void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from) {
  LLVMAddIncoming(phi, &value, &from, 1);
}

Branch begin_branch(Emitter *emitter, LLVMValueRef condition) {
  LLVMBasicBlockRef taken = new_block(emitter);
  Branch branch = {.other = new_block(emitter)};
  branch.join = new_block(emitter);
  LLVMBuildCondBr(emitter->builder, condition, taken, branch.other);
  continue_in(emitter, taken);
  return branch;
}

void begin_otherwise(Emitter *emitter, Branch *branch) {
  LLVMBasicBlockRef otherwise = branch->other;
  branch->other = current_block(emitter);
  LLVMBuildBr(emitter->builder, branch->join);
  continue_in(emitter, otherwise);
}

LLVMValueRef end_branch(Emitter *emitter, Branch *branch, LLVMValueRef if_true,
                        LLVMValueRef if_false) {
  LLVMBasicBlockRef otherwise = current_block(emitter);
  LLVMBuildBr(emitter->builder, branch->join);
  continue_in(emitter, branch->join);
  if (!if_true) return NULL;
  LLVMValueRef phi = LLVMBuildPhi(emitter->builder, LLVMTypeOf(if_true), "");
  add_incoming(phi, if_true, branch->other);
  add_incoming(phi, if_false, otherwise);
  return phi;
}
