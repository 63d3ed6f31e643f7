// Code for a CPU and for `ref`: a stage is a function that runs a range of blocks, one thread each.
#include "compiler/llvm/lower.h"

// One library may hold the same stage for several targets.
const char *host_entry_name(Arena *arena, const Target *target, const Node *stage) {
  return arena_format(arena, "%s.%s", stage->stage->name, target->name);
}

LLVMValueRef begin_host_entry(Emitter *emitter, const Node *stage) {
  LLVMTypeRef parameters[] = {emitter->pointer, emitter->i64, emitter->i64};
  const char *name = host_entry_name(emitter->arena, emitter->target, stage);
  LLVMValueRef entry = begin_function(emitter, name, parameters, COUNT_OF(parameters));
  LLVMSetVisibility(entry, LLVMHiddenVisibility);
  return entry;
}

void load_host_parameters(Emitter *emitter, const Node *stage, LLVMValueRef arguments) {
  for (int index = 0; index < stage->operand_count - 1; index++) {
    LLVMValueRef offset = constant_i64(emitter, index * (int64_t)sizeof(uint64_t));
    emitter->parameters[index] = LLVMBuildLoad2(emitter->builder, emitter->i64,
                                                emit_byte_offset(emitter, arguments, offset), "");
  }
}

static void emit_host_stage(Emitter *emitter, Node *stage) {
  LLVMValueRef entry = begin_host_entry(emitter, stage);
  LLVMValueRef first = LLVMGetParam(entry, 1), end = LLVMGetParam(entry, 2);
  load_host_parameters(emitter, stage, LLVMGetParam(entry, 0));
  LLVMBasicBlockRef preheader = current_block(emitter), body = new_block(emitter);
  LLVMBasicBlockRef after = new_block(emitter);
  LLVMBuildCondBr(emitter->builder, emit_compare(emitter, LLVMIntSLT, first, end), body, after);

  continue_in(emitter, body);
  emitter->block_index = LLVMBuildPhi(emitter->builder, emitter->i64, "block");
  emitter->thread_index = constant_i32(emitter, 0);
  emitter->block_depth = emitter->scopes.count;
  push_scope(emitter, NULL, preheader);
  emit_region(emitter, stage->regions[0]);
  pop_scope(emitter);
  LLVMValueRef next =
      LLVMBuildNSWAdd(emitter->builder, emitter->block_index, constant_like(end, 1), "");
  add_incoming(emitter->block_index, first, preheader);
  add_incoming(emitter->block_index, next, current_block(emitter));
  LLVMBuildCondBr(emitter->builder, emit_compare(emitter, LLVMIntSLT, next, end), body, after);

  continue_in(emitter, after);
  LLVMBuildRetVoid(emitter->builder);
}

// The mask is not looked at: a prefetch never faults.
static void prefetch_line(Emitter *emitter, Address address, LLVMValueRef mask) {
  enum { TO_READ = 0, NEAREST = 3, DATA = 1 };
  (void)mask;
  LLVMValueRef pointer =
      emit_byte_offset(emitter, address.pointer, constant_i64(emitter, address.offset));
  emit_intrinsic(emitter, "llvm.prefetch", emitter->pointer, pointer,
                 constant_i32(emitter, TO_READ), constant_i32(emitter, NEAREST),
                 constant_i32(emitter, DATA), NULL);
}

const Machine host_machine = {
    .device_scope = "",
    .block_scope = "",
    .emit_stage = emit_host_stage,
    .fence = emit_fence,
    .prefetch = prefetch_line,
    .unrolls_loops = true,
};
