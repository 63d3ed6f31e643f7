// Fails each allocation and each driver call in turn. The linker sends the allocator's calls here.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/driver/stand_in_hip.h"
#include "tests/unit/runtime/fixture.h"

static atomic_long failing_allocation, live_allocations;

void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

static bool may_allocate(bool is_new) {
  if (failing_allocation > 0 && --failing_allocation == 0) return false;
  live_allocations += is_new;
  return true;
}

void *__wrap_malloc(size_t size) { return may_allocate(true) ? __real_malloc(size) : NULL; }
void *__wrap_calloc(size_t count, size_t size) {
  return may_allocate(true) ? __real_calloc(count, size) : NULL;
}
void *__wrap_realloc(void *memory, size_t size) {
  return may_allocate(!memory) ? __real_realloc(memory, size) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
  return may_allocate(true) ? __real_posix_memalign(memory, alignment, size) : ENOMEM;
}

void __wrap_free(void *memory) {
  live_allocations -= memory != NULL;
  __real_free(memory);
}

static void ignore_line(void *user, const char *line) { (void)user, (void)line; }

static tilert_status add_in_a_graph(Fixture *fixture) {
  stand_in_begin_capture(tilert_stream_native(fixture->stream));
  tilert_status status = launch_add(fixture, fixture->stream, 1, TILERT_BEST);
  GpuGraph graph = stand_in_end_capture(tilert_stream_native(fixture->stream));
  CU_ASSERT_PTR_NOT_NULL_FATAL(graph);
  if (status == TILERT_OK) stand_in_replay(graph);
  stand_in_destroy_graph(graph);
  return status;
}

// What an application holds besides the fixture.
typedef struct {
  tilert_graph *graph;
  tilert_event *event;
  void *pinned, *managed;
} Extras;

static tilert_status use_the_device_interface(const Fixture *fixture, Extras *extras) {
  uint64_t inputs[] = {0, (uintptr_t)fixture->y, 6};
  tilert_kernel *add = fixture_kernel(fixture, "add");
  int node;
  TRY(tilert_allocate_pinned(fixture->device, 24, &extras->pinned));
  TRY(tilert_allocate_managed(fixture->device, 24, &extras->managed));
  TRY(tilert_prefetch(fixture->stream, extras->managed, 24, false));
  TRY(tilert_stage_occupancy(add, 0, 0, &(tilert_occupancy){0}));
  TRY(tilert_graph_create(fixture->device, &extras->graph));
  TRY(tilert_graph_add_kernel(extras->graph, add, inputs, 0, NULL, 0, &node));
  TRY(tilert_graph_add_copy(extras->graph, extras->pinned, fixture->y, 24, &node, 1, NULL));
  TRY(tilert_graph_launch(extras->graph, fixture->stream));
  TRY(tilert_event_create(fixture->device, &extras->event));
  TRY(tilert_event_record(extras->event, fixture->stream));
  TRY(tilert_stream_wait(fixture->stream, extras->event));
  return tilert_event_elapsed(extras->event, extras->event, &(double){0});
}

static void free_extras(const Fixture *fixture, const Extras *extras) {
  tilert_free_pinned(fixture->device, extras->pinned);
  tilert_free(fixture->device, extras->managed);
  tilert_graph_destroy(extras->graph);
  tilert_event_destroy(extras->event);
}

static tilert_status do_everything(Fixture *fixture, const char *device, const char *cache,
                                   Extras *extras) {
  TRY(open_fixture(fixture, device, 6));
  TRY(tilert_configure_tuning(
      fixture->device, &(tilert_tuning){.cache = cache, .warmup_microseconds = 1, .repeats = 1}));
  tilert_set_printer(fixture->device, ignore_line, NULL);
  TRY(launch_add(fixture, fixture->stream, 7, TILERT_BEST));
  TRY(launch_split(fixture, 0, 6));
  bool is_host = tilert_device_properties(fixture->device)->is_host;
  TRY(is_host ? launch_add(fixture, fixture->stream, 1, 0) : add_in_a_graph(fixture));
  TRY(tilert_synchronize(fixture->stream));
  return use_the_device_interface(fixture, extras);
}

// Either the answer is right, or there is a status and a message. Nothing leaks.
static void survive(const char *device, const char *cache) {
  long live = live_allocations;
  tilert_set_message("%s", "");
  Fixture fixture;
  Extras extras = {0};
  CU_ASSERT(do_everything(&fixture, device, cache, &extras) == TILERT_OK
                ? all_equal(&fixture, 9)
                : *tilert_message() != '\0');
  free_extras(&fixture, &extras);
  finish_fixture(&fixture);
  CU_ASSERT_EQUAL(live_allocations, live);
  CudaContext current = NULL;
  cuCtxGetCurrent(&current);
  CU_ASSERT_PTR_NULL(current);
}

static void fail_each_call(const char *device) {
  long call = 0;
  do {
    reset_script();
    stand_in.failing_call = ++call;
    survive(device, NULL);
  } while (stand_in.failing_call == 0);
  CU_ASSERT(call > 400);
  reset_script();
}

static void any_driver_call_may_fail(void) { fail_each_call("cuda"); }

// None of the errors is left for the application to find.
static void any_hip_call_may_fail(void) {
  fail_each_call("hip:1");
  int device = -1;
  CU_ASSERT(hipGetLastError() == 0 && hipGetDevice(&device) == 0 && device == 0);
}

static void any_allocation_may_fail(void) {
  static const char *const devices[] = {"cuda", "hip", "cpu"};
  char cache[64];
  snprintf(cache, sizeof cache, "/tmp/tilert-failures-%d.tune", getpid());
  for (int i = 0; i < COUNT_OF(devices); i++) {
    long allocation = 0;
    do {
      reset_script();
      failing_allocation = ++allocation;
      survive(devices[i], cache);
      unlink(cache);
    } while (failing_allocation == 0);
    failing_allocation = 0;
    CU_ASSERT(allocation > 20);
  }
}

// The sizes go round, through more of them than a stream keeps prepared.
static void a_million_launches_leave_memory_flat(void) {
  enum { SIZES = 1000 };
  Fixture fixture = open_gpu(SIZES);
  tilert_set_tuning(fixture.device, false);
  stand_in.discards_launches = true;
  long live = 0;
  tilert_status status = TILERT_OK;
  for (int i = 0; i < 1000000 && status == TILERT_OK; i++) {
    if (i == 100 * SIZES) live = live_allocations + stand_in.live_objects;
    fixture.count = 1 + i / 10 % SIZES;
    status = launch_add(&fixture, fixture.stream, i, TILERT_BEST);
  }
  ASSERT_OK(status);
  CU_ASSERT_EQUAL(stand_in_calls("cuLaunchKernel"), 2000000);
  CU_ASSERT_EQUAL(live_allocations + stand_in.live_objects, live);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(any_driver_call_may_fail), UNIT_TEST(any_hip_call_may_fail),
           UNIT_TEST(any_allocation_may_fail), UNIT_TEST(a_million_launches_leave_memory_flat))
