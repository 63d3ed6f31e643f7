// Takes the simulator's exact counts, and adds them up for each line: see docs/simulator.md.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/replay.h"

typedef void Observer(const char *place, const char *buffer, const char *memory, const char *action,
                      const uint64_t tally[4]);

static StageProfile *running;  // the observer takes no pointer of ours

static int line_of(const LineTraffic *line) {
  const char *colon = strrchr(line->place, ':');
  return colon ? (int)strtol(colon + 1, NULL, 10) : 0;
}

static int compare_lines(const void *first, const void *second) {
  const LineTraffic *left = first, *right = second;
  int order = line_of(left) - line_of(right);
  if (!order) order = strcmp(left->place, right->place);
  if (!order) order = strcmp(left->memory, right->memory);
  if (!order) order = strcmp(left->action, right->action);
  return order ? order : strcmp(left->buffer, right->buffer);
}

static void observe(const char *place, const char *buffer, const char *memory, const char *action,
                    const uint64_t tally[4]) {
  LineTraffic wanted = {place, buffer, memory, action, .requests = 0};
  LineTraffic *line = running->lines, *end = line + running->line_count;
  while (line < end && compare_lines(line, &wanted) != 0) line++;
  if (line == end) *(line = APPEND_TO(running->lines, running->line_count)) = wanted;
  line->requests += tally[0];
  line->sectors += tally[1];
  line->bytes += tally[2];
  line->conflicts += tally[3];
}

static void enter_stage(void *plan, int stage) { running = &((PlanProfile *)plan)->stages[stage]; }

void trace_traffic(Replay *replay, PlanProfile *plan) {
  void *library = replay->placement->session->module->file.library;
  Observer **observer = library ? dlsym(library, "tilec_traffic_observer") : NULL;
  if (observer) *observer = observe;
  rewind_replay(replay);
  run_replay(replay, plan, &(Watch){.before = enter_stage, .user = plan});
  if (!observer && plan->stage_count)
    FATAL("this module's simulator counts nothing; compile it again with this tilec");
  if (observer) *observer = NULL;
  for (StageProfile *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
    if (!stage->line_count) continue;
    qsort(stage->lines, (size_t)stage->line_count, sizeof *stage->lines, compare_lines);
  }
}
