// A `name` statement does nothing, and says what the source calls a value from there to the end of
// its region or its function. Only `ref` has them, and only with `-g`.
//
//   let t = 2 * x[i];      %1 = load x, %i
//                          name.t mul(%1, 2.0)
//
// Its operand is the value. For memory they are the buffer, the offset of the first element, and
// for each axis its first index, its extent and its stride. One with no span takes no step of its
// own. `number` holds these flags.
#ifndef COMPILER_IR_NAMES_H
#define COMPILER_IR_NAMES_H

enum {
  NAMES_PARAMETER = 1 << 0,
  NAMES_STRIDED = 1 << 1,
  // These have no operands, and mark an inlined function: where it is called, where it is defined,
  // and the end of its statements.
  NAMES_CALL = 1 << 2,
  NAMES_CALLEE = 1 << 3,
  NAMES_RETURN = 1 << 4,
};

enum { NAME_BUFFER, NAME_OFFSET, NAME_FIRST_AXIS };                // operands
enum { AXIS_ORIGIN, AXIS_EXTENT, AXIS_STRIDE, OPERANDS_OF_AXIS };  // from NAME_FIRST_AXIS on

#endif
