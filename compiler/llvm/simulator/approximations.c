// Stand-ins for a GPU's approximate instructions. They do not have its bits, but errors as large
// as it is allowed, so that an algorithm which passes here does not lean on luck.
#include <float.h>
#include <math.h>
#include <string.h>

#include "compiler/llvm/simulator/interface.h"

static float flushed(float value) { return fabsf(value) < FLT_MIN ? copysignf(0, value) : value; }

// Between -1 and 1, and the same for the same operand.
static double noise(float operand) {
  uint32_t bits;
  memcpy(&bits, &operand, sizeof bits);
  return (int32_t)((bits * 0x9e3779b97f4a7c15) >> 32) * 0x1p-31;
}

// A result that an `f32` can hold stays exact. Rounding adds half an ulp to the error.
static float disturbed(float operand, double exact, double error) {
  if (!isfinite((float)exact) || (float)exact == exact) return flushed((float)exact);
  return flushed((float)(exact + noise(operand) * error));
}

static float within_ulps(float operand, double exact, double ulps) {
  return disturbed(operand, exact, isnormal(exact) ? ldexp(ulps - 0.5, ilogb(exact) - 23) : 0);
}

static float within_unit_range(float value) {
  return fabsf(value) > 1 ? copysignf(1, value) : value;
}

float tile_simulate_approximation(int32_t function, float operand) {
  double x = flushed(operand);
  switch ((Approximation)function) {
    case APPROXIMATE_RECIPROCAL: return within_ulps(operand, 1 / x, 1);
    case APPROXIMATE_SQRT: return within_ulps(operand, sqrt(x), 1);
    case APPROXIMATE_RSQRT: return within_ulps(operand, 1 / sqrt(x), 2);
    case APPROXIMATE_EXP2: return within_ulps(operand, exp2(x), 2);
    case APPROXIMATE_LOG2: return disturbed(operand, log2(x), 0x1p-22);
    case APPROXIMATE_SIN: return within_unit_range(disturbed(operand, sin(x), 0x1p-21));
    case APPROXIMATE_COS: return within_unit_range(disturbed(operand, cos(x), 0x1p-21));
    case APPROXIMATE_TANH: break;
  }
  double exact = tanh((double)operand);
  return fabs(x) > 9 ? copysignf(1, operand)
                     : within_unit_range(disturbed(operand, exact, exact * 0x1p-11));
}
