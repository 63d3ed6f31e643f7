// What can be measured with no counters: each stage's time, and how fast the device copies.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/replay.h"
#include "runtime/tilerun/threads.h"

enum { MOST_ROUNDS = 7, BUDGET_NANOSECONDS = 200000000, MOST_EVENTS = 2048 };

// Launch number n lies between events 2n and 2n + 1.
typedef struct {
  const Session *session;
  void *events[MOST_EVENTS];
  int stages[MOST_EVENTS / 2], count;
  double *sums;  // for each stage, in this round
  int sum_count;
} Timer;

static void collect_times(Timer *timer) {
  tilert_device *device = timer->session->device;
  require_ok(tilert_wait(device, timer->session->stream->native));
  for (int i = 0; i < timer->count; i += 2) {
    double microseconds;
    require_ok(
        device->backend->elapsed(device, timer->events[i], timer->events[i + 1], &microseconds));
    while (timer->sum_count <= timer->stages[i / 2]) *APPEND_TO(timer->sums, timer->sum_count) = 0;
    timer->sums[timer->stages[i / 2]] += microseconds;
  }
  timer->count = 0;
}

static void mark_time(void *user, int stage) {
  Timer *timer = user;
  tilert_device *device = timer->session->device;
  void **event = &timer->events[timer->count];
  if (!*event) require_ok(device->backend->create_event(device, event));
  require_ok(device->backend->record(device, timer->session->stream->native, *event));
  timer->stages[timer->count++ / 2] = stage;
  if (timer->count == MOST_EVENTS) collect_times(timer);
}

static void close_timer(Timer *timer) {
  tilert_device *device = timer->session->device;
  for (int i = 0; i < MOST_EVENTS && timer->events[i]; i++) {
    device->backend->destroy_event(device, timer->events[i]);
  }
  free(timer->sums);
}

// The least of a few rounds, since whatever disturbs one only adds to it.
void time_stages(Replay *replay, PlanProfile *plan) {
  Timer timer = {.session = replay->placement->session};
  int64_t deadline = tilert_nanoseconds() + BUDGET_NANOSECONDS;
  for (int round = 0; round < MOST_ROUNDS && (!round || tilert_nanoseconds() < deadline); round++) {
    timer.sum_count = 0;
    rewind_replay(replay);
    run_replay(replay, plan, &(Watch){.before = mark_time, .after = mark_time, .user = &timer});
    collect_times(&timer);
    for (int i = 0; i < timer.sum_count; i++) {
      double *least = &plan->stages[i].figures[FIGURE_MICROSECONDS];
      if (plan->stages[i].launches) *least = fmin(*least, timer.sums[i]);
    }
  }
  close_timer(&timer);
}

static double time_device_copy(const Session *session) {
  const tilert_device *device = session->device;
  size_t bytes = 8 * (device->properties.cache_bytes + device->outer_cache_bytes);
  void *memory;
  if (tilert_allocate(session->device, 2 * bytes, &memory) != TILERT_OK) return NAN;
  Timer timer = {.session = session};
  require_ok(tilert_zero(session->stream, memory, 2 * bytes));
  for (int round = 0; round < MOST_ROUNDS; round++) {
    mark_time(&timer, round);
    require_ok(tilert_copy(session->stream, memory, (char *)memory + bytes, bytes));
    mark_time(&timer, round);
  }
  collect_times(&timer);
  double least = INFINITY;
  for (int round = 0; round < timer.sum_count; round++) least = fmin(least, timer.sums[round]);
  close_timer(&timer);
  tilert_free(session->device, memory);
  return least > 0 ? 2 * (double)bytes / least / 1000 : NAN;
}

typedef struct {
  char *to, *from;
} Copy;

static void copy_part(const void *user, size_t first, size_t end) {
  const Copy *copy = user;
  memcpy(copy->to + first, copy->from + first, end - first);
}

// The CPU's caches are not flushed, so the copy is as large as the tensors, up to a limit.
static double time_host_copy(double tensor_bytes) {
  enum { LEAST_BYTES = 16 << 20, MOST_BYTES = 256 << 20 };
  size_t bytes = (size_t)fmin(tensor_bytes / 2, MOST_BYTES);
  if (bytes < LEAST_BYTES) return NAN;  // starting the threads would take much of the time
  Copy copy = {allocate_zeroed(bytes, 1), allocate_zeroed(bytes, 1)};
  memset(copy.from, 1, bytes);
  double least = INFINITY;
  for (int round = 0; round < MOST_ROUNDS; round++) {
    int64_t start = tilert_nanoseconds();
    share_out(bytes, LEAST_BYTES / 8, copy_part, &copy);
    least = fmin(least, (double)(tilert_nanoseconds() - start));
  }
  free(copy.to);
  free(copy.from);
  return 2 * (double)bytes / least;
}

double measure_copy_rate(const Session *session, double tensor_bytes) {
  return session->properties->is_host ? time_host_copy(tensor_bytes) : time_device_copy(session);
}
