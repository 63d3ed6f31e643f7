// GPU code arrives hoisted and unrolled, and is optimised again, by ptxas or by AMD's code
// generator, so LLVM's own passes do little to it.
#include "compiler/llvm/recipe.h"

#define CLEAN_UP "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce)"

void prepare_gpus(void) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
}

// Without the attributor, every kernel takes 256 bytes of hidden arguments.
Recipe gpu_recipe(const Target *target) {
  if (target->code == CODE_AMDGPU)
    return (Recipe){&amdgpu_machine, "cgscc(inline)," CLEAN_UP ",globaldce,amdgpu-attributor",
                    LLVMCodeGenLevelDefault, LLVMObjectFile};
  return (Recipe){&nvptx_machine, CLEAN_UP, LLVMCodeGenLevelDefault, LLVMAssemblyFile};
}
