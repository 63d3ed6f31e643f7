// The elementary functions. Those of `f32` that kernels spend their time in are written here with
// no branch, so that they vectorise on a CPU and do not diverge on a GPU; the rest are a library's.
//
// The polynomials are minimax fits, lowest power first, each within 0.2 ulp on its interval.
#include <math.h>

#include "compiler/llvm/lower.h"

#define POLYNOMIAL(emitter, x, coefficients) \
  polynomial(emitter, x, coefficients, COUNT_OF(coefficients))

enum { MANTISSA_BITS = 23, EXPONENT_BIAS = 127 };

static const double LOG2_E = 1.4426950408889634, LN_2 = 0.6931471805599453;
static const double SMALLEST_NORMAL = 0x1p-126;
// Adding it rounds an `f32` to an integer, which is then in the low bits of the sum.
static const double ROUNDER = 0x1.8p23;

static LLVMValueRef multiply(Emitter *emitter, LLVMValueRef left, LLVMValueRef right) {
  return emit_binary(emitter, LLVMFMul, left, right);
}

static LLVMValueRef fused(Emitter *emitter, LLVMValueRef left, LLVMValueRef right,
                          LLVMValueRef addend) {
  return emit_intrinsic(emitter, "llvm.fma", emitter->f32, left, right, addend, NULL);
}

static LLVMValueRef polynomial(Emitter *emitter, LLVMValueRef x, const double *coefficients,
                               int count) {
  LLVMValueRef sum = float_like(x, coefficients[count - 1]);
  for (int power = count - 2; power >= 0; power--)
    sum = fused(emitter, sum, x, float_like(x, coefficients[power]));
  return sum;
}

// `value` where `x` compares so with `bound`, else `otherwise`.
static LLVMValueRef where(Emitter *emitter, LLVMValueRef x, LLVMRealPredicate predicate,
                          double bound, double value, LLVMValueRef otherwise) {
  return emit_select(emitter, emit_float_compare_with(emitter, predicate, x, bound),
                     float_like(x, value), otherwise);
}

// A `nan` becomes a bound.
static LLVMValueRef clamp(Emitter *emitter, LLVMValueRef x, double low, double high) {
  x = emit_binary_intrinsic(emitter, "llvm.maximumnum", x, float_like(x, low));
  return emit_binary_intrinsic(emitter, "llvm.minimumnum", x, float_like(x, high));
}

// The low bits of a sum with `ROUNDER`, in the place of a float's exponent.
static LLVMValueRef as_exponent(Emitter *emitter, LLVMValueRef rounded) {
  return emit_with(emitter, LLVMShl, emit_bits(emitter, rounded), MANTISSA_BITS);
}

// 2^x within 2 ulp, and 0 where that is subnormal: what a GPU has an instruction for.
static LLVMValueRef flushing_exp2(Emitter *emitter, LLVMValueRef x) {
  static const double coefficients[] = {
      1, 0.693147182, 0.240226477, 0.0555035956, 0.00961849932, 0.00133909704, 0.000153293106};
  if (emitter->machine->approximate)
    return emitter->machine->approximate(emitter, APPROXIMATE_EXP2, x);
  LLVMValueRef bounded = where(emitter, x, LLVMRealOGT, 128, 128, x);
  LLVMValueRef rounded = emit_float_with(emitter, LLVMFAdd, bounded, ROUNDER);
  LLVMValueRef fraction =
      emit_binary(emitter, LLVMFSub, bounded, emit_float_with(emitter, LLVMFSub, rounded, ROUNDER));
  LLVMValueRef power = emit_bits(emitter, POLYNOMIAL(emitter, fraction, coefficients));
  power = emit_binary(emitter, LLVMAdd, power, as_exponent(emitter, rounded));
  LLVMValueRef is_normal = emit_float_compare_with(emitter, LLVMRealOGE, x, -126);
  return emit_select(emitter, is_normal, emit_from_bits(emitter, power, emitter->f32),
                     where(emitter, x, LLVMRealOLT, 0, 0, x));
}

// Within 1 ulp, for operands and results that are normal.
static LLVMValueRef reciprocal(Emitter *emitter, LLVMValueRef x) {
  if (emitter->machine->approximate)
    return emitter->machine->approximate(emitter, APPROXIMATE_RECIPROCAL, x);
  return emit_binary(emitter, LLVMFDiv, float_like(x, 1), x);
}

// e^x = 2^n * 2^(x log2(e) - n), where 2^n is normal and the second factor takes up the rest.
static LLVMValueRef emit_exp(Emitter *emitter, LLVMValueRef x) {
  const double high = (float)LOG2_E, shifter = ROUNDER + EXPONENT_BIAS;
  LLVMValueRef estimate = clamp(emitter, emit_float_with(emitter, LLVMFMul, x, high), -126, 127);
  LLVMValueRef rounded = emit_float_with(emitter, LLVMFAdd, estimate, shifter);
  LLVMValueRef rest = emit_binary(emitter, LLVMFSub, float_like(x, shifter), rounded);
  rest = fused(emitter, x, float_like(x, high), rest);
  rest = fused(emitter, x, float_like(x, LOG2_E - high), rest);
  LLVMValueRef scale = emit_from_bits(emitter, as_exponent(emitter, rounded), emitter->f32);
  return multiply(emitter, flushing_exp2(emitter, rest), scale);
}

static LLVMValueRef emit_exp2(Emitter *emitter, LLVMValueRef x) {
  LLVMValueRef lift = where(emitter, x, LLVMRealOLT, -126, 64, float_like(x, 0));
  LLVMValueRef scale = where(emitter, x, LLVMRealOLT, -126, 0x1p-64, float_like(x, 1));
  return multiply(emitter, flushing_exp2(emitter, emit_binary(emitter, LLVMFAdd, x, lift)), scale);
}

// x = 2^n * (1 + f), with f between -1/3 and 1/3.
static LLVMValueRef emit_logarithm(Emitter *emitter, LLVMValueRef x, bool is_binary) {
  static const double coefficients[] = {-0.5,         0.333332151,  -0.249998003,
                                        0.20010446,   -0.166803762, 0.140053064,
                                        -0.121857136, 0.139868975,  -0.12885657};
  const int64_t two_thirds = 0x3f2aaaab;
  LLVMValueRef scale = where(emitter, x, LLVMRealOLT, SMALLEST_NORMAL, 0x1p23, float_like(x, 1));
  LLVMValueRef bits = emit_bits(emitter, multiply(emitter, x, scale));
  LLVMValueRef exponent = emit_with(emitter, LLVMAnd, emit_with(emitter, LLVMSub, bits, two_thirds),
                                    -(1 << MANTISSA_BITS));
  LLVMValueRef mantissa =
      emit_from_bits(emitter, emit_binary(emitter, LLVMSub, bits, exponent), emitter->f32);
  LLVMValueRef n = fused(emitter, LLVMBuildSIToFP(emitter->builder, exponent, emitter->f32, ""),
                         float_like(x, 0x1p-23),
                         where(emitter, x, LLVMRealOLT, SMALLEST_NORMAL, -23, float_like(x, 0)));
  LLVMValueRef f = emit_float_with(emitter, LLVMFSub, mantissa, 1);
  LLVMValueRef result =
      fused(emitter, multiply(emitter, POLYNOMIAL(emitter, f, coefficients), f), f, f);
  result = is_binary ? fused(emitter, result, float_like(x, LOG2_E), n)
                     : fused(emitter, n, float_like(x, LN_2), result);
  result = where(emitter, x, LLVMRealOEQ, INFINITY, INFINITY, result);
  result = where(emitter, x, LLVMRealOEQ, 0, -INFINITY, result);
  return where(emitter, x, LLVMRealULT, 0, NAN, result);
}

// An odd function, from its two pieces on the magnitude of `x`.
static LLVMValueRef join_odd(Emitter *emitter, LLVMValueRef x, LLVMValueRef magnitude, double bound,
                             LLVMValueRef below, LLVMValueRef above) {
  LLVMValueRef is_above = emit_float_compare_with(emitter, LLVMRealOGE, magnitude, bound);
  return emit_binary_intrinsic(emitter, "llvm.copysign",
                               emit_select(emitter, is_above, above, below), x);
}

static LLVMValueRef emit_tanh(Emitter *emitter, LLVMValueRef x) {
  static const double coefficients[] = {
      0, -0.333332986, 0.133322462, -0.0538540035, 0.0213077497, -0.00741561037, 0.00158757088};
  LLVMValueRef magnitude = emit_unary_intrinsic(emitter, "llvm.fabs", x);
  LLVMValueRef small =
      fused(emitter, POLYNOMIAL(emitter, multiply(emitter, x, x), coefficients), x, x);
  LLVMValueRef growth =
      flushing_exp2(emitter, emit_float_with(emitter, LLVMFMul, magnitude, 2 * LOG2_E));
  LLVMValueRef share = reciprocal(emitter, emit_float_with(emitter, LLVMFAdd, growth, 1));
  LLVMValueRef large = fused(emitter, share, float_like(x, -2), float_like(x, 1));
  return join_odd(emitter, x, magnitude, 0.8, small, large);
}

static LLVMValueRef emit_erf(Emitter *emitter, LLVMValueRef x) {
  static const double near_zero[] = {0.128379166,   -0.376126289,    0.112836182,   -0.026855126,
                                     0.00519073382, -0.000803076138, 7.92036808e-05};
  // log2(erfc(1 + u)), for u up to 3; beyond that `erf` rounds to 1.
  static const double tail[] = {-2.66841674,  -3.80722141,    -1.2164017,    -0.059698768,
                                0.0139460135, -0.00237668632, 0.000195466302};
  LLVMValueRef magnitude = emit_unary_intrinsic(emitter, "llvm.fabs", x);
  LLVMValueRef small =
      fused(emitter, POLYNOMIAL(emitter, multiply(emitter, x, x), near_zero), x, x);
  LLVMValueRef u = emit_float_with(emitter, LLVMFSub, magnitude, 1);
  u = where(emitter, u, LLVMRealOGT, 3, 3, u);
  LLVMValueRef complement = flushing_exp2(emitter, POLYNOMIAL(emitter, u, tail));
  LLVMValueRef large = emit_binary(emitter, LLVMFSub, float_like(x, 1), complement);
  return join_odd(emitter, x, magnitude, 1, small, large);
}

static LLVMValueRef emit_rsqrt(Emitter *emitter, LLVMValueRef x) {
  LLVMValueRef one = float_like(x, 1);
  if (!emitter->machine->approximate || LLVMTypeOf(x) != emitter->f32)
    return emit_binary(emitter, LLVMFDiv, one, emit_unary_intrinsic(emitter, "llvm.sqrt", x));
  LLVMValueRef normal =
      multiply(emitter, x, where(emitter, x, LLVMRealOLT, SMALLEST_NORMAL, 0x1p24, one));
  return multiply(emitter, emitter->machine->approximate(emitter, APPROXIMATE_RSQRT, normal),
                  where(emitter, x, LLVMRealOLT, SMALLEST_NORMAL, 0x1p12, one));
}

// Quotients that share a divisor share all but the last multiplication.
static LLVMValueRef emit_fast_division(Emitter *emitter, LLVMValueRef dividend,
                                       LLVMValueRef divisor) {
  LLVMValueRef one = float_like(divisor, 1);
  if (LLVMIsConstant(divisor))
    return multiply(emitter, dividend, emit_binary(emitter, LLVMFDiv, one, divisor));
  // The reciprocal of a huge divisor must not be flushed, or `inf` over it would be `nan`.
  LLVMValueRef magnitude = emit_unary_intrinsic(emitter, "llvm.fabs", divisor);
  LLVMValueRef scale = where(emitter, magnitude, LLVMRealOGT, 0x1p126, 0.25, one);
  LLVMValueRef inverse = reciprocal(emitter, multiply(emitter, divisor, scale));
  return multiply(emitter, dividend, multiply(emitter, inverse, scale));
}

// NULL if `math fast` does not change the function.
static LLVMValueRef emit_fast(Emitter *emitter, Operation operation, LLVMValueRef *operands) {
  const Machine *machine = emitter->machine;
  LLVMValueRef x = operands[0];
  switch (operation) {
    case IR_DIV: return emit_fast_division(emitter, x, operands[1]);
    case IR_SQRT: return machine->approximate(emitter, APPROXIMATE_SQRT, x);
    case IR_RSQRT: return machine->approximate(emitter, APPROXIMATE_RSQRT, x);
    case IR_EXP: return flushing_exp2(emitter, emit_float_with(emitter, LLVMFMul, x, LOG2_E));
    case IR_EXP2: return flushing_exp2(emitter, x);
    case IR_LOG:
      return emit_float_with(emitter, LLVMFMul, machine->approximate(emitter, APPROXIMATE_LOG2, x),
                             LN_2);
    case IR_LOG2: return machine->approximate(emitter, APPROXIMATE_LOG2, x);
    case IR_SIN: return machine->approximate(emitter, APPROXIMATE_SIN, x);
    case IR_COS: return machine->approximate(emitter, APPROXIMATE_COS, x);
    case IR_TANH: return machine->approximate(emitter, APPROXIMATE_TANH, x);
    default: return NULL;
  }
}

// NULL if the function is left to a library.
static LLVMValueRef emit_inline(Emitter *emitter, Operation operation, LLVMValueRef x) {
  switch (operation) {
    case IR_EXP: return emit_exp(emitter, x);
    case IR_EXP2: return emit_exp2(emitter, x);
    case IR_LOG: return emit_logarithm(emitter, x, false);
    case IR_LOG2: return emit_logarithm(emitter, x, true);
    case IR_TANH: return emit_tanh(emitter, x);
    case IR_ERF: return emit_erf(emitter, x);
    default: return NULL;
  }
}

LLVMValueRef emit_math(Emitter *emitter, Operation operation, LLVMValueRef *operands) {
  LLVMValueRef x = operands[0], result = NULL;
  // `ref` shares no algorithm with the targets that it judges.
  if (LLVMTypeOf(x) == emitter->f32 && emitter->target->level != LEVEL_MEANING) {
    if (emitter->kernel->math == MATH_FAST && emitter->machine->approximate)
      result = emit_fast(emitter, operation, operands);
    if (!result) result = emit_inline(emitter, operation, x);
    if (result) return result;
  }
  switch (operation) {
    case IR_DIV: return emit_binary(emitter, LLVMFDiv, x, operands[1]);
    case IR_SQRT: return emit_unary_intrinsic(emitter, "llvm.sqrt", x);
    case IR_RSQRT: return emit_rsqrt(emitter, x);
    default: return emit_library_call(emitter, operation, operands);
  }
}
