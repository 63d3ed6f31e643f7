// Casts, and the narrow types' form in memory.
//
// Every conversion to a float rounds once. Where the way leads through a wider float, the steps
// before the last round to odd, which leaves that one the bit that it needs to break ties.
#include <math.h>

#include "compiler/llvm/lower.h"

enum { F32_MANTISSA = 23, F32_BIAS = 127, F32_INFINITY = 0x7f800000 };

typedef struct {
  int exponent, mantissa;  // bits
  bool has_infinity;       // else it saturates, and only all ones is `nan`
} Format;

static Format format_of(Type narrow) {
  switch (narrow) {
    case TYPE_F16: return (Format){5, 10, true};
    case TYPE_BF16: return (Format){8, 7, true};
    case TYPE_F8E4M3: return (Format){4, 3, false};
    case TYPE_F8E5M2: return (Format){5, 2, true};
    default: return (Format){8, 10, true};  // tf32
  }
}

static int bias_of(Format format) { return (1 << (format.exponent - 1)) - 1; }
static int nan_of(Format format) { return (1 << (format.exponent + format.mantissa)) - 1; }

// The largest magnitude that is not `nan`.
static int limit_of(Format format) {
  return format.has_infinity ? ((1 << format.exponent) - 1) << format.mantissa : nan_of(format) - 1;
}

// LLVM's type for a narrow float that the target converts itself, else NULL.
static LLVMTypeRef native_type(const Emitter *emitter, Type narrow) {
  if (narrow == TYPE_F16 && emitter->target->converts_f16)
    return LLVMHalfTypeInContext(emitter->context);
  if (narrow == TYPE_BF16 && emitter->target->converts_bf16)
    return LLVMBFloatTypeInContext(emitter->context);
  return NULL;
}

// From an `f32` to an `i32`.
static LLVMValueRef encode(Emitter *emitter, Type narrow, LLVMValueRef value) {
  LLVMTypeRef native = native_type(emitter, narrow);
  if (native) {
    LLVMValueRef rounded = LLVMBuildFPTrunc(emitter->builder, value, native, "");
    return emit_resize(emitter, emit_bits(emitter, rounded), emitter->i32, false);
  }
  Format format = format_of(narrow);
  int dropped = F32_MANTISSA - format.mantissa, bias = bias_of(format);
  LLVMValueRef bits = emit_bits(emitter, value);
  LLVMValueRef magnitude = emit_with(emitter, LLVMAnd, bits, INT32_MAX);
  LLVMValueRef odd = emit_with(emitter, LLVMAnd, emit_with(emitter, LLVMLShr, bits, dropped), 1);
  int addend = (1 << (dropped - 1)) - 1 - ((F32_BIAS - bias) << F32_MANTISSA);
  LLVMValueRef code =
      emit_with(emitter, LLVMAdd, emit_binary(emitter, LLVMAdd, magnitude, odd), addend);
  code = emit_with(emitter, LLVMLShr, code, dropped);
  if (bias != F32_BIAS) {
    // Adding a float whose ulp is the smallest subnormal rounds to a count of those.
    LLVMValueRef shifter = float_like(value, ldexp(1, 1 - bias + dropped));
    LLVMValueRef absolute = emit_from_bits(emitter, magnitude, emitter->f32);
    LLVMValueRef sum = emit_bits(emitter, emit_binary(emitter, LLVMFAdd, absolute, shifter));
    LLVMValueRef count = emit_binary(emitter, LLVMSub, sum, emit_bits(emitter, shifter));
    LLVMValueRef is_subnormal =
        emit_float_compare_with(emitter, LLVMRealOLT, absolute, ldexp(1, 1 - bias));
    code =
        emit_binary_intrinsic(emitter, "llvm.umin", emit_select(emitter, is_subnormal, count, code),
                              constant_like(code, limit_of(format)));
  }
  code = emit_select(emitter, emit_compare_with(emitter, LLVMIntUGT, magnitude, F32_INFINITY),
                     constant_like(code, nan_of(format)), code);
  LLVMValueRef sign = emit_with(emitter, LLVMShl, emit_with(emitter, LLVMLShr, bits, 31),
                                format.exponent + format.mantissa);
  return emit_binary(emitter, LLVMOr, code, sign);
}

// From the low bits of an integer to an `f32`.
static LLVMValueRef decode(Emitter *emitter, Type narrow, LLVMValueRef code) {
  Format format = format_of(narrow);
  int dropped = F32_MANTISSA - format.mantissa, bias = bias_of(format);
  LLVMTypeRef native = native_type(emitter, narrow);
  if (native && bias != F32_BIAS)
    return LLVMBuildFPExt(emitter->builder, emit_from_bits(emitter, code, native), emitter->f32,
                          "");
  code = emit_resize(emitter, code, emitter->i32, false);
  if (bias == F32_BIAS)
    return emit_from_bits(emitter, emit_with(emitter, LLVMShl, code, dropped), emitter->f32);

  LLVMValueRef magnitude = emit_with(emitter, LLVMAnd, code, nan_of(format));
  LLVMValueRef placed = emit_with(emitter, LLVMShl, magnitude, dropped);
  LLVMValueRef bits = emit_with(emitter, LLVMAdd, placed, (F32_BIAS - bias) << F32_MANTISSA);
  LLVMValueRef count = LLVMBuildSIToFP(emitter->builder, magnitude, emitter->f32, "");
  LLVMValueRef subnormal =
      emit_float_with(emitter, LLVMFMul, count, ldexp(1, 1 - bias - format.mantissa));
  bits =
      emit_select(emitter, emit_compare_with(emitter, LLVMIntULT, magnitude, 1 << format.mantissa),
                  emit_bits(emitter, subnormal), bits);
  int first_special = format.has_infinity ? limit_of(format) : nan_of(format);
  bits = emit_select(emitter, emit_compare_with(emitter, LLVMIntUGE, magnitude, first_special),
                     emit_with(emitter, LLVMOr, placed, F32_INFINITY), bits);
  LLVMValueRef sign = emit_with(emitter, LLVMLShr, code, format.exponent + format.mantissa);
  bits = emit_binary(emitter, LLVMOr, bits, emit_with(emitter, LLVMShl, sign, 31));
  return emit_from_bits(emitter, bits, emitter->f32);
}

// A 64-bit integer that has more bits than an `f64`, with its lowest 11 rounded to odd.
static LLVMValueRef fit_in_f64(Emitter *emitter, Type type, LLVMValueRef integer) {
  const int64_t low_bits = 0x7ff, exact = (int64_t)1 << 53;
  LLVMValueRef sticky =
      emit_with(emitter, LLVMAdd, emit_with(emitter, LLVMAnd, integer, low_bits), low_bits);
  LLVMValueRef rounded =
      emit_with(emitter, LLVMAnd, emit_binary(emitter, LLVMOr, integer, sticky), ~low_bits);
  LLVMValueRef fits =
      is_signed(type) ? emit_compare_with(emitter, LLVMIntULT,
                                          emit_with(emitter, LLVMAdd, integer, exact), 2 * exact)
                      : emit_compare_with(emitter, LLVMIntULT, integer, exact);
  return emit_select(emitter, fits, integer, rounded);
}

static LLVMValueRef round_to_odd_f32(Emitter *emitter, const Node *from, LLVMValueRef value) {
  const int64_t exact = 1 << 24;
  if (from->type == TYPE_F32) return value;
  if (!is_float(from->type)) {
    if (from->range.low >= -exact && from->range.high <= exact)
      return emit_convert(emitter, TYPE_F32, from, value);
    if (type_bytes(from->type) == 8) value = fit_in_f64(emitter, from->type, value);
    value = emit_convert(emitter, TYPE_F64, from, value);
  }
  LLVMValueRef nearest = LLVMBuildFPTrunc(emitter->builder, value, emitter->f32, "");
  LLVMValueRef got = emit_unary_intrinsic(
      emitter, "llvm.fabs", LLVMBuildFPExt(emitter->builder, nearest, emitter->f64, ""));
  LLVMValueRef wanted = emit_unary_intrinsic(emitter, "llvm.fabs", value);
  LLVMValueRef too_large = LLVMBuildFCmp(emitter->builder, LLVMRealOGT, got, wanted, "");
  LLVMValueRef inexact = LLVMBuildFCmp(emitter->builder, LLVMRealONE, got, wanted, "");
  LLVMValueRef bits = emit_binary(emitter, LLVMSub, emit_bits(emitter, nearest),
                                  emit_resize(emitter, too_large, emitter->i32, false));
  bits = emit_binary(emitter, LLVMOr, bits, emit_resize(emitter, inexact, emitter->i32, false));
  return emit_from_bits(emitter, bits, emitter->f32);
}

static LLVMValueRef emit_saturating(Emitter *emitter, LLVMValueRef value, LLVMTypeRef integer,
                                    bool has_sign) {
  return emit_mixed_intrinsic(emitter, has_sign ? "llvm.fptosi.sat" : "llvm.fptoui.sat", integer,
                              &value, 1);
}

static bool is_small(const Node *integer) {
  return integer->range.low >= -(1 << 22) && integer->range.high < 1 << 22;
}

// Puts it in the low bits of 1.5 * 2^23. A GPU converts integers at a fraction of the rate of that.
static LLVMValueRef convert_small(Emitter *emitter, const Node *from, LLVMValueRef value) {
  int64_t added = 0;
  if (from->operation == IR_ADD && is_constant(from->operands[1]) && is_small(from->operands[0]) &&
      is_small(from->operands[1]))
    added = integer_of(from->operands[1]);
  value = emit_resize(emitter, value, emitter->i32, is_signed(from->type));
  value =
      emit_from_bits(emitter, emit_with(emitter, LLVMAdd, value, 0x4b400000 - added), emitter->f32);
  return emit_float_with(emitter, LLVMFSub, value, 0x1.8p23 - (double)added);
}

LLVMValueRef emit_convert(Emitter *emitter, Type to, const Node *from, LLVMValueRef value) {
  LLVMTypeRef type = llvm_type(emitter, to);
  if (is_float(from->type)) {
    if (to == TYPE_BOOL) return emit_float_compare_with(emitter, LLVMRealUNE, value, 0);
    if (is_float(to)) return LLVMBuildFPCast(emitter->builder, value, type, "");
    return emit_saturating(emitter, value, type, is_signed(to));
  }
  if (to == TYPE_BOOL) return emit_compare_with(emitter, LLVMIntNE, value, 0);
  bool has_sign = is_signed(from->type);
  if (!is_float(to)) return emit_resize(emitter, value, type, has_sign);
  if (emitter->target->level == LEVEL_THREADS && to == TYPE_F32 && is_small(from))
    return convert_small(emitter, from, value);
  if (from->range.low >= INT32_MIN && from->range.high <= INT32_MAX) {  // the cheapest instruction
    value = emit_resize(emitter, value, emitter->i32, has_sign);
    has_sign = true;
  }
  return LLVMBuildCast(emitter->builder, has_sign ? LLVMSIToFP : LLVMUIToFP, value, type, "");
}

LLVMValueRef emit_narrow(Emitter *emitter, Type narrow, const Node *from, LLVMValueRef value) {
  if (is_float(narrow))
    return decode(emitter, narrow, encode(emitter, narrow, round_to_odd_f32(emitter, from, value)));
  LLVMTypeRef type = memory_type(emitter, narrow);
  return emit_from_memory(emitter, narrow,
                          is_float(from->type)
                              ? emit_saturating(emitter, value, type, is_signed(narrow))
                              : emit_resize(emitter, value, type, false));
}

LLVMTypeRef memory_type(const Emitter *emitter, Type element) {
  if (element == TYPE_BOOL || is_narrow(element))
    return integer_type(emitter, 8 * type_bytes(element));
  return llvm_type(emitter, element);
}

LLVMValueRef emit_to_memory(Emitter *emitter, Type element, LLVMValueRef value) {
  if (is_float(element)) {
    if (!is_narrow(element)) return value;
    value = encode(emitter, element, value);
  }
  return emit_resize(emitter, value, memory_type(emitter, element), false);
}

LLVMValueRef emit_from_memory(Emitter *emitter, Type element, LLVMValueRef stored) {
  if (element == TYPE_BOOL) return emit_compare_with(emitter, LLVMIntNE, stored, 0);
  if (!is_narrow(element)) return stored;
  if (is_float(element)) return decode(emitter, element, stored);
  return emit_resize(emitter, stored, emitter->i32, is_signed(element));
}
