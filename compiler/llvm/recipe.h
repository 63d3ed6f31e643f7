// How LLVM is run for a target.
#ifndef COMPILER_LLVM_RECIPE_H
#define COMPILER_LLVM_RECIPE_H

#include <llvm-c/TargetMachine.h>

#include "compiler/llvm/emit.h"

typedef struct {
  const Machine *machine;
  const char *passes;
  LLVMCodeGenOptLevel level;
  LLVMCodeGenFileType file;
} Recipe;

// gpu_recipes.c
void prepare_gpus(void);
Recipe gpu_recipe(const Target *target);

#endif
