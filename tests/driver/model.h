// The stand-in's contexts, streams, graphs and memory. One lock guards them all.
#ifndef TESTS_DRIVER_MODEL_H
#define TESTS_DRIVER_MODEL_H

#include "tests/driver/stand_in.h"

enum {
  INVALID_VALUE = 1,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  OUT_OF_RESOURCES = 701,
  CAPTURE_UNSUPPORTED = 900,
  UNKNOWN_ERROR = 999,
};

struct DriverEvent {
  bool has_happened;
  double microseconds;
  GpuStream stream;  // where it was last recorded
};

struct DriverFunction {
  char symbol[256];
  int parameter_count;
  size_t parameter_bytes;  // of each
  size_t shared_bytes;     // that a launch may ask for
  CudaContext context;
  GpuFunction next;
};

struct DriverModule {
  char *text;
  GpuFunction functions;
};

struct DriverUserObject {
  void *user;
  void (*destroy)(void *user);
  GpuUserObject next;
};

// A launch, an event to record, a copy, or else a fill.
typedef struct Work {
  struct Work *next;
  GpuFunction function;
  unsigned blocks, threads;
  GpuEvent event;
  void *to;
  const void *from;
  size_t bytes, payload_bytes;
  unsigned char filler;
  uint64_t payload[];  // a launch's arguments, or what a copy read from the host
} Work;

typedef struct {
  Work *first, *last;
} Queue;

struct DriverGraph {
  uint64_t id;
  bool is_ruined;
  Queue nodes;
  GpuUserObject objects;
  GpuNode children;  // the latest first
};

struct DriverNode {
  Queue work;
  GpuNode next, after[8];
  size_t after_count;
  bool is_placed;
};

struct DriverExecutable {
  Queue work;
};

struct DriverStream {
  unsigned long long id;  // 0 while it does not exist
  CudaContext context;
  Queue pending;
  double microseconds;
  bool is_cache_cold;
  GpuGraph capture;
};

struct CUctx_st {
  int device;
  bool is_amd, has_peer;
  struct DriverStream legacy_stream;
};

// What a function asks of its caller.
enum { NEEDS_CONTEXT = 1, UNSAFE_IN_CAPTURE = 2, NEVER_FAILS = 4 };

GpuResult begin_call(const char *function, unsigned traits);  // takes the lock
GpuResult end_call(GpuResult result);
GpuResult mistake(const char *what, GpuResult result);

// Counts the call and checks `traits`; then evaluates `result` under the lock, and returns it.
#define SERVE(traits, result)                         \
  GpuResult refusal = begin_call(__func__, (traits)); \
  return end_call(refusal ? refusal : (result))

// The same, where `result` uses `stream`, the one that `handle` stands for.
#define SERVE_STREAM(traits, handle, result) \
  GpuStream stream;                          \
  SERVE(NEEDS_CONTEXT | (traits),            \
        (stream = find_stream(handle))       \
            ? (result)                       \
            : mistake("a stream of no or another context", INVALID_HANDLE))

CudaContext primary_context(int device);
CudaContext amd_context(int device);
CudaContext current_context(void);
int visible_devices(const char *variable, int count);  // none if it is set and empty
GpuResult count_object(int change);
void push_context(CudaContext context);
CudaContext pop_context(void);
GpuEnum exchange_capture_mode(GpuEnum mode);

GpuStream create_stream(void);
GpuStream find_stream(GpuStream handle);  // NULL if it is not of the current context
Work *queue_work(GpuStream stream, const Work *work, size_t payload_bytes);
void copy_queue(Queue *to, const Queue *from);
void discard_queue(Queue *queue);
void drain_stream(GpuStream stream);
void drain_device(void);
GpuResult ruin_capture(GpuStream stream, const char *why);

GpuResult allocate_memory(size_t bytes, bool is_pinned, void **memory);
CudaContext owner_of_memory(const void *memory);  // NULL for the host's, pinned or not
bool is_pinned_memory(const void *memory);
GpuResult free_memory(void *memory);
// Sets `is_device`. False if the range starts in an allocation and leaves it.
bool is_valid_range(const void *memory, size_t bytes, bool *is_device);

#endif
