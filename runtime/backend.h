// What differs between kinds of device. Checks, plans and tuning sit above this table.
//
// Every function works whatever context the calling thread has current, and none spoils a graph
// capture unless it is given the capturing stream.
#ifndef RUNTIME_BACKEND_H
#define RUNTIME_BACKEND_H

#include "runtime/manifest.h"
#include "runtime/tolerance.h"

typedef enum {
  MEMORY_DEVICE,
  MEMORY_MAPPED,  // the host's, which the device reaches at the same address
  MEMORY_MANAGED,
} MemoryKind;

// Who a stream's work is being recorded for.
typedef struct {
  void *graph;  // NULL if it runs at once
  uint64_t id;
} Capture;

typedef struct {
  void *part;  // what a capture gave
  int *after, after_count;
} GraphNode;

typedef struct Vendor Vendor;

// Queues a kernel that compares two results. Callers hold the tuning lock.
typedef tilert_status Comparer(tilert_device *device, void *stream, Comparison *comparison);

typedef struct {
  // Fills in `properties`, `driver` and `is_timed`. `variant` is what follows the colon, or NULL.
  // `close` follows even a failure.
  tilert_status (*open)(tilert_device *device, const char *variant, void *context);
  void (*close)(tilert_device *device);

  // How well an image of this back end suits the device; 0, with a message, if it cannot run.
  int (*rate)(const tilert_device *device, const tilert_image *image, const Manifest *manifest);
  // Gives each of the configuration's stages its `function`.
  tilert_status (*load)(tilert_module *module, Configuration *configuration);
  void (*unload)(tilert_module *module);

  tilert_status (*allocate)(tilert_device *device, MemoryKind kind, size_t bytes, void **memory);
  void (*release)(tilert_device *device, MemoryKind kind, void *memory);

  // `stream` is the driver's own handle. `arguments` has room for one more. An `early` stage
  // may start before the work ahead of it has ended.
  tilert_status (*launch)(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                          uint64_t *arguments, bool early);
  tilert_status (*copy)(tilert_device *device, void *stream, void *to, const void *from,
                        size_t bytes);
  tilert_status (*zero)(tilert_device *device, void *stream, void *memory, size_t bytes);

  tilert_status (*create_stream)(tilert_device *device, void **stream);
  void (*destroy_stream)(tilert_device *device, void *stream);

  // An event is read once it has happened.
  tilert_status (*create_event)(tilert_device *device, void **event);
  void (*destroy_event)(tilert_device *device, void *event);
  tilert_status (*record)(tilert_device *device, void *stream, void *event);
  tilert_status (*follow)(tilert_device *device, void *stream, void *event);
  tilert_status (*elapsed)(tilert_device *device, void *start, void *stop, double *microseconds);

  tilert_status (*find_capture)(tilert_device *device, void *stream, Capture *capture);
  // Calls `ended` from any thread once the graph and its copies are gone, or at once on failure.
  // Where the driver cannot tell, it does so when the device closes.
  tilert_status (*watch_graph)(tilert_device *device, void *graph, void (*ended)(void *user),
                               void *user);
  tilert_status (*begin_capture)(tilert_device *device, void *stream);
  tilert_status (*end_capture)(tilert_device *device, void *stream, void **part);
  void (*destroy_part)(tilert_device *device, void *part);
  // It may leave something in `executable`, which starts as NULL, for later calls on these nodes.
  tilert_status (*run_graph)(tilert_device *device, void *stream, const GraphNode *nodes, int count,
                             void **executable);

  // The rest are NULL on the host.
  void (*destroy_executable)(tilert_device *device, void *executable);
  tilert_status (*enable_peer)(tilert_device *device, tilert_device *peer);
  tilert_status (*prefetch)(tilert_device *device, void *stream, const void *memory, size_t bytes,
                            bool to_host);
  tilert_status (*occupancy)(tilert_device *device, const Stage *stage,
                             tilert_occupancy *occupancy);
  tilert_status (*wait)(tilert_device *device, void *stream);
  tilert_status (*wait_event)(tilert_device *device, void *event);
  // A number that no other stream has had, though it may have had this handle.
  tilert_status (*identify)(tilert_device *device, void *stream, uint64_t *id);
  // Sweeps zeroed memory, a multiple of 1 MiB, to push all else out of the device's cache. Callers
  // hold the tuning lock.
  tilert_status (*evict)(tilert_device *device, void *stream, void *memory, size_t bytes);
} Backend;

extern const Backend tilert_gpu_backend, tilert_host_backend;

#endif
