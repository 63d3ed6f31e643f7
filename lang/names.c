#include "lang/names.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

enum { LONGEST_SUGGESTION = 40 };

static int *find_slot(const NameTable *table, const char *name) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char *at = name; *at; at++) hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
  for (hash ^= hash >> 32;; hash++) {
    int *slot = &table->slots[hash & (uint64_t)(table->slot_count - 1)];
    if (!*slot || same_name(table->entries.items[*slot - 1].name, name)) return slot;
  }
}

void *find_name(const NameTable *table, const char *name) {
  int position = table->slot_count ? *find_slot(table, name) : 0;
  return position ? table->entries.items[position - 1].value : NULL;
}

void bind_name(Arena *arena, NameTable *table, const char *name, void *value) {
  if (2 * table->entries.count >= table->slot_count) {
    table->slot_count = table->slot_count ? 2 * table->slot_count : 32;
    table->slots = NEW_ARRAY(arena, int, table->slot_count);
    for (int i = 0; i < table->entries.count; i++) {
      *find_slot(table, table->entries.items[i].name) = i + 1;
    }
  }
  int *slot = find_slot(table, name);
  if (!*slot) {
    APPEND(arena, table->entries, (NameEntry){.name = name});
    *slot = table->entries.count;
  }
  table->entries.items[*slot - 1].value = value;
}

static int smaller(int number, int other) { return number < other ? number : other; }

// Edits, with a swap of neighbours as one and a change of case as none.
static int edit_distance(const char *from, int from_size, const char *to, int to_size) {
  int cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
  for (int i = 0; i <= from_size; i++) {
    for (int j = 0; j <= to_size; j++) {
      cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      bool differs = tolower((unsigned char)from[i - 1]) != tolower((unsigned char)to[j - 1]);
      cost[i][j] =
          smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[from_size][to_size];
}

void consider_name(Suggestion *suggestion, const char *candidate) {
  int wanted_size = (int)strlen(suggestion->wanted), size = (int)strlen(candidate);
  if (wanted_size > LONGEST_SUGGESTION || size > LONGEST_SUGGESTION) return;
  int allowed = (wanted_size > size ? wanted_size : size) / 3;
  if (abs(size - wanted_size) > allowed || same_name(candidate, suggestion->wanted)) return;
  int distance = edit_distance(suggestion->wanted, wanted_size, candidate, size);
  if (distance > allowed || (suggestion->best && distance >= suggestion->distance)) return;
  suggestion->best = candidate;
  suggestion->distance = distance;
}

void consider_table(Suggestion *suggestion, const NameTable *table) {
  for (int i = 0; i < table->entries.count; i++) {
    if (table->entries.items[i].value) consider_name(suggestion, table->entries.items[i].name);
  }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion) {
  return suggestion->best ? arena_format(arena, "; did you mean '%s'?", suggestion->best) : "";
}
