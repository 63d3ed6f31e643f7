// A GPU has no instruction to divide integers. Where the plan knows the divisor, it prepares a
// multiplier, whose product falls short of the quotient by at most 1.
//   before:  n / D
//   after:   let q = mulhi(n, (2^64 - 1) / D);  q + (n - q * D >= D)
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static Node *divide(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *const *written = node->operands;
  if (node->operation == IR_DIGIT)
    return rewrite_value(rewriter, make_written_out_digit(kernel, written[0], written[1]));
  bool divides = node->operation == IR_DIV || node->operation == IR_REM;
  if (!divides || !is_integer(node->type) || written[0]->range.low < 0 ||
      written[1]->range.low < 0 || is_constant(written[1]) || !is_host_value(written[1]) ||
      is_host_value(written[0]))
    return NULL;
  Type type = written[0]->range.high < UINT32_MAX || node->type == TYPE_U32 ? TYPE_U32 : TYPE_U64;
  Node *dividend = make_convert(kernel, type, rewrite_value(rewriter, written[0])),
       *divisor = written[1];
  if (type == TYPE_U32 && type_bytes(node->type) == 8)
    divisor = make_with(kernel, IR_MIN, divisor, UINT32_MAX);
  divisor = make_convert(kernel, type, divisor);
  Node *multiplier = make_binary(kernel, IR_DIV, make_integer(kernel, type, -1), divisor);
  Node *quotient = make_binary(kernel, IR_MULHI, dividend, multiplier);
  Node *left = make_sub(kernel, dividend, make_mul(kernel, quotient, divisor));
  Node *is_defined = make_with(kernel, IR_NE, divisor, 0);
  Node *is_short = make_and(kernel, make_binary(kernel, IR_LE, divisor, left), is_defined);
  Node *result = make_add(kernel, quotient, make_convert(kernel, type, is_short));
  if (node->operation == IR_REM) {
    result = make_select(kernel, is_short, make_sub(kernel, left, divisor), left);
    result = make_select(kernel, is_defined, result, make_integer(kernel, type, 0));
  }
  return make_convert(kernel, node->type, result);
}

typedef struct {
  Arena *arena;
  NodeMap seen;
} Search;

static bool holds_division(Node *node, void *state) {
  Search *search = state;
  bool divides =
      node->operation == IR_DIV || node->operation == IR_REM || node->operation == IR_DIGIT;
  if (divides && is_integer(node->type) && !is_constant(node->operands[1])) return true;
  for (int i = 0; i < node->operand_count; i++) {
    Node *operand = node->operands[i];
    if (!has_trait(operand, PURE) || !operand->operand_count || map_get(&search->seen, operand))
      continue;
    map_put(search->arena, &search->seen, operand, operand);
    if (holds_division(operand, search)) return true;
  }
  return false;
}

bool divide_by_multiplying(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Search search = {.arena = arena_create(NULL)};
    bool divides = find_statement(stages.items[i]->regions[0], holds_division, &search) != NULL;
    arena_free(search.arena);
    if (!divides) continue;
    rewrite_region(&(Rewriter){.builder = {.kernel = kernel}, .expression_hook = divide},
                   stages.items[i]->regions[0]);
  }
  return true;
}
