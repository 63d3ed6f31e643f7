// Expressions. A tuple is one node for each part.
#include <math.h>

#include "compiler/ir/from_syntax/lowering.h"

Builder *at(Lowering *lowering, Span span) {
  lowering->builder.span = span;
  return &lowering->builder;
}

Builder enter(Lowering *lowering, Region *region) {
  Builder outside = lowering->builder;
  lowering->builder = builder_in(&outside, region);
  return outside;
}

Nodes only(Lowering *lowering, Node *node) {
  Nodes nodes = {0};
  APPEND(lowering->scratch, nodes, node);
  return nodes;
}

Node *zero_of(Kernel *kernel, Type type) { return make_constant(kernel, type, 0); }

void fault_unless(Lowering *lowering, Node *condition, Span span, const char *message) {
  if (is_integer_constant(condition, true)) return;
  Builder failed = build_when(at(lowering, span), make_not(lowering->kernel, condition));
  build_fault(&failed, arena_format(lowering->kernel->arena, "%s", message));
}

static Node *make_next_pow2(Kernel *kernel, Node *value) {
  Node *one = make_integer(kernel, value->type, 1);
  Node *below = make_sub(kernel, make_binary(kernel, IR_MAX, value, one), one);
  Node *width = make_integer(kernel, value->type, (int64_t)8 * type_bytes(value->type));
  return make_binary(kernel, IR_SHL, one,
                     make_sub(kernel, width, make_unary(kernel, IR_CLZ, below)));
}

Node *lower_operator(Kernel *kernel, Operator op, Node *const *operands) {
  static const Operation direct[OPERATOR_COUNT] = {
      [OPERATOR_ADD] = IR_ADD,           [OPERATOR_SUBTRACT] = IR_SUB,
      [OPERATOR_MULTIPLY] = IR_MUL,      [OPERATOR_DIVIDE] = IR_DIV,
      [OPERATOR_REMAINDER] = IR_REM,     [OPERATOR_BIT_AND] = IR_AND,
      [OPERATOR_BIT_OR] = IR_OR,         [OPERATOR_BIT_XOR] = IR_XOR,
      [OPERATOR_SHIFT_LEFT] = IR_SHL,    [OPERATOR_SHIFT_RIGHT] = IR_SHR,
      [OPERATOR_EQUAL] = IR_EQ,          [OPERATOR_NOT_EQUAL] = IR_NE,
      [OPERATOR_LESS] = IR_LT,           [OPERATOR_AT_MOST] = IR_LE,
      [OPERATOR_NEGATE] = IR_NEG,        [OPERATOR_NOT] = IR_NOT,
      [OPERATOR_COMPLEMENT] = IR_NOT,    [OPERATOR_ABS] = IR_ABS,
      [OPERATOR_MIN] = IR_MIN,           [OPERATOR_MAX] = IR_MAX,
      [OPERATOR_MOD] = IR_MOD,           [OPERATOR_CDIV] = IR_CDIV,
      [OPERATOR_POPCOUNT] = IR_POPCOUNT, [OPERATOR_CLZ] = IR_CLZ,
      [OPERATOR_MULHI] = IR_MULHI,       [OPERATOR_FLOOR] = IR_FLOOR,
      [OPERATOR_CEIL] = IR_CEIL,         [OPERATOR_ROUND] = IR_ROUND,
      [OPERATOR_TRUNC] = IR_TRUNC,       [OPERATOR_SQRT] = IR_SQRT,
      [OPERATOR_RSQRT] = IR_RSQRT,       [OPERATOR_EXP] = IR_EXP,
      [OPERATOR_EXP2] = IR_EXP2,         [OPERATOR_EXPM1] = IR_EXPM1,
      [OPERATOR_LOG] = IR_LOG,           [OPERATOR_LOG2] = IR_LOG2,
      [OPERATOR_LOG1P] = IR_LOG1P,       [OPERATOR_POW] = IR_POW,
      [OPERATOR_SIN] = IR_SIN,           [OPERATOR_COS] = IR_COS,
      [OPERATOR_ATAN2] = IR_ATAN2,       [OPERATOR_TANH] = IR_TANH,
      [OPERATOR_ERF] = IR_ERF,
  };
  Node *first = operands[0];
  switch (op) {
    case OPERATOR_PLUS: return first;
    case OPERATOR_GREATER: return make_binary(kernel, IR_LT, operands[1], first);
    case OPERATOR_AT_LEAST: return make_binary(kernel, IR_LE, operands[1], first);
    case OPERATOR_FMA: return make_node(kernel, IR_FMA, first->type, 0, 3, operands);
    case OPERATOR_NEXT_POW2: return make_next_pow2(kernel, first);
    case OPERATOR_ISNAN: return make_binary(kernel, IR_NE, first, first);
    case OPERATOR_ISINF:
      return make_binary(kernel, IR_EQ, make_unary(kernel, IR_ABS, first),
                         make_float(kernel, first->type, INFINITY));
    case OPERATOR_CLAMP:
      return make_binary(kernel, IR_MIN, make_binary(kernel, IR_MAX, first, operands[1]),
                         operands[2]);
    default:
      if (operators[op].operands == 1) return make_unary(kernel, direct[op], first);
      return make_binary(kernel, direct[op], first, operands[1]);
  }
}

Nodes join_arms(Lowering *lowering, Node *branch, const Nodes *arms) {
  Kernel *kernel = lowering->kernel;
  Nodes result = {0};
  if (!branch->regions[0]->first && !branch->regions[1]->first) {
    remove_statement(branch);
    for (int i = 0; i < arms[0].count; i++) {
      APPEND(lowering->scratch, result,
             make_select(kernel, branch->operands[0], arms[0].items[i], arms[1].items[i]));
    }
    return result;
  }
  Builder inside[2], before = builder_before(kernel, branch);
  for (int side = 0; side < 2; side++) inside[side] = builder_in(&before, branch->regions[side]);
  if (arms[0].count == 1) {
    for (int side = 0; side < 2; side++) build_yield(&inside[side], arms[side].items[0]);
    Range first = arms[0].items[0]->range, second = arms[1].items[0]->range;
    branch->type = arms[0].items[0]->type;
    branch->range = (Range){first.low < second.low ? first.low : second.low,
                            first.high > second.high ? first.high : second.high, 0};
    return only(lowering, branch);
  }
  for (int i = 0; i < arms[0].count; i++) {
    Node *variable = build_variable(&before, "choice", zero_of(kernel, arms[0].items[i]->type));
    for (int side = 0; side < 2; side++)
      build_store(&inside[side], variable, NULL, arms[side].items[i]);
    APPEND(lowering->scratch, result, build_load(at(lowering, branch->span), variable, NULL));
  }
  return result;
}

static Nodes lower_choice(Lowering *lowering, const Term *term) {
  Node *condition = lower_scalar(lowering, operand_of(term, 0));
  if (is_constant(condition))
    return lower_value(lowering, operand_of(term, condition->number ? 1 : 2));
  Node *branch = build_if(at(lowering, term->span), condition, TYPE_VOID);
  Nodes arms[2];
  for (int side = 0; side < 2; side++) {
    Builder outside = enter(lowering, branch->regions[side]);
    arms[side] = lower_value(lowering, operand_of(term, 1 + side));
    lowering->builder = outside;
  }
  return join_arms(lowering, branch, arms);
}

static Node *lower_logical(Lowering *lowering, const Term *term) {
  bool is_or = term->op == OPERATOR_OR;
  Node *left = lower_scalar(lowering, operand_of(term, 0));
  if (is_constant(left)) {
    return is_integer_constant(left, is_or) ? left : lower_scalar(lowering, operand_of(term, 1));
  }
  Node *branch = build_if(at(lowering, term->span), left, TYPE_VOID);
  Nodes arms[2];
  Builder outside = enter(lowering, branch->regions[is_or]);
  arms[is_or] = lower_value(lowering, operand_of(term, 1));
  arms[!is_or] = only(lowering, make_bool(lowering->kernel, is_or));
  lowering->builder = outside;
  if (branch->regions[is_or]->first) return join_arms(lowering, branch, arms).items[0];
  remove_statement(branch);
  return make_binary(lowering->kernel, is_or ? IR_OR : IR_AND, left, arms[is_or].items[0]);
}

static Node *lower_application(Lowering *lowering, const Term *term) {
  if (term->op == OPERATOR_AND || term->op == OPERATOR_OR) return lower_logical(lowering, term);
  Node *operands[MAX_OPERANDS] = {lower_scalar(lowering, operand_of(term, 0))};
  for (int i = 1; i < term->operands.count; i++)
    operands[i] = lower_scalar(lowering, operand_of(term, i));
  return lower_operator(lowering->kernel, term->op, operands);
}

static Nodes lower_parts(Lowering *lowering, const Term *term) {
  Nodes parts = {0};
  Nodes source = term->kind == TERM_CONVERT ? lower_value(lowering, operand_of(term, 0)) : parts;
  for (int i = 0; i < term->type.count; i++) {
    Node *part = source.count
                     ? make_convert(lowering->kernel, term->target.parts[i], source.items[i])
                     : lower_scalar(lowering, operand_of(term, i));
    APPEND(lowering->scratch, parts, part);
  }
  return parts;
}

static Nodes lower_load(Lowering *lowering, const Term *term) {
  View view = lower_place(lowering, operand_of(term, 0));
  return load_view(lowering, &view, term->type, term->span);
}

static Node *lower_located(Lowering *lowering, const Term *term) {
  int first_new = lowering->kernel->node_count;
  Node *value = lower_application(lowering, term);
  if (value->id >= first_new && !value->span.source) value->span = term->span;
  return value;
}

Nodes lower_value(Lowering *lowering, const Term *term) {
  Kernel *kernel = lowering->kernel;
  switch (term->kind) {
    case TERM_CONSTANT:
      return only(lowering, make_constant(kernel, scalar_of(term),
                                          constant_bits(term->constant, scalar_of(term))));
    case TERM_VALUE: return (Nodes){binding_of(lowering, term->symbol)->parts, term->type.count, 0};
    case TERM_BLOCK_START: return only(lowering, binding_of(lowering, term->symbol)->block->start);
    case TERM_BLOCK_END: return only(lowering, binding_of(lowering, term->symbol)->block->end);
    case TERM_TUPLE:
    case TERM_CONVERT: return lower_parts(lowering, term);
    case TERM_OPERATOR: return only(lowering, lower_located(lowering, term));
    case TERM_CHOICE: return lower_choice(lowering, term);
    case TERM_BITCAST:
      return only(lowering, make_bitcast(kernel, scalar_of(term),
                                         lower_scalar(lowering, operand_of(term, 0))));
    case TERM_LOAD: return lower_load(lowering, term);
    case TERM_PAD: return lower_pad(lowering, term);
    case TERM_EDGE: return lower_edge(lowering, term);
    case TERM_ATOMIC: return lower_atomic(lowering, term);
    case TERM_CALL: return lower_call(lowering, term);
    default:
      INVARIANT(term->kind == TERM_REDUCTION, "a term of kind %d has no value", term->kind);
      return lower_reduction(lowering, term);
  }
}

Node *lower_scalar(Lowering *lowering, const Term *term) {
  Nodes parts = lower_value(lowering, term);
  INVARIANT(parts.count == 1, "a scalar has %d parts", parts.count);
  return parts.items[0];
}
