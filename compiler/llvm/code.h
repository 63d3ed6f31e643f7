// Machine code for kernels that the passes have finished with. No LLVM type leaves this folder.
#ifndef COMPILER_LLVM_CODE_H
#define COMPILER_LLVM_CODE_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

typedef struct {
  const char *bytes;  // and a zero byte after them
  size_t size;
} Bytes;

typedef enum {
  FORM_MACHINE,  // a PTX module for NVIDIA, and else a relocatable object
  FORM_BITCODE,  // as it would go to LLVM's code generator
} CodeForm;

typedef struct {
  Bytes code;
  const char *failure;  // what LLVM reported, or NULL
} Generated;

// Before the code of each target, while none is being generated. With `verifies`, LLVM checks the
// machine code for AMD GPUs after each of its passes, and aborts if it is broken.
void prepare_code_generation(const Target *target, bool verifies);

// Some stages of one configuration, from the first-th. It changes only `arena`, so it can run on
// several threads. Expressions nest as deep as a program is long: give it a large stack.
Generated generate_code(Arena *arena, const Target *target, const Kernel *kernel, Nodes stages,
                        int first, CodeForm form);
Nodes stage_maps(Arena *arena, const Node *stage);  // in the order of the manifest

// What a stage takes of a GPU, by its assembler.
typedef struct {
  int registers, private_bytes, spilled_bytes;  // of a thread; the last is 0 if it is not told
  int64_t shared_bytes;                         // of a block
} Usage;

// Of an entry in an object for an AMD GPU. False if the object does not tell.
bool read_amd_usage(Bytes object, const char *entry, Usage *usage);

// An object for an AMD GPU that defines `tilec_manifest`.
Generated generate_manifest_object(Arena *arena, const Target *target, const char *manifest);

// The bitcode of one target's kernels, as one module in LLVM's assembly language.
Bytes print_bitcode(Arena *arena, const Bytes *modules, int count);

// One target's part of a shared library.
typedef struct {
  const Target *target;
  const char *manifest;
  Bytes device_code;  // for a GPU
  Nodes stages;       // for the host, by their ENTRY numbers
} Image;

// A host object that defines `tilec_module`: docs/manifest.md.
Generated generate_module_table(Arena *arena, const Image *images, int count);
Bytes simulator_object(void);  // which the code of `sim:` targets calls

#endif
