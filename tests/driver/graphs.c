// The stand-in libcuda's functions for graphs.
#include <stdlib.h>

#include "tests/driver/model.h"

enum { ILLEGAL_STATE = 401, CAPTURE_INVALIDATED = 901 };

GpuResult cuStreamBeginCapture_v2(GpuStream handle, GpuEnum mode) {
  (void)mode;
  SERVE_STREAM(0, handle,
               !handle || stream->capture
                   ? mistake("a stream that cannot be captured", ILLEGAL_STATE)
                   : (stand_in_begin_capture(stream), 0));
}

static GpuResult end_capture(GpuStream stream, GpuGraph *graph) {
  if (!stream->capture) return ILLEGAL_STATE;
  *graph = stand_in_end_capture(stream);
  return *graph ? count_object(1) : CAPTURE_INVALIDATED;
}

GpuResult cuStreamEndCapture(GpuStream handle, GpuGraph *graph) {
  SERVE(NEVER_FAILS, handle ? end_capture(handle, graph) : ILLEGAL_STATE);
}

GpuResult cuGraphCreate(GpuGraph *graph, unsigned flags) {
  SERVE(0, flags ? INVALID_VALUE : (*graph = calloc(1, sizeof **graph), count_object(1)));
}

GpuResult cuGraphDestroy(GpuGraph graph) {
  SERVE(NEVER_FAILS, (stand_in_destroy_graph(graph), count_object(-1)));
}

static GpuResult add_child(GpuNode *node, GpuGraph graph, const GpuNode *after, size_t count,
                           GpuGraph child) {
  if (count > sizeof((*node)->after) / sizeof *after) return INVALID_VALUE;
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < i; j++) {
      if (after[i] == after[j]) return mistake("a dependency twice", INVALID_VALUE);
    }
  }
  GpuNode added = calloc(1, sizeof *added);
  for (; added->after_count < count; added->after_count++) {
    added->after[added->after_count] = after[added->after_count];
  }
  copy_queue(&added->work, &child->nodes);
  added->next = graph->children;
  graph->children = *node = added;
  return 0;
}

GpuResult cuGraphAddChildGraphNode(GpuNode *node, GpuGraph graph, const GpuNode *after,
                                   size_t count, GpuGraph child) {
  SERVE(0, add_child(node, graph, after, count, child));
}

static void place_node(Queue *work, GpuNode node) {
  if (node->is_placed) return;
  node->is_placed = true;
  for (size_t i = 0; i < node->after_count; i++) place_node(work, node->after[i]);
  copy_queue(work, &node->work);
}

static GpuResult instantiate(GpuExecutable *executable, GpuGraph graph) {
  *executable = calloc(1, sizeof **executable);
  copy_queue(&(*executable)->work, &graph->nodes);
  for (GpuNode node = graph->children; node; node = node->next) node->is_placed = false;
  for (GpuNode node = graph->children; node; node = node->next) {
    place_node(&(*executable)->work, node);
  }
  return count_object(1);
}

GpuResult cuGraphInstantiateWithFlags(GpuExecutable *executable, GpuGraph graph,
                                      unsigned long long flags) {
  SERVE(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, flags ? INVALID_VALUE : instantiate(executable, graph));
}

GpuResult cuGraphLaunch(GpuExecutable executable, GpuStream handle) {
  SERVE_STREAM(0, handle,
               stream->capture ? ruin_capture(stream, "a graph on a capturing stream")
                               : (copy_queue(&stream->pending, &executable->work), 0));
}

GpuResult cuGraphExecDestroy(GpuExecutable executable) {
  SERVE(NEVER_FAILS, (discard_queue(&executable->work), free(executable), count_object(-1)));
}
