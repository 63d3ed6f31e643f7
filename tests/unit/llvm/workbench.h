// One stage built by hand, as the passes would leave it, and compiled or run for a target.
#ifndef TESTS_UNIT_LLVM_WORKBENCH_H
#define TESTS_UNIT_LLVM_WORKBENCH_H

#include "compiler/ir/build.h"
#include "compiler/target/target.h"

enum { TENSOR_ELEMENTS = 4096, MAX_TENSORS = 4 };

typedef struct {
  Arena *arena;
  Kernel *kernel;
  Builder builder;       // in the stage, on line 2 of plant.tile
  Node *thread, *block;  // both i64
  int tensor_count;
  void *memory[MAX_TENSORS];  // of each tensor, zero at first
  uint32_t status;
  const char *messages;  // what the last run wrote to standard error
} Workbench;

Workbench *open_workbench(int threads);
void close_workbench(Workbench *bench);

Node *add_tensor(Workbench *bench, const char *name, Type element, bool read_only);
Node *add_array(Workbench *bench, const char *name, Space space, Type element, int64_t extent);
Node *add_numbered(Builder *builder, Operation operation, Type type, int number,
                   Node *operand_or_null);
Node *add_wide_load(Builder *builder, Node *buffer, Node *index, Node *mask, int width);
void add_wide_copy(Builder *builder, Node *load, Node *buffer, Node *index, Node *mask);

const char *compile_to_ptx(Workbench *bench, const char *target);
void run_stage(Workbench *bench, const char *target, int64_t blocks);

#endif
