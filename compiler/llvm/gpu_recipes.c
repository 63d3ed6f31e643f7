// GPU code arrives hoisted and unrolled, and ptxas optimises it again, so LLVM does little to it.
#include "compiler/llvm/recipe.h"

void prepare_gpus(void) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

Recipe gpu_recipe(const Target *target) {
  (void)target;
  return (Recipe){&nvptx_machine,
                  "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce)",
                  LLVMCodeGenLevelDefault, LLVMAssemblyFile};
}
