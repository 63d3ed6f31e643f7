// What a condition on the inputs says about their ranges.
#ifndef COMPILER_ANALYSIS_ASSUMPTIONS_H
#define COMPILER_ANALYSIS_ASSUMPTIONS_H

#include "compiler/ir/rewrite.h"

// Binds each input to one whose range is narrowed to where `condition` may hold.
void assume(Rewriter *rewriter, Node *condition);

#endif
