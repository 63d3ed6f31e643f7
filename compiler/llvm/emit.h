// The state of one module under construction, and a thin layer over LLVM's builder.
//
// One emitter serves every target. What differs between kinds of code is in a `Machine`.
#ifndef COMPILER_LLVM_EMIT_H
#define COMPILER_LLVM_EMIT_H

#include <llvm-c/Core.h>

#include "compiler/ir/kernel.h"
#include "compiler/llvm/simulator/interface.h"
#include "compiler/target/target.h"
#include "lang/diagnostics.h"

typedef struct Emitter Emitter;

enum { SHARED_SPACE = 3 };  // LLVM's number for it, on every GPU

// A place in memory. The bytes that follow `pointer` are kept apart, to become an immediate.
typedef struct {
  LLVMValueRef pointer;
  int64_t offset;
} Address;

// Hooks that a kind of code has no use for are NULL.
typedef struct {
  unsigned global_space;                   // LLVM's number for it
  const char *device_scope, *block_scope;  // of atomics
  bool flushes_atomic_add;                 // of subnormal `f32` in global memory
  // Defines the entry point, and calls `emit_region` on the stage's region.
  void (*emit_stage)(Emitter *emitter, Node *stage);
  LLVMValueRef (*shared_array)(Emitter *emitter, Node *array, int64_t bytes);
  void (*barrier)(Emitter *emitter, Node *barrier);
  void (*fence)(Emitter *emitter, Node *fence);
  LLVMValueRef (*shuffle)(Emitter *emitter, Node *shuffle, LLVMValueRef word);
  // Stores `word`, of 32 or 64 bits, at `index` of the array in each block of the cluster.
  void (*exchange)(Emitter *emitter, Node *exchange, LLVMValueRef index, LLVMValueRef word);
  // Products, signals and asynchronous copies. Gives the statement's value, or NULL.
  LLVMValueRef (*crew_statement)(Emitter *emitter, Node *statement);
  // Precedes each access that is not masked off.
  void (*observe)(Emitter *emitter, Node *access);
  // Masked accesses without a branch, to global or shared memory. `words` is a vector.
  LLVMValueRef (*masked_load)(Emitter *emitter, const Buffer *buffer, Address address,
                              LLVMValueRef mask, LLVMTypeRef words);
  void (*masked_store)(Emitter *emitter, const Buffer *buffer, Address address, LLVMValueRef mask,
                       LLVMValueRef words);
  void (*prefetch)(Emitter *emitter, Address address, LLVMValueRef mask);
  LLVMValueRef (*settle)(Emitter *emitter, LLVMValueRef bits);  // of 32 or 64
  // A machine that has these also takes its other functions from libclc, rather than libm.
  // It may give NULL for tanh.
  LLVMValueRef (*approximate)(Emitter *emitter, Approximation function, LLVMValueRef operand);
  bool unrolls_loops;  // LLVM may
} Machine;

extern const Machine host_machine, nvptx_machine, amdgpu_machine, simulated_machine;

// A region that is being emitted: see values.c.
typedef struct {
  int serial;
  int loop;                     // the depth of the next scope inward that is a loop's, or 0
  LLVMBasicBlockRef preheader;  // if it is a loop's: the block before, which ends in a branch
  const Node *owner;
  LLVMBasicBlockRef exit;  // of a `scope` statement
  LLVMValueRef trip;       // of a loop, on a machine that observes: see `current_trip`
  LIST(LLVMValueRef) heap_arrays;
} Scope;

struct Emitter {
  Arena *arena;
  const Target *target;
  const Machine *machine;
  const Kernel *kernel;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMTypeRef i1, i32, i64, f32, f64, pointer, nothing;
  LLVMMetadataRef read_only_scope;
  bool uses_libclc;
  struct Debug *debug;  // NULL without `-g`

  // Of the stage in hand.
  LLVMValueRef function;
  bool is_early;
  LLVMValueRef *parameters, block_index, thread_index, warp_index;
  LLVMValueRef *next_map, panels;  // the second: the shared memory that the launch gives
  int64_t panel_bytes;             // of that, so far
  LLVMValueRef meeting_place;      // in shared memory, where a barrier of some warps needs one
  int block_depth;                 // of the scope in which `block_index` is fixed
  int64_t private_bytes;
  struct SimulatedFunction *simulated;

  LIST(Scope) scopes;  // the open ones, outermost first
  int scope_count;     // ever opened
  struct Binding *bindings;
};

// Types and constants.
LLVMTypeRef llvm_type(const Emitter *emitter, Type type);  // of a value type
LLVMTypeRef integer_type(const Emitter *emitter, int bits);
int bit_width(LLVMTypeRef type);                                // of an integer or a float
LLVMValueRef constant_like(LLVMValueRef model, int64_t value);  // an integer; wraps
LLVMValueRef float_like(LLVMValueRef model, double value);
LLVMValueRef constant_i32(const Emitter *emitter, int64_t value);
LLVMValueRef constant_i64(const Emitter *emitter, int64_t value);
LLVMValueRef constant_of_type(const Emitter *emitter, Type type, uint64_t bits);
LLVMValueRef constant_global(Emitter *emitter, LLVMValueRef initializer, const char *name);
LLVMValueRef constant_bytes(Emitter *emitter, const char *bytes, size_t size);  // and a zero
LLVMValueRef constant_string(Emitter *emitter, const char *text);
LLVMValueRef add_shared_memory(Emitter *emitter, const char *name, int64_t bytes);  // on a GPU

// Instructions, with LLVM's meaning. `_with` takes an integer or a float to suit its operand.
LLVMValueRef emit_binary(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left,
                         LLVMValueRef right);
LLVMValueRef emit_with(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left, int64_t right);
LLVMValueRef emit_float_with(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef left, double right);
LLVMValueRef emit_compare(Emitter *emitter, LLVMIntPredicate predicate, LLVMValueRef left,
                          LLVMValueRef right);
LLVMValueRef emit_compare_with(Emitter *emitter, LLVMIntPredicate predicate, LLVMValueRef left,
                               int64_t right);
LLVMValueRef emit_float_compare_with(Emitter *emitter, LLVMRealPredicate predicate,
                                     LLVMValueRef left, double right);
LLVMValueRef emit_select(Emitter *emitter, LLVMValueRef condition, LLVMValueRef if_true,
                         LLVMValueRef if_false);
LLVMValueRef emit_resize(Emitter *emitter, LLVMValueRef integer, LLVMTypeRef type, bool has_sign);
LLVMValueRef emit_bits(Emitter *emitter, LLVMValueRef value);  // as an integer of its width
LLVMValueRef emit_from_bits(Emitter *emitter, LLVMValueRef bits, LLVMTypeRef type);  // the low ones
LLVMValueRef emit_byte_offset(Emitter *emitter, LLVMValueRef pointer, LLVMValueRef bytes);

// Calls. Arguments end with NULL. `overload` is the intrinsic's one free type, or NULL.
LLVMValueRef emit_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef overload, ...)
    __attribute__((sentinel));
LLVMValueRef emit_call(Emitter *emitter, const char *name, LLVMTypeRef result, ...)
    __attribute__((sentinel));
// Its two free types are those of its result and its first argument.
LLVMValueRef emit_mixed_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef result,
                                  LLVMValueRef *arguments, int count);
LLVMValueRef emit_unary_intrinsic(Emitter *emitter, const char *name, LLVMValueRef operand);
LLVMValueRef emit_binary_intrinsic(Emitter *emitter, const char *name, LLVMValueRef left,
                                   LLVMValueRef right);
// `index` is LLVMAttributeFunctionIndex, or a parameter's number from 1.
void add_attribute(Emitter *emitter, LLVMValueRef function_or_call, int index, const char *name);
void set_metadata(Emitter *emitter, LLVMValueRef instruction, const char *kind,
                  LLVMMetadataRef node);
// A distinct node that starts with itself, as loops and alias scopes need.
LLVMMetadataRef self_metadata(Emitter *emitter, LLVMMetadataRef second_or_null);

// Control.
LLVMValueRef begin_function(Emitter *emitter, const char *name, LLVMTypeRef *parameters, int count);
LLVMValueRef emit_stack_slot(Emitter *emitter, LLVMTypeRef type);  // in the entry block
LLVMBasicBlockRef new_block(Emitter *emitter);
LLVMBasicBlockRef current_block(const Emitter *emitter);
void continue_in(Emitter *emitter, LLVMBasicBlockRef block);
void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from);

// Two ways that meet again, for code that is not a region.
typedef struct {
  LLVMBasicBlockRef other;  // where the way not being emitted starts or ended
  LLVMBasicBlockRef join;
} Branch;

Branch begin_branch(Emitter *emitter, LLVMValueRef condition);
void begin_otherwise(Emitter *emitter, Branch *branch);  // once, before the end
// Gives the value of the way taken, unless these are NULL.
LLVMValueRef end_branch(Emitter *emitter, Branch *branch, LLVMValueRef if_true,
                        LLVMValueRef if_false);

#endif
