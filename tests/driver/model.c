#include "tests/driver/model.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tolerance.h"

enum { MAX_STREAMS = 128, MAX_FUNCTIONS = 256, MAX_DEPTH = 8, OWN_CONTEXT = 2, FIRST_AMD = 3 };

typedef struct Allocation {
  char *memory;
  size_t bytes;
  CudaContext owner;
  struct Allocation *next;
} Allocation;

#define DEFAULTS                                                                             \
  {                                                                                          \
    .device_count = 2, .capability = 90, .amd_count = 2, .amd_arches = {"gfx90a", "gfx90a"}, \
    .memory_bytes = 1 << 30                                                                  \
  }

StandIn stand_in = DEFAULTS;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[] = {{.device = 0},
                                     {.device = 1},
                                     [OWN_CONTEXT] = {.device = 1},
                                     [FIRST_AMD] = {.device = 0, .is_amd = true},
                                     {.device = 1, .is_amd = true}};
static struct DriverStream streams[MAX_STREAMS];
static Allocation *allocations;
static size_t bytes_in_use;
static unsigned long long last_id;
static struct {
  const char *function;
  long count;
} calls[MAX_FUNCTIONS];

static _Thread_local CudaContext context_stack[MAX_DEPTH];
static _Thread_local int context_depth;
static _Thread_local GpuEnum capture_mode;
static _Thread_local struct DriverStream per_thread_stream;

void stand_in_reset(void) {
  stand_in = (StandIn)DEFAULTS;
  memset(calls, 0, sizeof calls);
}

// By the name's address, so that counting costs less than the real driver's cheapest call.
static long *call_count(const char *function) {
  size_t i = (uintptr_t)function / 4 % MAX_FUNCTIONS;
  while (calls[i].function && calls[i].function != function) i = (i + 1) % MAX_FUNCTIONS;
  calls[i].function = function;
  return &calls[i].count;
}

long stand_in_calls(const char *function) {
  for (int i = 0; i < MAX_FUNCTIONS; i++) {
    if (calls[i].function && strcmp(calls[i].function, function) == 0) return calls[i].count;
  }
  return 0;
}

int visible_devices(const char *variable, int count) {
  const char *list = getenv(variable);
  return list && !*list ? 0 : count;
}

GpuResult count_object(int change) {
  stand_in.live_objects += change;
  return 0;
}

GpuResult mistake(const char *what, GpuResult result) {
  if (!stand_in.mistake) fprintf(stderr, "stand-in driver: %s\n", stand_in.mistake = what);
  return result;
}

GpuResult ruin_capture(GpuStream stream, const char *why) {
  stream->capture->is_ruined = true;
  return mistake(why, CAPTURE_UNSUPPORTED);
}

GpuResult begin_call(const char *function, unsigned traits) {
  pthread_mutex_lock(&lock);
  ++*call_count(function);
  if (!(traits & NEVER_FAILS) && stand_in.failing_call > 0 && --stand_in.failing_call == 0)
    return UNKNOWN_ERROR;
  if (traits & NEEDS_CONTEXT && !current_context())
    return mistake("no context is current", INVALID_CONTEXT);
  if (!(traits & UNSAFE_IN_CAPTURE) || capture_mode == DRIVER_RELAXED_CAPTURE) return 0;
  for (int i = 0; i < MAX_STREAMS; i++) {
    if (streams[i].capture) return ruin_capture(&streams[i], function);
  }
  return 0;
}

GpuResult end_call(GpuResult result) {
  pthread_mutex_unlock(&lock);
  return result;
}

CudaContext primary_context(int device) { return &contexts[device]; }
CudaContext amd_context(int device) { return &contexts[FIRST_AMD + device]; }
CudaContext stand_in_own_context(void) { return &contexts[OWN_CONTEXT]; }
CudaContext current_context(void) {
  return context_depth ? context_stack[context_depth - 1] : NULL;
}
void push_context(CudaContext context) { context_stack[context_depth++] = context; }
CudaContext pop_context(void) { return context_depth ? context_stack[--context_depth] : NULL; }

GpuEnum exchange_capture_mode(GpuEnum mode) {
  GpuEnum before = capture_mode;
  capture_mode = mode;
  return before;
}

static GpuStream bring_to_life(GpuStream stream) {
  if (!stream->id) *stream = (struct DriverStream){.id = ++last_id, .context = current_context()};
  return stream;
}

GpuStream create_stream(void) {
  GpuStream stream = streams;
  while (stream->id) stream++;
  return bring_to_life(stream);
}

GpuStream find_stream(GpuStream handle) {
  if (!handle) return bring_to_life(&current_context()->legacy_stream);
  if (handle == STAND_IN_PER_THREAD) return bring_to_life(&per_thread_stream);
  return handle->id && handle->context == current_context() ? handle : NULL;
}

static Work *append_work(Queue *queue, const Work *work, size_t payload_bytes) {
  Work *queued = malloc(sizeof *work + payload_bytes);
  *queued = *work;
  queued->next = NULL;
  queued->payload_bytes = payload_bytes;
  *(queue->last ? &queue->last->next : &queue->first) = queued;
  return queue->last = queued;
}

Work *queue_work(GpuStream stream, const Work *work, size_t payload_bytes) {
  return append_work(stream->capture ? &stream->capture->nodes : &stream->pending, work,
                     payload_bytes);
}

void copy_queue(Queue *to, const Queue *from) {
  for (const Work *work = from->first; work; work = work->next) {
    memcpy(append_work(to, work, work->payload_bytes)->payload, work->payload, work->payload_bytes);
  }
}

static void compare_elements(const Comparison *comparison) {
  uint64_t *verdict = (uint64_t *)(uintptr_t)comparison->verdict,
           bytes = comparison->encoding.bytes;
  bool is_device;
  if (!is_valid_range((void *)(uintptr_t)comparison->got, comparison->size + 7, &is_device) ||
      !is_valid_range((void *)(uintptr_t)comparison->want, comparison->size + 7, &is_device)) {
    mistake("a comparison may read past its allocation", INVALID_VALUE);
  }
  for (uint64_t at = 0; at < comparison->size && *verdict < comparison->size - at; at += bytes) {
    uint64_t got = 0, want = 0;
    memcpy(&got, (void *)(uintptr_t)(comparison->got + at), bytes);
    memcpy(&want, (void *)(uintptr_t)(comparison->want + at), bytes);
    if (!tilert_agrees(comparison, got, want)) *verdict = comparison->size - at;
  }
}

static void do_work(GpuStream stream, const Work *work) {
  if (work->event) {
    work->event->has_happened = true;
    work->event->microseconds = stream->microseconds;
    return;
  }
  bool evicts = work->function && strcmp(work->function->symbol, "tilert_evict") == 0;
  if (!work->function && work->from) {
    memmove(work->to, work->from, work->bytes);
  } else if (!work->function) {
    memset(work->to, work->filler, work->bytes);
    evicts = work->bytes >= 1 << 20;
    if (work->bytes > stand_in.largest_fill) stand_in.largest_fill = work->bytes;
  } else if (strcmp(work->function->symbol, "tilert_compare") == 0) {
    compare_elements((const Comparison *)work->payload);
  } else if (evicts || !stand_in.kernel) {
    stream->microseconds += 50;
    if (evicts && stand_in.on_eviction) stand_in.on_eviction();
  } else {
    stream->microseconds += stand_in.kernel(
        &(StandInLaunch){work->function->symbol, work->blocks, work->threads, work->payload,
                         work->function->parameter_count, stream->is_cache_cold});
  }
  stream->is_cache_cold = evicts;
}

void discard_queue(Queue *queue) {
  for (Work *work = queue->first, *next; work; work = next) {
    next = work->next;
    free(work);
  }
  *queue = (Queue){0};
}

void drain_stream(GpuStream stream) {
  for (const Work *work = stream->pending.first; work; work = work->next) do_work(stream, work);
  discard_queue(&stream->pending);
}

void drain_device(void) {
  for (int i = 0; i < MAX_STREAMS; i++) drain_stream(&streams[i]);
  for (int i = 0; i <= FIRST_AMD + 1; i++) drain_stream(&contexts[i].legacy_stream);
}

GpuResult allocate_memory(size_t bytes, bool is_pinned, void **memory) {
  if (bytes == 0) return mistake("an allocation of no bytes", INVALID_VALUE);
  if (bytes + bytes_in_use > stand_in.memory_bytes) return DRIVER_OUT_OF_MEMORY;
  if (posix_memalign(memory, 256, bytes) != 0) return DRIVER_OUT_OF_MEMORY;
  memset(*memory, 0x5a, bytes < 1 << 20 ? bytes : 1 << 20);
  Allocation *allocation = malloc(sizeof *allocation);
  *allocation = (Allocation){*memory, bytes, is_pinned ? NULL : current_context(), allocations};
  allocations = allocation;
  bytes_in_use += bytes;
  stand_in.live_objects++;
  return 0;
}

// As the real one does, it first waits for the device.
GpuResult free_memory(void *memory) {
  drain_device();
  Allocation **link = &allocations;
  while (*link && (*link)->memory != memory) link = &(*link)->next;
  Allocation *allocation = *link;
  if (!allocation) return mistake("freeing what is not allocated", INVALID_VALUE);
  *link = allocation->next;
  bytes_in_use -= allocation->bytes;
  stand_in.live_objects--;
  free(memory);
  free(allocation);
  return 0;
}

static const Allocation *allocation_at(const void *memory) {
  const Allocation *found = allocations;
  while (found && (uintptr_t)memory - (uintptr_t)found->memory >= found->bytes) found = found->next;
  return found;
}

CudaContext owner_of_memory(const void *memory) {
  const Allocation *allocation = allocation_at(memory);
  return allocation ? allocation->owner : NULL;
}

bool is_pinned_memory(const void *memory) {
  const Allocation *allocation = allocation_at(memory);
  return allocation && !allocation->owner;
}

bool is_valid_range(const void *memory, size_t bytes, bool *is_device) {
  for (const Allocation *allocation = allocations; allocation; allocation = allocation->next) {
    size_t offset = (uintptr_t)memory - (uintptr_t)allocation->memory;
    *is_device = offset < allocation->bytes;
    if (*is_device) return bytes <= allocation->bytes - offset;
  }
  *is_device = false;
  return true;
}

void stand_in_begin_capture(GpuStream stream) {
  stream->capture = calloc(1, sizeof *stream->capture);
  stream->capture->id = ++last_id;
}

GpuGraph stand_in_end_capture(GpuStream stream) {
  GpuGraph graph = stream->capture;
  for (int i = 0; i < MAX_STREAMS; i++) {
    if (streams[i].capture == graph) streams[i].capture = NULL;  // those that joined it
  }
  stream->capture = NULL;
  if (!graph->is_ruined) return graph;
  stand_in_destroy_graph(graph);
  return NULL;
}

int stand_in_node_count(GpuGraph graph) {
  int count = 0;
  for (const Work *node = graph->nodes.first; node; node = node->next) count++;
  return count;
}

void stand_in_replay(GpuGraph graph) {
  struct DriverStream stream = {0};
  for (const Work *node = graph->nodes.first; node; node = node->next) do_work(&stream, node);
}

void stand_in_destroy_graph(GpuGraph graph) {
  for (GpuUserObject object = graph->objects, next; object; object = next) {
    next = object->next;
    object->destroy(object->user);
    free(object);
  }
  for (GpuNode node = graph->children, next; node; node = next) {
    next = node->next;
    discard_queue(&node->work);
    free(node);
  }
  discard_queue(&graph->nodes);
  free(graph);
}
