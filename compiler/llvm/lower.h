// The parts of the emitter that turn the IR's nodes into LLVM's, a file for each.
#ifndef COMPILER_LLVM_LOWER_H
#define COMPILER_LLVM_LOWER_H

#include "compiler/llvm/emit.h"

// values.c: where expressions are computed. A buffer's value is its address.
void push_scope(Emitter *emitter, const Node *owner, LLVMBasicBlockRef preheader_or_null);
void pop_scope(Emitter *emitter);
void release_heap_arrays(Emitter *emitter, int outermost_depth);
Scope *innermost_scope(Emitter *emitter);
void bind_value(Emitter *emitter, const Node *statement, LLVMValueRef value);
LLVMValueRef emit_value(Emitter *emitter, const Node *node);

// statements.c
void emit_region(Emitter *emitter, const Region *region);
// On a machine that observes, an i64 that hashes which trip each loop around here is in.
LLVMValueRef current_trip(Emitter *emitter);

// arithmetic.c: with Tile's meaning, and with no branch.
LLVMValueRef emit_arithmetic(Emitter *emitter, const Node *node, LLVMValueRef *operands);
LLVMValueRef emit_extreme(Emitter *emitter, Operation min_or_max, Type type, LLVMValueRef left,
                          LLVMValueRef right);
bool never_wraps(const Node *node);  // an `add`, `sub` or `mul` of a signed type, by their ranges

// convert.c
LLVMValueRef emit_convert(Emitter *emitter, Type to, const Node *from, LLVMValueRef value);
LLVMValueRef emit_narrow(Emitter *emitter, Type narrow, const Node *from, LLVMValueRef value);
LLVMTypeRef memory_type(const Emitter *emitter, Type element);  // an integer, for a narrow type
LLVMValueRef emit_to_memory(Emitter *emitter, Type element, LLVMValueRef value);
LLVMValueRef emit_from_memory(Emitter *emitter, Type element, LLVMValueRef stored);

// math.c: `div`, `rem` and `sqrt` to `erf` on floats.
LLVMValueRef emit_math(Emitter *emitter, Operation operation, LLVMValueRef *operands);

// library.c: the functions that math.c leaves to libm or libclc.
LLVMValueRef emit_library_call(Emitter *emitter, Operation operation, LLVMValueRef *operands);
void link_libclc(Emitter *emitter);

// memory.c
LLVMValueRef emit_array(Emitter *emitter, Node *array);
LLVMValueRef emit_table(Emitter *emitter, const Node *table);
LLVMValueRef emit_pointer(Emitter *emitter, Node *const *place);  // its address, as one value
Address emit_address(Emitter *emitter, Node *const *place);       // a buffer and an index
LLVMValueRef emit_access_pointer(Emitter *emitter, Node *access);
// Whether it is the same from the stage's first instruction on. LLVM and ptxas may move a load that
// says so ahead of a `follow`.
bool is_invariant(const Emitter *emitter, const Buffer *buffer);
LLVMValueRef emit_load(Emitter *emitter, Node *load);
void emit_store(Emitter *emitter, Node *store);
LLVMValueRef emit_load_wide(Emitter *emitter, Node *load);
void emit_store_wide(Emitter *emitter, Node *store);
LLVMValueRef emit_pack(Emitter *emitter, const Node *pack);
void emit_prefetch(Emitter *emitter, Node *prefetch);
LLVMValueRef emit_shift_wide(Emitter *emitter, Node *shift);
LLVMValueRef emit_element(Emitter *emitter, const Node *element, LLVMValueRef words);

// atomic.c
LLVMValueRef emit_atomic(Emitter *emitter, Node *atomic);
unsigned synchronization_scope(const Emitter *emitter, const char *name);
void emit_fence(Emitter *emitter, Node *fence);

// host.c: `void entry(const uint64_t *arguments, int64_t first, int64_t end)`.
const char *host_entry_name(Arena *arena, const Target *target, const Node *stage);
LLVMValueRef begin_host_entry(Emitter *emitter, const Node *stage);
void load_host_parameters(Emitter *emitter, const Node *stage, LLVMValueRef arguments);

#endif
