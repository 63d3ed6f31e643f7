// Where HIP differs from CUDA, and both vendors in one process, against the stand-in drivers.
// tests/commands/test_hip.py runs this again on the stand-in for HIP 5.2.

#include "tests/driver/stand_in_hip.h"
#include "tests/unit/runtime/fixture.h"

static Fixture open_amd(const char *arch, int64_t count) {
  reset_script();
  stand_in.amd_arches[1] = arch;
  Fixture fixture;
  ASSERT_OK(open_fixture(&fixture, "hip:1", count));
  return fixture;
}

static int choice_for(const Fixture *fixture) {
  int choice = -1;
  uint64_t inputs[] = {1, (uintptr_t)fixture->y, (uint64_t)fixture->count};
  ASSERT_OK(tilert_choose(fixture->stream, fixture_kernel(fixture, "add"), inputs, &choice));
  return choice;
}

static void a_device_is_described_and_has_no_context(void) {
  Fixture fixture = open_amd("gfx942", 1);
  const tilert_properties *found = tilert_device_properties(fixture.device);
  CU_ASSERT_STRING_EQUAL(found->name, "hip:1");
  CU_ASSERT_STRING_EQUAL(found->arch, "gfx942");
  CU_ASSERT_STRING_EQUAL(found->description, "Stand-in AMD GPU 1");
  CU_ASSERT(found->processors == 104 && found->threads_per_processor == 2048);
  CU_ASSERT(found->shared_bytes_per_processor == 64 << 10 && found->cache_bytes == 1 << 16);
  CU_ASSERT_PTR_NULL(tilert_device_native(fixture.device));
  tilert_device *other;
  ASSERT_FAILS(tilert_device_wrap("hip", &other, &other), TILERT_REFUSED, "no contexts");
  ASSERT_FAILS(tilert_device_open("hip:2", &other), TILERT_NO_DEVICE, "hip:2; this machine has 2");
  ASSERT_FAILS(tilert_device_open("hip:x", &other), TILERT_REFUSED, "use hip:N");
  int count;
  CU_ASSERT(tilert_device_count("hip", &count) == TILERT_OK && count == 2);
  finish_fixture(&fixture);
  stand_in.amd_count = 0;
  CU_ASSERT(tilert_device_count("hip", &count) == TILERT_OK && count == 0);
}

static bool auto_takes(const char *name) {
  tilert_device *device;
  ASSERT_OK(tilert_device_open("auto", &device));
  bool does = strcmp(tilert_device_properties(device)->name, name) == 0;
  tilert_device_close(device);
  return does;
}

static void auto_takes_nvidia_then_an_amd_gpu_that_is_a_target(void) {
  reset_script();
  CU_ASSERT(auto_takes("cuda:0"));
  stand_in.device_count = 0;
  CU_ASSERT(auto_takes("hip:0"));
  stand_in.amd_arches[0] = "gfx1036";
  CU_ASSERT(auto_takes("hip:1"));
  stand_in.amd_count = 1;
  CU_ASSERT(auto_takes("cpu"));
  CU_ASSERT_EQUAL(stand_in.live_objects, 0);
}

static void the_threads_device_and_last_error_are_left_alone(void) {
  Fixture fixture = open_amd("gfx90a", 8), first;
  ASSERT_OK(open_fixture(&first, "hip:0", 8));
  for (int current = 1; current >= 0; current--) {
    int after = -1;
    hipSetDevice(current);
    add_and_wait(&fixture);
    add_and_wait(&first);
    CU_ASSERT(hipGetDevice(&after) == 0 && after == current);
  }
  CU_ASSERT(all_equal(&fixture, 2) && all_equal(&first, 2));
  void *memory;
  ASSERT_FAILS(tilert_allocate(fixture.device, 2 * stand_in.memory_bytes, &memory),
               TILERT_OUT_OF_MEMORY, "hipMalloc failed: out of memory (HIP error 2)");
  for (int i = 0; i < 2; i++) ASSERT_OK(tilert_enable_peer(fixture.device, first.device));
  ASSERT_OK(tilert_enable_peer(first.device, first.device));
  CU_ASSERT_EQUAL(stand_in_calls("cuCtxEnablePeerAccess"), 2);
  CU_ASSERT_EQUAL(hipGetLastError(), 0);
  close_fixture(&first);
  finish_fixture(&fixture);
}

static void only_a_code_object_for_that_very_gpu_loads(void) {
  Fixture fixture = open_amd("gfx950", 1);
  tilert_module *module;
  tilert_image images[] = {{"tilec-manifest 2\ntarget hip gfx942\nend\n", "\177ELF", 4, NULL},
                           {"tilec-manifest 2\ntarget cuda sm_80\nend\n", ".version", 8, NULL},
                           {"tilec-manifest 2\ntarget hip gfx950\nend\n", NULL, 0, NULL},
                           {"tilec-manifest 2\ntarget hip gfx950\nend\n", "\177ELF", 4, NULL}};
  ASSERT_FAILS(tilert_module_load_images(fixture.device, &(tilert_images){1, 3, images}, &module),
               TILERT_NO_IMAGE,
               "hip gfx942 (it runs on that very GPU only), cuda sm_80, "
               "hip gfx950 (it has no GPU code); compile it with --arch gfx950");
  ASSERT_OK(tilert_module_load_images(fixture.device, &(tilert_images){1, 4, images}, &module));
  tilert_module_unload(module);
  finish_fixture(&fixture);
}

static void tuning_sweeps_the_cache_and_loads_one_code_object(void) {
  Fixture fixture = open_amd("gfx90a", 100);
  CU_ASSERT_EQUAL(choice_for(&fixture), 1);
  CU_ASSERT(script.warm_launches == 0 && all_equal(&fixture, 0));
  CU_ASSERT_EQUAL(stand_in.largest_fill, 1 << 20);
  CU_ASSERT_EQUAL(stand_in_calls("cuModuleLoadDataEx"), 1);
  finish_fixture(&fixture);
}

static void the_sweep_covers_an_infinity_cache(void) {
  Fixture fixture = open_amd("gfx942", 8);
  tilert_tuning once = {.repeats = 1, .warmup_microseconds = -1};
  ASSERT_OK(tilert_configure_tuning(fixture.device, &once));
  uint64_t inputs[] = {1, (uintptr_t)fixture.y, 8};
  ASSERT_OK(
      tilert_measure(fixture.stream, fixture_kernel(&fixture, "add"), inputs, 0, &(double){0}));
  CU_ASSERT_EQUAL(stand_in.largest_fill, 257 << 20);
  finish_fixture(&fixture);
}

static double (*sound_kernel)(const StandInLaunch *launch);

static double spoil_the_fastest(const StandInLaunch *launch) {
  double microseconds = sound_kernel(launch);
  if (strcmp(launch->symbol, "add_1") == 0) ((int32_t *)(uintptr_t)launch->arguments[2])[5]++;
  return microseconds;
}

static void a_configuration_that_disagrees_is_dropped(void) {
  Fixture fixture = open_amd("gfx90a", 8);
  sound_kernel = stand_in.kernel;
  stand_in.kernel = spoil_the_fastest;
  CU_ASSERT_EQUAL(choice_for(&fixture), 0);
  finish_fixture(&fixture);
}

// An older HIP would end the user object here, though an instance of the graph may still run.
static void a_graphs_workspace_lasts_until_hip_can_tell_its_end(void) {
  Fixture fixture = open_amd("gfx90a", 8);
  GpuStream native = tilert_stream_native(fixture.stream);
  stand_in_begin_capture(native);
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  GpuGraph graph = stand_in_end_capture(native);
  CU_ASSERT_FATAL(graph && stand_in_node_count(graph) == 2);
  stand_in_replay(graph);
  CU_ASSERT(all_equal(&fixture, 1));
  int live = stand_in.live_objects, version;
  stand_in_destroy_graph(graph);
  ASSERT_OK(tilert_synchronize(fixture.stream));
  hipRuntimeGetVersion(&version);
  CU_ASSERT_EQUAL(stand_in.live_objects, version >= 60200000 ? live - 2 : live);
  finish_fixture(&fixture);
}

static void the_per_thread_handle_has_a_workspace_for_each_thread(void) {
  Fixture fixture = open_amd("gfx90a", 8);
  check_workspace_of_each_thread(&fixture);
  finish_fixture(&fixture);
}

static void two_vendors_tune_apart_and_pass_work_through_the_host(void) {
  Fixture amd = open_amd("gfx90a", 8), nvidia;
  ASSERT_OK(open_fixture(&nvidia, "cuda:1", 8));
  ASSERT_FAILS(tilert_enable_peer(amd.device, nvidia.device), TILERT_REFUSED, "of one kind");
  ASSERT_FAILS(launch_add(&amd, nvidia.stream, 1, 0), TILERT_REFUSED, "different devices");
  CU_ASSERT_EQUAL(choice_for(&nvidia), 1);
  script.microseconds[2] = 1;
  CU_ASSERT(choice_for(&amd) == 2 && choice_for(&nvidia) == 1);
  tilert_event *done;
  void *between;
  size_t bytes = 8 * sizeof *amd.y;
  ASSERT_OK(tilert_event_create(nvidia.device, &done));
  ASSERT_OK(tilert_allocate_pinned(nvidia.device, bytes, &between));
  ASSERT_OK(launch_add(&nvidia, nvidia.stream, 1, TILERT_BEST));
  ASSERT_OK(tilert_copy(nvidia.stream, between, nvidia.y, bytes));
  ASSERT_OK(tilert_event_record(done, nvidia.stream));
  ASSERT_OK(tilert_stream_wait(amd.stream, done));
  CU_ASSERT_EQUAL(stand_in_calls("cuStreamWaitEvent"), 0);  // HIP never sees CUDA's event
  ASSERT_OK(tilert_copy(amd.stream, amd.y, between, bytes));
  ASSERT_OK(launch_add(&amd, amd.stream, 10, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(amd.stream));
  CU_ASSERT(all_equal(&amd, 11));
  tilert_free_pinned(nvidia.device, between);
  tilert_event_destroy(done);
  close_fixture(&nvidia);
  finish_fixture(&amd);
}

UNIT_SUITE(UNIT_TEST(a_device_is_described_and_has_no_context),
           UNIT_TEST(auto_takes_nvidia_then_an_amd_gpu_that_is_a_target),
           UNIT_TEST(the_threads_device_and_last_error_are_left_alone),
           UNIT_TEST(only_a_code_object_for_that_very_gpu_loads),
           UNIT_TEST(tuning_sweeps_the_cache_and_loads_one_code_object),
           UNIT_TEST(the_sweep_covers_an_infinity_cache),
           UNIT_TEST(a_configuration_that_disagrees_is_dropped),
           UNIT_TEST(a_graphs_workspace_lasts_until_hip_can_tell_its_end),
           UNIT_TEST(the_per_thread_handle_has_a_workspace_for_each_thread),
           UNIT_TEST(two_vendors_tune_apart_and_pass_work_through_the_host))
