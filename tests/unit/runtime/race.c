// What the tuner checks, how long it takes, and what can be set.
#include <stdlib.h>

#include "tests/unit/runtime/space.h"

enum { LARGE = 1 << 20 };  // elements

static const tilert_tuning usual = {0};

static int choice_of_new_process(int64_t count, tilert_tuning tuning) {
  Fixture fixture = open_space(count, tuning);
  int choice = choose_in_space(&fixture, 0, count);
  CU_ASSERT(is_bumped(&fixture, 0));
  finish_fixture(&fixture);
  return choice;
}

static void one_that_disagrees_or_faults_is_named_and_dropped(void) {
  plan_space(4, 3);
  space.error[3] = 0.001F;
  space.microseconds[2] = space.microseconds[1] = 60;
  space.faults[1] = true;
  CU_ASSERT_EQUAL(choice_of_new_process(1000, usual), 2);
  CU_ASSERT(has_logged(
      "dropped A=0 B=0 C=3: it disagrees: element 499 of 'y' is 1.001, and the first gave 1"));
  CU_ASSERT(has_logged("dropped A=0 B=0 C=1: bump.tile:3: fault in kernel 'bump': oops"));
  CU_ASSERT(space.launches[1] == 1 && space.launches[3] == 1);
}

static void the_first_that_runs_sets_the_results(void) {
  plan_space(3, 2);
  space.faults[0] = true;
  space.error[0] = 5;
  CU_ASSERT_EQUAL(choice_of_new_process(8, usual), 2);
}

static void the_tolerance_follows_how_the_kernel_adds(void) {
  static const struct {
    const char *order;
    float passes, fails;
  } cases[] = {{"fixed", 5e-6F, 2e-5F},
               {"f64_sums", 5e-6F, 2e-5F},
               {"sums", 1e-4F, 1e-3F},
               {"narrow_sums", 1e-2F, 5e-2F}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    plan_space(3, 2);
    space.order = cases[i].order;
    space.microseconds[1] = 70;
    space.error[1] = cases[i].passes;
    space.error[2] = cases[i].fails;
    CU_ASSERT_EQUAL(choice_of_new_process(1000, usual), 1);
  }
}

static void results_that_depend_on_order_are_not_compared(void) {
  plan_space(2, 1);
  space.order = "any";
  space.error[1] = 9;
  CU_ASSERT_EQUAL(choice_of_new_process(8, usual), 1);
}

static void with_no_room_on_the_device_tensors_are_saved_on_the_host(void) {
  for (size_t mebibytes = 5; mebibytes <= 10; mebibytes += 5) {  // no copy fits, or just one
    plan_space(3, 2);
    space.error[2] = 1;
    space.microseconds[1] = 60;
    stand_in.memory_bytes = (mebibytes << 20) + 4096;
    Fixture fixture = open_space(LARGE, (tilert_tuning){.repeats = 2});
    ASSERT_OK(bump(&fixture, 0, LARGE));
    CU_ASSERT(space.last == 1 && is_bumped(&fixture, 1));
    CU_ASSERT(has_logged("element 524287 of 'y' is 2"));
    finish_fixture(&fixture);
  }
}

static void a_misaligned_launch_has_a_key_of_its_own(void) {
  plan_space(2, 0);
  Fixture fixture = open_space(64, usual);
  CU_ASSERT_EQUAL(choose_in_space(&fixture, 0, 32), 0);
  space.microseconds[1] = 1;
  CU_ASSERT_EQUAL(choose_in_space(&fixture, 4, 32), 0);
  CU_ASSERT_EQUAL(choose_in_space(&fixture, 1, 32), 1);
  CU_ASSERT_EQUAL(space.last_address % 16, 4);  // the trials' copy is misaligned too
  finish_fixture(&fixture);
}

static double time_spent(void) {
  double microseconds = 0;
  for (int i = 0; i < space.count; i++)
    microseconds += space.launches[i] * (space.microseconds[i] + 50);
  return microseconds;
}

static void a_close_race_ends_at_the_budget(void) {
  plan_space(3, 0);
  for (int i = 0; i < 3; i++) space.microseconds[i] = 100 - 0.1 * i;
  CU_ASSERT_EQUAL(choice_of_new_process(8, usual), 2);
  CU_ASSERT(time_spent() > 12000 && time_spent() < 16000);
  CU_ASSERT_EQUAL(choice_of_new_process(8, (tilert_tuning){.budget_microseconds = 3000}), 2);
  CU_ASSERT(time_spent() < 3500);
}

static void set_repeats_drop_no_loser(void) {
  plan_space(3, 1);
  CU_ASSERT_EQUAL(choice_of_new_process(8, (tilert_tuning){.repeats = 200}), 1);
  for (int i = 0; i < 3; i++) CU_ASSERT_EQUAL(space.launches[i], 201);
}

static void only_a_device_that_has_rested_is_warmed_up(void) {
  plan_space(2, 1);
  Fixture fixture = open_space(64, usual);
  ASSERT_OK(tilert_configure_tuning(fixture.device, NULL));
  choose_in_space(&fixture, 0, 8);
  int warming = space.launches[0] - space.launches[1];
  CU_ASSERT(warming * 150 > 9000 && warming * 150 < 11000);
  choose_in_space(&fixture, 0, 64);
  CU_ASSERT_EQUAL(space.launches[0] - space.launches[1], warming);
  finish_fixture(&fixture);
  choice_of_new_process(8, (tilert_tuning){.warmup_microseconds = 30000});
  CU_ASSERT(space.launches[0] > 2 * warming);
}

// Each setting has a best value, wherever the others are, and one corner is a false summit.
static void a_large_space_is_searched_and_not_all_tried(void) {
  for (int best = 7; best < LARGEST_SPACE; best += 123) {
    plan_space(LARGEST_SPACE, best);
    for (int i = 0; i < LARGEST_SPACE; i++) {
      int steps =
          abs(i / 100 - best / 100) + abs(i / 10 % 10 - best / 10 % 10) + abs(i % 10 - best % 10);
      space.microseconds[i] = i == 0 ? 54 : 50 + 3 * steps;
    }
    CU_ASSERT_EQUAL(choice_of_new_process(8, usual), best);
    CU_ASSERT(configurations_launched() < LARGEST_SPACE / 5);
  }
  choice_of_new_process(8, (tilert_tuning){.search_above = LARGEST_SPACE});
  CU_ASSERT_EQUAL(configurations_launched(), LARGEST_SPACE);
}

typedef struct {
  int before, after;
  uint64_t address;
} Hooked;

static void before_trial(void *user, const tilert_trial *trial) {
  Hooked *hooked = user;
  CU_ASSERT_EQUAL(hooked->before++, hooked->after);
  hooked->address = trial->inputs[0];
  float large = 1e9F;  // beside which the second configuration's error is lost
  ASSERT_OK(
      tilert_copy(trial->stream, (float *)(uintptr_t)trial->inputs[0] + 3, &large, sizeof large));
}

static void after_trial(void *user, const tilert_trial *trial) {
  CU_ASSERT(trial->configuration < 2);
  ((Hooked *)user)->after++;
}

static void hooks_surround_each_trial_and_see_its_tensors(void) {
  plan_space(2, 1);
  space.error[1] = 1;
  Hooked hooked = {0};
  tilert_tuning tuning = {.before = before_trial, .after = after_trial, .user = &hooked};
  CU_ASSERT_EQUAL(choice_of_new_process(8, tuning), 1);
  CU_ASSERT(hooked.after == space.launches[0] + space.launches[1] &&
            hooked.address == space.last_address);
}

static void a_warm_cache_can_be_asked_for(void) {
  Fixture fixture = open_gpu(8);
  ASSERT_OK(tilert_configure_tuning(fixture.device, &(tilert_tuning){.keeps_cache_warm = true}));
  ASSERT_OK(launch_add(&fixture, fixture.stream, 1, TILERT_BEST));
  CU_ASSERT_EQUAL(script.warm_launches,
                  script.launches[0] + script.launches[1] + script.launches[2]);
  ASSERT_FAILS(tilert_configure_tuning(fixture.device, &(tilert_tuning){.repeats = 513}),
               TILERT_REFUSED, "above 512");
  finish_fixture(&fixture);
}

static void a_baked_rule_chooses_and_nothing_is_tuned(void) {
  plan_space(4, 0);
  space.least[3] = 20;
  space.rules = "rule bound 1 30 bound 0 0 3 2\nrule bound 1 40 1\n";
  Fixture fixture = open_space(64, usual);
  static const int expected[][3] = {{0, 19, 2}, {0, 30, 3}, {1, 30, 1}, {0, 31, 1}, {0, 41, 0}};
  for (int i = 0; i < COUNT_OF(expected); i++) {
    CU_ASSERT_EQUAL(choose_in_space(&fixture, expected[i][0], expected[i][1]), expected[i][2]);
  }
  CU_ASSERT_EQUAL(configurations_launched(), 0);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(one_that_disagrees_or_faults_is_named_and_dropped),
           UNIT_TEST(the_first_that_runs_sets_the_results),
           UNIT_TEST(the_tolerance_follows_how_the_kernel_adds),
           UNIT_TEST(results_that_depend_on_order_are_not_compared),
           UNIT_TEST(with_no_room_on_the_device_tensors_are_saved_on_the_host),
           UNIT_TEST(a_misaligned_launch_has_a_key_of_its_own),
           UNIT_TEST(a_close_race_ends_at_the_budget), UNIT_TEST(set_repeats_drop_no_loser),
           UNIT_TEST(only_a_device_that_has_rested_is_warmed_up),
           UNIT_TEST(a_large_space_is_searched_and_not_all_tried),
           UNIT_TEST(hooks_surround_each_trial_and_see_its_tensors),
           UNIT_TEST(a_warm_cache_can_be_asked_for),
           UNIT_TEST(a_baked_rule_chooses_and_nothing_is_tuned))
