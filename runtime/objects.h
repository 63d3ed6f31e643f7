// The objects behind tilert.h's handles.
//
// Locks are taken in this order: a stream's, the device's `tuning_lock`, a module's, the device's
// `lock`. A launch holds its stream's throughout, because its stages share the workspace.
#ifndef RUNTIME_OBJECTS_H
#define RUNTIME_OBJECTS_H

#include <pthread.h>

#include "runtime/backend.h"
#include "runtime/image.h"
#include "runtime/status.h"

typedef struct {
  void *memory;
  size_t bytes;
} Block;

// What the launches that run in one order share: those of a stream, or of one in a capture.
typedef struct Scratch {
  uint64_t id;
  pthread_t thread;  // in a capture: the per-thread stream has one handle for all threads
  Block workspace, counters;
  struct Scratch *next;
} Scratch;

// Where kernels report. Each part is allocated when a plan first asks for it.
typedef struct {
  atomic_uint *status;  // mapped, so that it is read without a copy
  void *log;
} Reports;

struct tilert_device {
  const Backend *backend;
  const Vendor *vendor;    // NULL on the host
  const char *kind;        // as `--device` and the manifest spell it; it may be compared by address
  bool is_timed;           // launches are worth tuning
  void *driver, *context;  // the back end's
  Comparer *compare;       // NULL if results are compared on the host
  uint64_t outer_cache_bytes;  // of a cache behind the one that `properties` has
  tilert_properties properties;
  struct Tracer *tracer;  // NULL unless TILERT_TRACE is set
  void *service_stream;   // prepares memory, outside any capture
  atomic_bool tunes;
  atomic_uint epoch;  // grows when launches that streams have prepared may no longer hold
  tilert_module *_Atomic linked;  // only ever gains a first element

  pthread_mutex_t tuning_lock;  // trials would disturb each other's times; guards the next three
  tilert_tuning tuning;         // `cache` is from `malloc`
  int64_t last_trial;           // nanoseconds
  bool has_blamed_cache;

  pthread_mutex_t lock;  // guards the rest
  tilert_module *modules;
  uint32_t next_site;
  Reports graph_reports;  // a graph may be replayed on any stream
  struct GraphMemory *graph_memory;
  struct Recording *recordings;  // the host's captures that have not ended
  uint64_t recording_count;
  char cache_problem[512];  // until a synchronisation reports it
  tilert_printer *printer;
  void *printer_user;
};

enum { PREPARED_SLOTS = 256 };

struct tilert_stream {
  tilert_device *device;
  void *native;
  bool owns_native;
  pthread_mutex_t lock;  // guards the rest
  Scratch *scratches;    // for each stream that the handle has stood for
  Scratch captured;      // for the latest capture; its graph owns the memory
  bool spoiled;          // a launch ended early, so counters may not be zero
  Reports reports;
  void *queue;
  Block lent;  // the application's workspace
  struct Prepared *prepared[PREPARED_SLOTS];
};

struct tilert_module {
  tilert_device *device;
  ModuleFile file;
  tilert_image image;
  Manifest manifest;
  uint32_t first_site;
  pthread_mutex_t lock;  // guards loading, and the kernels' choices
  void **units;          // the back end's
  const tilert_images *linked_images;
  tilert_module *next, *next_linked;
};

// The GPU that holds `address`, or else the CPU.
typedef struct {
  const char *kind;  // NULL for the CPU
  int ordinal;
  void *context;  // if the driver tells
} Place;

Place tilert_locate(const void *address);
int64_t tilert_nanoseconds(void);
tilert_status tilert_synchronize_defaults(void);
tilert_status tilert_wait(tilert_device *device, void *stream);
tilert_status tilert_find_capture(tilert_stream *stream, Capture *capture);
// Waits for the stream, and copies to the host.
tilert_status tilert_fetch(tilert_device *device, void *stream, void *to, const void *from,
                           size_t bytes);
tilert_status tilert_load_configuration(tilert_module *module, Configuration *configuration);

#endif
