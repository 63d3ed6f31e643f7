#include <stdlib.h>

#include "tests/unit/runtime/fixture.h"

static int choice_for(const Fixture *fixture, uint64_t count) {
  int choice = -1;
  uint64_t inputs[] = {1, (uintptr_t)fixture->y, count};
  ASSERT_OK(tilert_choose(fixture->stream, fixture_kernel(fixture, "add"), inputs, &choice));
  return choice;
}

static void the_fastest_wins_and_is_timed_with_a_cold_cache(void) {
  Fixture fixture = open_gpu(100);
  CU_ASSERT_EQUAL(choice_for(&fixture, 100), 1);
  CU_ASSERT_EQUAL(script.warm_launches, 0);
  CU_ASSERT(script.launches[2] <= 5);  // a clear loser goes at once
  CU_ASSERT(all_equal(&fixture, 0));
  finish_fixture(&fixture);
}

// Times scatter by 1%, one in 16 is doubled, and the clock slows by 0.02% with every launch.
static void a_lead_of_one_percent_is_found_through_noise_and_drift(void) {
  for (unsigned seed = 0; seed < 60; seed++) {
    Fixture fixture = open_gpu(8);
    srand(seed);
    script.noise = 0.01;
    script.drift = 0.0002;
    for (unsigned i = 0; i < 3; i++) script.microseconds[i] = i == seed % 3 ? 50 : 50.5;
    CU_ASSERT_EQUAL(choice_for(&fixture, 8), (int)seed % 3);
    finish_fixture(&fixture);
  }
}

static void slow_kernels_stop_at_the_budget(void) {
  Fixture fixture = open_gpu(8);
  for (int i = 0; i < 3; i++) script.microseconds[i] = 400000 - i;
  CU_ASSERT_EQUAL(choice_for(&fixture, 8), 2);
  CU_ASSERT_EQUAL(script.launches[0], 2);
  finish_fixture(&fixture);
}

static void sizes_share_a_key_up_to_a_power_of_two(void) {
  Fixture fixture = open_gpu(200);
  CU_ASSERT_EQUAL(choice_for(&fixture, 65), 1);
  script.microseconds[2] = 1;
  CU_ASSERT_EQUAL(choice_for(&fixture, 128), 1);
  CU_ASSERT_EQUAL(choice_for(&fixture, 129), 2);
  CU_ASSERT_EQUAL(choice_for(&fixture, 4), 1);  // where the third is not allowed
  finish_fixture(&fixture);
}

static void a_configuration_that_cannot_launch_is_dropped(void) {
  Fixture fixture = open_gpu(8);
  stand_in.too_large = "add_1";
  CU_ASSERT_EQUAL(choice_for(&fixture, 8), 0);
  finish_fixture(&fixture);
}

static void without_tuning_only_the_first_is_compiled_and_run(void) {
  setenv("TILERT_TUNE", "off", 1);
  Fixture fixture = open_gpu(8);
  unsetenv("TILERT_TUNE");
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture.stream));
  CU_ASSERT(script.launches[0] == 1 && stand_in_calls("cuModuleLoadDataEx") == 1);
  tilert_set_tuning(fixture.device, true);
  CU_ASSERT_EQUAL(choice_for(&fixture, 8), 1);
  finish_fixture(&fixture);
}

static void a_launch_with_no_room_for_trials_runs_untuned(void) {
  Fixture fixture = open_gpu(1 << 20);
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, 0));
  stand_in.memory_bytes = 26 << 20;  // the tensor, its workspace and the log take 24 MiB
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture.stream));
  CU_ASSERT(all_equal(&fixture, 2) && script.launches[0] == 2);
  finish_fixture(&fixture);
}

static void a_warm_launch_neither_allocates_nor_waits(void) {
  Fixture fixture = open_gpu(8);
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  static const char *const slow[] = {"cuMemAlloc_v2",       "cuMemHostAlloc", "cuModuleLoadDataEx",
                                     "cuStreamSynchronize", "cuMemcpyAsync",  "cuMemsetD8Async"};
  long before[COUNT_OF(slow)], launches = stand_in_calls("cuLaunchKernel");
  for (int i = 0; i < COUNT_OF(slow); i++) before[i] = stand_in_calls(slow[i]);
  for (int i = 0; i < 100; i++) ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  for (int i = 0; i < COUNT_OF(slow); i++) CU_ASSERT_EQUAL(stand_in_calls(slow[i]), before[i]);
  CU_ASSERT_EQUAL(stand_in_calls("cuLaunchKernel"), launches + 200);
  finish_fixture(&fixture);
}

static void measuring_gives_the_median(void) {
  Fixture fixture = open_gpu(8);
  script.noise = 0.01;
  double microseconds;
  uint64_t inputs[] = {1, (uintptr_t)fixture.y, 8};
  ASSERT_OK(
      tilert_measure(fixture.stream, fixture_kernel(&fixture, "add"), inputs, 2, &microseconds));
  CU_ASSERT_DOUBLE_EQUAL(microseconds, 60, 0.3);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(the_fastest_wins_and_is_timed_with_a_cold_cache),
           UNIT_TEST(a_lead_of_one_percent_is_found_through_noise_and_drift),
           UNIT_TEST(slow_kernels_stop_at_the_budget),
           UNIT_TEST(sizes_share_a_key_up_to_a_power_of_two),
           UNIT_TEST(a_configuration_that_cannot_launch_is_dropped),
           UNIT_TEST(without_tuning_only_the_first_is_compiled_and_run),
           UNIT_TEST(a_launch_with_no_room_for_trials_runs_untuned),
           UNIT_TEST(a_warm_launch_neither_allocates_nor_waits),
           UNIT_TEST(measuring_gives_the_median))
