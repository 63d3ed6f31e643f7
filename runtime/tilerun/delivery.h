// What becomes of a launch's results: they are printed, compared with --expect, and saved.
#ifndef RUNTIME_TILERUN_DELIVERY_H
#define RUNTIME_TILERUN_DELIVERY_H

#include "runtime/tilerun/placement.h"

// Ends the program if --save or --expect names no tensor.
void require_named_tensors(const Options *options, const tilert_signature *signature);
// Returns the exit status.
int deliver_results(const Options *options, const Placement *placement, bool prints);

#endif
