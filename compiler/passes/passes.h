// Every pass, in the order that pipeline.c runs them. Each has its own file, whose head comment
// shows the change. A pass returns false only once it has reported an error.
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/passes/pipeline.h"

typedef bool PassFunction(Compilation *compilation, Kernel *kernel);

// loops/: what the program means, and whether its annotations are legal.

// loops/: the schedule.
PassFunction remove_dead_code;

#endif
