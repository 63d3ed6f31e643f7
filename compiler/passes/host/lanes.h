// Loops for a CPU's vector unit. A lane loop has a constant count and becomes straight vector code,
// so an array that only lane loops index lives in vector registers.
//
//   var top[16];  for n in N / 16 { lanes j in 16 { top[j] = max(top[j], x[16 * n + j]); } }
#ifndef COMPILER_PASSES_HOST_LANES_H
#define COMPILER_PASSES_HOST_LANES_H

#include "compiler/ir/build.h"
#include "compiler/target/target.h"

int vector_lanes(const Target *target, Type type);
int vector_registers(const Target *target);

// Both give the iterator, and leave the builder inside the loop. Neither is ever unrolled.
Node *open_lanes(Builder *builder, int64_t count);
Node *open_inner_loop(Builder *builder, const char *name, Node *count);  // never part of a grid

Node *build_local_array(Builder *builder, const char *name, Type element, int rank,
                        const int64_t *extents);

// Its iterations may run in any order, or interleaved.
bool is_free_loop(const Node *node_or_null);
// An innermost loop of a stage, that carries only commutative reductions into variables.
bool can_reduce_in_lanes(Kernel *kernel, Node *node);

// Floats that compare equal differ at most in the sign of a zero. Gives `held`, with the sign that
// `min` or `max` would choose if `value` equals it.
Node *make_tie(Kernel *kernel, bool is_max, Node *value, Node *held);
// Whether `value` is more extreme than `held`, where `nan` is the most extreme.
Node *make_beats(Kernel *kernel, bool is_max, Node *value, Node *held);

#endif
