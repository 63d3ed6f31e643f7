// When two results agree. Integers must be equal, and nan matches nan.
#ifndef RUNTIME_TOLERANCE_H
#define RUNTIME_TOLERANCE_H

#include "runtime/tilert.h"

// A type's bits. Those of a float's magnitude, shifted and scaled, are a double's: for f16,
// 0x3c00 << 42 is 2^-1008, and the scale is 2^1008. An integer has no `largest` but 0.
typedef struct {
  uint64_t bytes, mask, magnitude;
  uint64_t largest, infinity;  // magnitudes; above `infinity` lies nan
  uint64_t shift;
  double scale;
} Encoding;

// A float may be off by `relative` times its magnitude, plus `absolute`.
typedef struct {
  double relative, absolute;
} Slack;

// The argument of a back end's `compare`, which may read the whole 8-byte word around an element.
// The u64 at `verdict` starts as 0, and ends as `size` less the offset of the first disagreement.
typedef struct {
  uint64_t got, want, size, verdict;
  Encoding encoding;
  Slack slack;
} Comparison;

Encoding tilert_encoding(tilert_type type);
double tilert_decode(const Encoding *encoding, uint64_t bits);  // of a float
double tilert_epsilon(const Encoding *encoding);
// For a float result whose magnitudes have the geometric mean `typical`.
Slack tilert_slack(tilert_type type, double typical);
bool tilert_agrees(const Comparison *comparison, uint64_t got, uint64_t want);

#endif
