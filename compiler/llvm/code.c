// Compiles the stages of one configuration.
#include <string.h>

#include "compiler/llvm/debug.h"
#include "compiler/llvm/lower.h"
#include "compiler/llvm/module.h"

Nodes stage_maps(Arena *arena, const Node *stage) {
  Nodes statements = {0}, maps = {0};
  if (stage->stage->crew) statements = collect_statements(arena, stage->regions[0]);
  for (int index = 0; index < statements.count; index++) {
    if (statements.items[index]->operation == IR_MAP) APPEND(arena, maps, statements.items[index]);
  }
  return maps;
}

static void qualify_name(Emitter *emitter, LLVMValueRef symbol, int first) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  if (linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage) return;
  size_t length;
  const char *name = LLVMGetValueName2(symbol, &length);
  name = arena_format(emitter->arena, "%.*s$s%d$%d", (int)length, name, first,
                      emitter->kernel->serial);
  LLVMSetValueName2(symbol, name, strlen(name));
}

// The units of a PTX file share one name space.
static void qualify_local_names(Emitter *emitter, int first) {
  for (LLVMValueRef global = LLVMGetFirstGlobal(emitter->module); global;
       global = LLVMGetNextGlobal(global))
    qualify_name(emitter, global, first);
  for (LLVMValueRef function = LLVMGetFirstFunction(emitter->module); function;
       function = LLVMGetNextFunction(function))
    qualify_name(emitter, function, first);
}

Generated generate_code(Arena *arena, const Target *target, const Kernel *kernel, Nodes stages,
                        int first, CodeForm form) {
  Module module;
  open_module(&module, arena, target, kernel);
  Emitter *emitter = &module.emitter;
  begin_debug(emitter);

  for (int index = 0; index < stages.count; index++) {
    Node *stage = stages.items[index];
    emitter->parameters = NEW_ARRAY(emitter->arena, LLVMValueRef, stage->operand_count);
    emitter->private_bytes = 0;
    emitter->is_early = stage->stage->is_early;
    push_scope(emitter, NULL, NULL);
    emitter->machine->emit_stage(emitter, stage);
    pop_scope(emitter);
  }
  finish_debug(emitter);
  if (emitter->uses_libclc) link_libclc(emitter);
  qualify_local_names(emitter, first);
  optimize_module(&module);
  return close_module(&module, form);
}
