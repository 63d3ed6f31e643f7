// Tables keyed by name, and the search for what a misspelt name meant.
#ifndef LANG_NAMES_H
#define LANG_NAMES_H

#include <stdbool.h>
#include <string.h>

#include "lang/arena.h"

static inline bool same_name(const char *name, const char *other) {
  return strcmp(name, other) == 0;
}

typedef struct {
  const char *name;
  void *value;
} NameEntry;

// All zeros is the empty table, and a missing entry is NULL. Names are not copied.
typedef struct {
  LIST(NameEntry) entries;  // in order of first insertion
  int *slots;               // positions in `entries`, from 1
  int slot_count;
} NameTable;

void *find_name(const NameTable *table, const char *name);
void bind_name(Arena *arena, NameTable *table, const char *name, void *value);

// Start with `{.wanted = name}`, and offer each candidate.
typedef struct {
  const char *wanted, *best;
  int distance;
} Suggestion;

void consider_name(Suggestion *suggestion, const char *candidate);
void consider_table(Suggestion *suggestion, const NameTable *table);
const char *suggestion_text(Arena *arena,
                            const Suggestion *suggestion);  // "; did you mean…", or ""

#endif
