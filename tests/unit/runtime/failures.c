// Fails each allocation and each driver call in turn. The linker sends the allocator's calls here.
#include <errno.h>
#include <stdlib.h>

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
  CudaGraph graph = stand_in_end_capture(tilert_stream_native(fixture->stream));
  CU_ASSERT_PTR_NOT_NULL_FATAL(graph);
  if (status == TILERT_OK) stand_in_replay(graph);
  stand_in_destroy_graph(graph);
  return status;
}

static tilert_status do_everything(Fixture *fixture, const char *device) {
  TRY(open_fixture(fixture, device, 6));
  tilert_set_printer(fixture->device, ignore_line, NULL);
  TRY(launch_add(fixture, fixture->stream, 7, TILERT_BEST));
  TRY(launch_split(fixture, 0, 6));
  bool is_host = tilert_device_properties(fixture->device)->is_host;
  TRY(is_host ? launch_add(fixture, fixture->stream, 1, 0) : add_in_a_graph(fixture));
  return tilert_synchronize(fixture->stream);
}

// Either the answer is right, or there is a status and a message. Nothing leaks.
static void survive(const char *device) {
  long live = live_allocations;
  script.microseconds[0] = 1e6;  // tuning runs out of time, and repeats fewer of the same calls
  tilert_set_message("%s", "");
  Fixture fixture;
  CU_ASSERT(do_everything(&fixture, device) == TILERT_OK ? all_equal(&fixture, 9)
                                                         : *tilert_message() != '\0');
  finish_fixture(&fixture);
  CU_ASSERT_EQUAL(live_allocations, live);
  CudaContext current = NULL;
  cuCtxGetCurrent(&current);
  CU_ASSERT_PTR_NULL(current);
}

static void any_driver_call_may_fail(void) {
  long call = 0;
  do {
    reset_script();
    stand_in.failing_call = ++call;
    survive("cuda");
  } while (stand_in.failing_call == 0);
  CU_ASSERT(call > 500);
  reset_script();
}

static void any_allocation_may_fail(void) {
  static const char *const devices[] = {"cuda", "cpu"};
  for (int i = 0; i < COUNT_OF(devices); i++) {
    long allocation = 0;
    do {
      reset_script();
      failing_allocation = ++allocation;
      survive(devices[i]);
    } while (failing_allocation == 0);
    failing_allocation = 0;
    CU_ASSERT(allocation > 20);
  }
}

static void many_launches_leave_memory_flat(void) {
  Fixture fixture = open_gpu(8);
  long live = 0;
  for (int i = 0; i < 20000; i++) {
    if (i == 1) live = live_allocations + stand_in.live_objects;
    ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
    ASSERT_OK(tilert_synchronize(fixture.stream));
  }
  CU_ASSERT_EQUAL(live_allocations + stand_in.live_objects, live);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(any_driver_call_may_fail), UNIT_TEST(any_allocation_may_fail),
           UNIT_TEST(many_launches_leave_memory_flat))
