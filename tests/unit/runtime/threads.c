// Sixteen threads launch and tune one module at once. ThreadSanitizer gets the most out of this.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/runtime/fixture.h"

enum { THREADS = 16, ELEMENTS = 3000, LAUNCHES = 40 };

typedef struct {
  Fixture part;  // a slice of the tensor, and a stream that it may share
  pthread_t thread;
  tilert_status status;
} Worker;

static const tilert_images *linked;

// It adds 0, through a graph of the thread's own and a module that all find as they first launch.
static tilert_status use_linked_module(const Fixture *part) {
  uint64_t inputs[] = {0, (uintptr_t)part->y, (uint64_t)part->count};
  TRY(tilert_launch_linked(part->stream, linked, 0, inputs, NULL));
  tilert_graph *graph;
  TRY(tilert_graph_create(part->device, &graph));
  TRY(tilert_graph_add_kernel(graph, fixture_kernel(part, "add"), inputs, TILERT_BEST, NULL, 0,
                              NULL));
  TRY(tilert_graph_launch(graph, part->stream));
  TRY(tilert_synchronize(part->stream));
  tilert_graph_destroy(graph);
  tilert_stream *stream;
  return tilert_default_stream(NULL, &stream);
}

static tilert_status add_repeatedly(Fixture *part) {
  for (int i = 0; i < LAUNCHES; i++) {
    TRY(launch_add(part, part->stream, 1, TILERT_BEST));
    if (i % 8 == 0) TRY(tilert_synchronize(part->stream));
  }
  TRY(use_linked_module(part));
  tilert_module *another;
  TRY(load_fixture_module(part->device, &another));
  tilert_module_unload(another);
  TRY(launch_split(part, 0, part->count));
  return tilert_synchronize(part->stream);
}

static void *work(void *argument) {
  Worker *worker = argument;
  worker->status = logged(add_repeatedly(&worker->part));
  return NULL;
}

static void race_on(const char *device) {
  reset_script();
  Fixture fixture;
  ASSERT_OK(open_fixture(&fixture, device, THREADS * ELEMENTS));
  char cache[64];
  snprintf(cache, sizeof cache, "/tmp/tilert-threads-%d.tune", getpid());
  ASSERT_OK(tilert_configure_tuning(fixture.device, &(tilert_tuning){.cache = cache}));
  FixtureImages images;
  linked = fixture_images(fixture.device, NULL, &images);
  Worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    Fixture *part = &workers[i].part;
    *part = fixture;
    part->y += i * ELEMENTS;
    part->count = ELEMENTS >> i % 4;
    if (i % 2) ASSERT_OK(tilert_stream_create(fixture.device, &part->stream));
    pthread_create(&workers[i].thread, NULL, work, &workers[i]);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(workers[i].thread, NULL);
    CU_ASSERT(workers[i].status == TILERT_OK && all_equal(&workers[i].part, LAUNCHES + 1));
    if (i % 2) tilert_stream_destroy(workers[i].part.stream);
  }
  unlink(cache);
  finish_fixture(&fixture);
}

static void threads_share_the_cpu(void) { race_on("cpu"); }
static void threads_share_a_gpu(void) { race_on("cuda"); }

UNIT_SUITE(UNIT_TEST(threads_share_the_cpu), UNIT_TEST(threads_share_a_gpu))
