// The search for an integer point that satisfies some formulas: the one user of isl.
#ifndef COMPILER_ANALYSIS_SAMPLE_H
#define COMPILER_ANALYSIS_SAMPLE_H

#include "compiler/analysis/solve.h"

typedef struct Sampler Sampler;

Sampler *create_sampler(Arena *arena, int reserve);
void free_sampler(Sampler *sampler);
Verdict find_sample(Sampler *sampler, const System *system);

#endif
