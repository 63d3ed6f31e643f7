// Whether an index stays inside its extent.
#ifndef COMPILER_ANALYSIS_BOUNDS_H
#define COMPILER_ANALYSIS_BOUNDS_H

#include "compiler/analysis/survey.h"

typedef enum {
  ALWAYS_INSIDE,  // or never reached
  MAY_BE_OUTSIDE,
  ALWAYS_OUTSIDE,  // whenever it is reached, which it can be; in any configuration
} Bounds;

Bounds index_bounds(const Survey *survey, Node *access, int axis);

#endif
