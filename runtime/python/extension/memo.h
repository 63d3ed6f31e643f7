// Remembers what `tilert_bind` gave for a kernel's recent calls. One that differs from such a call
// only in its addresses, and in scalars that decide nothing, takes that binding with those changed.
#ifndef EXTENSION_MEMO_H
#define EXTENSION_MEMO_H

#include "runtime/python/extension/call.h"

enum { MEMO_ENTRIES = 64 };

// For one kernel of one loaded module.
typedef struct {
  uint64_t hashes[MEMO_ENTRIES];
  struct Entry *entries[MEMO_ENTRIES];
  unsigned next;  // to be replaced
} Memo;

bool bind_call(Memo *memo, const tilert_module *module, const Call *call, tilert_binding *binding);
void release_memo(Memo *memo);

#endif
