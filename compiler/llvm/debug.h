// What `-g` adds: the line of each instruction, and on `ref` its variables.
//
// Lines are metadata, which no pass of LLVM's acts on, so the instructions stay the same. Without
// `-g` an emitter has no `debug`, and these functions do nothing.
#ifndef COMPILER_LLVM_DEBUG_H
#define COMPILER_LLVM_DEBUG_H

#include <llvm-c/DebugInfo.h>

#include "compiler/llvm/emit.h"

// A kernel, or a function that is inlined in one.
typedef struct Frame {
  LLVMMetadataRef function, called_at;  // the second is NULL for a kernel
  const struct Position *caller;
  int parameter_count;
} Frame;

// Where in the source instructions are being made.
typedef struct Position {
  Span span;
  Frame *frame;
  LLVMMetadataRef scope;  // of the names that are visible
} Position;

typedef struct {
  LLVMMetadataRef scope, located;
  const Source *source;
} FileScope;

typedef struct Debug {
  LLVMDIBuilderRef builder;
  Position position;
  FileScope latest;
  LLVMMetadataRef ranges[MAX_RANK][MAX_RANK];  // by rank and axis
} Debug;

// debug_lines.c
void begin_debug(Emitter *emitter);
void finish_debug(Emitter *emitter);
void describe_function(Emitter *emitter);  // the one in hand, as the kernel
Position current_position(const Emitter *emitter);
void go_to_position(Emitter *emitter, Position position);
void go_to_span(Emitter *emitter, Span span);  // stays, for one that no file holds
Position enter_function(Emitter *emitter, const char *name, Span span,
                        const Position *caller_or_null);

// debug_names.c
void emit_name(Emitter *emitter, const Node *name);

#endif
