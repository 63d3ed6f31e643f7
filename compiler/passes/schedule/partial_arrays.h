// Runs a loop that accumulates into arrays in parts, each with partial arrays of its own.
#ifndef COMPILER_PASSES_SCHEDULE_PARTIAL_ARRAYS_H
#define COMPILER_PASSES_SCHEDULE_PARTIAL_ARRAYS_H

#include "compiler/analysis/survey.h"
#include "compiler/target/target.h"

// `rows` are loops with nothing between them, which carry array reductions and lie in no parallel
// loop. False, and nothing changes, if the loops cannot be cut.
bool cut_into_parts(const Survey *survey, const Target *target, Nodes rows);

#endif
