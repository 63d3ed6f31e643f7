// Contexts, streams, graphs and images, against the stand-in driver.
#include <stdio.h>

#include "tests/unit/runtime/fixture.h"

static GpuGraph capture_adds(const Fixture *fixture, tilert_stream *stream, int32_t amount,
                             int count) {
  stand_in_begin_capture(tilert_stream_native(stream));
  for (int i = 0; i < count; i++) ASSERT_OK(launch_add(fixture, stream, amount, TILERT_BEST));
  GpuGraph graph = stand_in_end_capture(tilert_stream_native(stream));
  CU_ASSERT_PTR_NOT_NULL_FATAL(graph);
  return graph;
}

static void a_tuned_launch_is_captured_on_a_stream_never_seen(void) {
  Fixture fixture = open_gpu(8);
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture.stream));
  tilert_stream *side;
  ASSERT_OK(tilert_stream_create(fixture.device, &side));
  GpuGraph graph = capture_adds(&fixture, side, 1, 12);
  tilert_stream_destroy(side);
  CU_ASSERT_EQUAL(stand_in_node_count(graph), 24);
  int before = script.launches[1];
  for (int i = 0; i < 2; i++) stand_in_replay(graph);
  CU_ASSERT(all_equal(&fixture, 25) && script.launches[1] == before + 24);
  stand_in_destroy_graph(graph);
  finish_fixture(&fixture);
}

static void a_first_launch_during_capture_does_not_tune(void) {
  Fixture fixture = open_gpu(8);
  GpuGraph graph = capture_adds(&fixture, fixture.stream, 1, 1);
  stand_in_replay(graph);
  CU_ASSERT(all_equal(&fixture, 1) && script.launches[0] == 1 && script.launches[1] == 0);
  finish_fixture(&fixture);
  stand_in_destroy_graph(graph);  // it may outlive the device, if it is not replayed
}

static void each_graph_has_its_own_workspace_for_as_long_as_it_lives(void) {
  Fixture fixture = open_gpu(8);
  GpuGraph graphs[2];
  uint64_t workspaces[2];
  for (int i = 0; i < 2; i++) {
    stand_in_replay(graphs[i] = capture_adds(&fixture, fixture.stream, 1, 1));
    workspaces[i] = script.workspace;
  }
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, 0));
  ASSERT_OK(tilert_synchronize(fixture.stream));
  CU_ASSERT(workspaces[0] != workspaces[1] && script.workspace != workspaces[0] &&
            script.workspace != workspaces[1]);
  int live = stand_in.live_objects;
  for (int i = 0; i < 50; i++) {
    stand_in_destroy_graph(graphs[0]);
    stand_in_replay(graphs[0] = capture_adds(&fixture, fixture.stream, 1, 1));
  }
  CU_ASSERT_EQUAL(stand_in.live_objects, live);
  for (int i = 0; i < 2; i++) stand_in_destroy_graph(graphs[i]);
  ASSERT_OK(tilert_synchronize(fixture.stream));
  CU_ASSERT_EQUAL(stand_in.live_objects, live - 4);
  finish_fixture(&fixture);
}

static void a_fault_in_a_replay_is_seen_on_any_stream(void) {
  Fixture fixture = open_gpu(8);
  tilert_stream *side;
  ASSERT_OK(tilert_stream_create(fixture.device, &side));
  GpuGraph graph = capture_adds(&fixture, side, -1, 1);
  ASSERT_OK(tilert_synchronize(fixture.stream));
  stand_in_replay(graph);
  ASSERT_FAILS(tilert_synchronize(fixture.stream), TILERT_FAULT, "add.tile:5");
  stand_in_destroy_graph(graph);
  tilert_stream_destroy(side);
  finish_fixture(&fixture);
}

static void what_waits_is_refused_and_the_capture_stays_valid(void) {
  Fixture fixture = open_gpu(8);
  stand_in_begin_capture(tilert_stream_native(fixture.stream));
  uint64_t y = (uintptr_t)fixture.y;
  ASSERT_FAILS(
      tilert_launch(fixture.stream, fixture_kernel(&fixture, "count_down"), &y, TILERT_BEST),
      TILERT_CAPTURING, "a graph cannot capture it");
  ASSERT_FAILS(launch_split(&fixture, 0, 8), TILERT_CAPTURING, "kernel 'split'");
  ASSERT_FAILS(tilert_synchronize(fixture.stream), TILERT_CAPTURING, "during its capture");
  // Another stream may even tune meanwhile.
  tilert_stream *other;
  ASSERT_OK(tilert_stream_create(fixture.device, &other));
  ASSERT_OK(launch_add(&fixture, other, 1, TILERT_BEST));
  tilert_stream_destroy(other);
  GpuGraph graph = stand_in_end_capture(tilert_stream_native(fixture.stream));
  CU_ASSERT_FATAL(graph && stand_in_node_count(graph) == 0);
  stand_in_destroy_graph(graph);
  finish_fixture(&fixture);
}

static void the_per_thread_handle_has_a_workspace_for_each_thread(void) {
  Fixture fixture = open_gpu(8);
  check_workspace_of_each_thread(&fixture);
  finish_fixture(&fixture);
}

static void a_reused_handle_does_not_inherit_the_workspace(void) {
  Fixture fixture = open_gpu(8);
  tilert_stream *owner = fixture.stream;
  void *handle = tilert_stream_native(owner);
  ASSERT_OK(tilert_stream_wrap(fixture.device, handle, &fixture.stream));
  add_and_wait(&fixture);
  uint64_t first_workspace = script.workspace;
  tilert_stream_destroy(owner);
  ASSERT_OK(tilert_stream_create(fixture.device, &owner));
  CU_ASSERT_PTR_EQUAL_FATAL(tilert_stream_native(owner), handle);
  add_and_wait(&fixture);
  CU_ASSERT(all_equal(&fixture, 2) && script.workspace != first_workspace);
  tilert_stream_destroy(owner);
  finish_fixture(&fixture);
}

static void an_applications_context_works_and_stays_current(void) {
  Fixture primary = open_gpu(8), own = primary;
  ASSERT_OK(tilert_device_wrap("cuda", stand_in_own_context(), &own.device));
  CU_ASSERT_STRING_EQUAL(tilert_device_properties(own.device)->name, "cuda:1");
  ASSERT_OK(tilert_stream_wrap(own.device, NULL, &own.stream));
  ASSERT_OK(load_fixture_module(own.device, &own.module));
  cuCtxPushCurrent_v2(stand_in_own_context());
  add_and_wait(&own);
  add_and_wait(&primary);
  CU_ASSERT(all_equal(&primary, 2));
  ASSERT_FAILS(launch_add(&primary, own.stream, 1, 0), TILERT_REFUSED, "different devices");
  CudaContext current;
  cuCtxPopCurrent_v2(&current);
  CU_ASSERT_PTR_EQUAL(current, stand_in_own_context());
  own.y = NULL;
  close_fixture(&own);
  finish_fixture(&primary);
}

static void a_missing_gpu_is_named_and_auto_takes_the_cpu(void) {
  reset_script();
  tilert_device *device;
  ASSERT_FAILS(tilert_device_open("cuda:2", &device), TILERT_NO_DEVICE, "this machine has 2");
  ASSERT_FAILS(tilert_device_open("cuda:x", &device), TILERT_REFUSED, "use cuda:N");
  ASSERT_FAILS(tilert_device_open("tpu", &device), TILERT_REFUSED, "unknown device 'tpu'");
  stand_in.device_count = stand_in.amd_count = 0;
  ASSERT_OK(tilert_device_open("auto", &device));
  CU_ASSERT_STRING_EQUAL(tilert_device_properties(device)->name, "cpu");
  tilert_device_close(device);
}

// Each image's only kernel is named after its place. A capital marks a cubin.
static const char *chosen_image(int capability, const char *const *arches, int count) {
  static char name[2], manifests[4][128];
  tilert_image images[4];
  for (int i = 0; i < count; i++) {
    snprintf(manifests[i], sizeof manifests[i],
             "tilec-manifest 1\ntarget cuda s%s\nkernel %d own 0 fixed\nprogram 0\nend\n",
             arches[i] + 1, i);
    images[i] = (tilert_image){manifests[i], *arches[i] == 'S' ? "\177ELF" : ".version", 4, NULL};
  }
  reset_script();
  stand_in.capability = capability;
  tilert_device *device;
  tilert_module *module;
  ASSERT_OK(tilert_device_open("cuda", &device));
  bool loads = tilert_module_load_images(device, &(tilert_images){1, (uint32_t)count, images},
                                         &module) == TILERT_OK;
  if (loads) name[0] = *tilert_kernel_signature(tilert_module_kernel(module, 0))->name;
  tilert_module_unload(module);
  tilert_device_close(device);
  return loads ? arches[name[0] - '0'] : tilert_message();
}

static void the_best_image_that_the_gpu_can_run_is_chosen(void) {
  static const char *const arches[] = {"sm_80", "Sm_80", "sm_90a", "sm_90"};
  CU_ASSERT_STRING_EQUAL(chosen_image(86, arches, 4), "Sm_80");
  CU_ASSERT_STRING_EQUAL(chosen_image(90, arches, 4), "sm_90a");
  CU_ASSERT_STRING_EQUAL(chosen_image(100, arches, 4), "sm_90");
  CU_ASSERT_STRING_EQUAL(chosen_image(90, arches, 2), "sm_80");
  CU_ASSERT_STRING_EQUAL(
      chosen_image(75, arches, 1),
      "no code for device cuda:0: the module holds cuda sm_80 (it needs a newer GPU); "
      "compile it with --arch sm_75");
}

static void the_drivers_log_explains_bad_ptx(void) {
  Fixture fixture = open_gpu(1);
  tilert_image image = {.manifest =
                            "tilec-manifest 1\ntarget cuda sm_80\nkernel k own 0 fixed\nprogram "
                            "0\nconfig 0\nstage 0 k 32 0\n"
                            "program 2\nconstant 0 1\nallow 0\nreserve 1 1\nlaunch 0 0\nend\n",
                        .code = ".version 8.7\n// tilec unit 0\ninvalid\n// tilec manifest\n"};
  tilert_module *module;
  ASSERT_OK(tilert_module_load_images(fixture.device, &(tilert_images){1, 1, &image}, &module));
  ASSERT_FAILS(tilert_call(fixture.stream, module, "k", NULL, 0), TILERT_DRIVER_ERROR,
               "(CUDA error 218)\nptxas application ptx input, line 1");
  tilert_module_unload(module);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(a_tuned_launch_is_captured_on_a_stream_never_seen),
           UNIT_TEST(a_first_launch_during_capture_does_not_tune),
           UNIT_TEST(each_graph_has_its_own_workspace_for_as_long_as_it_lives),
           UNIT_TEST(a_fault_in_a_replay_is_seen_on_any_stream),
           UNIT_TEST(what_waits_is_refused_and_the_capture_stays_valid),
           UNIT_TEST(the_per_thread_handle_has_a_workspace_for_each_thread),
           UNIT_TEST(a_reused_handle_does_not_inherit_the_workspace),
           UNIT_TEST(an_applications_context_works_and_stays_current),
           UNIT_TEST(a_missing_gpu_is_named_and_auto_takes_the_cpu),
           UNIT_TEST(the_best_image_that_the_gpu_can_run_is_chosen),
           UNIT_TEST(the_drivers_log_explains_bad_ptx))
