// An application for test_traces.py to trace: traced_main DEVICE SCENARIO.
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/applications/common.h"
// Written by tilec.
#include "axpy.h"

enum { ELEMENTS = 1 << 16, THREADS = 3, MANY = 5000 };

static tilert_device *device;

typedef struct {
  tilert_stream *stream;
  void *x, *y;
} Queue;

static Queue open_queue(void) {
  Queue queue;
  require(tilert_stream_create(device, &queue.stream));
  require(tilert_allocate(device, ELEMENTS * sizeof(float), &queue.x));
  require(tilert_allocate(device, ELEMENTS * sizeof(float), &queue.y));
  require(tilert_zero(queue.stream, queue.x, ELEMENTS * sizeof(float)));
  return queue;
}

static void launch(const Queue *queue, int times, int64_t elements) {
  for (int i = 0; i < times; i++) require(axpy(queue->stream, 2, queue->x, queue->y, elements));
}

static void *launch_and_wait(void *queue) {
  launch(queue, 10, ELEMENTS);
  require(tilert_synchronize(((Queue *)queue)->stream));
  return NULL;
}

static void use_threads(const Queue *shared) {
  pthread_t threads[2 * THREADS];
  Queue own[THREADS];
  for (int i = 0; i < THREADS; i++) own[i] = open_queue();
  for (int i = 0; i < 2 * THREADS; i++)
    pthread_create(&threads[i], NULL, launch_and_wait, i < THREADS ? &own[i] : (void *)shared);
  for (int i = 0; i < 2 * THREADS; i++) pthread_join(threads[i], NULL);
}

static void use_graph(const Queue *queue) {
  tilert_graph *graph;
  require(tilert_graph_create(device, &graph));
  require(tilert_capture_begin(queue->stream));
  launch(queue, 3, ELEMENTS);
  require(tilert_capture_end(queue->stream, graph, NULL, 0, NULL));
  for (int i = 0; i < 2; i++) require(tilert_graph_launch(graph, queue->stream));
  require(tilert_synchronize(queue->stream));
}

static void use_fork(const Queue *queue) {
  launch(queue, 1, 1);
  pid_t child = fork();
  launch(queue, child ? 2 : 3, ELEMENTS);
  if (!child) exit(EXIT_SUCCESS);
  waitpid(child, NULL, 0);
}

static void close_everything(const Queue *queue) {
  launch(queue, 1, ELEMENTS);
  tilert_free(device, queue->x);
  tilert_free(device, queue->y);
  tilert_stream_destroy(queue->stream);
  tilert_device_close(device);
}

int main(int count, char **arguments) {
  if (count != 3) return EXIT_FAILURE;
  const char *scenario = arguments[2];
  require(tilert_device_open(arguments[1], &device));
  tilert_set_tuning(device, strcmp(scenario, "tune") == 0);
  Queue queue = open_queue();
  require(tilert_copy(queue.stream, queue.y, queue.x, ELEMENTS * sizeof(float)));
  if (strcmp(scenario, "threads") == 0) use_threads(&queue);
  if (strcmp(scenario, "graph") == 0) use_graph(&queue);
  if (strcmp(scenario, "fork") == 0) use_fork(&queue);
  if (strcmp(scenario, "close") == 0) close_everything(&queue);
  if (strcmp(scenario, "unawaited") == 0) launch(&queue, MANY, 1);
  if (strcmp(scenario, "refused") == 0) axpy(queue.stream, 2, queue.x, queue.x, ELEMENTS);
  if (strcmp(scenario, "tune") == 0 || strcmp(scenario, "crash") == 0) launch_and_wait(&queue);
  if (strcmp(scenario, "crash") == 0) _exit(EXIT_SUCCESS);
  if (strcmp(scenario, "linger") == 0 && puts("ready") >= 0 && fflush(stdout) == 0) getchar();
  return EXIT_SUCCESS;
}
