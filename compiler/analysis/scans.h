// The accumulators of a loop that `find_scans` has marked.
#ifndef COMPILER_ANALYSIS_SCANS_H
#define COMPILER_ANALYSIS_SCANS_H

#include "compiler/ir/kernel.h"

// What stands today for variable `part` of one of `loop->scanned`; NULL if nothing writes it now.
Node *find_accumulator(const Node *loop, const Node *model, int part);
int accumulator_bytes(const Node *loop);  // of them all
// Whether it is marked, and its accumulators are still variables.
bool is_parallel_scan(const Node *loop);

#endif
