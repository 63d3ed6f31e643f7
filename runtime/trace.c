#include "runtime/trace.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/trace_file.h"

enum {
  MOST_UNREAD = 2048,              // spans of one stream; the driver would not queue so many either
  ANCHOR_NANOSECONDS = 100000000,  // over longer the clocks drift, and elapsed times are floats
};

typedef struct {
  void *event;
  int64_t nanoseconds;
} Anchor;

// One piece of work on a stream.
typedef struct Span {
  struct Track *track;
  Text description;
  int64_t asked;  // when
  int arrow;
  void *start, *stop;  // events
  Anchor anchor;       // for this span and those after it; or none
  struct Span *next;
} Span;

// A stream's row in the trace.
typedef struct Track {
  tilert_device *device;
  void *stream;
  uint64_t id;
  int row;
  struct Track *next;
  pthread_mutex_t lock;  // held from a span's start to its stop; guards the rest
  Span *oldest, *newest;
  int unread;
  Anchor anchor;                // of the last span that was read
  int64_t anchored, last_stop;  // when the newest anchor was made; of the last span that was read
} Track;

typedef struct Tracer {
  Backend backend;
  const Backend *real;
} Tracer;

static pthread_mutex_t tracks_lock = PTHREAD_MUTEX_INITIALIZER;  // taken before a track's
static Track *all_tracks;
static int row_count;
static atomic_int arrow_count;
static _Thread_local bool is_in_span;

static void destroy_event(tilert_device *device, void *event) {
  if (event) device->backend->destroy_event(device, event);
}

// Gives NULL on failure.
static void *record_event(tilert_device *device, void *stream) {
  void *event = NULL;
  if (device->backend->create_event(device, &event) == TILERT_OK &&
      device->backend->record(device, stream, event) == TILERT_OK) {
    return event;
  }
  destroy_event(device, event);
  return NULL;
}

static bool await_event(tilert_device *device, void *event) {
  return event && device->backend->wait_event(device, event) == TILERT_OK;
}

// Adds the time between two events.
static bool add_elapsed(tilert_device *device, void *start, void *stop, int64_t *nanoseconds) {
  double microseconds;
  if (!start || !stop || device->backend->elapsed(device, start, stop, &microseconds) != TILERT_OK)
    return false;
  *nanoseconds += (int64_t)(1000 * microseconds);
  return true;
}

static void free_span(Span *span) {
  free(span->description.bytes);
  free(span);
}

// Waits for the oldest spans and writes them, until no more than `kept` are left.
static void read_spans(Track *track, int kept) {
  tilert_device *device = track->device;
  for (; track->unread > kept; track->unread--) {
    Span *span = track->oldest;
    track->oldest = span->next;
    if (span->anchor.event) {
      destroy_event(device, track->anchor.event);
      track->anchor = span->anchor;
    }
    int64_t start = track->anchor.nanoseconds, length = 0;
    if (await_event(device, span->stop) &&
        add_elapsed(device, track->anchor.event, span->start, &start) &&
        add_elapsed(device, span->start, span->stop, &length)) {
      if (start < track->last_stop) start = track->last_stop;  // two anchors differ a little
      track->last_stop = start + length;
      tilert_write_slice(&span->description, track->row, start, track->last_stop, span->arrow);
    }
    destroy_event(device, span->start);
    destroy_event(device, span->stop);
    free_span(span);
  }
}

// NULL for work that is not shown, such as what a graph captures. Each thread runs the host's
// default stream by itself.
static Track *find_track(tilert_device *device, void *stream) {
  const Backend *backend = device->backend;
  Capture capture = {0};
  uint64_t id = stream ? 0 : (uint64_t)pthread_self();
  if (is_in_span || stream == device->service_stream ||
      backend->find_capture(device, stream, &capture) != TILERT_OK || capture.graph ||
      (backend->identify && backend->identify(device, stream, &id) != TILERT_OK)) {
    return NULL;
  }
  pthread_mutex_lock(&tracks_lock);
  Track *track = all_tracks;
  while (track && (track->device != device || track->stream != stream || track->id != id)) {
    track = track->next;
  }
  if (!track && (track = calloc(1, sizeof *track))) {
    *track = (Track){device, stream, id, ++row_count, .next = all_tracks};
    pthread_mutex_init(&track->lock, NULL);
    all_tracks = track;
    char name[64];
    snprintf(name, sizeof name, stream ? "%s stream %d" : "%s default stream",
             device->properties.name, track->row);
    tilert_name_row(track->row, name);
  }
  pthread_mutex_unlock(&tracks_lock);
  return track;
}

// Takes the description.
static Span *begin_span(tilert_device *device, void *stream, Text description) {
  Track *track = find_track(device, stream);
  Span *span = track ? calloc(1, sizeof *span) : NULL;
  if (!span) {
    free(description.bytes);
    return NULL;
  }
  is_in_span = true;
  span->track = track;
  span->description = description;
  span->arrow = ++arrow_count;
  span->asked = tilert_nanoseconds();
  if (device->properties.is_host) return span;
  pthread_mutex_lock(&track->lock);
  read_spans(track, MOST_UNREAD);
  if (span->asked - track->anchored > ANCHOR_NANOSECONDS) {
    span->anchor.event = record_event(device, device->service_stream);
    await_event(device, span->anchor.event);
    track->anchored = span->anchor.nanoseconds = tilert_nanoseconds();
  }
  span->start = record_event(device, stream);
  return span;
}

void tilert_end_span(Span *span) {
  if (!span) return;
  is_in_span = false;
  Track *track = span->track;
  if (track->device->properties.is_host) {
    tilert_write_slice(&span->description, track->row, span->asked, tilert_nanoseconds(), 0);
    free_span(span);
    return;
  }
  span->stop = record_event(track->device, track->stream);
  tilert_write_slice(&span->description, THIS_THREAD, span->asked, tilert_nanoseconds(),
                     -span->arrow);
  *(track->unread++ ? &track->newest->next : &track->oldest) = span;
  track->newest = span;
  pthread_mutex_unlock(&track->lock);
}

static tilert_status ended(Span *span, tilert_status status) {
  if (span && status != TILERT_OK) tilert_add_text(&span->description, "error", tilert_message());
  tilert_end_span(span);
  return status;
}

// Writes and frees the description of something that this thread has just done.
static tilert_status end_call(Text *description, int64_t start, tilert_status status) {
  if (status != TILERT_OK) tilert_add_text(description, "error", tilert_message());
  tilert_write_slice(description, THIS_THREAD, start, tilert_nanoseconds(), 0);
  free(description->bytes);
  return status;
}

tilert_status tilert_trace_launch(const tilert_kernel *kernel, const uint64_t *inputs,
                                  int64_t start, tilert_status status) {
  if (!kernel) return status;
  const tilert_signature *signature = &kernel->signature;
  Text description = tilert_describe_event("launch", signature->name);
  for (int i = 0; inputs && i < signature->size_count; i++) {
    const tilert_size *size = &signature->sizes[i];
    tilert_add_number(&description, size->name, (int64_t)inputs[size->input]);
  }
  return end_call(&description, start, status);
}

void tilert_trace_note(const char *line) {
  Text description = tilert_describe_event("tuner", line);
  end_call(&description, tilert_nanoseconds(), TILERT_OK);
}

Span *tilert_trace_trials(tilert_stream *stream, const tilert_kernel *kernel) {
  if (!stream->device->tracer) return NULL;
  Text description = tilert_describe_event("tuning", "trials");
  tilert_add_text(&description, "kernel", kernel->signature.name);
  return begin_span(stream->device, stream->native, description);
}

static tilert_status traced_launch(tilert_device *device, void *stream, Stage *stage,
                                   int64_t blocks, uint64_t *arguments, bool early) {
  Span *span = NULL;
  if (!is_in_span) {
    Text description = tilert_describe_event("stage", stage->symbol);
    tilert_add_text(&description, "configuration", stage->settings);
    tilert_add_number(&description, "blocks", blocks);
    tilert_add_number(&description, "threads", stage->threads);
    span = begin_span(device, stream, description);
  }
  return ended(span, device->tracer->real->launch(device, stream, stage, blocks, arguments, early));
}

static Span *begin_move(tilert_device *device, void *stream, const char *name, size_t bytes) {
  Text description = tilert_describe_event("memory", name);
  tilert_add_number(&description, "bytes", (int64_t)bytes);
  return begin_span(device, stream, description);
}

static tilert_status traced_copy(tilert_device *device, void *stream, void *to, const void *from,
                                 size_t bytes) {
  Span *span = begin_move(device, stream, "copy", bytes);
  return ended(span, device->tracer->real->copy(device, stream, to, from, bytes));
}

static tilert_status traced_zero(tilert_device *device, void *stream, void *memory, size_t bytes) {
  Span *span = begin_move(device, stream, "zero", bytes);
  return ended(span, device->tracer->real->zero(device, stream, memory, bytes));
}

static tilert_status traced_prefetch(tilert_device *device, void *stream, const void *memory,
                                     size_t bytes, bool to_host) {
  Span *span = begin_move(device, stream, "prefetch", bytes);
  return ended(span, device->tracer->real->prefetch(device, stream, memory, bytes, to_host));
}

static tilert_status traced_graph(tilert_device *device, void *stream, const GraphNode *nodes,
                                  int count, void **executable) {
  Span *span = begin_span(device, stream, tilert_describe_event("graph", "graph"));
  return ended(span, device->tracer->real->run_graph(device, stream, nodes, count, executable));
}

static tilert_status traced_load(tilert_module *module, Configuration *configuration) {
  Text description = tilert_describe_event("load", "load");
  tilert_add_text(&description, "configuration", configuration->text);
  int64_t start = tilert_nanoseconds();
  return end_call(&description, start, module->device->tracer->real->load(module, configuration));
}

// A track that another thread is using is left to that thread.
static void read_track(Track *track) {
  if (pthread_mutex_trylock(&track->lock) != 0) return;
  read_spans(track, 0);
  pthread_mutex_unlock(&track->lock);
}

static tilert_status traced_wait(tilert_device *device, void *stream) {
  const Backend *real = device->tracer->real;
  int64_t start = tilert_nanoseconds();
  tilert_status status = real->wait ? real->wait(device, stream) : TILERT_OK;
  if (is_in_span) return status;
  if (real->wait) {
    Text description = tilert_describe_event("wait", "wait");
    end_call(&description, start, status);
    Track *track = status == TILERT_OK ? find_track(device, stream) : NULL;
    if (track) read_track(track);
  }
  tilert_flush_trace_file();
  return status;
}

// Those of one device, which it then frees, or else of all.
static void finish_tracks(const tilert_device *device_or_null) {
  pthread_mutex_lock(&tracks_lock);
  for (Track **link = &all_tracks, *track; (track = *link);) {
    bool ends = track->device == device_or_null;
    if (ends || !device_or_null) read_track(track);
    if (ends) {
      *link = track->next;
      destroy_event(track->device, track->anchor.event);
      free(track);
    } else {
      link = &track->next;
    }
  }
  pthread_mutex_unlock(&tracks_lock);
  tilert_flush_trace_file();
}

static void traced_close(tilert_device *device) {
  finish_tracks(device);
  device->tracer->real->close(device);
  free(device->tracer);
}

static void finish_at_exit(void) { finish_tracks(NULL); }

// A child of `fork` cannot use its parent's GPU, and names its rows anew.
static void forget_tracks(void) {
  pthread_mutex_init(&tracks_lock, NULL);
  all_tracks = NULL;
}

tilert_status tilert_start_trace(tilert_device *device) {
  const char *path = secure_getenv("TILERT_TRACE");
  if (!path || !*path) return TILERT_OK;
  TRY(tilert_open_trace_file(path));
  Tracer *tracer = device->tracer = malloc(sizeof *tracer);
  if (!tracer) return NO_HOST_MEMORY();
  Backend *backend = &tracer->backend;
  *backend = *(tracer->real = device->backend);
  backend->close = traced_close;
  backend->launch = traced_launch;
  backend->copy = traced_copy;
  backend->zero = traced_zero;
  backend->wait = traced_wait;
  if (!device->properties.is_host) {  // there, a graph's stages pass through here one by one
    backend->load = traced_load;
    backend->prefetch = traced_prefetch;
    backend->run_graph = traced_graph;
  }
  device->backend = backend;
  // Each time, so that it runs before whatever this device's driver does at exit.
  atexit(finish_at_exit);
  pthread_atfork(NULL, NULL, forget_tracks);
  return TILERT_OK;
}
