#include "compiler/passes/schedule/branches.h"

#include "compiler/analysis/assumptions.h"
#include "compiler/ir/notation.h"

Chain open_chain(Kernel *kernel, Node *statement) {
  Chain chain = {.statement = statement,
                 .rest = builder_after(kernel, statement),
                 .known = launch_conditions_around(kernel, statement)};
  remove_statement(statement);
  return chain;
}

static Rewriter assume_known(const Chain *chain) {
  Rewriter rewriter = {.builder = chain->rest};
  for (int i = 0; i < chain->known.count; i++) assume(&rewriter, chain->known.items[i]);
  return rewriter;
}

Rewriter assume_branch(const Chain *chain, Node *condition) {
  Rewriter rewriter = assume_known(chain);
  assume(&rewriter, condition);
  return rewriter;
}

static bool has_failed(const Chain *chain, Node *condition) {
  for (int i = 0; i < chain->known.count; i++) {
    if (chain->known.items[i] == make_not(chain->rest.kernel, condition)) return true;
  }
  return false;
}

Node *add_branch(Chain *chain, Node *condition) {
  Kernel *kernel = chain->rest.kernel;
  Rewriter rewriter = assume_known(chain);
  Node *folded = rewrite_value(&rewriter, condition);
  if (chain->is_closed || is_integer_constant(folded, false) || has_failed(chain, condition))
    return NULL;
  chain->is_closed = is_constant(folded);
  if (!chain->is_closed) {
    Node *choice = build_if(&chain->rest, condition, TYPE_VOID);
    rewriter.builder = builder_in(&chain->rest, choice->regions[0]);
    chain->rest = builder_in(&chain->rest, choice->regions[1]);
    APPEND(kernel->arena, chain->known, make_not(kernel, condition));
    assume(&rewriter, condition);
  }
  const Node *earlier = last_built(&rewriter.builder);
  rewrite_statement(&rewriter, chain->statement);
  Node *copy = last_built(&rewriter.builder);
  return copy == earlier ? NULL : copy;
}

Nodes launch_conditions_around(Kernel *kernel, const Node *statement) {
  Nodes conditions = {0};
  for (Node *owner; (owner = owner_of(statement)); statement = owner) {
    if (owner->operation != IR_IF || !is_launch_value(owner->operands[0])) continue;
    Node *condition = owner->operands[0];
    APPEND(kernel->arena, conditions,
           statement->parent == owner->regions[0] ? condition : make_not(kernel, condition));
  }
  return conditions;
}

// As `8 < H * W` is by `64 < H * W`, which says nothing of either size.
static bool is_outdone(const Node *condition, Nodes inner) {
  for (int i = 0; condition->operation == IR_LT && i < inner.count; i++) {
    const Node *other = inner.items[i];
    if (other->operation == IR_LT && other->operands[1] == condition->operands[1] &&
        other->operands[0]->range.low >= condition->operands[0]->range.high)
      return true;
  }
  return false;
}

const char *describe_conditions_around(Kernel *kernel, const Node *statement) {
  Nodes conditions = launch_conditions_around(kernel, statement);
  Rewriter said = {.builder = {.kernel = kernel}};
  const char *text = NULL;
  for (int i = 0; i < conditions.count; i++) {
    if (is_integer_constant(rewrite_value(&said, conditions.items[i]), true) ||
        is_outdone(conditions.items[i], (Nodes){conditions.items, i, 0}))
      continue;
    assume(&said, conditions.items[i]);
    const char *own = condition_text(kernel->arena, conditions.items[i]);
    text = text ? arena_format(kernel->arena, "%s && %s", own, text) : own;
  }
  return text;
}

Node *make_at_most(Kernel *kernel, Node *value, int64_t limit) {
  enum { LARGEST = 1 << 30 };
  Node *plain = make_with(kernel, IR_LE, value, limit);
  if (is_constant(plain) || value->operand_count != 2 || limit < 0 || limit > LARGEST) return plain;
  Node *left = value->operands[0], *right = value->operands[1];
  bool may_wrap = value->range.low == INT64_MIN || value->range.high == INT64_MAX;
  if (may_wrap || !is_constant(right) || integer_of(right) < -LARGEST ||
      integer_of(right) > LARGEST)
    return plain;
  int64_t constant = integer_of(right);
  if (value->operation == IR_MAX) return make_at_most(kernel, left, limit);
  if (value->operation == IR_ADD) return make_at_most(kernel, left, limit - constant);
  if (constant <= 0) return plain;
  switch (value->operation) {
    case IR_MUL: return make_at_most(kernel, left, limit / constant);
    case IR_DIV: return make_at_most(kernel, left, (limit + 1) * constant - 1);
    case IR_CDIV: return make_at_most(kernel, left, limit * constant);
    default: return plain;
  }
}
