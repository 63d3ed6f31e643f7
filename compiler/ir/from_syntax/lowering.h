// What the parts of the translation from checked terms to IR share.
#ifndef COMPILER_IR_FROM_SYNTAX_LOWERING_H
#define COMPILER_IR_FROM_SYNTAX_LOWERING_H

#include "compiler/ir/combine.h"
#include "lang/check.h"

// A range, or a block of one.
typedef struct {
  Node *start, *end, *step;
  bool reverse, is_block;
  // If it is cut into blocks, `reverse` is their order, and `reverse_within` the order in each.
  Node *block_size;
  bool reverse_within;
} Sweep;

// The element at position p along an axis has the index origin + p * step.
typedef struct {
  Node *origin, *step, *extent;
  bool of_blocks;  // the index is a block's start, which is irregular in a reversed range
} Axis;

// Memory, or the part of it that leading indices select.
typedef struct {
  const char *name;
  Nodes buffers;  // one for each part of a tuple; none for an absent tensor
  int rank, indexed;
  const Axis *axes;
  Node *positions[MAX_RANK];
} View;

typedef union {
  Node **parts;  // of a value
  const View *view;
  const Sweep *block;
} Binding;

// Where a `break`, `continue` or `return` goes.
typedef struct {
  Node *scope;
  bool is_left;
  Nodes results;  // what a `return` gives: values, or variables once it has to leave
} Exit;

typedef struct {
  const Term *elements;
  View view;
} Table;

typedef struct {
  Kernel *kernel;
  Arena *scratch;
  Diagnostics *diagnostics;
  Builder builder;
  Binding *frame;  // of the kernel or the function in hand, by slot
  Exit *on_break, *on_continue, *on_return;
  bool unreachable;  // the region in hand has been left
  bool keeps_names;  // for a debugger
  int loop_depth;
  LIST(Table *) tables;
} Lowering;

static inline Binding *binding_of(const Lowering *lowering, const Symbol *symbol) {
  return &lowering->frame[symbol->slot];
}

// values.c
Builder *at(Lowering *lowering, Span span);         // the builder, for statements from that text
Builder enter(Lowering *lowering, Region *region);  // gives the builder to go back to
Nodes only(Lowering *lowering, Node *node);
Nodes lower_value(Lowering *lowering, const Term *term);
Node *lower_scalar(Lowering *lowering, const Term *term);
Node *lower_operator(Kernel *kernel, Operator op, Node *const *operands);
Node *zero_of(Kernel *kernel, Type type);
// The value of an `if` without one, whose regions computed `arms`.
Nodes join_arms(Lowering *lowering, Node *branch, const Nodes *arms);
void fault_unless(Lowering *lowering, Node *condition, Span span, const char *message);

// memory.c
Axis plain_axis(Kernel *kernel, Node *extent);
const View *variable_view(Lowering *lowering, const char *name, Nodes initial, Span span);
View lower_place(Lowering *lowering, const Term *place);
Nodes load_view(Lowering *lowering, const View *view, ValueType type, Span span);
void store_view(Lowering *lowering, const View *view, Node *const *values, Span span);
Nodes lower_pad(Lowering *lowering, const Term *term);
Nodes lower_edge(Lowering *lowering, const Term *term);
Nodes lower_atomic(Lowering *lowering, const Term *term);
void lower_assignment(Lowering *lowering, const Term *term);
void lower_update(Lowering *lowering, const Term *term);

// loops.c
typedef struct {
  const Nest *nest;
  Sweep *sweeps;  // of each iterator
  Node **loops;
  Builder outside;
} OpenNest;

OpenNest prepare_nest(Lowering *lowering, const Nest *nest);  // the ranges that use no iterator
void open_nest(Lowering *lowering, OpenNest *open, bool annotated);
void close_nest(Lowering *lowering, const OpenNest *open);
Nodes lower_reduction(Lowering *lowering, const Term *term);

// arrays.c
void lower_array(Lowering *lowering, const Term *definition);

// calls.c
Nodes lower_call(Lowering *lowering, const Term *call);
const Combiner *function_combiner(Lowering *lowering, const Function *function);
// `function` is NULL for a built-in combiner.
void accumulate(Lowering *lowering, const Combiner *combiner, const Function *function,
                const View *view, Nodes values, Span span);

// names.c: these do nothing unless names are kept.
void name_values(Lowering *lowering, Span span, const char *text, unsigned flags, Nodes parts);
void name_symbol(Lowering *lowering, Span span, const Symbol *symbol, unsigned flags);
void name_signature(Lowering *lowering, const CheckedKernel *checked);
void name_call(Lowering *lowering, Span call, const Function *function);  // in the function's frame
void name_return(Lowering *lowering, Span call, const Function *function);

// statements.c
void lower_statement(Lowering *lowering, const Term *term);
Nodes lower_body(Lowering *lowering, const Term *body,
                 ValueType result);  // of a kernel or function

#endif
