// What the parts of the code for `sim:` targets share.
#ifndef COMPILER_LLVM_SIMULATED_H
#define COMPILER_LLVM_SIMULATED_H

#include "compiler/llvm/lower.h"

typedef struct SimulatedFunction {
  LLVMValueRef simulation, shared;
  LLVMValueRef words;  // in which a crew's statements pass their arguments; NULL until needed
  int64_t shared_bytes;
  bool synchronizes;
  Span span;                 // of the last site that had one
  LIST(LLVMValueRef) sites;  // constant `CodeSite`s
} SimulatedFunction;

LLVMValueRef add_code_site(Emitter *emitter, const Node *statement, CodeSite site);
// Tells the simulator of an access to `count` elements at a buffer and an index.
void observe_place(Emitter *emitter, const Node *statement, Node *const *place, Action action,
                   int count);

LLVMValueRef simulate_crew_statement(Emitter *emitter, Node *statement);  // simulated_crews.c

#endif
