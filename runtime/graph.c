// Graphs. Every node is captured, so a kernel node is checked and given workspace as any launch is.
#include <stdlib.h>

#include "runtime/objects.h"

struct tilert_graph {
  tilert_stream *stream;    // on which single kernels and copies are captured
  pthread_mutex_t builder;  // guards that
  pthread_mutex_t lock;     // guards the rest
  GraphNode *nodes;
  int count;
  void *executable;
};

tilert_status tilert_graph_create(tilert_device *device, tilert_graph **graph) {
  *graph = NULL;
  tilert_stream *stream;
  TRY(tilert_stream_create(device, &stream));
  *graph = calloc(1, sizeof **graph);
  if (!*graph) {
    tilert_stream_destroy(stream);
    return NO_HOST_MEMORY();
  }
  (*graph)->stream = stream;
  pthread_mutex_init(&(*graph)->builder, NULL);
  pthread_mutex_init(&(*graph)->lock, NULL);
  return TILERT_OK;
}

static void drop_executable(tilert_graph *graph) {
  tilert_device *device = graph->stream->device;
  if (graph->executable) device->backend->destroy_executable(device, graph->executable);
  graph->executable = NULL;
}

void tilert_graph_destroy(tilert_graph *graph) {
  if (!graph) return;
  tilert_device *device = graph->stream->device;
  drop_executable(graph);
  for (int i = 0; i < graph->count; i++) {
    device->backend->destroy_part(device, graph->nodes[i].part);
    free(graph->nodes[i].after);
  }
  tilert_stream_destroy(graph->stream);
  pthread_mutex_destroy(&graph->builder);
  pthread_mutex_destroy(&graph->lock);
  free(graph->nodes);
  free(graph);
}

static tilert_status require_no_capture(tilert_stream *stream) {
  if (!stream) return REFUSE("the stream is null");
  Capture capture;
  TRY(tilert_find_capture(stream, &capture));
  return capture.graph ? FAIL(TILERT_CAPTURING, "the stream is being captured") : TILERT_OK;
}

tilert_status tilert_capture_begin(tilert_stream *stream) {
  TRY(require_no_capture(stream));
  if (!stream->native) return REFUSE("a default stream cannot be captured");
  return stream->device->backend->begin_capture(stream->device, stream->native);
}

static tilert_status add_node(tilert_graph *graph, void *part, const int *after, int count,
                              int *node) {
  if (count < 0 || (count > 0 && !after)) return REFUSE("the list of earlier nodes is wrong");
  for (int i = 0; i < count; i++) {
    if (after[i] < 0 || after[i] >= graph->count) return REFUSE("there is no node %d", after[i]);
  }
  GraphNode *nodes = realloc(graph->nodes, ((size_t)graph->count + 1) * sizeof *nodes);
  if (!nodes) return NO_HOST_MEMORY();
  graph->nodes = nodes;
  GraphNode *added = &nodes[graph->count];
  *added = (GraphNode){.part = part, .after = calloc((size_t)count + 1, sizeof *after)};
  if (!added->after) return NO_HOST_MEMORY();
  for (int i = 0; i < count; i++) {
    int at = 0;  // the driver refuses a node that is listed twice
    while (at < added->after_count && added->after[at] != after[i]) at++;
    if (at == added->after_count) added->after[added->after_count++] = after[i];
  }
  if (node) *node = graph->count;
  graph->count++;
  drop_executable(graph);
  return TILERT_OK;
}

// `status` is that of what was captured; after a failure nothing is added.
static tilert_status finish_capture(tilert_status status, tilert_stream *stream,
                                    tilert_graph *graph, const int *after, int count, int *node) {
  tilert_device *device = stream->device;
  void *part;
  TRY(device->backend->end_capture(device, stream->native, &part));
  if (status == TILERT_OK) {
    pthread_mutex_lock(&graph->lock);
    status = add_node(graph, part, after, count, node);
    pthread_mutex_unlock(&graph->lock);
  }
  if (status != TILERT_OK) device->backend->destroy_part(device, part);
  return status;
}

static tilert_status require_same_device(const tilert_graph *graph, const tilert_stream *stream) {
  if (graph && stream && graph->stream->device == stream->device) return TILERT_OK;
  return REFUSE("the graph and the stream must belong to one device");
}

tilert_status tilert_capture_end(tilert_stream *stream, tilert_graph *graph, const int *after,
                                 int count, int *node) {
  if (!stream) return REFUSE("the stream is null");
  return finish_capture(require_same_device(graph, stream), stream, graph, after, count, node);
}

static tilert_status begin_node(tilert_graph *graph) {
  if (!graph) return REFUSE("the graph is null");
  pthread_mutex_lock(&graph->builder);
  tilert_status status = tilert_capture_begin(graph->stream);
  if (status != TILERT_OK) pthread_mutex_unlock(&graph->builder);
  return status;
}

static tilert_status end_node(tilert_status status, tilert_graph *graph, const int *after,
                              int count, int *node) {
  status = finish_capture(status, graph->stream, graph, after, count, node);
  pthread_mutex_unlock(&graph->builder);
  return status;
}

tilert_status tilert_graph_add_kernel(tilert_graph *graph, tilert_kernel *kernel,
                                      const uint64_t *inputs, int configuration, const int *after,
                                      int count, int *node) {
  TRY(begin_node(graph));
  return end_node(tilert_launch(graph->stream, kernel, inputs, configuration), graph, after, count,
                  node);
}

tilert_status tilert_graph_add_copy(tilert_graph *graph, void *to, const void *from, size_t bytes,
                                    const int *after, int count, int *node) {
  TRY(begin_node(graph));
  return end_node(tilert_copy(graph->stream, to, from, bytes), graph, after, count, node);
}

tilert_status tilert_graph_launch(tilert_graph *graph, tilert_stream *stream) {
  TRY(require_same_device(graph, stream));
  TRY(require_no_capture(stream));
  tilert_device *device = stream->device;
  tilert_status status = TILERT_OK;
  pthread_mutex_lock(&graph->lock);
  if (graph->count > 0) {
    status = device->backend->run_graph(device, stream->native, graph->nodes, graph->count,
                                        &graph->executable);
  }
  pthread_mutex_unlock(&graph->lock);
  return status;
}
