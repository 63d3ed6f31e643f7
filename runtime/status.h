// Failure is a status, and a message that belongs to the calling thread.
#ifndef RUNTIME_STATUS_H
#define RUNTIME_STATUS_H

#include "runtime/tilert.h"

#define FORMATS __attribute__((format(printf, 1, 2)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

void tilert_set_message(const char *format, ...) FORMATS;
void tilert_append_message(const char *format, ...) FORMATS;
void tilert_prefix_message(const char *format, ...) FORMATS;
void tilert_blame_host_memory(void);

#define FAIL(status, ...) (tilert_set_message(__VA_ARGS__), (status))
#define REFUSE(...) FAIL(TILERT_REFUSED, __VA_ARGS__)
#define NO_HOST_MEMORY() (tilert_blame_host_memory(), TILERT_OUT_OF_MEMORY)

#define TRY(call)                         \
  do {                                    \
    tilert_status tried = (call);         \
    if (tried != TILERT_OK) return tried; \
  } while (0)

#endif
