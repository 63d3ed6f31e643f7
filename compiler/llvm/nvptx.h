// What the parts of the code for NVIDIA GPUs share.
#ifndef COMPILER_LLVM_NVPTX_H
#define COMPILER_LLVM_NVPTX_H

#include "compiler/llvm/lower.h"

LLVMValueRef add_shared_memory(Emitter *emitter, const char *name, int64_t bytes);
// With at most 6 arguments. It is never dropped, or moved past another.
LLVMValueRef emit_assembly(Emitter *emitter, const char *text, const char *constraints,
                           LLVMTypeRef result, LLVMValueRef *arguments, int count);

// nvptx_clusters.c
void open_cluster(Emitter *emitter, const Node *stage);  // at the start of its function
void exchange_in_cluster(Emitter *emitter, Node *exchange, LLVMValueRef index, LLVMValueRef word);

#endif
