// Tuning results as a table to learn from: a row for each shape, with its features and what each
// choice costs there. A choice is a configuration less the settings that follow from the shape, as
// a `pick` does, so that what is learnt of it carries over to other shapes.
#ifndef RUNTIME_TILERUN_SAMPLES_H
#define RUNTIME_TILERUN_SAMPLES_H

#include "runtime/results.h"

#define NOT_ALLOWED (-1.0)
#define DROPPED_COST 1e3

typedef struct {
  double *features;
  double *costs;  // the logarithm of its time over the winner's, or NOT_ALLOWED
} Sample;

typedef struct {
  char **features, **choices;  // as a rule spells them
  int feature_count, choice_count;
  Sample *rows;
  int count;
} Samples;

Samples tabulate(const Result *const *results, int count);
void free_samples(Samples *samples);

#endif
