// Making nodes. `make_*` gives an expression, folded and shared; `build_*` adds a statement.
//
//   Node *loop = build_for(builder, make_index(kernel, 0), size, make_index(kernel, 1), &plain);
//   Builder body = builder_in(builder, loop->regions[0]);
//   build_store(&body, y, &loop, make_binary(kernel, IR_ADD, build_load(&body, x, &loop), one));
#ifndef COMPILER_IR_BUILD_H
#define COMPILER_IR_BUILD_H

#include "compiler/ir/kernel.h"

Node *make_constant(Kernel *kernel, Type type, uint64_t bits);
Node *make_integer(Kernel *kernel, Type type, int64_t value);  // wraps
Node *make_float(Kernel *kernel, Type type, double value);     // rounds
Node *make_index(Kernel *kernel, int64_t value);               // an i64
Node *make_bool(Kernel *kernel, bool value);

Range type_range(Type type);  // of an element type too
// A leaf with another range is another node. A size has the range {0, MAX_SIZE}.
Node *make_input(Kernel *kernel, const char *name, Type type, int number, Range range);
Node *make_leaf(Kernel *kernel, Operation operation, Type type, uint64_t number, Range range);
Node *make_context(Kernel *kernel, Context context);  // a u64
Node *make_processor_count(Kernel *kernel);           // an i64
Node *make_thread_index(Kernel *kernel, int threads);

Node *make_node(Kernel *kernel, Operation operation, Type type, uint64_t number, int count,
                Node *const *operands);
Node *make_unary(Kernel *kernel, Operation operation, Node *operand);
Node *make_binary(Kernel *kernel, Operation operation, Node *left, Node *right);
Node *make_select(Kernel *kernel, Node *condition, Node *if_true, Node *if_false);
Node *make_convert(Kernel *kernel, Type type, Node *value);  // `narrow` for a narrow type
Node *make_bitcast(Kernel *kernel, Type type, Node *value);  // between value types of one size
Node *make_bits(Kernel *kernel, Node *value);  // of a float, unsigned; any other value as it is
Node *make_not(Kernel *kernel, Node *value);
Node *make_and(Kernel *kernel, Node *left, Node *right);
Node *make_add(Kernel *kernel, Node *left, Node *right);
Node *make_sub(Kernel *kernel, Node *left, Node *right);
Node *make_mul(Kernel *kernel, Node *left, Node *right);
Node *make_with(Kernel *kernel, Operation operation, Node *left, int64_t right);  // of its type
Node *make_written_out_digit(Kernel *kernel, Node *number, Node *base);
Node *make_trip_count(Kernel *kernel, Node *start, Node *end, Node *step);  // at least 0
Node *count_of_loop(Kernel *kernel, const Node *loop);                      // that of its range

// With no strides, it is dense and row-major.
Node *make_tensor(Kernel *kernel, const Buffer *buffer, Node *address, Node *const *extents,
                  Node *const *strides_or_null);
Node *make_table(Kernel *kernel, const Buffer *buffer, int64_t extent);
const Buffer *new_buffer(Kernel *kernel, Buffer buffer);
Node *remake(Kernel *kernel, const Node *expression, Node *const *operands);

// Adds statements to `region`, ahead of `before` or else at its end, and gives them `span`.
typedef struct {
  Kernel *kernel;
  Region *region;
  Node *before;
  Span span;
} Builder;

Builder builder_in(const Builder *outer, Region *region);
Builder builder_before(Kernel *kernel, Node *statement);
Builder builder_after(Kernel *kernel, Node *statement);
Node *last_built(const Builder *builder);  // the statement that the next will follow, or NULL
Region *new_region(Kernel *kernel);

// Any statement, with its regions empty.
Node *build(Builder *builder, Operation operation, Type type, int count, Node *const *operands);
Node *build_for(Builder *builder, Node *start, Node *end, Node *step, const Loop *loop);
Node *build_counted(Builder *builder, Node *count, const Loop *loop);  // from 0, by 1
Node *build_if(Builder *builder, Node *condition, Type type);
Builder build_when(Builder *builder, Node *condition);  // an `if`'s first region; none if true
Node *build_yield(Builder *builder, Node *value);
Node *build_array(Builder *builder, const Buffer *buffer, Node *const *extents);
Node *build_variable(Builder *builder, const char *name, Node *initial);  // rank 0, and its store
Node *build_load(Builder *builder, Node *buffer, Node *const *indices);
Node *build_store(Builder *builder, Node *buffer, Node *const *indices, Node *value);
Node *build_atomic(Builder *builder, CombineKind kind, Node *buffer, Node *const *indices,
                   Node *const *values);
// For COMBINE_FUNCTION, the caller fills the region.
Node *build_accumulate(Builder *builder, const Combiner *combiner, Node *const *buffers,
                       Node *const *indices, Node *const *values);
Node *build_wide(Builder *builder, Operation operation, int width, int count,
                 Node *const *operands);
Node *make_element(Kernel *kernel, Node *wide_load, int64_t position);
Node *build_fault(Builder *builder, const char *message);

#endif
