#include "compiler/analysis/alignment.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"

enum { ROUND_ZEROS = 12 };

// The dividend, or the `n` of `(n + 3) / 4`, which is `n / 4` where that is whole.
static Node *without_rounding(const Node *division) {
  Node *dividend = division->operands[0];
  bool rounds = division->operation == IR_DIV && dividend->operation == IR_ADD &&
                is_constant(dividend->operands[1]) && dividend->operands[0]->range.low >= 0 &&
                dividend->operands[1]->number < division->operands[1]->number;
  return rounds ? dividend->operands[0] : dividend;
}

// It goes to the input where it can, as the builder then learns from it.
Node *make_is_multiple(Kernel *kernel, Node *value, int64_t power_of_two) {
  bool by_constant = value->operand_count == 2 && is_constant(value->operands[1]);
  int64_t constant = by_constant ? integer_of(value->operands[1]) : -1;
  bool divides = value->operation == IR_DIV || value->operation == IR_CDIV;
  if (value->range.zeros >= __builtin_ctzll((uint64_t)power_of_two)) return make_bool(kernel, true);
  if (divides && constant > 0 && constant <= 256 && !(constant & (constant - 1)))
    return make_is_multiple(kernel, without_rounding(value), power_of_two * constant);
  if (value->operation == IR_MAX && constant == 0)
    return make_is_multiple(kernel, value->operands[0], power_of_two);
  return make_with(kernel, IR_EQ, make_with(kernel, IR_AND, value, power_of_two - 1), 0);
}

static Node *term_condition(Kernel *kernel, const Term *term, int width) {
  int zeros = __builtin_ctzll(term->factor);
  Node *on_host = make_index(kernel, 1);
  for (int i = 0; i < term->degree; i++) {
    if (is_host_value(term->atoms[i])) {
      on_host = make_mul(kernel, on_host, term->atoms[i]);
    } else {
      zeros += term->atoms[i]->range.zeros;
    }
  }
  int lacking = zeros < 16 ? width >> zeros : 0;
  return lacking > 1 ? make_is_multiple(kernel, on_host, lacking) : make_bool(kernel, true);
}

Node *alignment_condition(Kernel *kernel, const Node *buffer, Node *offset, int width) {
  Node *condition = make_bool(kernel, true);
  if (buffer->operation == IR_TENSOR) {
    int64_t bytes = (int64_t)width * type_bytes(buffer->buffer->element);
    condition = make_is_multiple(kernel, tensor_address(buffer), bytes);
    if (!is_host_value(condition)) return make_bool(kernel, false);
  }
  Polynomial terms = polynomial_of(kernel, offset);
  for (int i = 0; i < terms.count; i++)
    condition = make_and(kernel, condition, term_condition(kernel, &terms.items[i], width));
  return condition;
}

static Node *round_off(Rewriter *rewriter, Node *node) {
  if (node->operation != IR_INPUT || !is_integer(node->type)) return NULL;
  Range range = {node->range.low, node->range.high, ROUND_ZEROS};
  return make_input(rewriter->builder.kernel, node->name, node->type, (int)node->number, range);
}

bool is_typical(Kernel *kernel, Node *condition) {
  Rewriter rewriter = {.builder = {.kernel = kernel}, .expression_hook = round_off};
  return is_integer_constant(rewrite_value(&rewriter, condition), true);
}

// The value that `condition` says is a multiple, with the bits that it lacks; or NULL.
static Node *multiple_in(Kernel *kernel, const Node *condition, uint64_t *low_bits) {
  if (condition->operation != IR_EQ || condition->operands[0]->operation != IR_AND) return NULL;
  Node *const *masked = condition->operands[0]->operands;
  *low_bits = masked[1]->number;
  return masked[0]->type == TYPE_I64 ? multiplied_out(kernel, masked[0]) : masked[0];
}

bool follows_from(Kernel *kernel, const Node *condition, const Node *assumed) {
  if (is_constant(condition)) return condition->number != 0;
  if (condition->operation == IR_AND) {
    return follows_from(kernel, condition->operands[0], assumed) &&
           follows_from(kernel, condition->operands[1], assumed);
  }
  if (!assumed) return false;
  if (assumed->operation == IR_AND) {
    return follows_from(kernel, condition, assumed->operands[0]) ||
           follows_from(kernel, condition, assumed->operands[1]);
  }
  uint64_t needed = 0, given = 0;
  const Node *value = multiple_in(kernel, condition, &needed);
  return value && value == multiple_in(kernel, assumed, &given) && needed <= given;
}
