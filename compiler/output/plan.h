// The manifest's programs: launch values and launch plans as bytecode. See docs/manifest.md.
#ifndef COMPILER_OUTPUT_PLAN_H
#define COMPILER_OUTPUT_PLAN_H

#include "compiler/ir/kernel.h"

typedef struct {
  Arena *arena;
  LIST(const char *) instructions;
  int registers, stages;
  NodeMap held;  // the register of each value that every path to this point has computed
  Nodes learnt;  // the keys of `held`, oldest first
} Bytecode;

Bytecode empty_bytecode(Arena *arena, const Kernel *kernel);
int bytecode_value(Bytecode *bytecode, Node *value);  // computes it, and gives its register
Bytecode plan_bytecode(Arena *arena, Kernel *kernel);
void write_bytecode(Text *text, const Bytecode *bytecode, int indent);

#endif
