// The words for a dependence that an annotation or a clause runs against.
#ifndef COMPILER_PASSES_LOOPS_REPORT_DEPENDENCE_H
#define COMPILER_PASSES_LOOPS_REPORT_DEPENDENCE_H

#include "compiler/analysis/conflict.h"
#include "lang/diagnostics.h"

const char *describe_dependence(Arena *arena, Dependence dependence);  // a flow dependence on 'x'
const char *describe_distance(Arena *arena, Distance distance);  // " at distance 2", or nothing
// A note for each access. `when` ends the second: " in a later iteration".
void note_accesses(Diagnostics *diagnostics, Arena *arena, Dependence dependence, const char *when);
void report_control_dependence(Diagnostics *diagnostics, Arena *arena, const Annotation *annotation,
                               const Node *loop);

#endif
