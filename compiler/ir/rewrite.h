// Copying IR with changes: how most passes work. Expressions are rebuilt, and so folded again, as
// the nodes that they name are bound to others. What is not bound stands for itself.
//
//   static bool drop_prints(Rewriter *rewriter, Node *statement) {
//     return statement->operation == IR_PRINT;
//   }
//   rewrite_kernel(kernel, drop_prints, NULL);
#ifndef COMPILER_IR_REWRITE_H
#define COMPILER_IR_REWRITE_H

#include "compiler/ir/build.h"

typedef struct Rewriter Rewriter;

// Returns true if it has dealt with the statement, and false to have it copied.
typedef bool RewriteHook(Rewriter *rewriter, Node *statement);

struct Rewriter {
  Builder builder;  // where copies go
  RewriteHook *hook;
  // Optional: gives what an expression becomes, or NULL to have it rebuilt from its operands.
  Node *(*expression_hook)(Rewriter *rewriter, Node *expression);
  void *state;
  NodeMap bound, rebuilt;
};

// Any node may be bound, and bound again, as for each copy of an unrolled loop.
void rewriter_bind(Rewriter *rewriter, const Node *old, Node *replacement);
Node *rewrite_value(Rewriter *rewriter, Node *value);
Node **rewrite_operands(Rewriter *rewriter, const Node *node);

void rewrite_statement(Rewriter *rewriter, Node *statement);  // by the hook, else copied
// Returns the region's `yield`, if it has one, without copying that.
Node *rewrite_statements(Rewriter *rewriter, const Region *region);
void rewrite_into(Rewriter *rewriter, const Region *region, Region *destination);  // `yield` too
// Copies and binds a statement, leaving its regions empty.
Node *copy_head(Rewriter *rewriter, Node *statement);
// Copies its regions too. An `if` on a constant gives way to one region, and an empty loop goes.
void copy_statement(Rewriter *rewriter, Node *statement);
Node *copy_before(Kernel *kernel, Node *statement);  // one that will not fold away; gives the copy

void rewrite_kernel(Kernel *kernel, RewriteHook *hook, void *state);  // replaces its body
void rewrite_region(Rewriter *rewriter, Region *region);              // in place
void rewrite_body(Rewriter *rewriter);  // likewise, with what the caller has set up
Node *substitute(Kernel *kernel, Node *value, const Node *old, Node *replacement);

#endif
