// The file that TILERT_TRACE names: a JSON array of events, in the Trace Event Format.
//
// Events gather in memory. Each flush writes them over the array's closing bracket and closes it
// again, so the file is whole however the process ends. Processes that run at once share the file.
#ifndef RUNTIME_TRACE_FILE_H
#define RUNTIME_TRACE_FILE_H

#include "runtime/text.h"

enum { THIS_THREAD = 0 };  // in place of a row's number

// Only the process's first call opens a file, and empties it unless another process is using it.
tilert_status tilert_open_trace_file(const char *path);
void tilert_flush_trace_file(void);

// An event's description is its category, its name and the start of its arguments. More may be
// added, each followed by a comma.
Text tilert_describe_event(const char *category, const char *name);
void tilert_add_text(Text *description, const char *key, const char *value);
void tilert_add_number(Text *description, const char *key, int64_t value);

// Times are those of `tilert_nanoseconds`. An arrow leads from the slice whose `arrow` is negative
// to the one that has its opposite; 0 is none.
void tilert_write_slice(const Text *description, int row, int64_t start, int64_t end, int arrow);
void tilert_name_row(int row, const char *name);

#endif
