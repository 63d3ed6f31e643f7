// Works out a stage's figures from its counters, the simulator's counts and what the driver says.
#include <math.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/profile.h"

// The launches that the counters did not cover are taken to be like those that they did.
static double reading_of(const Metrics *metrics, const StageProfile *stage, Reading reading) {
  double total = NAN;
  for (int i = 0; i < metrics->count; i++) {
    if (metrics->items[i].reading != reading || isnan(stage->values[i])) continue;
    double scale =
        adds_up(&metrics->items[i]) ? (double)stage->launches / (double)stage->counted : 1;
    total = (isnan(total) ? 0 : total) + stage->values[i] * scale;
  }
  return total;
}

#define READ(name) reading_of(metrics, stage, READ_##name)

static double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : NAN; }

// Lanes that read the same bytes count twice in the hardware's figure.
static double coalescing(double bytes, double sectors) {
  double share = percent(bytes, sectors * SECTOR_BYTES);
  return share > 100 ? 100 : share;
}

static void read_memory(const Metrics *metrics, StageProfile *stage) {
  FIGURE(BYTES_READ) = READ(BYTES_IN);
  FIGURE(BYTES_WRITTEN) = READ(BYTES_OUT);
  FIGURE(MEMORY_RATE) = (FIGURE(BYTES_READ) + FIGURE(BYTES_WRITTEN)) / FIGURE(MICROSECONDS) / 1000;
  FIGURE(MEMORY_PEAK) = READ(MEMORY_PEAK) * READ(MEMORY_HERTZ) / 1e9;
  FIGURE(MEMORY_SHARE) = percent(FIGURE(MEMORY_RATE), FIGURE(MEMORY_PEAK));
  FIGURE(L2_SHARE) = READ(L2_SHARE);
  FIGURE(L1_SHARE) = READ(L1_SHARE);
  FIGURE(ATOMIC_SHARE) = READ(ATOMIC_SHARE);
  FIGURE(LOAD_SECTORS) = READ(LOAD_SECTORS);
  FIGURE(STORE_SECTORS) = READ(STORE_SECTORS);
  FIGURE(LOAD_COALESCING) = coalescing(READ(LOAD_BYTES), FIGURE(LOAD_SECTORS));
  FIGURE(STORE_COALESCING) = coalescing(READ(STORE_BYTES), FIGURE(STORE_SECTORS));
  FIGURE(SHARED_PASSES) = READ(SHARED_PASSES);
  FIGURE(BANK_CONFLICTS) = READ(CONFLICTS);
  FIGURE(SPILLED_BYTES) = READ(LOCAL_SECTORS) * SECTOR_BYTES;
}

// The operations are those of the kind that comes nearest its peak. The tensor cores' peak depends
// on the type, so it is what they would do if they were never idle.
static void read_arithmetic(const Metrics *metrics, StageProfile *stage) {
  double nanoseconds = 1000 * FIGURE(MICROSECONDS), gigahertz = READ(HERTZ) / 1e9;
  double on_tensors = READ(TENSOR_OPERATIONS);
  const struct {
    const char *name;
    double operations, peak;
  } kinds[] = {
      {"f32", READ(F32_SINGLES) + 2 * READ(F32_FUSED), 2 * READ(F32_FUSED_PEAK) * gigahertz},
      {"f64", READ(F64_SINGLES) + 2 * READ(F64_FUSED), 2 * READ(F64_FUSED_PEAK) * gigahertz},
      {"tensor core", on_tensors, 100 * on_tensors / nanoseconds / READ(TENSOR_SHARE)}};
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    double share = percent(kinds[i].operations / nanoseconds, kinds[i].peak);
    if (isnan(share) || isinf(kinds[i].peak) || share <= FIGURE(OPERATION_SHARE)) continue;
    stage->arithmetic = kinds[i].name;
    FIGURE(OPERATIONS) = kinds[i].operations;
    FIGURE(OPERATION_RATE) = kinds[i].operations / nanoseconds;
    FIGURE(OPERATION_PEAK) = kinds[i].peak;
    FIGURE(OPERATION_SHARE) = share;
  }
  static const char *const pipes[] = {"tensor cores", "multiply-add", "integer and logic", "f64",
                                      "special functions"};
  for (int i = 0; i < COUNT_OF(pipes); i++) {
    double share = reading_of(metrics, stage, READ_TENSOR_SHARE + i);
    if (isnan(share) || share <= FIGURE(PIPE_SHARE)) continue;
    stage->pipe = pipes[i];
    FIGURE(PIPE_SHARE) = share;
  }
  FIGURE(INSTRUCTIONS) = READ(INSTRUCTIONS);
  FIGURE(ISSUE_SHARE) = READ(ISSUE_SHARE);
}

static void read_counters(const Metrics *metrics, StageProfile *stage) {
  FIGURE(MICROSECONDS) = READ(NANOSECONDS) / 1000;
  FIGURE(OCCUPANCY) = READ(OCCUPANCY);
  FIGURE(BUSY_SHARE) = READ(BUSY);
  read_memory(metrics, stage);
  read_arithmetic(metrics, stage);
}

static void read_lines(StageProfile *stage) {
  double bytes[2] = {0}, sectors[2] = {0};  // of loads, and of the rest
  FIGURE(SHARED_PASSES) = FIGURE(BANK_CONFLICTS) = 0;
  for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
    bool writes = strcmp(line->action, "read") != 0;
    bytes[writes] += (double)line->bytes;
    sectors[writes] += (double)line->sectors;
    if (strcmp(line->memory, "shared") != 0) continue;
    FIGURE(SHARED_PASSES) += (double)(line->requests + line->conflicts);
    FIGURE(BANK_CONFLICTS) += (double)line->conflicts;
  }
  FIGURE(LOAD_SECTORS) = sectors[0];
  FIGURE(STORE_SECTORS) = sectors[1];
  FIGURE(LOAD_COALESCING) = coalescing(bytes[0], sectors[0]);
  FIGURE(STORE_COALESCING) = coalescing(bytes[1], sectors[1]);
}

// The driver says how many blocks fit a processor, but not why no more do.
static const char *limit_of_blocks(const Profile *profile, const tilert_occupancy *occupancy) {
  enum { REGISTER_FILE = 1 << 16, REGISTER_GRAIN = 8, SCHEDULERS = 4, SHARED_RESERVE = 1024 };
  const tilert_properties *device = profile->device;
  int more = occupancy->blocks_per_processor + 1;
  int shared = occupancy->shared_bytes + (profile->is_nvidia ? SHARED_RESERVE : 0);
  if (more * occupancy->threads > device->threads_per_processor) return "threads";
  if (more * shared > device->shared_bytes_per_processor) return "shared memory";
  if (!profile->is_nvidia) return "registers";
  int registers = (occupancy->registers + REGISTER_GRAIN - 1) / REGISTER_GRAIN * REGISTER_GRAIN;
  int warps = (more * occupancy->threads / device->warp_width + SCHEDULERS - 1) / SCHEDULERS;
  return warps * SCHEDULERS * device->warp_width * registers > REGISTER_FILE ? "registers"
                                                                             : "small blocks";
}

static void read_launch(const Profile *profile, StageProfile *stage) {
  const tilert_properties *device = profile->device;
  const tilert_occupancy *occupancy = &stage->occupancy;
  FIGURE(WAVES) = FIGURE(BLOCKS) / device->processors / occupancy->blocks_per_processor;
  FIGURE(MOST_OCCUPANCY) =
      percent(occupancy->blocks_per_processor * occupancy->threads, device->threads_per_processor);
  stage->limit = FIGURE(WAVES) < 0.9 ? "the grid" : limit_of_blocks(profile, occupancy);
}

static void give_launch_metrics(const Metrics *metrics, StageProfile *stage) {
  const tilert_occupancy *occupancy = &stage->occupancy;
  const double values[] = {
      [FROM_COUNTERS] = NAN,
      [FROM_GRID] = FIGURE(BLOCKS),
      [FROM_BLOCK] = occupancy->threads,
      [FROM_THREADS] = FIGURE(BLOCKS) * occupancy->threads,
      [FROM_REGISTERS] = occupancy->registers,
      [FROM_STATIC_SHARED] = occupancy->shared_bytes - stage->stage->shared_bytes,
      [FROM_DYNAMIC_SHARED] = stage->stage->shared_bytes,
      [FROM_WAVES] = FIGURE(WAVES),
      [FROM_OCCUPANCY] = FIGURE(MOST_OCCUPANCY)};
  if (!stage->values) stage->values = allocate_zeroed((size_t)metrics->count, sizeof(double));
  for (int i = 0; i < metrics->count; i++) {
    Origin origin = metrics->items[i].origin;
    if (origin != FROM_COUNTERS || !stage->counted) stage->values[i] = values[origin];
  }
}

double tensor_rate(const Profile *profile, const PlanProfile *plan) {
  return plan->microseconds > 0 ? profile->tensor_bytes / plan->microseconds / 1000 : NAN;
}

// A plan that repeats a stage goes through its tensors again and again.
double share_of_copy(const Profile *profile, const PlanProfile *plan) {
  if (launches_of(plan) > plan->stage_count) return NAN;
  return percent(tensor_rate(profile, plan), profile->copy_rate);
}

void work_out_figures(const Profile *profile, PlanProfile *plan) {
  for (StageProfile *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
    if (profile->is_simulated) read_lines(stage);
    if (!profile->device->is_host) read_launch(profile, stage);
    if (stage->counted && profile->metrics.has_summary) read_counters(&profile->metrics, stage);
    give_launch_metrics(&profile->metrics, stage);
  }
}

static double weight_of(const StageProfile *stage) {
  double sectors = FIGURE(LOAD_SECTORS) + FIGURE(STORE_SECTORS) + FIGURE(SHARED_PASSES);
  return isnan(FIGURE(MICROSECONDS)) ? sectors : FIGURE(MICROSECONDS);
}

const StageProfile *heaviest_stage(const PlanProfile *plan) {
  const StageProfile *heaviest = NULL;
  for (int i = 0; i < plan->stage_count; i++) {
    if (!heaviest || weight_of(&plan->stages[i]) > weight_of(heaviest)) heaviest = &plan->stages[i];
  }
  return heaviest;
}

const PlanProfile *plan_in_order(const Profile *profile, int place) {
  for (const PlanProfile *plan = profile->plans;; plan++) {
    int before = 0;
    for (int i = 0; i < profile->plan_count; i++) before += profile->plans[i].number < plan->number;
    if (before == place) return plan;
  }
}

int64_t launches_of(const PlanProfile *plan) {
  int64_t launches = 0;
  for (int i = 0; i < plan->stage_count; i++) launches += plan->stages[i].launches;
  return launches;
}
