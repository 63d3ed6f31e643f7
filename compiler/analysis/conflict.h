// Whether two accesses can touch one element in different iterations.
#ifndef COMPILER_ANALYSIS_CONFLICT_H
#define COMPILER_ANALYSIS_CONFLICT_H

#include "compiler/analysis/question.h"

// In the order in which the language reports them.
typedef enum {
  DEPENDENCE_FLOW,    // a write, then a read
  DEPENDENCE_ANTI,    // a read, then a write
  DEPENDENCE_OUTPUT,  // two writes
  DEPENDENCE_NONE,
} DependenceKind;

typedef struct {
  DependenceKind kind;
  Access earlier, later;
  bool assumed;  // the analysis gave up
} Dependence;

#define NO_DEPENDENCE ((Dependence){.kind = DEPENDENCE_NONE})

// What it would be, if they did conflict.
Dependence dependence_between(Access earlier, Access later);

// Calls `visit` on each ordered pair of accesses to `buffer` in `stretch` of which one writes,
// until it returns true. It skips two atomics, and two whose indices plainly differ.
typedef bool VisitPair(Dependence pair, void *state);
void each_pair(const Survey *survey, const Node *buffer, Stretch stretch, VisitPair *visit,
               void *state);

// A quick proof for all the accesses to `buffer` at once, as in `y[i, ...]` or `y[4 * i + 3]`.
bool iterations_are_apart(const Survey *survey, const Node *loop, const Node *buffer);
// Whether the two conflict from one iteration of `loop` to a later one.
Verdict is_carried(const Survey *survey, Node *loop, Dependence pair);
// Whether they can touch one element in the same iteration.
Verdict meet_in_an_iteration(const Survey *survey, Node *loop, Dependence pair);

typedef struct {
  int64_t least;  // in iterations; 0 if that is not known
  bool varies;
} Distance;

Distance distance_of(const Survey *survey, Node *loop, Dependence dependence);

#endif
