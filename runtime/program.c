// Tile's arithmetic, which never traps, without libm.
#include "runtime/program.h"

#include <string.h>

#include "runtime/value.h"

static uint64_t divide(Opcode opcode, bool is_signed, uint64_t a, uint64_t b) {
  if (b == 0) return 0;
  bool a_negative = is_signed && (int64_t)a < 0, b_negative = is_signed && (int64_t)b < 0;
  uint64_t dividend = a_negative ? -a : a, divisor = b_negative ? -b : b;
  bool signs_differ = a_negative != b_negative;
  uint64_t quotient = signs_differ ? -(dividend / divisor) : dividend / divisor;
  uint64_t remainder = a_negative ? -(dividend % divisor) : dividend % divisor;
  switch (opcode) {
    case PLAN_DIV: return quotient;
    case PLAN_REM: return remainder;
    case PLAN_MOD: return remainder && signs_differ ? remainder + b : remainder;
    default: return quotient + (remainder && !signs_differ);
  }
}

static uint64_t high_product(bool is_signed, int width, uint64_t a, uint64_t b) {
  if (is_signed) return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> width);
  return (uint64_t)((unsigned __int128)a * b >> width);
}

static uint64_t compute_integer(Opcode opcode, tilert_type type, uint64_t a, uint64_t b) {
  if (opcode == PLAN_AND) return a & b;  // these two test alignments, in every warm launch
  if (opcode == PLAN_EQ) return a == b;
  bool is_signed = tilert_is_signed(type);
  bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
  int width = 8 * tilert_type_bytes(type), shift = (int)(b & (uint64_t)(width - 1));
  uint64_t own_bits = a & (UINT64_MAX >> (64 - width));
  switch (opcode) {
    case PLAN_ADD: return a + b;
    case PLAN_SUB: return a - b;
    case PLAN_MUL: return a * b;
    case PLAN_MIN: return less ? a : b;
    case PLAN_MAX: return less ? b : a;
    case PLAN_NE: return a != b;
    case PLAN_LT: return less;
    case PLAN_LE: return less || a == b;
    case PLAN_NEG: return -a;
    case PLAN_ABS: return is_signed && (int64_t)a < 0 ? -a : a;
    case PLAN_OR: return a | b;
    case PLAN_XOR: return a ^ b;
    case PLAN_NOT: return ~a;
    case PLAN_SHL: return a << shift;
    case PLAN_SHR: return is_signed ? (uint64_t)((int64_t)a >> shift) : a >> shift;
    case PLAN_MULHI: return high_product(is_signed, width, a, b);
    case PLAN_CLZ: return (uint64_t)(own_bits ? __builtin_clzll(own_bits) - (64 - width) : width);
    case PLAN_POPCOUNT: return (uint64_t)__builtin_popcountll(own_bits);
    default: return divide(opcode, is_signed, a, b);
  }
}

static double round_to_whole(Opcode opcode, double a) {
  if (!(__builtin_fabs(a) < 0x1p52)) return a;  // whole already, or nan
  int64_t whole = (int64_t)a;
  double fraction = a - (double)whole, distance = __builtin_fabs(fraction);
  if (opcode == PLAN_FLOOR) whole -= fraction < 0;
  if (opcode == PLAN_CEIL) whole += fraction > 0;
  if (opcode == PLAN_ROUND && (distance > 0.5 || (distance == 0.5 && whole % 2 != 0))) {
    whole += a < 0 ? -1 : 1;
  }
  return __builtin_copysign((double)whole, a);
}

// An f32 result is rounded from a double, which for these operations changes nothing.
static double compute_real(Opcode opcode, double a, double b) {
  switch (opcode) {
    case PLAN_ADD: return a + b;
    case PLAN_SUB: return a - b;
    case PLAN_MUL: return a * b;
    case PLAN_DIV: return a / b;
    case PLAN_NEG: return -a;
    case PLAN_ABS: return __builtin_fabs(a);
    case PLAN_MIN:
    case PLAN_MAX:
      if (__builtin_isunordered(a, b)) return a + b;
      return (a < b || (a == b && __builtin_signbit(a))) == (opcode == PLAN_MIN) ? a : b;
    default: return round_to_whole(opcode, a);
  }
}

static uint64_t compute_float(Opcode opcode, tilert_type type, double a, double b) {
  switch (opcode) {
    case PLAN_EQ: return a == b;
    case PLAN_NE: return a != b;
    case PLAN_LT: return a < b;
    case PLAN_LE: return a <= b;
    default: return tilert_from_real(type, compute_real(opcode, a, b));
  }
}

static uint64_t compute_one(const Instruction *instruction, const uint64_t *context,
                            const uint64_t *registers) {
  Opcode opcode = instruction->opcode;
  tilert_type type = instruction->type;
  uint64_t a = registers[instruction->registers[1]], b = registers[instruction->registers[2]];
  switch (opcode) {
    case PLAN_CONSTANT: return (uint64_t)instruction->number;
    case PLAN_CONTEXT: return context[instruction->number];
    case PLAN_MOVE: return a;
    case PLAN_SELECT: return a ? b : registers[instruction->registers[3]];
    case PLAN_CONVERT: return tilert_convert(type, a, instruction->from);
    case PLAN_BITCAST: return tilert_wrap(type, a);
    default: break;
  }
  if (!tilert_is_float(type)) return tilert_wrap(type, compute_integer(opcode, type, a, b));
  return compute_float(opcode, type, tilert_as_real(type, a), tilert_as_real(type, b));
}

void tilert_start_program(const Program *program, const uint64_t *inputs, int input_count,
                          uint64_t *registers) {
  for (int i = 0; i < input_count; i++) registers[i] = inputs[i];
  memset(registers + input_count, 0, (program->register_count - input_count) * sizeof *registers);
}

int tilert_compute(const Program *program, int at, const uint64_t *context, uint64_t *registers) {
  for (; at < program->count && program->instructions[at].opcode < PLAN_ALLOW; at++) {
    const Instruction *instruction = &program->instructions[at];
    registers[instruction->registers[0]] = compute_one(instruction, context, registers);
  }
  return at;
}
