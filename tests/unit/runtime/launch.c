// What every back end does alike.
#include <stdio.h>

#include "runtime/reports.h"
#include "tests/unit/runtime/fixture.h"

DEVICE_TEST(tuning_leaves_an_inout_tensor_as_after_one_launch, 10007) {
  ASSERT_OK(launch_add(fixture, fixture->stream, 3, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(all_equal(fixture, 3));
}

DEVICE_TEST(a_call_by_name_solves_sizes_and_takes_defaults, 5) {
  tilert_argument y = {"y",       TILERT_TENSOR,           TILERT_I32, .data = fixture->y,
                       .rank = 1, .shape = &fixture->count};
  ASSERT_OK(tilert_call(fixture->stream, fixture->module, "add", &y, 1));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(all_equal(fixture, 1));
}

DEVICE_TEST(a_fault_is_reported_once_with_its_line_and_the_device_goes_on, 9) {
  ASSERT_OK(launch_add(fixture, fixture->stream, -1, TILERT_BEST));
  ASSERT_FAILS(tilert_synchronize(fixture->stream), TILERT_FAULT,
               "add.tile:5: fault in kernel 'add': a negative amount");
  ASSERT_OK(launch_add(fixture, fixture->stream, 2, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(all_equal(fixture, 2));
}

DEVICE_TEST(a_fault_belongs_to_its_own_stream, 9) {
  tilert_stream *other;
  ASSERT_OK(tilert_stream_create(fixture->device, &other));
  ASSERT_OK(launch_add(fixture, other, -1, 0));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  ASSERT_FAILS(tilert_synchronize(other), TILERT_FAULT, "add.tile:5");
  tilert_stream_destroy(other);
}

typedef struct {
  int count;
  char last[128];
} Lines;

static void keep_line(void *user, const char *line) {
  Lines *lines = user;
  lines->count++;
  snprintf(lines->last, sizeof lines->last, "%s", line);
}

DEVICE_TEST(lines_are_printed_once_and_not_by_trials, 1) {
  Lines lines = {0};
  tilert_set_printer(fixture->device, keep_line, &lines);
  ASSERT_OK(launch_add(fixture, fixture->stream, 7, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT_EQUAL(lines.count, 1);
  CU_ASSERT_STRING_EQUAL(lines.last, "adding 0 0.1");
}

static void a_full_log_says_that_lines_were_lost(void) {
  Fixture fixture = open_gpu(LOG_WORDS / 3 + 10);
  Lines lines = {0};
  tilert_set_printer(fixture.device, keep_line, &lines);
  ASSERT_OK(launch_add(&fixture, fixture.stream, 7, 0));
  ASSERT_OK(tilert_synchronize(fixture.stream));
  CU_ASSERT_EQUAL(lines.count, LOG_WORDS / 3 + 1);
  CU_ASSERT_PTR_NOT_NULL(strstr(lines.last, "lost"));
  finish_fixture(&fixture);
}

DEVICE_TEST(a_plan_loops_on_what_it_reads_back, 1) {
  fixture->y[0] = 12;
  uint64_t y = (uintptr_t)fixture->y;
  ASSERT_OK(tilert_launch(fixture->stream, fixture_kernel(fixture, "count_down"), &y, TILERT_BEST));
  CU_ASSERT(all_equal(fixture, 0));
  CU_ASSERT_EQUAL(script.blocks, 12);
}

DEVICE_TEST(every_child_runs_once_and_they_share_waits, 20000) {
  ASSERT_OK(launch_split(fixture, 0, fixture->count));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT(all_equal(fixture, 1));
  CU_ASSERT(stand_in_calls("cuStreamSynchronize") < 200);
}

DEVICE_TEST(a_child_is_checked_as_a_launch_is, 8) {
  ASSERT_FAILS(launch_split(fixture, -3, 8), TILERT_REFUSED,
               "split.tile:9: cannot spawn kernel 'split': it requires lo != -1, at split.tile:2");
  ASSERT_OK(launch_split(fixture, 0, 8));
  CU_ASSERT(all_equal(fixture, 1));
}

DEVICE_TEST(a_grid_above_32_bits_runs_whole, 1) {
  uint64_t blocks = (UINT64_C(1) << 32) + 5;
  ASSERT_OK(tilert_launch(fixture->stream, fixture_kernel(fixture, "huge"), &blocks, TILERT_BEST));
  ASSERT_OK(tilert_synchronize(fixture->stream));
  CU_ASSERT_EQUAL(script.blocks, blocks);
  if (!tilert_device_properties(fixture->device)->is_host) {
    bool is_amd = *tilert_device_properties(fixture->device)->name == 'h';
    uint64_t piece = is_amd ? UINT32_MAX / 32 : INT32_MAX / 16 * 16;
    CU_ASSERT_EQUAL(script.last_first_block, blocks / piece * piece);
  }
}

DEVICE_TEST(only_an_allowed_configuration_can_be_pinned, 4) {
  int list[3], count;
  uint64_t inputs[] = {1, (uintptr_t)fixture->y, 4};
  ASSERT_OK(tilert_allowed(fixture_kernel(fixture, "add"), inputs, list, &count));
  CU_ASSERT(count == 2 && list[0] == 0 && list[1] == 1);
  ASSERT_FAILS(launch_add(fixture, fixture->stream, 1, 2), TILERT_REFUSED,
               "configuration 2, V=2, is not allowed (N = 4, amount = 1)");
  ASSERT_FAILS(launch_add(fixture, fixture->stream, 1, 3), TILERT_REFUSED, "no configuration 3");
}

UNIT_SUITE(UNIT_TEST(tuning_leaves_an_inout_tensor_as_after_one_launch),
           UNIT_TEST(a_call_by_name_solves_sizes_and_takes_defaults),
           UNIT_TEST(a_fault_is_reported_once_with_its_line_and_the_device_goes_on),
           UNIT_TEST(a_fault_belongs_to_its_own_stream),
           UNIT_TEST(lines_are_printed_once_and_not_by_trials),
           UNIT_TEST(a_full_log_says_that_lines_were_lost),
           UNIT_TEST(a_plan_loops_on_what_it_reads_back),
           UNIT_TEST(every_child_runs_once_and_they_share_waits),
           UNIT_TEST(a_child_is_checked_as_a_launch_is), UNIT_TEST(a_grid_above_32_bits_runs_whole),
           UNIT_TEST(only_an_allowed_configuration_can_be_pinned))
