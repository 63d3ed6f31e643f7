#include "runtime/tilerun/profile/replay.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/gpu.h"
#include "runtime/tilerun/errors.h"

enum { MEBIBYTE = 1 << 20, CACHES_TO_SWEEP = 4 };

static void prepare_sweep(Replay *replay) {
  const Session *session = replay->placement->session;
  const tilert_device *device = session->device;
  if (!device->backend->evict || replay->profile->keeps_cache) return;
  uint64_t bytes = device->properties.cache_bytes * CACHES_TO_SWEEP + device->outer_cache_bytes;
  Block *sweep = &replay->sweep;
  sweep->bytes = (bytes / MEBIBYTE + 1) * MEBIBYTE;
  tilert_status status = tilert_allocate(session->device, sweep->bytes, &sweep->memory);
  if (status == TILERT_OUT_OF_MEMORY) {
    fputs("tilerun: warning: the device is too full to flush its cache\n", stderr);
    replay->profile->keeps_cache = true;
    return;
  }
  require_ok(status);
  require_ok(tilert_zero(session->stream, sweep->memory, sweep->bytes));
}

// False if the device is full.
static bool allocate_if_room(const Session *session, size_t bytes, void **memory) {
  tilert_status status = tilert_allocate(session->device, bytes, memory);
  if (status != TILERT_OUT_OF_MEMORY) require_ok(status);
  return status == TILERT_OK;
}

// The copies must leave room for workspace, code and the counters' buffers, which come later.
static void save_tensors(Replay *replay, bool must_fit) {
  const Placement *placement = replay->placement;
  const Session *session = placement->session;
  size_t room;
  require_ok(tilert_workspace_bytes(placement->binding.kernel, placement->binding.inputs, &room));
  uint64_t margin = session->properties->memory_bytes / 64;
  room += margin < 256 * MEBIBYTE ? margin : 256 * MEBIBYTE;
  void *reserved = NULL;
  if (!must_fit && !allocate_if_room(session, room, &reserved)) return;
  for (int i = 0; i < placement->problem->tensor_count; i++) {
    const Tensor *tensor = &placement->problem->tensors[i];
    size_t bytes = array_bytes(&tensor->array);
    if (!is_result(tensor) || bytes == 0) continue;
    if (allocate_if_room(session, bytes, &replay->copies[i])) {
      require_ok(tilert_copy(session->stream, replay->copies[i], placed_data(placement, i), bytes));
      replay->profile->device_bytes += bytes;
    } else if (must_fit) {
      FATAL("the device has no room for a copy of '%s'; use --backup host",
            tensor->parameter->name);
    }
  }
  tilert_free(session->device, reserved);
}

void open_replay(Replay *replay, const Placement *placement, Profile *profile, bool keeps_copies,
                 bool must_fit) {
  *replay = (Replay){.placement = placement, .profile = profile};
  prepare_sweep(replay);
  if (keeps_copies && !profile->device->is_host) save_tensors(replay, must_fit);
}

void close_replay(Replay *replay) {
  tilert_device *device = replay->placement->session->device;
  for (int i = 0; i < COUNT_OF(replay->copies); i++) tilert_free(device, replay->copies[i]);
  tilert_free(device, replay->sweep.memory);
}

static void restore_tensors(Replay *replay) {
  const Placement *placement = replay->placement;
  replay->profile->host_bytes = 0;
  for (int i = 0; i < placement->problem->tensor_count; i++) {
    const Tensor *tensor = &placement->problem->tensors[i];
    if (!is_result(tensor)) continue;
    size_t bytes = array_bytes(&tensor->array);
    if (replay->copies[i]) {
      require_ok(tilert_copy(placement->session->stream, placed_data(placement, i),
                             replay->copies[i], bytes));
    } else {
      upload_tensor(placement, i);
      replay->profile->host_bytes += bytes;
    }
  }
  replay->last = NULL;
}

void rewind_replay(Replay *replay) {
  const Session *session = replay->placement->session;
  tilert_device *device = session->device;
  if (replay->last) restore_tensors(replay);
  if (!replay->sweep.memory) return;
  pthread_mutex_lock(&device->tuning_lock);
  tilert_status status = device->backend->evict(device, session->stream->native,
                                                replay->sweep.memory, replay->sweep.bytes);
  pthread_mutex_unlock(&device->tuning_lock);
  require_ok(status);
}

// While a plan runs, the device has this copy of its back end, in which `launch` is ours.
typedef struct {
  Backend backend;
  const Backend *original;
  const Replay *replay;
  PlanProfile *plan;
  const Watch *watch;
} Spy;

static int find_local_bytes(tilert_device *device, const Stage *stage) {
  const Gpu *gpu = device->driver;
  int bytes = 0;
  require_ok(ON_DEVICE(DRIVER(function_attribute, &bytes, DRIVER_FUNCTION_LOCAL, stage->function)));
  return bytes;
}

static int place_of_stage(const Spy *spy, tilert_device *device, const Stage *stage) {
  PlanProfile *plan = spy->plan;
  for (int i = 0; i < plan->stage_count; i++) {
    if (plan->stages[i].stage == stage) return i;
  }
  StageProfile *added = APPEND_TO(plan->stages, plan->stage_count);
  const char *manifest = spy->replay->placement->session->module->image.manifest;
  *added = (StageProfile){stage, find_outline(manifest, stage->symbol),
                          .occupancy.threads = stage->threads};
  for (int i = 0; i < FIGURE_COUNT; i++) added->figures[i] = NAN;
  added->figures[FIGURE_BLOCKS] = 0;
  if (!device->properties.is_host) {
    require_ok(spy->original->occupancy(device, stage, &added->occupancy));
    added->figures[FIGURE_LOCAL_BYTES] = find_local_bytes(device, stage);
  }
  return plan->stage_count - 1;
}

// No stage starts early, or it would share the time and the counts of the one before.
static tilert_status watch_launch(tilert_device *device, void *stream, Stage *stage, int64_t blocks,
                                  uint64_t *arguments, bool early) {
  (void)early;
  const Spy *spy = (const Spy *)device->backend;
  const Watch *watch = spy->watch;
  int place = place_of_stage(spy, device, stage);
  StageProfile *watched = &spy->plan->stages[place];
  double *mean = &watched->figures[FIGURE_BLOCKS];
  *mean += ((double)blocks - *mean) / (double)++watched->launches;
  if (watch->before) watch->before(watch->user, place);
  if (watch->only_looks) return TILERT_OK;
  TRY(spy->original->launch(device, stream, stage, blocks, arguments, false));
  if (watch->after) watch->after(watch->user, place);
  return TILERT_OK;
}

static void print_line(void *user, const char *line) { fprintf(user, "%s\n", line); }

void run_replay(Replay *replay, PlanProfile *plan, const Watch *watch) {
  const Session *session = replay->placement->session;
  tilert_device *device = session->device;
  for (int i = 0; i < plan->stage_count; i++) plan->stages[i].launches = 0;
  silence_printing(session);
  if (replay->printed) tilert_set_printer(device, print_line, replay->printed);
  Spy spy = {*device->backend, device->backend, replay, plan, watch};
  spy.backend.launch = watch_launch;
  device->backend = &spy.backend;
  tilert_status status = launch_and_wait(replay->placement, plan->number);
  device->backend = spy.original;
  require_ok(status);
  if (watch->only_looks) return;
  replay->last = plan;
  replay->printed = NULL;
}
