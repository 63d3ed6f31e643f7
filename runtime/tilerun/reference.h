// What a problem's results should be, from the program's serial meaning.
#ifndef RUNTIME_TILERUN_REFERENCE_H
#define RUNTIME_TILERUN_REFERENCE_H

#include "runtime/tilerun/compare.h"
#include "runtime/tilerun/problem.h"

#define REFERENCE_ARCHES "ref:f64,ref:high,ref:low"
enum { EXACT, HIGH, LOW, REFERENCE_COUNT };

typedef struct {
  Session sessions[REFERENCE_COUNT];
} Reference;

typedef struct {
  Array tensors[REFERENCE_COUNT][TILERT_MAX_PARAMETERS];  // only results have bytes
} Answers;

// Loads --reference, or else what `tested` was made from.
Reference open_reference(const Options *options, const Session *tested, const Code *tested_code);
void close_reference(Reference *reference);

// Runs the first allowed configuration whose every setting is among `settings`, or with NULL the
// first allowed. Free the answers even after a failure.
tilert_status find_answers(const Reference *reference, const Problem *problem, const char *settings,
                           Answers *answers);
void free_answers(Answers *answers);
Expected expected_of(const Answers *answers, int tensor, double tolerance);

#endif
