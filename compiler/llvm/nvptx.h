// What the parts of the code for NVIDIA GPUs share.
#ifndef COMPILER_LLVM_NVPTX_H
#define COMPILER_LLVM_NVPTX_H

#include "compiler/llvm/lower.h"

// nvptx_assembly.c. Assembly is never dropped, or moved past other assembly.
LLVMValueRef emit_assembly(Emitter *emitter, const char *text, const char *constraints,
                           LLVMTypeRef result, LLVMValueRef *arguments, int count);

// Assembly that a whole warp runs, and that may touch memory. Its results are added first.
typedef struct {
  Text text;
  LIST(LLVMTypeRef) results;
  LIST(LLVMValueRef) tied, arguments;
} Assembly;

void add_result(Emitter *emitter, Assembly *assembly, LLVMTypeRef type, LLVMValueRef old_or_null);
// These give the operand's name in the text. A place is a shared array and an index.
const char *add_operand(Emitter *emitter, Assembly *assembly, LLVMValueRef value);
const char *value_operand(Emitter *emitter, Assembly *assembly, const Node *value);
const char *shared_operand(Emitter *emitter, Assembly *assembly, Node *const *place);  // `$1+8`
const char *as_two_terms(Emitter *emitter, const char *shared);                        // `$1,8`
LLVMValueRef shared_address(Emitter *emitter, Node *const *place, int64_t *added);     // an i32
LLVMValueRef finish_assembly(Emitter *emitter, Assembly *assembly);  // a structure of the results
void emit_plain(Emitter *emitter, const char *text);

// nvptx_clusters.c
void open_cluster(Emitter *emitter, const Node *stage);  // at the start of its function
void exchange_in_cluster(Emitter *emitter, Node *exchange, LLVMValueRef index, LLVMValueRef word);

// nvptx_products.c, and nvptx_signals.c for it
LLVMValueRef emit_crew_statement(Emitter *emitter, Node *statement);
void emit_signal_or_copy(Emitter *emitter, const Node *statement);

#endif
