#include "runtime/tilerun/profile/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"

#define SHARE ".avg.pct_of_peak_sustained_elapsed"
#define THREADS_DID(operation) "smsp__sass_thread_inst_executed_op_" operation "_pred_on.sum"
#define PEAK_OF(operation) \
  "sm__sass_thread_inst_executed_op_" operation "_pred_on.sum.peak_sustained"
#define TENSOR_DID(type) "sm__ops_path_tensor_src_" type ".sum,"
#define STALL(cause) "smsp__average_warps_issue_stalled_" cause "_per_issue_active.ratio,"

// clang-format off
static const char *const readings[READING_COUNT] = {
  [READ_NANOSECONDS]    = "gpu__time_duration.sum",
  [READ_HERTZ]          = "sm__cycles_elapsed.avg.per_second",
  [READ_BUSY]           = "sm__cycles_active" SHARE,
  [READ_BYTES_IN]       = "dram__bytes_read.sum,dram__bytes_op_read.sum",
  [READ_BYTES_OUT]      = "dram__bytes_write.sum,dram__bytes_op_write.sum",
  [READ_MEMORY_PEAK]    = "dram__bytes.sum.peak_sustained",
  [READ_MEMORY_HERTZ]   = "dram__cycles_elapsed.avg.per_second",
  [READ_L2_SHARE]       = "lts__t_sectors" SHARE,
  [READ_L1_SHARE]       = "l1tex__data_pipe_lsu_wavefronts" SHARE,
  [READ_ATOMIC_SHARE]   = "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",
  [READ_INSTRUCTIONS]   = "smsp__inst_executed.sum",
  [READ_ISSUE_SHARE]    = "smsp__issue_active" SHARE,
  [READ_TENSOR_SHARE]   = "sm__pipe_tensor_cycles_active" SHARE,
  [READ_FMA_SHARE]      = "sm__pipe_fma_cycles_active" SHARE,
  [READ_ALU_SHARE]      = "sm__pipe_alu_cycles_active" SHARE,
  [READ_F64_SHARE]      = "sm__pipe_fp64_cycles_active" SHARE,
  [READ_SPECIAL_SHARE]  = "sm__inst_executed_pipe_xu" SHARE,
  [READ_F32_SINGLES]    = THREADS_DID("fadd") "," THREADS_DID("fmul"),
  [READ_F32_FUSED]      = THREADS_DID("ffma"),
  [READ_F32_FUSED_PEAK] = PEAK_OF("ffma"),
  [READ_F64_SINGLES]    = THREADS_DID("dadd") "," THREADS_DID("dmul"),
  [READ_F64_FUSED]      = THREADS_DID("dfma"),
  [READ_F64_FUSED_PEAK] = PEAK_OF("dfma"),
  [READ_TENSOR_OPERATIONS] =
    TENSOR_DID("bf16_dst_fp32") TENSOR_DID("tf32_dst_fp32") TENSOR_DID("int8")
    TENSOR_DID("fp16") TENSOR_DID("fp16_dst_fp32") TENSOR_DID("fp16_bf16_tf32_dst_fp32")
    TENSOR_DID("fp8") TENSOR_DID("fp8_dst_fp32") TENSOR_DID("fp4_fp6_fp8_dst_fp32"),
  [READ_OCCUPANCY]      = "sm__warps_active.avg.pct_of_peak_sustained_active",
  [READ_LOAD_SECTORS]   = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
  [READ_STORE_SECTORS]  = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
  [READ_LOAD_BYTES]     = "smsp__sass_data_bytes_mem_global_op_ld.sum,"
                          "smsp__sass_data_bytes_mem_global_op_ldgsts.sum",
  [READ_STORE_BYTES]    = "smsp__sass_data_bytes_mem_global_op_st.sum",
  [READ_LOCAL_SECTORS]  = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum,"
                          "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
  [READ_SHARED_PASSES]  = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
  [READ_CONFLICTS]      = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
};

static const MetricSet sets[] = {
  {SUMMARY, "the default screen, with its verdict", ""},
  {"time", "duration and clock",
   "gpu__time_duration.sum,sm__cycles_elapsed.max,sm__cycles_elapsed.avg.per_second"},
  {"memory", "bytes and hit rates at each level",
   "dram__bytes_read.sum,dram__bytes_op_read.sum,dram__bytes_write.sum,dram__bytes_op_write.sum,"
   "dram__throughput" SHARE ",lts__t_bytes.sum,lts__t_sector_hit_rate.pct,lts__throughput" SHARE
   ",l1tex__t_bytes.sum,l1tex__t_sector_hit_rate.pct"},
  {"coalescing", "requests and sectors of global loads and stores",
   "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum,l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum,"
   "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum,l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
  {"shared", "passes and bank conflicts in shared memory",
   "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum,"
   "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum,"
   "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum,"
   "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum"},
  {"spills", "traffic to local memory",
   "l1tex__t_bytes_pipe_lsu_mem_local_op_ld.sum,l1tex__t_bytes_pipe_lsu_mem_local_op_st.sum,"
   "launch__registers_per_thread"},
  {"arithmetic", "instructions, and how busy each pipe is",
   "smsp__inst_executed.sum,smsp__thread_inst_executed_per_inst_executed.ratio,"
   "smsp__issue_active" SHARE ",sm__pipe_tensor_cycles_active" SHARE
   ",sm__pipe_fma_cycles_active" SHARE ",sm__pipe_alu_cycles_active" SHARE
   ",sm__pipe_fp64_cycles_active" SHARE ",sm__inst_executed_pipe_xu" SHARE},
  {"occupancy", "the launch, and the warps that were resident",
   "launch__grid_size,launch__block_size,launch__registers_per_thread,"
   "launch__waves_per_multiprocessor,sm__maximum_warps_per_active_cycle_pct,"
   "sm__warps_active.avg.pct_of_peak_sustained_active,sm__cycles_active" SHARE},
  {"stalls", "why warps wait, in cycles for each instruction",
   STALL("long_scoreboard") STALL("short_scoreboard") STALL("barrier") STALL("membar")
   STALL("wait") STALL("math_pipe_throttle") STALL("lg_throttle") STALL("mio_throttle")
   STALL("branch_resolving") STALL("no_instruction") STALL("sleeping") STALL("gmma")
   STALL("not_selected")},
};

static const struct {
  const char *name, *unit;
} of_the_launch[] = {
  [FROM_GRID]           = {"launch__grid_size", "block"},
  [FROM_BLOCK]          = {"launch__block_size", "thread"},
  [FROM_THREADS]        = {"launch__thread_count", "thread"},
  [FROM_REGISTERS]      = {"launch__registers_per_thread", "register"},
  [FROM_STATIC_SHARED]  = {"launch__shared_mem_per_block_static", "byte"},
  [FROM_DYNAMIC_SHARED] = {"launch__shared_mem_per_block_dynamic", "byte"},
  [FROM_WAVES]          = {"launch__waves_per_multiprocessor", ""},
  [FROM_OCCUPANCY]      = {"sm__maximum_warps_per_active_cycle_pct", "percent"},
};
// clang-format on

const MetricSet *metric_set(int number) { return number < COUNT_OF(sets) ? &sets[number] : NULL; }

// False if the chip lacks it.
static bool add_metric(Metrics *metrics, const Catalogue *catalogue, const char *name,
                       Reading reading) {
  Metric *metric = metrics->items, *end = metric + metrics->count;
  while (metric < end && strcmp(metric->name, name) != 0) metric++;
  if (metric == end) {
    Origin origin = COUNT_OF(of_the_launch) - 1;
    while (origin != FROM_COUNTERS && strcmp(of_the_launch[origin].name, name) != 0) origin--;
    const char *unit =
        origin == FROM_COUNTERS ? unit_of_metric(catalogue, name) : of_the_launch[origin].unit;
    if (!unit) return false;
    metric = APPEND_TO(metrics->items, metrics->count);
    *metric = (Metric){format_text("%s", name), format_text("%s", unit), .origin = origin};
  }
  if (reading != NO_READING) metric->reading = reading;
  metric->is_shown |= reading == NO_READING;
  return true;
}

static void add_those_offered(Metrics *metrics, const Catalogue *catalogue, const char *list,
                              Reading reading) {
  char *copy = format_text("%s", list);
  for (char *rest = copy; rest && *rest;)
    add_metric(metrics, catalogue, strsep(&rest, ","), reading);
  free(copy);
}

static bool add_set(Metrics *metrics, const Catalogue *catalogue, const char *name) {
  if (strcmp(name, SUMMARY) == 0) {
    metrics->has_summary = true;
    for (Reading reading = NO_READING + 1; reading < READING_COUNT; reading++) {
      add_those_offered(metrics, catalogue, readings[reading], reading);
    }
  }
  for (int i = 0; i < COUNT_OF(sets); i++) {
    if (strcmp(name, sets[i].name) != 0) continue;
    add_those_offered(metrics, catalogue, sets[i].metrics, NO_READING);
    return true;
  }
  return false;
}

// As in Nsight Compute, a name with no suffix stands for the usual ones.
static void add_usual_suffixes(Metrics *metrics, const Catalogue *catalogue, const char *name) {
  static const char *const usual[METRIC_TYPE_COUNT][4] = {
      [METRIC_COUNTER] = {".sum", ".avg", ".min", ".max"},
      [METRIC_RATIO] = {".ratio", ".pct"},
      [METRIC_THROUGHPUT] = {SHARE, ".max.pct_of_peak_sustained_elapsed"}};
  int length = (int)strcspn(name, ".");
  char *base = format_text("%.*s", length, name);
  BaseMetric found;
  if (!find_base_metric(catalogue, base, &found) || found.type >= METRIC_TYPE_COUNT) {
    WRONG_USAGE("%s has no metric or set '%s'; see tilerun profile --list", catalogue->chip, name);
  }
  if (name[length]) {
    WRONG_USAGE("metric '%s' has no suffix '%s'; see tilerun profile --list %s", base,
                name + length, base);
  }
  for (int i = 0; i < COUNT_OF(*usual) && usual[found.type][i]; i++) {
    char *whole = format_text("%s%s", base, usual[found.type][i]);
    add_metric(metrics, catalogue, whole, NO_READING);
    free(whole);
  }
  free(base);
}

void add_metrics(Metrics *metrics, const Catalogue *catalogue, const char *list) {
  char *copy = format_text("%s", list);
  for (char *rest = copy; rest;) {
    const char *name = strsep(&rest, ",");
    if (add_set(metrics, catalogue, name) || add_metric(metrics, catalogue, name, NO_READING))
      continue;
    add_usual_suffixes(metrics, catalogue, name);
  }
  free(copy);
}

void free_metrics(Metrics *metrics) {
  for (int i = 0; i < metrics->count; i++) {
    free(metrics->items[i].name);
    free(metrics->items[i].unit);
  }
  free(metrics->items);
  *metrics = (Metrics){0};
}

const char **counter_names(const Metrics *metrics, int *count) {
  const char **names = allocate_zeroed((size_t)metrics->count, sizeof *names);
  *count = 0;
  for (int i = 0; i < metrics->count; i++) {
    if (metrics->items[i].origin == FROM_COUNTERS) names[(*count)++] = metrics->items[i].name;
  }
  return names;
}

tilert_status schedule_metrics(const Catalogue *catalogue, const Metrics *metrics,
                               Schedule *schedule) {
  int count;
  const char **names = counter_names(metrics, &count);
  tilert_status status = make_schedule(catalogue, names, count, schedule);
  free(names);
  return status;
}

int shown_width(const Metrics *metrics) {
  int width = 0;
  for (int i = 0; i < metrics->count; i++) {
    int length = (int)strlen(metrics->items[i].name);
    if (metrics->items[i].is_shown && length > width) width = length;
  }
  return width;
}

bool adds_up(const Metric *metric) {
  const char *suffix = metric->name + strcspn(metric->name, ".");
  return strcmp(suffix, ".sum") == 0 || strcmp(suffix, ".avg") == 0;
}
