#include "runtime/tilerun/profile/words.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

Words words(const char *format, ...) {
  Words made;
  va_list values;
  va_start(values, format);
  vsnprintf(made.text, sizeof made.text, format, values);
  va_end(values);
  return made;
}

static const Words unknown = {"-"}, silence = {""};

Words as_count(double count) {
  if (!isfinite(count)) return unknown;
  count = round(count);
  if (fabs(count) < 1000 || fabs(count) > 1e18) return words("%.0f", count);
  return words("%s,%03.0f", as_count(trunc(count / 1000)).text, fabs(fmod(count, 1000)));
}

Words as_many(double count, const char *noun) {
  bool hisses = strchr("sh", noun[strlen(noun) - 1]);
  return words("%s %s%s", as_count(count).text, noun, round(count) == 1 ? "" : hisses ? "es" : "s");
}

static Words in_three_digits(double amount) {
  return words("%.*f", amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2, amount);
}

Words as_scaled(double amount, const char *unit) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
  if (!isfinite(amount)) return unknown;
  int scale = 0;
  for (; amount >= 999.5 && scale + 1 < COUNT_OF(prefixes); scale++) amount /= 1000;
  return words("%s %s%s", (scale ? in_three_digits(amount) : as_count(amount)).text,
               prefixes[scale], unit);
}

Words as_bytes(double bytes) { return as_scaled(bytes, "B"); }

Words as_time(double microseconds) {
  if (!isfinite(microseconds)) return unknown;
  int scale = (microseconds >= 999.5) + (microseconds >= 999500);
  return words("%s %s", in_three_digits(microseconds / pow(1000, scale)).text,
               scale == 0   ? "us"
               : scale == 1 ? "ms"
                            : "s");
}

Words as_percent(double share) {
  return isfinite(share) ? words(share > 0 && share < 0.95 ? "%.1f%%" : "%.0f%%", share) : unknown;
}

Words as_metric(double value) {
  return !isfinite(value) || value == round(value) || fabs(value) >= 1e4 ? as_count(value)
                                                                         : words("%.2f", value);
}

const char *name_of_device(const Profile *profile) {
  return profile->is_simulated ? profile->device->name : profile->device->description;
}

Words name_of_stage(const StageProfile *stage) {
  return words("%s", *stage->outline.place ? stage->outline.place : stage->stage->symbol);
}

Words name_of_plan(const PlanProfile *plan) {
  return words(*plan->text ? "config %d %s" : "config %d", plan->number, plan->text);
}

Words describe_launches(const Profile *profile, const StageProfile *stage) {
  bool has_threads = profile->is_simulated || !profile->device->is_host;
  Words launches = words("%s of ", as_many((double)stage->launches, "launch").text);
  return words(
      "%s%s%s", stage->launches == 1 ? "" : launches.text, as_many(FIGURE(BLOCKS), "block").text,
      has_threads ? words(" of %s", as_many(stage->occupancy.threads, "thread").text).text : "");
}

Words describe_stage(const Profile *profile, const StageProfile *stage) {
  Words time = words("%s, ", as_time(FIGURE(MICROSECONDS)).text);
  return words("stage at %s: %s%s", name_of_stage(stage).text,
               isnan(FIGURE(MICROSECONDS)) ? "" : time.text,
               describe_launches(profile, stage).text);
}

LineWords describe_line(const LineTraffic *line) {
  const char *slash = strrchr(line->place, '/');
  bool is_shared = strcmp(line->memory, "shared") == 0;
  double sectors = is_shared ? NAN : (double)line->sectors;
  return (LineWords){words("%s", slash ? slash + 1 : line->place),
                     words("%s %s %s", line->memory, line->action, line->buffer),
                     {as_count((double)line->requests), as_count(sectors),
                      as_percent(100 * (double)line->bytes / (sectors * SECTOR_BYTES)),
                      as_count(is_shared ? (double)line->conflicts : NAN)}};
}

Words describe_rate(const Profile *profile, const PlanProfile *plan) {
  double rate = tensor_rate(profile, plan);
  if (isnan(rate)) return silence;
  double share = share_of_copy(profile, plan);
  Words remark = isnan(share) ? silence : words(", %s of a copy's rate", as_percent(share).text);
  if (launches_of(plan) > plan->stage_count) remark = words(", each counted once");
  return words("%s, %s of tensors%s", as_time(plan->microseconds).text,
               as_scaled(rate * 1e9, "B/s").text, remark.text);
}

Words describe_replay(const Profile *profile) {
  Words passes = words("%s; ", as_many(profile->passes, "pass").text);
  Words on_device = words("%s on the device", as_bytes((double)profile->device_bytes).text);
  Words on_host = words("%s on the host", as_bytes((double)profile->host_bytes).text);
  const char *cache = profile->keeps_cache ? "; cache kept warm" : "; cache flushed";
  return words("%ssaved %s%s%s%s", profile->why_no_counters ? "" : passes.text,
               profile->device_bytes ? on_device.text
               : profile->host_bytes ? ""
                                     : "nothing",
               profile->device_bytes && profile->host_bytes ? " and " : "",
               profile->host_bytes ? on_host.text : "", profile->device->is_host ? "" : cache);
}

static Words describe_memory(const StageProfile *stage) {
  if (isnan(FIGURE(MEMORY_RATE))) return silence;
  return words("%s, %s of the peak; read %s, wrote %s",
               as_scaled(FIGURE(MEMORY_RATE) * 1e9, "B/s").text,
               as_percent(FIGURE(MEMORY_SHARE)).text, as_bytes(FIGURE(BYTES_READ)).text,
               as_bytes(FIGURE(BYTES_WRITTEN)).text);
}

static Words describe_caches(const StageProfile *stage) {
  if (isnan(FIGURE(L2_SHARE))) return silence;
  return words("L2 at %s of its peak, L1 at %s", as_percent(FIGURE(L2_SHARE)).text,
               as_percent(FIGURE(L1_SHARE)).text);
}

static Words describe_arithmetic(const StageProfile *stage) {
  if (!stage->arithmetic) return silence;
  if (FIGURE(OPERATIONS) == 0) return words("no floating-point sums or products");
  return words("%s, %s of the %s peak", as_scaled(FIGURE(OPERATION_RATE) * 1e9, "FLOP/s").text,
               as_percent(FIGURE(OPERATION_SHARE)).text, stage->arithmetic);
}

static Words describe_issue(const StageProfile *stage) {
  if (!stage->pipe) return silence;
  return words("in %s of the cycles; the busiest pipe is %s, at %s",
               as_percent(FIGURE(ISSUE_SHARE)).text, stage->pipe,
               as_percent(FIGURE(PIPE_SHARE)).text);
}

static Words describe_occupancy(const StageProfile *stage) {
  if (!stage->limit) return silence;
  Words achieved = words("%s of ", as_percent(FIGURE(OCCUPANCY)).text);
  return words("%sa possible %s, limited by %s; %d registers, %s shared",
               isnan(FIGURE(OCCUPANCY)) ? "" : achieved.text,
               as_percent(FIGURE(MOST_OCCUPANCY)).text, stage->limit, stage->occupancy.registers,
               as_bytes(stage->occupancy.shared_bytes).text);
}

static Words describe_coalescing(const StageProfile *stage) {
  bool loads = !isnan(FIGURE(LOAD_COALESCING)), stores = !isnan(FIGURE(STORE_COALESCING));
  if (!loads && !stores) return silence;
  Words of_stores = as_percent(FIGURE(STORE_COALESCING));
  return words("%s use %s of the bytes that they move%s", loads ? "loads" : "stores",
               (loads ? as_percent(FIGURE(LOAD_COALESCING)) : of_stores).text,
               loads && stores ? words(", stores %s", of_stores.text).text : "");
}

static Words describe_banks(const StageProfile *stage) {
  if (isnan(FIGURE(SHARED_PASSES))) return silence;
  // The hardware counts shuffles and the start of a block among the passes.
  if (stage->limit ? stage->occupancy.shared_bytes == 0 : FIGURE(SHARED_PASSES) == 0)
    return words("no use of shared memory");
  return words("%s in %s through shared memory", as_many(FIGURE(BANK_CONFLICTS), "conflict").text,
               as_many(FIGURE(SHARED_PASSES), "pass").text);
}

static Words describe_spills(const StageProfile *stage) {
  if (isnan(FIGURE(LOCAL_BYTES))) return silence;
  if (FIGURE(LOCAL_BYTES) == 0) return words("none");
  Words moved = words("; moved %s", as_bytes(FIGURE(SPILLED_BYTES)).text);
  return words("%s of local memory for each thread%s", as_bytes(FIGURE(LOCAL_BYTES)).text,
               isnan(FIGURE(SPILLED_BYTES)) ? "" : moved.text);
}

const Topic *topic(int number) {
  static const Topic topics[] = {
      {"memory", describe_memory},         {"caches", describe_caches},
      {"arithmetic", describe_arithmetic}, {"issue", describe_issue},
      {"occupancy", describe_occupancy},   {"coalescing", describe_coalescing},
      {"banks", describe_banks},           {"spills", describe_spills}};
  return number < COUNT_OF(topics) ? &topics[number] : NULL;
}
