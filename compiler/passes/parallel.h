// Work on threads whose stacks are large enough to recurse over the longest program.
#ifndef COMPILER_PASSES_PARALLEL_H
#define COMPILER_PASSES_PARALLEL_H

typedef void Task(void *state, int index);

// Calls `task` once for each index below `count`, on at most one thread for each processor.
void run_on_threads(Task *task, void *state, int count);

#endif
