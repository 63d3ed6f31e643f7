#include "compiler/passes/loops/header.h"

enum { MAX_BOUND_NODES = 200 };

bool starts_header(const Node *statement) {
  return statement->operation == IR_FOR && statement->loop->header &&
         statement->loop->position == 0;
}

static bool follows_in_header(Node *statement, void *state) {
  const Loop *previous = state;
  return statement->operation == IR_FOR && statement->loop->header == previous->header &&
         statement->loop->position == previous->position + 1;
}

Nodes header_loops(Arena *arena, Node *first) {
  Nodes nest = {0};
  for (Node *loop = first; loop;
       loop = find_statement(loop->regions[0], follows_in_header, loop->loop)) {
    APPEND(arena, nest, loop);
    if (nest.count == first->loop->header->iterators) break;
  }
  return nest;
}

bool check_each_header(Compilation *compilation, Kernel *kernel, HeaderCheck *check) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  bool legal = true;
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    if (starts_header(statement)) legal &= check(compilation->diagnostics, survey, statement);
  }
  survey_free(survey);
  return legal;
}

static bool is_perfect(Nodes nest) {
  for (int i = 1; i < nest.count; i++) {
    if (only_statement(nest.items[i - 1]->regions[0]) != nest.items[i]) return false;
  }
  return true;
}

bool is_rectangular(Nodes nest) {
  for (int i = 1; i < nest.count; i++) {
    if (range_varies_within(nest.items[i], nest.items[0])) return false;
  }
  return is_perfect(nest);
}

typedef struct {
  Kernel *kernel;
  Nodes inner;  // the iterators that a bound may not name
  int visited;
} Widening;

static bool is_inner_iterator(Node *node, void *state) {
  const Widening *widening = state;
  for (int i = 0; i < widening->inner.count; i++) {
    if (widening->inner.items[i] == node) return true;
  }
  return false;
}

// The highest or lowest that `value` gets over the inner iterators, or NULL if that is not plain.
static Node *extreme_of(Widening *widening, Node *value, bool highest) {
  if (!find_operand(value, is_inner_iterator, widening)) return value;
  if (widening->visited++ > MAX_BOUND_NODES) return NULL;
  if (value->operation == IR_FOR) {
    Node *bound = extreme_of(widening, value->operands[highest], highest);
    return bound && highest ? make_with(widening->kernel, IR_SUB, bound, 1) : bound;
  }
  bool may_wrap = value->range.low == INT64_MIN || value->range.high == INT64_MAX;
  if (may_wrap || value->operand_count != 2) return NULL;
  Node *left = value->operands[0], *right = value->operands[1];
  switch (value->operation) {
    case IR_MUL:
    case IR_DIV:
    case IR_CDIV:
      if (!is_constant(right)) return NULL;
      left = extreme_of(widening, left, highest == (integer_of(right) > 0));
      break;
    case IR_ADD:
    case IR_SUB:
    case IR_MIN:
    case IR_MAX:
      left = extreme_of(widening, left, highest);
      right = extreme_of(widening, right, highest != (value->operation == IR_SUB));
      break;
    default: return NULL;
  }
  return left && right ? make_binary(widening->kernel, value->operation, left, right) : NULL;
}

// The start, end and step of the loop at `level`, in terms of the loops outside it.
static bool widened_range(Kernel *kernel, Nodes reordered, int level, Node **range) {
  Widening widening = {.kernel = kernel};
  widening.inner = (Nodes){.items = reordered.items + level, .count = reordered.count - level};
  Node *const *own = reordered.items[level]->operands;
  range[0] = extreme_of(&widening, own[0], false);
  range[1] = extreme_of(&widening, own[1], true);
  range[2] = own[2];
  return range[0] && range[1] && !find_operand(own[2], is_inner_iterator, &widening) &&
         (range[0] == own[0] || is_integer_constant(own[2], 1));
}

bool can_interchange(Kernel *kernel, Nodes nest, Nodes reordered) {
  Node *range[3];
  for (int level = 0; level < nest.count; level++) {
    if (!widened_range(kernel, reordered, level, range)) return false;
  }
  return is_perfect(nest);
}

void interchange(Rewriter *rewriter, Nodes nest, Nodes reordered) {
  Kernel *kernel = rewriter->builder.kernel;
  Builder builder = rewriter->builder;
  for (int level = 0; level < nest.count; level++) {
    Node *old = reordered.items[level], *range[3];
    widened_range(kernel, reordered, level, range);
    Loop loop = *old->loop;
    loop.position = level;
    loop.over_block &= range[0] == old->operands[0] && range[1] == old->operands[1];
    for (int i = 0; i < 3; i++) range[i] = rewrite_value(rewriter, range[i]);
    builder.span = old->span;
    Node *moved = build_for(&builder, range[0], range[1], range[2], &loop);
    rewriter_bind(rewriter, old, moved);
    builder = builder_in(&builder, moved->regions[0]);
  }
  Node *in_range = make_bool(kernel, true);
  for (int level = 0; level < nest.count; level++) {
    Node *moved = rewrite_value(rewriter, nest.items[level]);
    Node **range = rewrite_operands(rewriter, nest.items[level]);
    if (range[0] != moved->operands[0]) {
      in_range = make_and(kernel, in_range, make_binary(kernel, IR_LE, range[0], moved));
    }
    if (range[1] != moved->operands[1]) {
      in_range = make_and(kernel, in_range, make_binary(kernel, IR_LT, moved, range[1]));
    }
  }
  builder = build_when(&builder, in_range);
  rewrite_into(rewriter, nest.items[nest.count - 1]->regions[0], builder.region);
}
