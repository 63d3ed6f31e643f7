#include "lang/operators.h"

#include "lang/names.h"

#define AS_ROW(name, ...) {__VA_ARGS__},
const OperatorInfo operators[OPERATOR_COUNT] = {OPERATORS(AS_ROW)};

Operator operator_named(const char *name) {
  for (int op = FIRST_NAMED_OPERATOR; op < OPERATOR_COUNT; op++) {
    if (same_name(name, operators[op].spelling)) return (Operator)op;
  }
  return OPERATOR_NONE;
}
