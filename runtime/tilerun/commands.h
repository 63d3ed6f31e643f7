// Each returns the exit status.
#ifndef RUNTIME_TILERUN_COMMANDS_H
#define RUNTIME_TILERUN_COMMANDS_H

#include "runtime/tilerun/options.h"

int run_command(const Options *options);
int check_command(const Options *options);
int bench_command(const Options *options);
int tune_command(const Options *options);
int profile_command(const Options *options);
int list_metrics_command(const Options *options);  // `profile --list`

#endif
