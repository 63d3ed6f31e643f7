#include "compiler/llvm/module.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "compiler/llvm/recipe.h"

// The simulator's time goes to its checks, and `ref` should not depend on an optimiser.
static Recipe recipe_for(const Target *target) {
  if (is_gpu_code(target)) return gpu_recipe(target);
  if (target->code == CODE_SIMULATED)
    return (Recipe){&simulated_machine, "function(sroa)", LLVMCodeGenLevelNone, LLVMObjectFile};
  if (target->level == LEVEL_MEANING)
    return (Recipe){&host_machine, "function(sroa,simplifycfg)", LLVMCodeGenLevelLess,
                    LLVMObjectFile};
  return (Recipe){&host_machine, "default<O2>", LLVMCodeGenLevelDefault, LLVMObjectFile};
}

// LLVM's options are global. Its two strength reductions take most of the time on unrolled GPU
// code, and leave it needing more registers as often as fewer.
//
// For AMD, once two tests of one uniform comparison are merged, LLVM 22 deletes the one that is
// left, and a `min` that reads its flag goes wrong (llvm-project issue 215745).
static void set_options(const Target *target, bool verifies) {
  bool is_amd = target->code == CODE_AMDGPU;
  const char *options[] = {
      "tilec", "-opt-disable=slsr",
      is_gpu_code(target) ? "-disable-lsr=true" : "-disable-lsr=false",
      is_amd ? "-disable-machine-cse=true" : "-disable-machine-cse=false",
      is_amd && verifies ? "-verify-machineinstrs=true" : "-verify-machineinstrs=false"};
  LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
}

void prepare_code_generation(const Target *target, bool verifies) {
  set_options(target, verifies);
  prepare_gpus();
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

static const char *take_message(Arena *arena, char *message) {
  const char *copy = arena_format(arena, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

// With a handler installed, LLVM reports success even after an error.
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *state) {
  Module *module = state;
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !module->failure)
    module->failure = take_message(module->emitter.arena, LLVMGetDiagInfoDescription(diagnostic));
}

// Variables must stay in their slots, and statements in their order.
static bool is_for_stepping(const Target *target, const Kernel *kernel_or_null) {
  return target->level == LEVEL_MEANING && kernel_or_null && kernel_or_null->debug;
}

// The x86 code generator's optimisations take quadratic time on very long blocks, which a CPU's
// speed is worth and the oracle's is not.
static LLVMCodeGenOptLevel level_for(const Target *target, const Kernel *kernel_or_null) {
  const int most_nodes = 10000;
  bool is_long = kernel_or_null && kernel_or_null->node_count > most_nodes;
  if (is_for_stepping(target, kernel_or_null)) return LLVMCodeGenLevelNone;
  return is_long && target->level == LEVEL_MEANING ? LLVMCodeGenLevelNone
                                                   : recipe_for(target).level;
}

static LLVMTargetMachineRef create_target_machine(const Target *target, LLVMCodeGenOptLevel level) {
  LLVMTargetRef back_end;
  char *message = NULL;
  bool failed = LLVMGetTargetFromTriple(target->triple, &back_end, &message);
  INVARIANT(!failed, "%s", message);
  return LLVMCreateTargetMachine(back_end, target->triple, target->processor, target->features,
                                 level, LLVMRelocPIC, LLVMCodeModelDefault);
}

void open_module(Module *module, Arena *arena, const Target *target, const Kernel *kernel_or_null) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, note_diagnostic, module);
  *module =
      (Module){.target_machine = create_target_machine(target, level_for(target, kernel_or_null)),
               .emitter = {.arena = arena,
                           .target = target,
                           .kernel = kernel_or_null,
                           .machine = recipe_for(target).machine,
                           .context = context,
                           .module = LLVMModuleCreateWithNameInContext("tilec", context),
                           .builder = LLVMCreateBuilderInContext(context),
                           .i1 = LLVMInt1TypeInContext(context),
                           .i32 = LLVMInt32TypeInContext(context),
                           .i64 = LLVMInt64TypeInContext(context),
                           .f32 = LLVMFloatTypeInContext(context),
                           .f64 = LLVMDoubleTypeInContext(context),
                           .pointer = LLVMPointerTypeInContext(context, 0),
                           .nothing = LLVMVoidTypeInContext(context)}};
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(module->target_machine);
  LLVMSetModuleDataLayout(module->emitter.module, layout);
  LLVMDisposeTargetData(layout);
  LLVMSetTarget(module->emitter.module, target->triple);
}

void optimize_module(Module *module) {
  char *message = NULL;
  bool broken = LLVMVerifyModule(module->emitter.module, LLVMReturnStatusAction, &message);
  INVARIANT(!broken, "invalid LLVM IR: %s", message);
  LLVMDisposeMessage(message);
  if (is_for_stepping(module->emitter.target, module->emitter.kernel)) return;
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, true);
  LLVMPassBuilderOptionsSetSLPVectorization(options, true);
  LLVMErrorRef error =
      LLVMRunPasses(module->emitter.module, recipe_for(module->emitter.target).passes,
                    module->target_machine, options);
  INVARIANT(!error, "%s", LLVMGetErrorMessage(error));
  LLVMDisposePassBuilderOptions(options);
}

Generated close_module(Module *module, CodeForm form) {
  Emitter *emitter = &module->emitter;
  LLVMMemoryBufferRef buffer = NULL;
  char *message = NULL;
  if (form == FORM_BITCODE)
    buffer = LLVMWriteBitcodeToMemoryBuffer(emitter->module);
  else if (LLVMTargetMachineEmitToMemoryBuffer(module->target_machine, emitter->module,
                                               recipe_for(emitter->target).file, &message, &buffer))
    module->failure = take_message(emitter->arena, message);
  Generated generated = {.failure = module->failure};
  if (buffer) {
    generated.code.size = LLVMGetBufferSize(buffer);
    generated.code.bytes =
        arena_copy(emitter->arena, LLVMGetBufferStart(buffer), generated.code.size);
    LLVMDisposeMemoryBuffer(buffer);
  }
  LLVMDisposeBuilder(emitter->builder);
  LLVMDisposeModule(emitter->module);
  LLVMContextDispose(emitter->context);
  LLVMDisposeTargetMachine(module->target_machine);
  return generated;
}

Bytes print_bitcode(Arena *arena, const Bytes *modules, int count) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef whole = LLVMModuleCreateWithNameInContext("tilec", context);
  for (int index = 0; index < count; index++) {
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(modules[index].bytes, modules[index].size, "", false);
    LLVMModuleRef part;
    bool failed =
        LLVMParseBitcodeInContext2(context, buffer, &part) || LLVMLinkModules2(whole, part);
    INVARIANT(!failed, "the modules of one target do not link");
    LLVMDisposeMemoryBuffer(buffer);
  }
  const char *text = take_message(arena, LLVMPrintModuleToString(whole));
  LLVMDisposeModule(whole);
  LLVMContextDispose(context);
  return (Bytes){text, strlen(text)};
}
