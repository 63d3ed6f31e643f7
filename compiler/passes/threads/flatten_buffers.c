// Gives every buffer one axis, and every access one offset.
//   before:  load x[M, N], m, n
//   after:   load x[M * N], m * N + n
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static const Buffer *flat_buffer(Kernel *kernel, const Node *node) {
  Buffer buffer = *node->buffer;
  buffer.rank = 1;
  return new_buffer(kernel, buffer);
}

static Node *flatten_tensor(Rewriter *rewriter, Node *tensor) {
  if (tensor->operation != IR_TENSOR) return NULL;
  Kernel *kernel = rewriter->builder.kernel;
  Node *span = tensor_span(kernel, tensor);
  return make_tensor(kernel, flat_buffer(kernel, tensor),
                     rewrite_value(rewriter, tensor_address(tensor)),
                     (Node *[]){rewrite_value(rewriter, span)}, NULL);
}

static bool flatten(Rewriter *rewriter, Node *statement) {
  Kernel *kernel = rewriter->builder.kernel;
  Operation operation = statement->operation;
  if (operation == IR_ARRAY) {
    Node *extent = rewrite_value(rewriter, buffer_elements(kernel, statement));
    rewriter_bind(rewriter, statement,
                  build_array(&rewriter->builder, flat_buffer(kernel, statement), &extent));
    return true;
  }
  if (operation != IR_LOAD && operation != IR_STORE && operation != IR_ATOMIC) return false;
  Node *operands[4] = {statement->operands[0], access_offset(kernel, statement)};
  int count = statement->operand_count - access_rank(statement) + 1;
  for (int i = 0; i < count; i++) {
    operands[i] = rewrite_value(rewriter, i < 2 ? operands[i] : access_values(statement)[i - 2]);
  }
  Node *flat = build(&rewriter->builder, operation, statement->type, count, operands);
  flat->number = statement->number;
  rewriter_bind(rewriter, statement, flat);
  return true;
}

bool flatten_buffers(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  rewrite_body(&(Rewriter){
      .builder = {.kernel = kernel}, .hook = flatten, .expression_hook = flatten_tensor});
  return true;
}
