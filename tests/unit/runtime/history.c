// The tuning file.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/image.h"
#include "runtime/results.h"
#include "tests/unit/runtime/space.h"

static char path[64];

static void remove_file(void) {
  char draft[sizeof path + 16];
  snprintf(draft, sizeof draft, "%s.tilert-draft", path);
  unlink(draft);
  unlink(path);
}

static void start_file(const char *contents) {
  if (!*path) atexit(remove_file);
  snprintf(path, sizeof path, "/tmp/tilert-test-%d.tune", getpid());
  remove_file();
  FILE *file = contents ? fopen(path, "w") : NULL;
  if (file) fputs(contents, file), fclose(file);
}

static bool file_is(const char *contents) {
  char *bytes;
  size_t size;
  ASSERT_OK(tilert_read_file(path, &bytes, &size));
  bool is_same = strcmp(bytes, contents) == 0;
  free(bytes);
  return is_same;
}

static int count_results(void) {
  Results results;
  ASSERT_OK(tilert_read_results(path, &results));
  free(results.memory);
  return results.count;
}

static int choice_with_file(int64_t count) {
  Fixture fixture = open_space(count, (tilert_tuning){.cache = path});
  int choice = choose_in_space(&fixture, 0, count);
  ASSERT_OK(tilert_synchronize(fixture.stream));
  finish_fixture(&fixture);
  return choice;
}

static const char one_result[] =
    "tilert-tuning 1\nresult bump\n  device sm_90 Stand-in GPU 0, 132 processors\n"
    "  key 64 aligned\n  shape N=50\n"
    "  lost       125000 ns r0 A=0 B=0 C=0\n  won         62500 ns r0 A=0 B=0 C=1\nend\n";

static void a_result_is_written_and_the_next_process_runs_no_trial(void) {
  start_file(NULL);
  plan_space(2, 1);
  space.microseconds[0] = 125, space.microseconds[1] = 62.5;
  CU_ASSERT_EQUAL(choice_with_file(50), 1);
  CU_ASSERT(file_is(one_result));
  CU_ASSERT(choice_with_file(60) == 1 && configurations_launched() == 0);
}

static void a_file_of_version_1_is_read_even_with_tuning_off(void) {
  plan_space(4, 0);
  setenv("TILERT_CACHE", TILE_SOURCE_DIRECTORY "/tests/unit/runtime/version_1.tune", 1);
  Fixture fixture = open_space(64, (tilert_tuning){0});
  unsetenv("TILERT_CACHE");
  tilert_set_tuning(fixture.device, false);
  CU_ASSERT(choose_in_space(&fixture, 0, 64) == 2 && choose_in_space(&fixture, 0, 8) == 0);
  CU_ASSERT_EQUAL(configurations_launched(), 0);
  finish_fixture(&fixture);
}

static void another_device_key_or_code_is_tuned_anew(void) {
  start_file(one_result);
  plan_space(2, 0);
  CU_ASSERT_EQUAL(choice_with_file(65), 0);
  stand_in.capability = 100;
  CU_ASSERT_EQUAL(choice_with_file(50), 0);
  stand_in.capability = 90;
  CU_ASSERT_EQUAL(choice_with_file(50), 1);
  space.revision[0] = space.revision[1] = 1;
  CU_ASSERT_EQUAL(choice_with_file(50), 0);
}

static void only_an_added_configuration_is_timed(void) {
  start_file(one_result);
  plan_space(3, 1);
  CU_ASSERT_EQUAL(choice_with_file(50), 1);
  CU_ASSERT(space.launches[0] == 1 && space.launches[1] == 0 && space.launches[2] > 1);
  plan_space(5, 3);
  space.microseconds[4] = 1, space.error[4] = 1;
  CU_ASSERT_EQUAL(choice_with_file(50), 3);
  CU_ASSERT(space.launches[1] == 0 && space.launches[2] == 0 && has_logged("dropped A=0 B=0 C=4"));
  CU_ASSERT(choice_with_file(50) == 3 && configurations_launched() == 0);
  plan_space(3, 0);  // the winner is taken out again
  CU_ASSERT(choice_with_file(50) == 1 && configurations_launched() == 0);
}

static void at_another_shape_of_the_key_the_winner_runs_against_the_newcomer(void) {
  start_file(one_result);
  plan_space(3, -1);
  space.microseconds[1] = 70, space.microseconds[2] = 65;
  CU_ASSERT_EQUAL(choice_with_file(64), 2);
  CU_ASSERT(space.launches[0] == 1 && space.launches[1] > 1);
}

static void the_allowed_set_is_part_of_the_key(void) {
  start_file(NULL);
  plan_space(3, 1);
  space.least[2] = 60;
  CU_ASSERT_EQUAL(choice_with_file(64), 1);
  space.microseconds[0] = 1;
  CU_ASSERT_EQUAL(choice_with_file(50), 0);
  CU_ASSERT(choice_with_file(61) == 1 && configurations_launched() == 0);
}

static void launch_despite(const char *cache, const char *words) {
  plan_space(2, 1);
  Fixture fixture = open_space(200, (tilert_tuning){.cache = cache});
  ASSERT_FAILS(bump(&fixture, 0, 200), TILERT_BAD_CACHE, words);
  CU_ASSERT(space.last == 1 && is_bumped(&fixture, 1));
  ASSERT_OK(bump(&fixture, 0, 8));  // it is reported once
  finish_fixture(&fixture);
}

static void a_damaged_file_is_reported_and_left_as_it_is(void) {
  static const char *const edits[][3] = {
      {"tuning 1", "tuning 2", "line 1: a newer tilert wrote it"},
      {"tilert-", "my notes on ", "it is no tuning file"},
      {"result", "verdict", "line 2: an unknown entry"},
      {"  key", "  lock", "line 4: a line is missing"},
      {"won ", "tied", "an unknown outcome"},
      {"62500", "62.5", "a number is expected"},
      {"end\n", "", "it ends within an entry"},
  };
  for (int i = 0; i < COUNT_OF(edits); i++) {
    char text[2 * sizeof one_result];
    const char *at = strstr(one_result, edits[i][0]);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - one_result), one_result, edits[i][1],
             at + strlen(edits[i][0]));
    start_file(text);
    launch_despite(path, edits[i][2]);
    CU_ASSERT(file_is(text));
  }
  launch_despite(TILE_BUILD_DIRECTORY, "it is no regular file");
  launch_despite(TILE_BUILD_DIRECTORY "/no/such/folder", "cannot write it");
}

static void a_full_disk_loses_nothing(void) {
  start_file(one_result);
  struct rlimit before, tight;
  getrlimit(RLIMIT_FSIZE, &before);
  tight = (struct rlimit){sizeof one_result + 20, before.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  launch_despite(path, "cannot write it: File too large");
  setrlimit(RLIMIT_FSIZE, &before);
  CU_ASSERT(file_is(one_result));
}

// Tells of each entry that it has stored with a byte.
static pid_t start_writer(int entries, int pipe_end) {
  pid_t child = fork();
  if (child != 0) return child;
  for (int i = 0; i < entries; i++) {
    if (tilert_add_results(path, strchr(one_result, '\n') + 1, NULL) != TILERT_OK) _exit(1);
    if (pipe_end >= 0 && write(pipe_end, "", 1) != 1) _exit(1);
  }
  _exit(0);
}

static void many_processes_share_a_file(void) {
  start_file(NULL);
  pid_t writers[8];
  for (int i = 0; i < COUNT_OF(writers); i++) writers[i] = start_writer(10, -1);
  for (int i = 0, outcome = -1; i < COUNT_OF(writers); i++) {
    count_results();  // a reader finds it whole at any time
    CU_ASSERT(waitpid(writers[i], &outcome, 0) > 0 && outcome == 0);
  }
  CU_ASSERT_EQUAL(count_results(), 80);
}

static void a_kill_at_any_moment_loses_nothing_stored(void) {
  start_file(one_result);
  for (int round = 0, stored = 1; round < 30; round++) {
    int ends[2];
    CU_ASSERT_FATAL(pipe(ends) == 0);
    pid_t writer = start_writer(1000, ends[1]);
    close(ends[1]);
    char byte;
    stored += (int)read(ends[0], &byte, 1);
    usleep((useconds_t)round * 37);
    kill(writer, SIGKILL);
    waitpid(writer, NULL, 0);
    while (read(ends[0], &byte, 1) == 1) stored++;
    close(ends[0]);
    CU_ASSERT(count_results() >= stored);
    stored = count_results();
  }
}

static void a_link_and_the_files_mode_are_kept(void) {
  start_file(one_result);
  char link[sizeof path + 8];
  snprintf(link, sizeof link, "%s.link", path);
  CU_ASSERT_FATAL(symlink(path, link) == 0 && chmod(path, 0640) == 0);
  ASSERT_OK(tilert_add_results(link, strchr(one_result, '\n') + 1, NULL));
  struct stat file;
  CU_ASSERT(stat(path, &file) == 0 && (file.st_mode & 0777) == 0640 && count_results() == 2);
  unlink(link);
}

UNIT_SUITE(UNIT_TEST(a_result_is_written_and_the_next_process_runs_no_trial),
           UNIT_TEST(a_file_of_version_1_is_read_even_with_tuning_off),
           UNIT_TEST(another_device_key_or_code_is_tuned_anew),
           UNIT_TEST(only_an_added_configuration_is_timed),
           UNIT_TEST(at_another_shape_of_the_key_the_winner_runs_against_the_newcomer),
           UNIT_TEST(the_allowed_set_is_part_of_the_key),
           UNIT_TEST(a_damaged_file_is_reported_and_left_as_it_is),
           UNIT_TEST(a_full_disk_loses_nothing), UNIT_TEST(many_processes_share_a_file),
           UNIT_TEST(a_kill_at_any_moment_loses_nothing_stored),
           UNIT_TEST(a_link_and_the_files_mode_are_kept))
