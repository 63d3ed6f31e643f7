// Where a stage is in its source, from the manifest's `outline` records: see docs/manifest.md.
#ifndef RUNTIME_TILERUN_PROFILE_OUTLINE_H
#define RUNTIME_TILERUN_PROFILE_OUTLINE_H

#include "runtime/objects.h"

typedef enum {
  MARK_GRID,  // the innermost
  MARK_SPLIT,
  MARK_WALK,
  MARK_SERIAL,
  MARK_CHAIN,
  MARK_AXIS,
  MARK_ARRAY,
  MARK_COUNT,
} MarkKind;

typedef struct {
  char name[64];  // empty if the stage has no such mark
  int line;
  long long number;
} SourceMark;

// The access that seems to waste most sectors.
typedef struct {
  SourceMark across, gather, along;
} Suspect;

typedef struct {
  char place[288];  // FILE:LINE; empty for a module that has no outlines
  SourceMark marks[MARK_COUNT];
  Suspect load, store;
} Outline;

Outline find_outline(const char *manifest, const char *symbol);

#endif
