#include "runtime/scratch.h"

#include <stdlib.h>

enum { SMALLEST_BLOCK = 1 << 16 };

typedef struct GraphMemory {
  Block block;
  atomic_int holders;  // the device, and a graph; the last to let go frees this record
  struct GraphMemory *next;
} GraphMemory;

// The driver calls this where none of its functions may be called, so the device frees the block
// later.
static void let_go(void *user) {
  GraphMemory *memory = user;
  if (atomic_fetch_sub(&memory->holders, 1) == 1) free(memory);
}

// Claims the block of a graph that is gone, because freeing would wait for the whole device.
static GraphMemory *reuse_graph_memory(tilert_device *device, size_t bytes) {
  pthread_mutex_lock(&device->lock);
  GraphMemory *memory = device->graph_memory;
  while (memory && (memory->block.bytes < bytes || atomic_load(&memory->holders) > 1)) {
    memory = memory->next;
  }
  if (memory) atomic_store(&memory->holders, 2);
  pthread_mutex_unlock(&device->lock);
  return memory;
}

static tilert_status add_graph_memory(tilert_device *device, size_t bytes, GraphMemory **result) {
  GraphMemory *memory = calloc(1, sizeof *memory);
  if (!memory) return NO_HOST_MEMORY();
  tilert_status status = tilert_allocate(device, bytes, &memory->block.memory);
  if (status != TILERT_OK) {
    free(memory);
    return status;
  }
  memory->block.bytes = bytes;
  atomic_init(&memory->holders, 2);
  pthread_mutex_lock(&device->lock);
  memory->next = device->graph_memory;
  device->graph_memory = *result = memory;
  pthread_mutex_unlock(&device->lock);
  return TILERT_OK;
}

// The block that it replaces stays with the graph, whose earlier nodes use it.
static tilert_status replace_for_graph(tilert_device *device, void *graph, size_t bytes,
                                       Block *block) {
  *block = (Block){0};
  GraphMemory *memory = reuse_graph_memory(device, bytes);
  if (!memory) TRY(add_graph_memory(device, bytes, &memory));
  TRY(device->backend->watch_graph(device, graph, let_go, memory));
  *block = memory->block;
  return TILERT_OK;
}

static tilert_status replace_for_stream(tilert_stream *stream, size_t bytes, Block *block) {
  if (block->memory) TRY(tilert_wait(stream->device, stream->native));
  tilert_free(stream->device, block->memory);
  *block = (Block){0};
  TRY(tilert_allocate(stream->device, bytes, &block->memory));
  block->bytes = bytes;
  return TILERT_OK;
}

static tilert_status grow_block(tilert_stream *stream, const Capture *capture, size_t bytes,
                                Block *block) {
  // Room to spare, so that a slowly growing shape does not allocate on every launch.
  size_t half_again = block->bytes + block->bytes / 2;
  if (bytes < half_again) bytes = half_again;
  if (bytes < SMALLEST_BLOCK) bytes = SMALLEST_BLOCK;
  if (capture->graph) return replace_for_graph(stream->device, capture->graph, bytes, block);
  return replace_for_stream(stream, bytes, block);
}

static tilert_status grow_counters(tilert_stream *stream, const Capture *capture, size_t bytes,
                                   Block *counters) {
  tilert_device *device = stream->device;
  TRY(grow_block(stream, capture, bytes, counters));
  size_t size = counters->bytes;
  counters->bytes = 0;  // unusable until they are zero
  TRY(device->backend->zero(device, device->service_stream, counters->memory, size));
  TRY(tilert_wait(device, device->service_stream));
  counters->bytes = size;
  return TILERT_OK;
}

static tilert_status find_scratch(tilert_stream *stream, const Capture *capture, Scratch **result) {
  if (capture->graph) {
    Scratch *captured = *result = &stream->captured;
    if (captured->id != capture->id || captured->thread != pthread_self()) {
      *captured = (Scratch){.id = capture->id, .thread = pthread_self()};
    }
    return TILERT_OK;
  }
  const Backend *backend = stream->device->backend;
  uint64_t id = 0;
  if (backend->identify && !stream->owns_native)
    TRY(backend->identify(stream->device, stream->native, &id));
  for (*result = stream->scratches; *result; *result = (*result)->next) {
    if ((*result)->id == id) return TILERT_OK;
  }
  *result = calloc(1, sizeof **result);
  if (!*result) return NO_HOST_MEMORY();
  **result = (Scratch){.id = id, .next = stream->scratches};
  stream->scratches = *result;
  return TILERT_OK;
}

// Counters of no size are replaced at their next use.
static void distrust_counters(tilert_stream *stream) {
  for (Scratch *scratch = stream->scratches; scratch; scratch = scratch->next) {
    scratch->counters.bytes = 0;
  }
  stream->captured.counters.bytes = 0;
  stream->spoiled = false;
}

tilert_status tilert_reserve(tilert_stream *stream, const Capture *capture, size_t workspace_bytes,
                             size_t counter_bytes, const Scratch **scratch) {
  if (stream->spoiled) distrust_counters(stream);
  Scratch *found;
  TRY(find_scratch(stream, capture, &found));
  *scratch = found;
  if (found->workspace.bytes < workspace_bytes) {
    TRY(grow_block(stream, capture, workspace_bytes, &found->workspace));
  }
  if (found->counters.bytes >= counter_bytes) return TILERT_OK;
  return grow_counters(stream, capture, counter_bytes, &found->counters);
}

void tilert_free_scratches(tilert_stream *stream) {
  while (stream->scratches) {
    Scratch *scratch = stream->scratches;
    stream->scratches = scratch->next;
    tilert_free(stream->device, scratch->workspace.memory);
    tilert_free(stream->device, scratch->counters.memory);
    free(scratch);
  }
}

static void release_graph_memory(tilert_device *device, int most_holders) {
  pthread_mutex_lock(&device->lock);
  for (GraphMemory **link = &device->graph_memory; *link;) {
    GraphMemory *memory = *link;
    if (atomic_load(&memory->holders) > most_holders) {
      link = &memory->next;
      continue;
    }
    *link = memory->next;
    tilert_free(device, memory->block.memory);
    let_go(memory);
  }
  pthread_mutex_unlock(&device->lock);
}

void tilert_collect_graph_memory(tilert_device *device) { release_graph_memory(device, 1); }
void tilert_free_graph_memory(tilert_device *device) { release_graph_memory(device, 2); }
