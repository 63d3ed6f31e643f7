// An LLVM module's life: a context of its own, a target machine, and the bytes that come out.
#ifndef COMPILER_LLVM_MODULE_H
#define COMPILER_LLVM_MODULE_H

#include <llvm-c/TargetMachine.h>

#include "compiler/llvm/code.h"
#include "compiler/llvm/emit.h"

typedef struct {
  Emitter emitter;
  LLVMTargetMachineRef target_machine;
  const char *failure;  // the first error that LLVM reported
} Module;

void open_module(Module *module, Arena *arena, const Target *target, const Kernel *kernel_or_null);
void optimize_module(Module *module);
Generated close_module(Module *module, CodeForm form);

#endif
