// Compares what trials wrote with what the first configuration wrote: every element, on the device
// where it can.
#ifndef RUNTIME_AGREEMENT_H
#define RUNTIME_AGREEMENT_H

#include "runtime/trials.h"

tilert_status tilert_expect_results(Trials *trials);  // those of the latest trial
// A difference is TILERT_FAULT, with a message.
tilert_status tilert_check_results(const Trials *trials);

#endif
