// The operators of reductions.
#ifndef COMPILER_IR_COMBINE_H
#define COMPILER_IR_COMBINE_H

#include "compiler/ir/build.h"

const Combiner *builtin_combiner(CombineKind kind);
const char *combine_name(CombineKind kind);
bool same_combiner(const Combiner *combiner, const Combiner *other);
bool is_ranked(const Combiner *combiner);  // `min_at` or `max_at`
// The operation on one value: for `min_at` and `max_at`, on the extreme.
Operation combine_operation(CombineKind kind);

// What a reduction over nothing gives for value `position`. For a float sum that is +0.
Node *make_identity(Kernel *kernel, const Combiner *combiner, int position, Type type);
// What changes no value when combined with it. For a float sum that is -0.
Node *make_neutral(Kernel *kernel, const Combiner *combiner, int position, Type type);

// Whether `value`, one of those that `extreme` is the `min` or `max` of, ties with it.
Node *make_reaches(Kernel *kernel, Node *value, Node *extreme);

// Applies the operator of `accumulation`. `result` may be either input.
void build_combine(Builder *builder, const Node *accumulation, Node *const *earlier,
                   Node *const *later, Node **result);
// Another accumulation with the operator of `model`.
Node *build_accumulate_like(Builder *builder, const Node *model, Node *const *buffers,
                            Node *const *indices, Node *const *values);
Node *build_combine_threads(Builder *builder, const Node *model, Node *const *variables);
Node *build_scan(Builder *builder, const Node *model, int count, Node *const *operands);
// The loads, the operator and the stores that `accumulation` would mean on these operands.
void build_update(Builder *builder, const Node *accumulation, Node *const *buffers,
                  Node *const *indices, Node *const *values);

#endif
