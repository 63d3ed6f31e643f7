// Reads hardware counters: a range for each launch, and a replay of the whole plan for each pass.
//
// Starting the counters fills the cache with CUPTI's buffers. So a pass opens with launches whose
// ranges are thrown away: the one that flushes the cache, or else the plan's, which warm it.
#include <stdlib.h>
#include <string.h>

#include "runtime/gpu.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/replay.h"

typedef struct {
  Replay *replay;
  const Catalogue *catalogue;
  PlanProfile *plan;
  CuptiRanges *ranges;
  uint8_t *data;
  size_t data_bytes;
  const char **names;
  int name_count;
  int *stages, most_launches;  // for each range, its stage in the first pass
  int range_count, launched;   // in the first pass, and so far in this one
  int skipped;                 // ranges that open a pass
  bool is_first_pass, is_counting, was_last_pass, passes_differ;
  tilert_status stopped;
} Counting;

static tilert_status stop_counting(Counting *counting) {
  const Cupti *cupti = &counting->catalogue->cupti;
  const Session *session = counting->replay->placement->session;
  counting->is_counting = false;
  TRY(tilert_wait(session->device, session->stream->native));
  ARGUMENTS_OF(stop, .ranges = counting->ranges);
  TRY(CUPTI(stop));
  counting->was_last_pass = stop.was_last;
  return TILERT_OK;
}

static void note_launch(void *user, int stage) {
  Counting *counting = user;
  if (!counting->is_counting) return;
  int *expected = &counting->stages[counting->launched++];
  if (counting->is_first_pass) *expected = stage;
  if (*expected != stage) counting->passes_differ = true;
  if (counting->launched == counting->most_launches) counting->stopped = stop_counting(counting);
}

static tilert_status run_pass(Counting *counting) {
  const Cupti *cupti = &counting->catalogue->cupti;
  rewind_replay(counting->replay);
  TRY(wait_for(counting->replay->placement->session));
  ARGUMENTS_OF(start, .ranges = counting->ranges);
  TRY(CUPTI(start));
  if (counting->skipped && !counting->replay->sweep.memory) {
    run_replay(counting->replay, counting->plan, &(Watch){0});
    counting->passes_differ |= launches_of(counting->plan) != counting->skipped;
  }
  rewind_replay(counting->replay);
  counting->is_counting = true;
  counting->launched = 0;
  run_replay(counting->replay, counting->plan, &(Watch){.after = note_launch, .user = counting});
  if (counting->is_first_pass) counting->range_count = counting->launched;
  if (counting->launched != counting->range_count) counting->passes_differ = true;
  counting->is_first_pass = false;
  return counting->is_counting ? stop_counting(counting) : counting->stopped;
}

static tilert_status configure_ranges(Counting *counting, const Schedule *schedule) {
  const Cupti *cupti = &counting->catalogue->cupti;
  size_t most = (size_t)counting->most_launches + (size_t)counting->skipped;
  ARGUMENTS_OF(size_data, .ranges = counting->ranges, .names = counting->names,
               .count = (size_t)counting->name_count, .most_ranges = most,
               .most_nodes = (uint32_t)most);
  TRY(CUPTI(size_data));
  counting->data_bytes = size_data.bytes;
  counting->data = allocate_zeroed(size_data.bytes, 1);
  ARGUMENTS_OF(clear_data, .ranges = counting->ranges, .bytes = size_data.bytes,
               .data = counting->data);
  TRY(CUPTI(clear_data));
  ARGUMENTS_OF(configure, .ranges = counting->ranges, .image_bytes = schedule->bytes,
               .image = schedule->image, .bytes = size_data.bytes, .data = counting->data,
               .range = PROFILER_RANGE_FOR_EACH_LAUNCH, .replay = PROFILER_USER_REPLAY,
               .most_ranges = most, .levels = 1, .first_level = 1, .target_level = 1);
  return CUPTI(configure);
}

// What does not add up gets a mean, in which a launch weighs as much as it lasts, if that is known.
static void add_launch(const Metrics *metrics, const double *values, StageProfile *stage,
                       double *weights) {
  double weight = 1;
  for (int i = 0, at = 0; i < metrics->count; at += metrics->items[i++].origin == FROM_COUNTERS) {
    if (strcmp(metrics->items[i].name, "gpu__time_duration.sum") == 0 && values[at] > 0)
      weight = values[at];
  }
  if (!stage->values) stage->values = allocate_zeroed((size_t)metrics->count, sizeof(double));
  stage->counted++;
  *weights += weight;
  for (int i = 0; i < metrics->count; i++) {
    if (metrics->items[i].origin != FROM_COUNTERS) continue;
    double value = *values++, *so_far = &stage->values[i];
    *so_far += adds_up(&metrics->items[i]) ? value : (value - *so_far) * weight / *weights;
  }
}

static tilert_status evaluate_ranges(const Counting *counting) {
  const Cupti *cupti = &counting->catalogue->cupti;
  ARGUMENTS_OF(decode, .ranges = counting->ranges);
  TRY(CUPTI(decode));
  ARGUMENTS_OF(count_ranges, .data = counting->data, .bytes = counting->data_bytes);
  TRY(CUPTI(count_ranges));
  int launched = counting->skipped + counting->range_count;
  if (decode.dropped || count_ranges.count != (size_t)launched) {
    return FAIL(TILERT_DRIVER_ERROR, "CUPTI gave %zu ranges and dropped %zu, for %d launches",
                count_ranges.count, decode.dropped, launched);
  }
  double *values = allocate_zeroed((size_t)counting->name_count, sizeof *values);
  double *weights = allocate_zeroed((size_t)counting->plan->stage_count, sizeof *weights);
  tilert_status status = TILERT_OK;
  for (int range = 0; status == TILERT_OK && range < counting->range_count; range++) {
    ARGUMENTS_OF(evaluate, .host = counting->catalogue->host, .data = counting->data,
                 .bytes = counting->data_bytes, .range = (size_t)counting->skipped + (size_t)range,
                 .names = counting->names, .count = (size_t)counting->name_count, .values = values);
    status = CUPTI(evaluate);
    int stage = counting->stages[range];
    add_launch(&counting->replay->profile->metrics, values, &counting->plan->stages[stage],
               &weights[stage]);
  }
  free(values);
  free(weights);
  return status;
}

static tilert_status run_passes(Counting *counting, const Schedule *schedule) {
  TRY(configure_ranges(counting, schedule));
  for (int pass = 0; !counting->was_last_pass; pass++) {
    if (pass > 2 * schedule->passes) {
      return FAIL(TILERT_DRIVER_ERROR, "CUPTI wants more passes than the %d that it announced",
                  schedule->passes);
    }
    TRY(run_pass(counting));
  }
  if (!counting->passes_differ) return evaluate_ranges(counting);
  return FAIL(TILERT_DRIVER_ERROR,
              "the kernel launched other stages from one pass to the next; ask for --metrics that "
              "take one pass");
}

static tilert_status count_in_context(Counting *counting, const Schedule *schedule,
                                      CudaContext context) {
  const Cupti *cupti = &counting->catalogue->cupti;
  ARGUMENTS_OF(enable, .context = context);
  TRY(CUPTI(enable));
  counting->ranges = enable.ranges;
  tilert_status status = run_passes(counting, schedule);
  ARGUMENTS_OF(disable, .ranges = enable.ranges);
  cupti->disable(&disable);
  return status;
}

// Room for ranges is slow to set up, so it pays to know how many there will be. A plan that reads
// values back must run to tell, which is not done for a lone pass.
static int64_t foresee_launches(Replay *replay, PlanProfile *plan) {
  bool waits = replay->placement->binding.kernel->configurations[plan->number].waits;
  if (waits && replay->profile->passes == 1 && !replay->profile->keeps_cache) return INT64_MAX;
  if (waits) rewind_replay(replay);
  run_replay(replay, plan, &(Watch){.only_looks = !waits});
  return launches_of(plan);
}

tilert_status count_plan(Replay *replay, const Catalogue *catalogue, const Schedule *schedule,
                         int most_launches, PlanProfile *plan) {
  const Gpu *gpu = replay->placement->session->device->driver;
  int64_t launches = foresee_launches(replay, plan);
  if (launches == 0) return TILERT_OK;
  int warming = launches <= most_launches ? (int)launches : 0;  // a long plan warms it by itself
  if (warming) most_launches = warming;
  Counting counting = {replay,
                       catalogue,
                       plan,
                       .most_launches = most_launches,
                       .stages = allocate_zeroed((size_t)most_launches, sizeof(int)),
                       .skipped = replay->sweep.memory           ? 1
                                  : replay->profile->keeps_cache ? warming
                                                                 : 0,
                       .is_first_pass = true};
  counting.names = counter_names(&replay->profile->metrics, &counting.name_count);
  tilert_status status = ON_DEVICE(count_in_context(&counting, schedule, gpu->context));
  free(counting.names);
  free(counting.stages);
  free(counting.data);
  return status;
}
