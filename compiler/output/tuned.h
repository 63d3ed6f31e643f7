// The rules of a tuning file, which `--tuned` bakes into the manifest: docs/tuning.md.
#ifndef COMPILER_OUTPUT_TUNED_H
#define COMPILER_OUTPUT_TUNED_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"
#include "lang/diagnostics.h"

typedef LIST(Span) Spans;

// `M*K <= 96`, or `misaligned <= 0`.
typedef struct {
  Spans factors;
  int64_t most;
} RuleBound;

// `when BOUND and BOUND use SETTINGS or SETTINGS`.
typedef struct {
  LIST(RuleBound) bounds;
  LIST(Spans) choices;  // each has some of a configuration's settings
} RuleLine;

typedef struct {
  const char *kernel;  // with its cases and absent tensors
  const char *arch;
  LIST(RuleLine) lines;
} TunedRule;
typedef LIST(TunedRule) TunedRules;

// Both give false once an error is reported.
bool read_rules(Arena *arena, Diagnostics *diagnostics, const char *path, TunedRules *rules);
// Takes out the configurations that no launch needs any more, and gives the manifest's `rule`
// records, by the number of the specialisation.
bool apply_rules(Arena *arena, Diagnostics *diagnostics, const TunedRules *rules,
                 const Target *target, Kernels *kernels, const char ***records);

#endif
