// Every pass, in the order that pipeline.c runs them. Each has its own file, whose head comment
// shows the change. A pass returns false only once it has reported an error.
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/passes/pipeline.h"

typedef bool PassFunction(Compilation *compilation, Kernel *kernel);

// loops/: what the program means, and whether its annotations are legal.
PassFunction remove_exits;
PassFunction resolve_annotations;
PassFunction find_dependences;
PassFunction check_annotations;
PassFunction check_fusion;
PassFunction check_aliases;
PassFunction guard_accesses;
PassFunction guard_every_access;
PassFunction end_faulting_loops;
PassFunction widen_sums;
PassFunction lower_accumulations;
PassFunction stop_early_loops;

// loops/: the schedule.
PassFunction remove_dead_code;

#endif
