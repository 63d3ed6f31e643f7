#include "compiler/analysis/assumptions.h"

static void narrow_input(Rewriter *rewriter, const Node *input, Range to) {
  Range range = rewrite_value(rewriter, (Node *)input)->range;
  if (to.low > range.low) range.low = to.low;
  if (to.high < range.high) range.high = to.high;
  if (to.zeros > range.zeros) range.zeros = to.zeros;
  if (range.low > range.high) return;  // no launch gets here
  rewriter_bind(
      rewriter, input,
      make_input(rewriter->builder.kernel, input->name, input->type, (int)input->number, range));
}

static bool may_wrap(const Node *node) {
  Range all = type_range(node->type);
  return node->range.low == all.low && node->range.high == all.high;
}

static void narrow(Rewriter *rewriter, const Node *node, Range to) {
  if (!is_signed(node->type)) return;
  if (node->operation == IR_INPUT) narrow_input(rewriter, node, to);
  if (node->operand_count != 2 || may_wrap(node)) return;
  if (to.low < node->range.low) to.low = node->range.low;
  if (to.high > node->range.high) to.high = node->range.high;
  if (to.low > to.high) return;
  for (int i = 0; i < 2; i++) {
    Range other = node->operands[1 - i]->range, own = type_range(TYPE_I64);
    if (node->operation == IR_ADD && other.low == other.high) {
      own = (Range){to.low - other.low, to.high - other.low, 0};
    } else if (node->operation == IR_MIN) {
      own = (Range){to.low, other.low > to.high ? to.high : INT64_MAX, 0};
    } else if (node->operation == IR_MAX) {
      own = (Range){other.high < to.low ? to.low : INT64_MIN, to.high, 0};
    } else {
      continue;
    }
    narrow(rewriter, node->operands[i], own);
  }
}

// `x % c == 0` and `x & (c - 1) == 0`.
static void assume_zero(Rewriter *rewriter, const Node *node) {
  if (node->operand_count != 2 || !is_constant(node->operands[1])) return;
  uint64_t constant = node->operands[1]->number;
  if (node->operation == IR_AND) constant = ~constant;
  bool divides =
      node->operation == IR_REM || node->operation == IR_MOD || node->operation == IR_AND;
  if (!divides || !constant) return;
  narrow(rewriter, node->operands[0], (Range){INT64_MIN, INT64_MAX, __builtin_ctzll(constant)});
}

void assume(Rewriter *rewriter, Node *condition) {
  Operation operation = condition->operation;
  if (operation == IR_AND) {
    assume(rewriter, condition->operands[0]);
    assume(rewriter, condition->operands[1]);
  }
  if (!has_trait(condition, COMPARES) || operation == IR_NE) return;
  const Node *left = condition->operands[0], *right = condition->operands[1];
  if (!is_signed(left->type)) return;
  if (operation == IR_EQ) {
    narrow(rewriter, left, right->range);
    narrow(rewriter, right, left->range);
    if (is_integer_constant(right, 0)) assume_zero(rewriter, left);
    return;
  }
  // The builder has folded a comparison that fails even at the ends of the ranges.
  int gap = operation == IR_LT;
  narrow(rewriter, left, (Range){INT64_MIN, right->range.high - gap, 0});
  narrow(rewriter, right, (Range){left->range.low + gap, INT64_MAX, 0});
}
