#include "runtime/tilerun/profile/outline.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/fields.h"
#include "runtime/tilerun/errors.h"

static void keep_mark(Outline *outline, const char *kind, const SourceMark *mark) {
  static const char *const kinds[MARK_COUNT] = {"grid",  "split", "walk", "serial",
                                                "chain", "axis",  "array"};
  for (int i = 0; i < MARK_COUNT; i++) {
    if (strcmp(kind, kinds[i]) == 0) outline->marks[i] = *mark;
  }
  Suspect *suspect = mark->number ? &outline->store : &outline->load;
  if (strcmp(kind, "across") == 0) suspect->across = *mark;
  if (strcmp(kind, "gather") == 0) suspect->gather = *mark;
  if (strcmp(kind, "along") == 0) suspect->along = *mark;
}

static void read_outline(Fields *fields, Outline *outline) {
  const char *file = tilert_take_text(fields);
  snprintf(outline->place, sizeof outline->place, "%s:%d", file,
           (int)tilert_take_number(fields, 0, INT_MAX));
  while (!fields->error && tilert_has_field(fields)) {
    const char *kind = tilert_take_field(fields);
    SourceMark mark;
    snprintf(mark.name, sizeof mark.name, "%s", tilert_take_text(fields));
    mark.line = (int)tilert_take_number(fields, 0, INT_MAX);
    mark.number = tilert_take_number(fields, INT64_MIN, INT64_MAX);
    keep_mark(outline, kind, &mark);
  }
  if (fields->error) *outline = (Outline){0};
}

Outline find_outline(const char *manifest, const char *symbol) {
  char *copy = format_text("%s", manifest);
  Fields fields = {.next_line = copy};
  Outline outline = {0};
  for (bool is_within = false; tilert_next_line(&fields); tilert_take_rest(&fields)) {
    if (tilert_take_word(&fields, "stage")) {
      if (is_within) break;
      tilert_take_field(&fields);
      is_within = strcmp(tilert_take_text(&fields), symbol) == 0;
    } else if (is_within && tilert_take_word(&fields, "outline")) {
      read_outline(&fields, &outline);
    }
  }
  free(copy);
  return outline;
}
