#include "tests/unit/runtime/space.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/text.h"

Space space;

static double run_bump(const StandInLaunch *launch) {
  const uint64_t *arguments = launch->arguments;
  float *y = (float *)(uintptr_t)arguments[0];
  uint64_t half = arguments[1] / 2;
  int number = space.last = (int)arguments[2];
  for (uint64_t i = 0; i < half; i++) y[i] += 1;
  if (half > 0) y[half - 1] += space.error[number];
  if (space.faults[number]) *(uint32_t *)(uintptr_t)arguments[3] = (uint32_t)arguments[4];
  space.launches[number]++;
  space.last_address = arguments[0];
  return space.microseconds[number];
}

void plan_space(int count, int fastest) {
  reset_script();
  stand_in.kernel = run_bump;
  space = (Space){.count = count, .order = "fixed", .rules = ""};
  for (int i = 0; i < count; i++) space.microseconds[i] = i == fastest ? 50 : 100 + i;
}

static void keep_log(void *user, const char *line) {
  (void)user;
  size_t used = strlen(space.log);
  snprintf(space.log + used, sizeof space.log - used, "%s\n", line);
}

static void load_space(Fixture *fixture) {
  static const char ptx[] =
      ".version 8.7\n// tilec unit 0\n"
      ".entry bump(.param y, .param n, .param number, .param status, .param site, .param first)\n"
      "// tilec manifest\n";
  Text text = {0};
  tilert_write(&text,
               "tilec-manifest 1\ntarget cuda sm_80\nkernel bump own 2 %s\n"
               "tensor y f32 0 inout 1 0\nextent 1 N 1 1\nsize N 1\nprogram 2\n",
               space.order);
  for (int i = 0; i < space.count; i++) {
    tilert_write(&text,
                 "config 0 A=%d B=%d C=%d\nhash r%d\nstage 0 bump 32 5\nfault bump.tile 3 oops\n"
                 "program 8\nconstant 2 %d\nle i64 2 2 1\nallow 2\nreserve 3 3\nconstant 4 %d\n"
                 "context 5 status\ncontext 6 first_site\nlaunch 0 2 0 1 4 5 6\n",
                 i / 100, i / 10 % 10, i % 10, space.revision[i], space.least[i], i);
  }
  tilert_write(&text, "%send\n", space.rules);
  tilert_image image = {text.bytes, ptx, sizeof ptx, NULL};
  tilert_module_unload(fixture->module);
  ASSERT_OK(
      tilert_module_load_images(fixture->device, &(tilert_images){1, 1, &image}, &fixture->module));
  free(text.bytes);
}

Fixture open_space(int64_t count, tilert_tuning tuning) {
  memset(space.launches, 0, sizeof space.launches);
  *space.log = '\0';
  Fixture fixture;
  ASSERT_OK(open_fixture(&fixture, "cuda", count));
  load_space(&fixture);
  tuning.log = keep_log;
  if (tuning.warmup_microseconds == 0) tuning.warmup_microseconds = -1;
  ASSERT_OK(tilert_configure_tuning(fixture.device, &tuning));
  return fixture;
}

int choose_in_space(const Fixture *fixture, int64_t offset, int64_t count) {
  int choice = -1;
  uint64_t inputs[] = {(uintptr_t)(fixture->y + offset), (uint64_t)count};
  ASSERT_OK(tilert_choose(fixture->stream, fixture_kernel(fixture, "bump"), inputs, &choice));
  return choice;
}

tilert_status bump(const Fixture *fixture, int64_t offset, int64_t count) {
  uint64_t inputs[] = {(uintptr_t)(fixture->y + offset), (uint64_t)count};
  TRY(tilert_launch(fixture->stream, fixture_kernel(fixture, "bump"), inputs, TILERT_BEST));
  return tilert_synchronize(fixture->stream);
}

bool is_bumped(const Fixture *fixture, float times) {
  const float *y = (const float *)fixture->y;
  for (int64_t i = 0; i < fixture->count; i++) {
    if (y[i] != (i < fixture->count / 2 ? times : 0)) return false;
  }
  return true;
}

bool has_logged(const char *words) {
  if (!strstr(space.log, words)) fprintf(stderr, "wanted '%s' in:\n%s", words, space.log);
  return strstr(space.log, words);
}

int configurations_launched(void) {
  int count = 0;
  for (int i = 0; i < space.count; i++) count += space.launches[i] > 0;
  return count;
}
