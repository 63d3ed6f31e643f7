// A GPU has no instruction to divide integers. Where the plan knows the divisor, it prepares a
// multiplier, whose product falls short of the quotient by at most 1.
//   before:  n / D
//   after:   let q = mulhi(n, (2^64 - 1) / D);  q + (n - q * D >= D)
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static Node *divide(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  bool divides = node->operation == IR_DIV || node->operation == IR_REM;
  if (!divides || !is_integer(node->type)) return NULL;
  Node *const *written = node->operands;
  if (written[0]->range.low < 0 || written[1]->range.low < 0 || is_constant(written[1]) ||
      !is_host_value(written[1]) || is_host_value(written[0]))
    return NULL;
  Type type = written[0]->range.high < INT32_MAX ? TYPE_U32 : TYPE_U64;
  Node *dividend = make_convert(kernel, type, rewrite_value(rewriter, written[0]));
  // Anything above every dividend gives the quotient 0, which is also that of dividing by 0.
  Node *all = make_integer(kernel, type, -1), *is_zero = make_with(kernel, IR_EQ, written[1], 0);
  Node *divisor = type == TYPE_U32 ? make_with(kernel, IR_MIN, written[1], INT32_MAX) : written[1];
  divisor = make_select(kernel, is_zero, all, make_convert(kernel, type, divisor));
  Node *quotient =
      make_binary(kernel, IR_MULHI, dividend, make_binary(kernel, IR_DIV, all, divisor));
  Node *left = make_sub(kernel, dividend, make_mul(kernel, quotient, divisor));
  Node *is_short = make_binary(kernel, IR_LE, divisor, left);
  Node *result = make_add(kernel, quotient, make_convert(kernel, type, is_short));
  if (node->operation == IR_REM) {
    result = make_select(kernel, is_short, make_sub(kernel, left, divisor), left);
    result = make_select(kernel, is_zero, make_integer(kernel, type, 0), result);
  }
  return make_convert(kernel, node->type, result);
}

bool divide_by_multiplying(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    rewrite_region(&(Rewriter){.builder = {.kernel = kernel}, .expression_hook = divide},
                   stages.items[i]->regions[0]);
  }
  return true;
}
