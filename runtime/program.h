// The manifest's bytecode. This file computes; plan.c carries out the instructions with effects.
#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "runtime/tilert.h"

enum { MAX_REGISTERS = 8192, MAX_STAGE_PARAMETERS = 510 };

// A form has a letter for each field: R a register, N a number, C a context, F the type converted
// from, and for the operands' type T any, I no float, X only a float. `*` is any more registers.
// clang-format off
#define INSTRUCTIONS(X) /* spelling, form */     \
  X(PLAN_CONSTANT,    "constant",    "RN")       \
  X(PLAN_MOVE,        "move",        "RR")       \
  X(PLAN_SELECT,      "select",      "RRRR")     \
  X(PLAN_CONVERT,     "convert",     "TRRF")     \
  X(PLAN_BITCAST,     "bitcast",     "TRRF")     \
  X(PLAN_ADD,         "add",         "TRRR")     \
  X(PLAN_SUB,         "sub",         "TRRR")     \
  X(PLAN_MUL,         "mul",         "TRRR")     \
  X(PLAN_DIV,         "div",         "TRRR")     \
  X(PLAN_MIN,         "min",         "TRRR")     \
  X(PLAN_MAX,         "max",         "TRRR")     \
  X(PLAN_EQ,          "eq",          "TRRR")     \
  X(PLAN_NE,          "ne",          "TRRR")     \
  X(PLAN_LT,          "lt",          "TRRR")     \
  X(PLAN_LE,          "le",          "TRRR")     \
  X(PLAN_NEG,         "neg",         "TRR")      \
  X(PLAN_ABS,         "abs",         "TRR")      \
  X(PLAN_REM,         "rem",         "IRRR")     \
  X(PLAN_MOD,         "mod",         "IRRR")     \
  X(PLAN_CDIV,        "cdiv",        "IRRR")     \
  X(PLAN_AND,         "and",         "IRRR")     \
  X(PLAN_OR,          "or",          "IRRR")     \
  X(PLAN_XOR,         "xor",         "IRRR")     \
  X(PLAN_SHL,         "shl",         "IRRR")     \
  X(PLAN_SHR,         "shr",         "IRRR")     \
  X(PLAN_MULHI,       "mulhi",       "IRRR")     \
  X(PLAN_NOT,         "not",         "IRR")      \
  X(PLAN_CLZ,         "clz",         "IRR")      \
  X(PLAN_POPCOUNT,    "popcount",    "IRR")      \
  X(PLAN_FLOOR,       "floor",       "XRR")      \
  X(PLAN_CEIL,        "ceil",        "XRR")      \
  X(PLAN_ROUND,       "round",       "XRR")      \
  X(PLAN_TRUNC,       "trunc",       "XRR")      \
  X(PLAN_CONTEXT,     "context",     "RC")       \
  /* From here on they have effects. */          \
  X(PLAN_ALLOW,       "allow",       "R")        \
  X(PLAN_RESERVE,     "reserve",     "RR")       \
  X(PLAN_JUMP,        "jump",        "N")        \
  X(PLAN_JUMP_UNLESS, "jump_unless", "RN")       \
  X(PLAN_LAUNCH,      "launch",      "NR*")      \
  X(PLAN_READ,        "read",        "TRR")
// clang-format on

#define AS_OPCODE(name, ...) name,
typedef enum { INSTRUCTIONS(AS_OPCODE) OPCODE_COUNT } Opcode;

typedef enum {
  CONTEXT_WORKSPACE,
  CONTEXT_COUNTERS,
  CONTEXT_STATUS,
  CONTEXT_LOG,
  CONTEXT_QUEUE,
  CONTEXT_FIRST_SITE,
  CONTEXT_PROCESSORS,
  CONTEXT_SHARED,
  CONTEXT_COUNT,
} Context;

enum { REPORT_CONTEXTS = 1 << CONTEXT_STATUS | 1 << CONTEXT_LOG | 1 << CONTEXT_QUEUE };

typedef struct {
  Opcode opcode;
  tilert_type type, from;
  uint16_t registers[4];  // in the order written, so a result comes first
  int64_t number;         // bits, a context, a jump's target or a stage
  const int *arguments;   // of a launch
} Instruction;

typedef struct {
  const Instruction *instructions;
  int count, register_count;
} Program;

// Gives the first registers their inputs, and the others 0.
void tilert_start_program(const Program *program, const uint64_t *inputs, int input_count,
                          uint64_t *registers);
// Runs from instruction `at` to the next one with an effect, or the end, and returns its number.
int tilert_compute(const Program *program, int at, const uint64_t *context, uint64_t *registers);

#endif
