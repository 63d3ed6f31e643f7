// What the timing programs share.
#ifndef TESTS_OVERHEAD_COMMON_H
#define TESTS_OVERHEAD_COMMON_H

#include <dlfcn.h>

#include "examples/applications/common.h"
#include "tests/driver/stand_in.h"

static inline void *driver_symbol(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) puts(dlerror()), exit(EXIT_FAILURE);
  return dlsym(library, name);
}

#define FROM_DRIVER(name) ((__typeof__(name) *)driver_symbol(#name))

#endif
