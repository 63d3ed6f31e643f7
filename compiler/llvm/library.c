// Math functions from a library: libm on a CPU, and libclc on a GPU and in its simulation.
// The build cuts libclc down to the functions that libclc_roots.ll names; that part has nothing of
// any one machine in it.
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

#include "compiler/llvm/embed.h"
#include "compiler/llvm/lower.h"

EMBED_FILE(libclc_subset, LIBCLC_SUBSET_PATH);

static const char *function_name(Operation operation) {
  return operation == IR_REM ? "fmod" : operations[operation].spelling;
}

static LLVMValueRef call_pure(Emitter *emitter, const char *name, LLVMValueRef x,
                              LLVMValueRef y_or_null) {
  LLVMValueRef call = emit_call(emitter, name, LLVMTypeOf(x), x, y_or_null, NULL);
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "memory");  // none: `errno` is not read
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "willreturn");
  return call;
}

static LLVMValueRef call_libclc(Emitter *emitter, Operation operation, LLVMValueRef x,
                                LLVMValueRef y_or_null) {
  const char *name = function_name(operation), *types = LLVMTypeOf(x) == emitter->f32 ? "ff" : "dd";
  emitter->uses_libclc = true;
  name = arena_format(emitter->arena, "_Z%zu%s%.*s", strlen(name), name, y_or_null ? 2 : 1, types);
  return call_pure(emitter, name, x, y_or_null);
}

// Steps round the operands that libclc 22 gets wrong.
static LLVMValueRef emit_with_libclc(Emitter *emitter, Operation operation, LLVMValueRef x,
                                     LLVMValueRef y_or_null) {
  bool is_single = LLVMTypeOf(x) == emitter->f32;
  if (operation == IR_REM && is_single) {  // subnormals; a remainder is exact in either type
    x = LLVMBuildFPExt(emitter->builder, x, emitter->f64, "");
    LLVMValueRef y = LLVMBuildFPExt(emitter->builder, y_or_null, emitter->f64, "");
    return LLVMBuildFPTrunc(emitter->builder, call_libclc(emitter, operation, x, y), emitter->f32,
                            "");
  }
  if (operation == IR_POW && !is_single) {  // huge exponents; these bounds give the same powers
    LLVMValueRef y = emit_extreme(emitter, IR_MIN, TYPE_F64, y_or_null, float_like(x, 0x1p64));
    return call_libclc(emitter, operation, x,
                       emit_extreme(emitter, IR_MAX, TYPE_F64, y, float_like(x, -0x1p64)));
  }
  LLVMValueRef result = call_libclc(emitter, operation, x, y_or_null);
  if (!is_single && (operation == IR_EXPM1 || operation == IR_SIN || operation == IR_ERF))  // -0
    return emit_select(emitter, emit_float_compare_with(emitter, LLVMRealOEQ, x, 0), x, result);
  return result;
}

LLVMValueRef emit_library_call(Emitter *emitter, Operation operation, LLVMValueRef *operands) {
  LLVMValueRef x = operands[0], y = operations[operation].operands == 2 ? operands[1] : NULL;
  if (emitter->machine->approximate) return emit_with_libclc(emitter, operation, x, y);
  const char *suffix = LLVMTypeOf(x) == emitter->f32 ? "f" : "";
  return call_pure(emitter, arena_format(emitter->arena, "%s%s", function_name(operation), suffix),
                   x, y);
}

static void remove_attribute(LLVMValueRef function, const char *name) {
  LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name,
                                   (unsigned)strlen(name));
}

void link_libclc(Emitter *emitter) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(libclc_subset, libclc_subset_size, "libclc", false);
  LLVMModuleRef library;
  // Read lazily and linked as `linkonce`, a function costs time only if it is called.
  bool failed = LLVMGetBitcodeModuleInContext2(emitter->context, buffer, &library);
  INVARIANT(!failed, "the embedded libclc is damaged");
  LLVMSetTarget(library, LLVMGetTarget(emitter->module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(emitter->module));
  LLVMSetLinkage(LLVMGetNamedGlobal(library, "roots"), LLVMLinkOnceODRLinkage);
  for (LLVMValueRef function = LLVMGetFirstFunction(library); function;
       function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function)) continue;
    LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
    remove_attribute(function, "target-features");
    remove_attribute(function, "frame-pointer");
  }
  failed = LLVMLinkModules2(emitter->module, library);
  INVARIANT(!failed, "libclc does not link");
  for (LLVMValueRef function = LLVMGetFirstFunction(emitter->module); function;
       function = LLVMGetNextFunction(function)) {
    if (LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage)
      LLVMSetLinkage(function, LLVMInternalLinkage);
  }
}
