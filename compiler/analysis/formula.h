// Affine constraints on bounded integers, joined by `and` and `or`. Nothing here wraps.
//
//   v = min(i, 8)   is   (v - i = 0 and 8 - i >= 0) or (v - 8 = 0 and i - 9 >= 0)
#ifndef COMPILER_ANALYSIS_FORMULA_H
#define COMPILER_ANALYSIS_FORMULA_H

#include <stdbool.h>

#include "lang/arena.h"

// Holds the product of two 64-bit numbers.
__extension__ typedef __int128 Wide;

typedef struct {
  Wide low, high;  // inclusive
} Interval;

typedef struct {
  Wide coefficient;
  int variable;
} Term;

typedef struct {
  Wide constant;
  const Term *terms;  // by rising variable
  int count;
} Affine;

typedef enum {
  FORMULA_FALSE,
  FORMULA_TRUE,
  FORMULA_ZERO,
  FORMULA_NOT_NEGATIVE,
  FORMULA_BOTH,
  FORMULA_EITHER,
} FormulaKind;

typedef struct Formula {
  Affine affine;
  const struct Formula *left, *right;
  FormulaKind kind;
  int size;  // in constraints
} Formula;

// Variables, and facts that all hold.
typedef struct {
  Arena *arena;
  LIST(Interval) variables;
  LIST(const Formula *) facts;
} System;

Affine new_variable(System *system, Interval bounds);
Affine affine_constant(Wide value);
Affine affine_offset(Affine affine, Wide offset);
Affine affine_add(System *system, Affine base, Wide factor, Affine scaled);
Affine affine_scale(System *system, Wide factor, Affine scaled);

const Formula *formula_constant(bool value);
const Formula *formula_equal(System *system, Affine left, Affine right);
const Formula *formula_at_most(System *system, Affine left, Affine right);
const Formula *formula_less(System *system, Affine left, Affine right);
const Formula *formula_unequal(System *system, Affine left, Affine right);
const Formula *formula_both(System *system, const Formula *left, const Formula *right);
const Formula *formula_either(System *system, const Formula *left, const Formula *right);
// low <= value < end
const Formula *formula_between(System *system, Affine low, Affine value, Affine end);

void add_fact(System *system, const Formula *fact);

#endif
