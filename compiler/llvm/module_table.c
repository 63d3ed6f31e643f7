// The one symbol that a .so or .o file exports: its images, as docs/manifest.md lays them out.
#include "compiler/llvm/module_table.h"

#include <string.h>

#include "compiler/llvm/lower.h"
#include "compiler/llvm/module.h"

static LLVMValueRef entry_table(Emitter *emitter, const Image *image) {
  LLVMValueRef *entries = NEW_ARRAY(emitter->arena, LLVMValueRef, image->stages.count);
  for (int index = 0; index < image->stages.count; index++) {
    const char *name = host_entry_name(emitter->arena, image->target, image->stages.items[index]);
    entries[index] =
        LLVMAddFunction(emitter->module, name, LLVMFunctionType(emitter->nothing, NULL, 0, false));
  }
  return constant_global(emitter,
                         LLVMConstArray2(emitter->pointer, entries, (uint64_t)image->stages.count),
                         "entries");
}

static LLVMValueRef describe_image(Emitter *emitter, const Image *image) {
  Bytes code = image->device_code;
  LLVMValueRef null = LLVMConstNull(emitter->pointer);
  LLVMValueRef manifest = constant_string(emitter, image->manifest);
  LLVMValueRef contents =
      code.bytes ? constant_bytes(emitter, code.bytes, code.size) : entry_table(emitter, image);
  LLVMValueRef fields[] = {manifest, code.bytes ? contents : null,
                           constant_i64(emitter, (int64_t)code.size), code.bytes ? null : contents};
  return LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false);
}

// This machine, unless all the host code is for another family of processors.
static const Target *machine_of(Arena *arena, const Image *images, int count) {
  const Target *own = find_target(arena, "ref"), *chosen = own;
  for (int index = 0; index < count; index++) {
    if (is_gpu_code(images[index].target)) continue;
    chosen = images[index].target;
    if (strcmp(chosen->triple, own->triple) == 0) return own;
  }
  return chosen;
}

static Generated make_table(Arena *arena, const char *symbol, LLVMLinkage linkage,
                            const Image *images, int count) {
  Module module;
  open_module(&module, arena, machine_of(arena, images, count), NULL);
  Emitter *emitter = &module.emitter;
  LLVMValueRef *described = NEW_ARRAY(arena, LLVMValueRef, count);
  for (int index = 0; index < count; index++)
    described[index] = describe_image(emitter, &images[index]);
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(described[0]), described, (uint64_t)count);
  LLVMValueRef fields[] = {constant_i32(emitter, MODULE_VERSION), constant_i32(emitter, count),
                           constant_global(emitter, list, "images")};
  LLVMValueRef table = LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false);
  LLVMSetLinkage(constant_global(emitter, table, symbol), linkage);
  return close_module(&module, FORM_MACHINE);
}

Generated generate_module_table(Arena *arena, const Image *images, int count) {
  return make_table(arena, "tilec_module", LLVMExternalLinkage, images, count);
}

Generated generate_named_table(Arena *arena, const char *symbol, const Image *images, int count) {
  return make_table(arena, symbol, LLVMWeakAnyLinkage, images, count);
}
