// Arithmetic with Tile's meaning. LLVM leaves some cases undefined, such as division by zero and
// long shifts; each is closed here, unless the operands' ranges rule it out.
#include "compiler/ir/build.h"
#include "compiler/llvm/lower.h"

static bool is_within(const Node *node, int64_t low, int64_t high) {
  return node->range.low >= low && node->range.high <= high;
}

static bool may_equal(const Node *node, int64_t value) {
  return node->range.low <= value && value <= node->range.high;
}

static bool overflows(Operation operation, int64_t left, int64_t right, int64_t *result) {
  if (operation == IR_ADD) return __builtin_add_overflow(left, right, result);
  if (operation == IR_SUB) return __builtin_sub_overflow(left, right, result);
  return __builtin_mul_overflow(left, right, result);
}

bool never_wraps(const Node *node) {
  if (!is_signed(node->type)) return false;
  Range left = node->operands[0]->range, right = node->operands[1]->range;
  int64_t highest = type_range(node->type).high, result;
  for (int corner = 0; corner < 4; corner++) {
    if (overflows(node->operation, corner & 1 ? left.high : left.low,
                  corner & 2 ? right.high : right.low, &result) ||
        result > highest || result < -highest - 1)
      return false;
  }
  return true;
}

static LLVMValueRef emit_wrapping(Emitter *emitter, const Node *node, LLVMOpcode opcode,
                                  LLVMValueRef *operands) {
  LLVMValueRef result = emit_binary(emitter, opcode, operands[0], operands[1]);
  if (LLVMIsAInstruction(result) && never_wraps(node)) LLVMSetNSW(result, true);
  return result;
}

// `div`, `rem`, `mod` or `cdiv`, where LLVM defines the division.
static LLVMValueRef emit_defined_division(Emitter *emitter, Operation operation, bool has_sign,
                                          LLVMValueRef left, LLVMValueRef right) {
  if (operation == IR_DIV) return emit_binary(emitter, has_sign ? LLVMSDiv : LLVMUDiv, left, right);
  LLVMValueRef remainder = emit_binary(emitter, has_sign ? LLVMSRem : LLVMURem, left, right);
  if (operation == IR_REM || operation == IR_DIGIT || (operation == IR_MOD && !has_sign))
    return remainder;
  LLVMValueRef adjusts = emit_compare_with(emitter, LLVMIntNE, remainder, 0);
  if (has_sign) {
    LLVMValueRef signs = emit_binary(emitter, LLVMXor, remainder, right);
    LLVMIntPredicate test = operation == IR_MOD ? LLVMIntSLT : LLVMIntSGE;
    adjusts = emit_binary(emitter, LLVMAnd, adjusts, emit_compare_with(emitter, test, signs, 0));
  }
  if (operation == IR_MOD)
    return emit_select(emitter, adjusts, emit_binary(emitter, LLVMAdd, remainder, right),
                       remainder);
  return emit_binary(emitter, LLVMAdd,
                     emit_defined_division(emitter, IR_DIV, has_sign, left, right),
                     emit_resize(emitter, adjusts, LLVMTypeOf(left), false));
}

static LLVMValueRef emit_division(Emitter *emitter, const Node *node, LLVMValueRef left,
                                  LLVMValueRef right) {
  const Node *dividend = node->operands[0], *divisor = node->operands[1];
  bool has_sign = is_signed(node->type) && (dividend->range.low < 0 || divisor->range.low < 0);
  if (is_within(dividend, 0, UINT32_MAX) && is_within(divisor, 0, UINT32_MAX)) {
    left = emit_resize(emitter, left, emitter->i32, false);
    right = emit_resize(emitter, right, emitter->i32, false);
  }
  LLVMValueRef zero = constant_like(left, 0), one = constant_like(left, 1);
  // Each bad case becomes another division, by 1, that has the right answer.
  if (has_sign && may_equal(divisor, -1) && may_equal(dividend, -type_range(node->type).high - 1)) {
    LLVMValueRef negates = emit_compare_with(emitter, LLVMIntEQ, right, -1);
    left = emit_select(emitter, negates, emit_binary(emitter, LLVMSub, zero, left), left);
    right = emit_select(emitter, negates, one, right);
  }
  if (may_equal(divisor, 0)) {
    LLVMValueRef by_zero = emit_compare_with(emitter, LLVMIntEQ, right, 0);
    left = emit_select(emitter, by_zero, zero, left);
    right = emit_select(emitter, by_zero, one, right);
  }
  LLVMValueRef result = emit_defined_division(emitter, node->operation, has_sign, left, right);
  return emit_resize(emitter, result, llvm_type(emitter, node->type), false);
}

static LLVMValueRef emit_shift(Emitter *emitter, const Node *node, LLVMValueRef value,
                               LLVMValueRef count) {
  int largest = 8 * type_bytes(node->type) - 1;
  if (!is_within(node->operands[1], 0, largest))
    count = emit_with(emitter, LLVMAnd, count, largest);
  LLVMOpcode rightward = is_signed(node->type) ? LLVMAShr : LLVMLShr;
  return emit_binary(emitter, node->operation == IR_SHL ? LLVMShl : rightward, value, count);
}

static LLVMValueRef emit_high_product(Emitter *emitter, Type type, LLVMValueRef left,
                                      LLVMValueRef right) {
  int bits = 8 * type_bytes(type);
  LLVMTypeRef twice = integer_type(emitter, 2 * bits);
  left = emit_resize(emitter, left, twice, is_signed(type));
  right = emit_resize(emitter, right, twice, is_signed(type));
  LLVMValueRef high = emit_binary(emitter, LLVMLShr, emit_binary(emitter, LLVMMul, left, right),
                                  LLVMConstInt(twice, (unsigned)bits, false));
  return emit_resize(emitter, high, llvm_type(emitter, type), false);
}

LLVMValueRef emit_extreme(Emitter *emitter, Operation min_or_max, Type type, LLVMValueRef left,
                          LLVMValueRef right) {
  static const char *const names[][2] = {
      {"llvm.umin", "llvm.umax"}, {"llvm.smin", "llvm.smax"}, {"llvm.minimum", "llvm.maximum"}};
  const char *name = names[is_float(type) ? 2 : is_signed(type)][min_or_max == IR_MAX];
  return emit_binary_intrinsic(emitter, name, left, right);
}

static LLVMValueRef emit_comparison(Emitter *emitter, const Node *node, LLVMValueRef left,
                                    LLVMValueRef right) {
  static const struct {
    LLVMRealPredicate for_floats;
    LLVMIntPredicate with_sign, without_sign;
  } predicates[OPERATION_COUNT] = {[IR_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
                                   [IR_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
                                   [IR_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
                                   [IR_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE}};
  Type type = node->operands[0]->type;
  if (is_float(type))
    return LLVMBuildFCmp(emitter->builder, predicates[node->operation].for_floats, left, right, "");
  return emit_compare(emitter,
                      is_signed(type) ? predicates[node->operation].with_sign
                                      : predicates[node->operation].without_sign,
                      left, right);
}

static LLVMValueRef emit_on_integers(Emitter *emitter, const Node *node, LLVMValueRef *operands) {
  LLVMValueRef left = operands[0], right = operands[1];
  LLVMValueRef never_poison = LLVMConstNull(emitter->i1);
  switch (node->operation) {
    case IR_ADD: return emit_wrapping(emitter, node, LLVMAdd, operands);
    case IR_SUB: return emit_wrapping(emitter, node, LLVMSub, operands);
    case IR_MUL: return emit_wrapping(emitter, node, LLVMMul, operands);
    case IR_DIV:
    case IR_REM:
    case IR_MOD:
    case IR_CDIV:
    case IR_DIGIT: return emit_division(emitter, node, left, right);
    case IR_NEG: return LLVMBuildNeg(emitter->builder, left, "");
    case IR_ABS:
      if (!is_signed(node->type)) return left;
      return emit_binary_intrinsic(emitter, "llvm.abs", left, never_poison);
    case IR_AND: return emit_binary(emitter, LLVMAnd, left, right);
    case IR_OR: return emit_binary(emitter, LLVMOr, left, right);
    case IR_XOR: return emit_binary(emitter, LLVMXor, left, right);
    case IR_NOT: return LLVMBuildNot(emitter->builder, left, "");
    case IR_SHL:
    case IR_SHR: return emit_shift(emitter, node, left, right);
    case IR_MULHI: return emit_high_product(emitter, node->type, left, right);
    case IR_CLZ: return emit_binary_intrinsic(emitter, "llvm.ctlz", left, never_poison);
    case IR_POPCOUNT: return emit_unary_intrinsic(emitter, "llvm.ctpop", left);
    default: INVARIANT(false, "a stage holds a '%s'", operations[node->operation].spelling);
  }
  return NULL;
}

// A multiplication and an addition may become one instruction, where both allow it.
static LLVMValueRef emit_fusable(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef *operands) {
  LLVMValueRef result = emit_binary(emitter, opcode, operands[0], operands[1]);
  if (LLVMIsAInstruction(result) && emitter->kernel->math != MATH_STRICT &&
      emitter->target->level != LEVEL_MEANING)
    LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
  return result;
}

static LLVMValueRef emit_float_mod(Emitter *emitter, LLVMValueRef *operands) {
  LLVMValueRef remainder = emit_math(emitter, IR_REM, operands), divisor = operands[1];
  LLVMValueRef signed_alike = emit_binary_intrinsic(emitter, "llvm.copysign", remainder, divisor);
  LLVMValueRef differs = LLVMBuildFCmp(emitter->builder, LLVMRealONE, signed_alike, remainder, "");
  return emit_select(emitter, differs, emit_binary(emitter, LLVMFAdd, remainder, divisor),
                     signed_alike);
}

static LLVMValueRef emit_on_floats(Emitter *emitter, const Node *node, LLVMValueRef *operands) {
  LLVMValueRef value = operands[0];
  switch (node->operation) {
    case IR_ADD: return emit_fusable(emitter, LLVMFAdd, operands);
    case IR_SUB: return emit_fusable(emitter, LLVMFSub, operands);
    case IR_MUL: return emit_fusable(emitter, LLVMFMul, operands);
    case IR_MOD: return emit_float_mod(emitter, operands);
    case IR_NEG: return LLVMBuildFNeg(emitter->builder, value, "");
    case IR_ABS: return emit_unary_intrinsic(emitter, "llvm.fabs", value);
    case IR_FLOOR: return emit_unary_intrinsic(emitter, "llvm.floor", value);
    case IR_CEIL: return emit_unary_intrinsic(emitter, "llvm.ceil", value);
    case IR_ROUND: return emit_unary_intrinsic(emitter, "llvm.roundeven", value);
    case IR_TRUNC: return emit_unary_intrinsic(emitter, "llvm.trunc", value);
    case IR_FMA:
      return emit_intrinsic(emitter, "llvm.fma", LLVMTypeOf(value), value, operands[1], operands[2],
                            NULL);
    default: return emit_math(emitter, node->operation, operands);
  }
}

LLVMValueRef emit_arithmetic(Emitter *emitter, const Node *node, LLVMValueRef *operands) {
  LLVMValueRef value = operands[0];
  Type narrow = (Type)node->number;
  if (has_trait(node, COMPARES)) return emit_comparison(emitter, node, value, operands[1]);
  switch (node->operation) {
    case IR_SELECT: return emit_select(emitter, value, operands[1], operands[2]);
    case IR_MIN:
    case IR_MAX: return emit_extreme(emitter, node->operation, node->type, value, operands[1]);
    case IR_CONVERT: return emit_convert(emitter, node->type, node->operands[0], value);
    case IR_BITCAST:
      return LLVMBuildBitCast(emitter->builder, value, llvm_type(emitter, node->type), "");
    case IR_NARROW: return emit_narrow(emitter, narrow, node->operands[0], value);
    case IR_ENCODE:
      return emit_resize(emitter, emit_to_memory(emitter, narrow, value), emitter->i32, false);
    case IR_DECODE:
      return emit_from_memory(emitter, narrow,
                              emit_from_bits(emitter, value, memory_type(emitter, narrow)));
    default:
      return is_float(node->type) ? emit_on_floats(emitter, node, operands)
                                  : emit_on_integers(emitter, node, operands);
  }
}
