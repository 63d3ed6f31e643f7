// Memory, events, graphs and occupancy, alike on every kind of device; and two GPUs at once.
#include "tests/unit/runtime/fixture.h"

DEVICE_TEST(pinned_and_managed_memory_are_copied_and_zeroed, 4) {
  int32_t *pinned, *managed;
  ASSERT_OK(tilert_allocate_pinned(fixture->device, 16, (void **)&pinned));
  ASSERT_OK(tilert_allocate_managed(fixture->device, 16, (void **)&managed));
  for (int i = 0; i < 4; i++) managed[i] = 5;
  ASSERT_OK(tilert_prefetch(fixture->stream, managed, 16, false));
  ASSERT_OK(tilert_zero(fixture->stream, managed, 4));
  ASSERT_OK(tilert_copy(fixture->stream, pinned, managed, 16));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(pinned[0] == 0 && pinned[3] == 5);
  if (!tilert_device_properties(fixture->device)->is_host) {
    CU_ASSERT_EQUAL(stand_in.prefetched_to, 1);
    ASSERT_OK(tilert_prefetch(fixture->stream, managed, 16, true));
    CU_ASSERT_EQUAL(stand_in.prefetched_to, DRIVER_THE_HOST);
  }
  tilert_free_pinned(fixture->device, pinned);
  tilert_free(fixture->device, managed);
}

DEVICE_TEST(an_event_orders_two_streams_and_times_one, 4) {
  tilert_stream *other;
  tilert_event *start, *stop;
  double microseconds;
  ASSERT_OK(tilert_stream_create(fixture->device, &other));
  ASSERT_OK(tilert_event_create(fixture->device, &start));
  ASSERT_OK(tilert_event_create(fixture->device, &stop));
  ASSERT_FAILS(tilert_event_elapsed(start, stop, &microseconds), TILERT_REFUSED, "been recorded");
  ASSERT_OK(tilert_event_record(start, other));
  ASSERT_OK(launch_add(fixture, other, 3, 0));
  ASSERT_OK(tilert_event_record(stop, other));
  ASSERT_OK(tilert_stream_wait(fixture->stream, stop));
  int32_t seen = 0;
  ASSERT_OK(tilert_copy(fixture->stream, &seen, fixture->y, sizeof seen));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  ASSERT_OK(tilert_event_elapsed(start, stop, &microseconds));
  CU_ASSERT(seen == 3 && microseconds > 0);
  tilert_event_destroy(start);
  tilert_event_destroy(stop);
  tilert_stream_destroy(other);
}

static void launch_graph(const Fixture *fixture, tilert_graph *graph) {
  ASSERT_OK(tilert_graph_launch(graph, fixture->stream));
  ASSERT_OK(tilert_synchronize(fixture->stream));
}

DEVICE_TEST(a_capture_follows_events_to_another_stream_and_runs_nothing, 6) {
  tilert_graph *graph;
  tilert_stream *other;
  tilert_event *event;
  ASSERT_OK(tilert_graph_create(fixture->device, &graph));
  ASSERT_OK(tilert_stream_create(fixture->device, &other));
  ASSERT_OK(tilert_event_create(fixture->device, &event));
  ASSERT_OK(tilert_capture_begin(fixture->stream));
  ASSERT_FAILS(tilert_capture_begin(fixture->stream), TILERT_CAPTURING, "being captured");
  ASSERT_OK(launch_add(fixture, fixture->stream, 1, TILERT_BEST));
  ASSERT_FAILS(launch_split(fixture, 0, 6), TILERT_CAPTURING, "kernel 'split'");
  ASSERT_OK(tilert_event_record(event, fixture->stream));
  ASSERT_OK(tilert_stream_wait(other, event));
  ASSERT_OK(launch_add(fixture, other, 10, TILERT_BEST));
  ASSERT_OK(tilert_event_record(event, other));
  ASSERT_OK(tilert_stream_wait(fixture->stream, event));
  ASSERT_OK(tilert_capture_end(fixture->stream, graph, NULL, 0, NULL));
  ASSERT_OK(tilert_synchronize(other));
  CU_ASSERT(all_equal(fixture, 0));
  for (int i = 0; i < 2; i++) launch_graph(fixture, graph);
  CU_ASSERT(all_equal(fixture, 22));
  tilert_event_destroy(event);
  tilert_stream_destroy(other);
  tilert_graph_destroy(graph);
}

DEVICE_TEST(a_built_graph_keeps_its_dependencies_and_may_grow, 2) {
  tilert_graph *graph;
  tilert_kernel *add = fixture_kernel(fixture, "add");
  int32_t in[] = {10, 20}, out[] = {0, 0};
  uint64_t first[] = {1, (uintptr_t)fixture->y, 1}, second[] = {2, (uintptr_t)(fixture->y + 1), 1};
  int upload, adds[3];
  ASSERT_OK(tilert_graph_create(fixture->device, &graph));
  launch_graph(fixture, graph);
  ASSERT_OK(tilert_graph_add_copy(graph, fixture->y, in, sizeof in, NULL, 0, &upload));
  ASSERT_OK(tilert_graph_add_kernel(graph, add, first, TILERT_BEST, &upload, 1, &adds[0]));
  ASSERT_OK(tilert_graph_add_kernel(graph, add, second, 1, &upload, 1, &adds[1]));
  launch_graph(fixture, graph);
  adds[2] = adds[0];
  ASSERT_FAILS(tilert_graph_add_kernel(graph, add, first, 2, NULL, 0, NULL), TILERT_REFUSED,
               "not allowed");
  ASSERT_FAILS(tilert_graph_add_kernel(graph, add, first, 0, &(int){3}, 1, NULL), TILERT_REFUSED,
               "no node 3");
  ASSERT_OK(tilert_graph_add_copy(graph, out, fixture->y, sizeof out, adds, 3, NULL));
  in[0] = 100;
  launch_graph(fixture, graph);
  CU_ASSERT(out[0] == 101 && out[1] == 22);
  tilert_graph_destroy(graph);
}

DEVICE_TEST(a_fault_in_a_graph_is_reported, 2) {
  tilert_graph *graph;
  uint64_t inputs[] = {(uint64_t)-1, (uintptr_t)fixture->y, 2};
  ASSERT_OK(tilert_graph_create(fixture->device, &graph));
  ASSERT_OK(
      tilert_graph_add_kernel(graph, fixture_kernel(fixture, "add"), inputs, 0, NULL, 0, NULL));
  ASSERT_OK(tilert_graph_launch(graph, fixture->stream));
  ASSERT_FAILS(tilert_synchronize(fixture->stream), TILERT_FAULT, "add.tile:5");
  tilert_graph_destroy(graph);
}

DEVICE_TEST(the_caller_may_own_the_workspace, 100) {
  size_t bytes;
  void *workspace;
  uint64_t inputs[] = {1, (uintptr_t)fixture->y, 100};
  ASSERT_OK(tilert_workspace_bytes(fixture_kernel(fixture, "add"), inputs, &bytes));
  CU_ASSERT_EQUAL(bytes, 400);
  ASSERT_OK(tilert_allocate(fixture->device, bytes, &workspace));
  ASSERT_OK(tilert_stream_lend_workspace(fixture->stream, workspace, bytes - 1));
  ASSERT_FAILS(launch_add(fixture, fixture->stream, 1, 0), TILERT_OUT_OF_MEMORY, "needs 400 bytes");
  ASSERT_OK(tilert_stream_lend_workspace(fixture->stream, workspace, bytes));
  ASSERT_OK(launch_add(fixture, fixture->stream, 1, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(all_equal(fixture, 1) && script.workspace == (uintptr_t)workspace);
  tilert_free(fixture->device, workspace);
}

DEVICE_TEST(each_stage_has_an_occupancy, 1) {
  const tilert_properties *properties = tilert_device_properties(fixture->device);
  tilert_kernel *add = fixture_kernel(fixture, "add");
  tilert_occupancy found;
  ASSERT_OK(tilert_stage_occupancy(add, 2, 1, &found));
  CU_ASSERT(found.threads == 128 && found.blocks_per_processor == (properties->is_host ? 1 : 16));
  CU_ASSERT(found.registers == (properties->is_host ? 0 : 40));
  CU_ASSERT(properties->warp_width == (properties->is_host        ? 1
                                       : *properties->name == 'h' ? 64
                                                                  : 32));
  ASSERT_FAILS(tilert_stage_occupancy(add, 2, 2, &found), TILERT_REFUSED, "no stage 2");
}

static void devices_are_counted_without_a_context(void) {
  reset_script();
  int count;
  CU_ASSERT(tilert_device_count("cuda", &count) == TILERT_OK && count == 2);
  CU_ASSERT(tilert_device_count("cpu", &count) == TILERT_OK && count == 1);
  stand_in.device_count = 0;
  CU_ASSERT(tilert_device_count("cuda", &count) == TILERT_OK && count == 0);
  CU_ASSERT_EQUAL(stand_in_calls("cuDevicePrimaryCtxRetain"), 0);
}

static void two_gpus_tune_apart_and_pass_work_along(void) {
  Fixture first = open_gpu(8), second;
  ASSERT_OK(open_fixture(&second, "cuda:1", 8));
  for (int i = 0; i < 2; i++) ASSERT_OK(tilert_enable_peer(second.device, first.device));
  tilert_event *done;
  ASSERT_OK(tilert_event_create(first.device, &done));
  ASSERT_OK(launch_add(&first, first.stream, 1, TILERT_BEST));
  ASSERT_FAILS(tilert_event_record(done, second.stream), TILERT_REFUSED, "one device");
  ASSERT_OK(tilert_event_record(done, first.stream));
  ASSERT_OK(tilert_stream_wait(second.stream, done));
  ASSERT_OK(tilert_copy(second.stream, second.y, first.y, 8 * sizeof *first.y));
  script.microseconds[2] = 1;
  for (int i = 0; i < 2; i++) {
    const Fixture *each = i ? &second : &first;
    int choice, before = script.launches[i + 1];
    uint64_t inputs[] = {2, (uintptr_t)each->y, 8};
    ASSERT_OK(tilert_choose(each->stream, fixture_kernel(each, "add"), inputs, &choice));
    ASSERT_OK(tilert_synchronize(second.stream));
    CU_ASSERT(choice == i + 1 && (script.launches[i + 1] > before) == i);
  }
  CU_ASSERT(all_equal(&second, 1));
  tilert_event_destroy(done);
  close_fixture(&second);
  finish_fixture(&first);
}

UNIT_SUITE(UNIT_TEST(pinned_and_managed_memory_are_copied_and_zeroed),
           UNIT_TEST(an_event_orders_two_streams_and_times_one),
           UNIT_TEST(a_capture_follows_events_to_another_stream_and_runs_nothing),
           UNIT_TEST(a_built_graph_keeps_its_dependencies_and_may_grow),
           UNIT_TEST(a_fault_in_a_graph_is_reported), UNIT_TEST(the_caller_may_own_the_workspace),
           UNIT_TEST(each_stage_has_an_occupancy), UNIT_TEST(devices_are_counted_without_a_context),
           UNIT_TEST(two_gpus_tune_apart_and_pass_work_along))
