// What kernels tell the host: a fault's site in the status word, and records of `print` and
// `spawn`.
#ifndef RUNTIME_REPORTS_H
#define RUNTIME_REPORTS_H

#include "runtime/objects.h"

enum { LOG_WORDS = 1 << 21, QUEUE_WORDS = 1 << 22 };

// The contents of a record buffer.
typedef struct {
  uint64_t *words;  // from `malloc`
  size_t count, next;
  bool overflowed;
} Records;

// The spare words follow the records.
tilert_status tilert_create_buffer(tilert_device *device, uint64_t capacity, uint64_t spare,
                                   void **buffer);
// Waits for the stream, and empties the buffer into `records`.
tilert_status tilert_take_records(tilert_device *device, void *stream, void *buffer,
                                  Records *records);
// Steps to the next record, if it is whole and of that kind of site of `module`, or of any module
// if that is NULL, in which case the caller holds the device's lock.
const Site *tilert_next_record(const tilert_device *device, const tilert_module *module,
                               SiteKind kind, Records *records, const uint64_t **values);

// Allocates those of `reports` that a plan with these `contexts` needs.
tilert_status tilert_prepare_reports(tilert_device *device, Reports *reports, unsigned contexts);
void tilert_free_reports(tilert_device *device, Reports *reports);
bool tilert_has_fault(const Reports *reports);
tilert_status tilert_fail_at(const Site *site);  // a fault, or a spawn that found no room
// Clears the fault, if there is one, and returns it.
tilert_status tilert_take_fault(tilert_device *device, Reports *reports);
// Prints the lines and takes the fault of an idle stream, and of graphs.
tilert_status tilert_collect_reports(tilert_stream *stream);

#endif
