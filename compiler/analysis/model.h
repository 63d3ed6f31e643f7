// Tile's integer and `bool` arithmetic as formulas.
//
// It is exact for `+ -`, comparisons, logic, casts, `min max abs ?:`, and `* / % cdiv mod << >>` by
// constants. Where a result may wrap, so does its model: `i + k` becomes v = i + k - 2^64 * w.
// Anything else is a variable that is known only by its range.
#ifndef COMPILER_ANALYSIS_MODEL_H
#define COMPILER_ANALYSIS_MODEL_H

#include "compiler/analysis/values.h"

Affine model_integer(System *system, Value *value);
const Formula *model_condition(System *system, Value *value, bool outcome);

#endif
