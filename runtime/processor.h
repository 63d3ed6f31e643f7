// What this machine's processor is, and which of LLVM's features it has.
#ifndef RUNTIME_PROCESSOR_H
#define RUNTIME_PROCESSOR_H

#include "runtime/tilert.h"

const char *tilert_processor_family(void);  // "x86-64" or "aarch64"
void tilert_describe_processor(char *text, size_t size);
bool tilert_lacks_feature(const char *name);  // true also of one that is not known here

#endif
