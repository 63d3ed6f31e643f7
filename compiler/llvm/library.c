// Math functions from a library: libm on a CPU, and libclc on a GPU and in its simulation.
// The build cuts libclc down to the functions that libclc_roots.ll names; that part has nothing of
// any one machine in it.
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

#include "compiler/llvm/embed.h"
#include "compiler/llvm/lower.h"

EMBED_FILE(libclc_subset, LIBCLC_SUBSET_PATH);

LLVMValueRef emit_library_call(Emitter *emitter, Operation operation, LLVMValueRef *operands) {
  const char *name = operation == IR_REM ? "fmod" : operations[operation].spelling;
  LLVMTypeRef type = LLVMTypeOf(operands[0]);
  bool is_single = type == emitter->f32;
  LLVMValueRef second = operations[operation].operands == 2 ? operands[1] : NULL;
  if (emitter->machine->approximate) {
    emitter->uses_libclc = true;
    name = arena_format(emitter->arena, "_Z%zu%s%.*s", strlen(name), name, second ? 2 : 1,
                        is_single ? "ff" : "dd");
  } else if (is_single) {
    name = arena_format(emitter->arena, "%sf", name);
  }
  LLVMValueRef call = emit_call(emitter, name, type, operands[0], second, NULL);
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "memory");  // none: `errno` is not read
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "willreturn");
  return call;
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
