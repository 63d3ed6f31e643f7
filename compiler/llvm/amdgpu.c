// Code for AMD GPUs. A warp is a wavefront, and shared memory is the local data share.
#include "compiler/llvm/amdgpu.h"

#include <string.h>

#include "compiler/llvm/code.h"
#include "compiler/llvm/module.h"

enum { GLOBAL_SPACE = 1, CODE_OBJECT_VERSION = 500 };  // LLVM's default would need ROCm 6.3

static void set_code_object_version(Emitter *emitter) {
  const char *name = "amdhsa_code_object_version";
  if (LLVMGetModuleFlag(emitter->module, name, strlen(name))) return;
  LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorError, name, strlen(name),
                    LLVMValueAsMetadata(constant_i32(emitter, CODE_OBJECT_VERSION)));
}

static void emit_amdgpu_stage(Emitter *emitter, Node *stage) {
  int count = stage->operand_count - 1, threads = stage->stage->threads;
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count + 1);
  for (int index = 0; index <= count; index++) types[index] = emitter->i64;
  set_code_object_version(emitter);
  LLVMValueRef entry = begin_function(emitter, stage->stage->name, types, count + 1);
  LLVMSetFunctionCallConv(entry, LLVMAMDGPUKERNELCallConv);
  LLVMSetVisibility(entry, LLVMProtectedVisibility);
  add_attribute(emitter, entry, LLVMAttributeFunctionIndex, "convergent");
  LLVMAddTargetDependentFunctionAttr(entry, "amdgpu-flat-work-group-size",
                                     arena_format(emitter->arena, "%d,%d", threads, threads));
  for (int index = 0; index < count; index++)
    emitter->parameters[index] = LLVMGetParam(entry, (unsigned)index);
  LLVMValueRef block = emit_intrinsic(emitter, "llvm.amdgcn.workgroup.id.x", NULL, NULL);
  emitter->block_index = emit_binary(emitter, LLVMAdd, LLVMGetParam(entry, (unsigned)count),
                                     emit_resize(emitter, block, emitter->i64, false));
  emitter->thread_index = emit_intrinsic(emitter, "llvm.amdgcn.workitem.id.x", NULL, NULL);
  if (stage->stage->crew) open_wave_crew(emitter, stage);
  emit_region(emitter, stage->regions[0]);
  LLVMBuildRetVoid(emitter->builder);
}

static LLVMValueRef emit_shared_array(Emitter *emitter, Node *array, int64_t bytes) {
  return add_shared_memory(emitter, arena_format(emitter->arena, "shared%d", array->id), bytes);
}

// The instruction orders no memory by itself.
static void emit_barrier(Emitter *emitter, Node *barrier) {
  unsigned scope = synchronization_scope(emitter, emitter->machine->block_scope);
  LLVMBuildFenceSyncScope(emitter->builder, LLVMAtomicOrderingRelease, scope, "");
  if (barrier->number)
    meet_some_waves(emitter, (int)barrier->number);
  else
    emit_intrinsic(emitter, "llvm.amdgcn.s.barrier", NULL, NULL);
  LLVMBuildFenceSyncScope(emitter->builder, LLVMAtomicOrderingAcquire, scope, "");
}

// Among four lanes the exchange is part of a move. A swizzle reaches 32, and a permute all.
static LLVMValueRef emit_butterfly(Emitter *emitter, Node *shuffle, LLVMValueRef word) {
  enum { QUAD = 4, SWIZZLED = 32, EVERY_ROW = 0xf, XOR_FIELD = 10 };
  int distance = (int)shuffle->number;
  if (distance < QUAD) {
    int sources = 0;
    for (int lane = 0; lane < QUAD; lane++) sources |= (lane ^ distance) << 2 * lane;
    LLVMValueRef all = constant_i32(emitter, EVERY_ROW);
    return emit_intrinsic(emitter, "llvm.amdgcn.update.dpp", emitter->i32,
                          LLVMGetPoison(emitter->i32), word, constant_i32(emitter, sources), all,
                          all, LLVMConstAllOnes(emitter->i1), NULL);
  }
  if (distance < SWIZZLED)
    return emit_intrinsic(emitter, "llvm.amdgcn.ds.swizzle", NULL, word,
                          constant_i32(emitter, distance << XOR_FIELD | (SWIZZLED - 1)), NULL);
  LLVMValueRef lane =
      emit_with(emitter, LLVMAnd, emitter->thread_index, emitter->target->warp_width - 1);
  LLVMValueRef source = emit_with(emitter, LLVMXor, lane, distance);
  return emit_intrinsic(emitter, "llvm.amdgcn.ds.bpermute", NULL,
                        emit_with(emitter, LLVMMul, source, sizeof(int32_t)), word, NULL);
}

static LLVMValueRef emit_approximation(Emitter *emitter, Approximation function,
                                       LLVMValueRef operand) {
  static const char *const names[] = {
      [APPROXIMATE_RECIPROCAL] = "llvm.amdgcn.rcp", [APPROXIMATE_SQRT] = "llvm.amdgcn.sqrt",
      [APPROXIMATE_RSQRT] = "llvm.amdgcn.rsq",      [APPROXIMATE_EXP2] = "llvm.amdgcn.exp2",
      [APPROXIMATE_LOG2] = "llvm.amdgcn.log",       [APPROXIMATE_SIN] = "llvm.amdgcn.sin",
      [APPROXIMATE_COS] = "llvm.amdgcn.cos",
  };
  const double turns_in_a_radian = 0.15915494309189535;
  if (function == APPROXIMATE_TANH) return NULL;
  if (function == APPROXIMATE_SIN || function == APPROXIMATE_COS)
    operand = emit_unary_intrinsic(emitter, "llvm.amdgcn.fract",
                                   emit_float_with(emitter, LLVMFMul, operand, turns_in_a_radian));
  return emit_unary_intrinsic(emitter, names[function], operand);
}

const Machine amdgpu_machine = {
    .global_space = GLOBAL_SPACE,
    .device_scope = "agent",
    .block_scope = "workgroup",
    .emit_stage = emit_amdgpu_stage,
    .shared_array = emit_shared_array,
    .barrier = emit_barrier,
    .fence = emit_fence,
    .shuffle = emit_butterfly,
    .crew_statement = emit_wave_statement,
    .approximate = emit_approximation,
};

Generated generate_manifest_object(Arena *arena, const Target *target, const char *manifest) {
  Module module;
  open_module(&module, arena, target, NULL);
  set_code_object_version(&module.emitter);
  LLVMValueRef text = constant_string(&module.emitter, manifest);
  const char *name = "tilec_manifest";
  LLVMSetValueName2(text, name, strlen(name));
  LLVMSetLinkage(text, LLVMExternalLinkage);
  LLVMSetVisibility(text, LLVMProtectedVisibility);
  return close_module(&module, FORM_MACHINE);
}
