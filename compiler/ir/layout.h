// Which thread holds each element of an axis, and in which register.
//
// An element's index is written in mixed radix, and each digit is a digit of the register, lane or
// warp number. An axis of 1024 elements on 4 warps, moved 4 at a time, least significant first:
//
//   {register, 4, 1}  {lane, 32, 1}  {warp, 4, 1}  {register, 2, 4}
//
// Register 5 of lane 3 in warp 1 then holds element 1 + 4 * (3 + 32 * (1 + 4 * 1)) = 653.
// Nested axes take different digits of the lane and the warp, so a value's layout is the product of
// those of its axes, and threads that differ only in other digits hold copies of it.
#ifndef COMPILER_IR_LAYOUT_H
#define COMPILER_IR_LAYOUT_H

#include <stdint.h>

typedef enum { FROM_REGISTER, FROM_LANE, FROM_WARP } DigitSource;

// The digit `number / stride % size`.
typedef struct {
  DigitSource source;
  int size, stride;
} Digit;

enum { MAX_DIGITS = 12 };

typedef struct {
  Digit digits[MAX_DIGITS];
  int count;
} Layout;

typedef struct {
  int register_number, lane, warp;
} Place;

void layout_append(Layout *layout, Digit digit);            // as the most significant
int layout_size(const Layout *layout, DigitSource source);  // registers, lanes or warps spanned
int layout_extent(const Layout *layout);
int layout_vector(const Layout *layout);  // consecutive elements in consecutive registers
int layout_element(const Layout *layout, Place place);

#endif
