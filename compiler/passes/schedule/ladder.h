// The schedules for a pattern: one for each range of sizes that wants its own.
#ifndef COMPILER_PASSES_SCHEDULE_LADDER_H
#define COMPILER_PASSES_SCHEDULE_LADDER_H

#include "compiler/passes/schedule/pattern.h"
#include "compiler/target/target.h"

// A size of 0 asks for nothing.
typedef struct {
  Node *condition;        // a launch value; the first rung where it holds is taken
  bool is_afresh;         // the condition changes the pattern, so the nest is looked at again
  bool is_serial;         // the band runs in order, and each pass is a nest of its own
  int64_t along, across;  // the band's tile. With no `across`, its loops are fused
  int64_t step;           // elements of a pass at a time; 1 runs it in each thread
  int64_t parts;          // of the band's split
  int64_t pass_parts;     // of the only pass's
  int64_t pipeline;       // of the band, or with `unroll` of those loops
  int64_t unroll;         // of the innermost loops that run in order
} Rung;
typedef LIST(Rung) Ladder;

// The last rung's condition is `true`. Any rung is right for any sizes.
Ladder choose_ladder(const Target *target, Pattern *pattern);

#endif
