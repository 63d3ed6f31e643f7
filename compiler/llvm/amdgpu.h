// What the parts of the code for AMD GPUs share.
#ifndef COMPILER_LLVM_AMDGPU_H
#define COMPILER_LLVM_AMDGPU_H

#include "compiler/llvm/lower.h"

// amdgpu_crews.c
void open_wave_crew(Emitter *emitter, const Node *stage);  // at the start of its function
void meet_some_waves(Emitter *emitter, int threads);       // a barrier of the first so many
LLVMValueRef emit_wave_statement(Emitter *emitter, Node *statement);

#endif
