// Decides whether a system of formulas has an integer solution.
//
// Facts that share no variable are solved apart, and each group's answer is remembered under its
// constraints. So the configurations of a kernel pay only for the questions in which they differ.
#ifndef COMPILER_ANALYSIS_SOLVE_H
#define COMPILER_ANALYSIS_SOLVE_H

#include "compiler/analysis/formula.h"

typedef enum { IMPOSSIBLE, POSSIBLE, UNDECIDED /* within the effort allowed */ } Verdict;

typedef struct AnalysisCache AnalysisCache;

// `reserve` is the effort that hard questions may take between them, in microseconds or so.
AnalysisCache *create_analysis(int reserve);
void free_analysis(AnalysisCache *cache_or_null);

// Whether `goal` can hold together with the system's facts.
Verdict solve(AnalysisCache *cache, System *system, const Formula *goal);

#endif
