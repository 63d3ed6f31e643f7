// Takes a kernel from the loops that the user wrote to what `llvm/` and the manifest can express.
//
// Afterwards the body is the launch plan: `for` from 0 by 1, `while`, `if`, `read_back` and
// `stage`, on expressions that are IN_PLAN. A stage's region names nothing outside itself, its
// buffers are flat, and it holds only: array, load, store, atomic, for, while, if, scope, leave,
// yield, the wide accesses, prefetch, settle, shuffle, exchange, barrier and fence, and a crew's
// products, signals and copies. It runs once for each `block_index` and `thread_index`.
#ifndef COMPILER_PASSES_PIPELINE_H
#define COMPILER_PASSES_PIPELINE_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"
#include "lang/diagnostics.h"

typedef struct {
  Arena *arena;  // outlives every kernel
  Diagnostics *diagnostics;
  const Target *target;
  const char *dump;  // prints the IR to standard output after this pass: "input", "all" or NULL
  bool verify;       // checks the IR after every pass, and not only the last
  bool check_only;   // stops after the last pass that can find an error in the program
  struct AnalysisCache *analysis;  // what configurations share; NULL at first
} Compilation;

// False once an error is reported. A configuration that the target cannot hold, or that no launch
// can allow, is not an error: it has `dropped` set.
bool run_early_passes(Compilation *compilation, Kernel *kernel);
// From `tile-loops` on. They find no errors, and change nothing but the kernel, so that kernels can
// be on several threads.
void run_late_passes(Compilation *compilation, Kernel *kernel);
void finish_compilation(Compilation *compilation);  // frees what is not in the arena

bool is_pass_name(const char *name);
bool runs_pass(const char *name, const Target *target, bool check_only);
const char *pass_names(Arena *arena);

#endif
