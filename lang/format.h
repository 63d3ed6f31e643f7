// The one standard format. It keeps every comment, and formatting its result changes nothing.
#ifndef LANG_FORMAT_H
#define LANG_FORMAT_H

#include "lang/diagnostics.h"

// Needs only that the source parses; imports are not read. NULL once an error is reported.
const char *format_source(Arena *arena, Diagnostics *diagnostics, const Source *source);

#endif
