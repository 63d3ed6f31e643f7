#include "runtime/tilerun/profile/catalogue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/gpu.h"
#include "runtime/tilerun/errors.h"

static tilert_status open_host_of(const Catalogue *catalogue, CuptiHost **host) {
  const Cupti *cupti = &catalogue->cupti;
  ARGUMENTS_OF(open_host, .type = PROFILER_OF_RANGES, .chip = catalogue->chip,
               .available = catalogue->available);
  TRY(CUPTI(open_host));
  *host = open_host.host;
  return TILERT_OK;
}

static void close_host_of(const Catalogue *catalogue, CuptiHost *host) {
  ARGUMENTS_OF(close_host, .host = host);
  if (host) catalogue->cupti.close_host(&close_host);
}

tilert_status open_chip_catalogue(Catalogue *catalogue, const char *chip) {
  const Cupti *cupti = &catalogue->cupti;
  *catalogue = (Catalogue){0};
  TRY(load_cupti(&catalogue->cupti));
  ARGUMENTS_OF(list_chips, .count = 0);
  if (CUPTI(list_chips) != TILERT_OK) {
    tilert_append_message("; this version of it may need NVIDIA's driver");
    return TILERT_NO_DEVICE;
  }
  tilert_set_message("CUPTI knows no chip '%s'; it has", chip);
  for (size_t i = 0; i < list_chips.count; i++) {
    tilert_append_message(" %s", list_chips.chips[i]);
    if (strcasecmp(list_chips.chips[i], chip) != 0) continue;
    snprintf(catalogue->chip, sizeof catalogue->chip, "%s", list_chips.chips[i]);
    return open_host_of(catalogue, &catalogue->host);
  }
  return TILERT_REFUSED;
}

static tilert_status ask_device(Catalogue *catalogue, const Gpu *gpu) {
  const Cupti *cupti = &catalogue->cupti;
  ARGUMENTS_OF(initialize, .reserved = NULL);
  TRY(CUPTI(initialize));
  ARGUMENTS_OF(find_chip, .device = (size_t)gpu->handle);
  TRY(CUPTI(find_chip));
  snprintf(catalogue->chip, sizeof catalogue->chip, "%s", find_chip.chip);
  ARGUMENTS_OF(find_available, .context = gpu->context);
  TRY(CUPTI(find_available));
  find_available.image = catalogue->available = allocate_zeroed(find_available.bytes, 1);
  return CUPTI(find_available);
}

// Gets some of the cost of their first use out of the way while the inputs are being made.
static tilert_status wake_counters(const Cupti *cupti, const Gpu *gpu) {
  ARGUMENTS_OF(enable, .context = gpu->context);
  TRY(CUPTI(enable));
  ARGUMENTS_OF(disable, .ranges = enable.ranges);
  return CUPTI(disable);
}

tilert_status open_device_catalogue(Catalogue *catalogue, tilert_device *device) {
  *catalogue = (Catalogue){0};
  if (strcmp(device->kind, "cuda") != 0) {
    return FAIL(TILERT_NO_DEVICE, "they are read only on NVIDIA's GPUs, and this is %s",
                device->properties.name);
  }
  const Gpu *gpu = device->driver;
  TRY(load_cupti(&catalogue->cupti));
  TRY(ON_DEVICE(ask_device(catalogue, gpu)));
  TRY(ON_DEVICE(wake_counters(&catalogue->cupti, gpu)));
  return open_host_of(catalogue, &catalogue->host);
}

void close_catalogue(Catalogue *catalogue) {
  close_host_of(catalogue, catalogue->host);
  free(catalogue->available);
  *catalogue = (Catalogue){0};
}

static bool describe_metric(const Catalogue *catalogue, const char *name, BaseMetric *found) {
  ARGUMENTS_OF(describe, .host = catalogue->host, .name = name);
  if (catalogue->cupti.describe(&describe) != 0) return false;
  ARGUMENTS_OF(list_suffixes, .host = catalogue->host, .type = describe.type, .name = name);
  if (catalogue->cupti.list_suffixes(&list_suffixes) != 0) return false;
  *found = (BaseMetric){describe.description ? describe.description : "",
                        describe.unit ? describe.unit : "", describe.type, list_suffixes.suffixes,
                        list_suffixes.count};
  return true;
}

// CUDA 12's CUPTI takes only whole names, so a suffix of each type of metric is tried too.
bool find_base_metric(const Catalogue *catalogue, const char *base, BaseMetric *found) {
  static const char *const suffixes[] = {"", ".sum", ".ratio",
                                         ".avg.pct_of_peak_sustained_elapsed"};
  bool is_known = false;
  for (int i = 0; !is_known && i < COUNT_OF(suffixes); i++) {
    char *name = format_text("%s%s", base, suffixes[i]);
    is_known = describe_metric(catalogue, name, found);
    free(name);
  }
  return is_known;
}

// CUPTI describes some names that it then cannot schedule, so the suffix is looked up too.
const char *unit_of_metric(const Catalogue *catalogue, const char *name) {
  const char *suffix = name + strcspn(name, ".");
  char *base = format_text("%.*s", (int)(suffix - name), name);
  BaseMetric found = {0};
  bool is_known = false;
  find_base_metric(catalogue, base, &found);
  free(base);
  for (size_t i = 0; i < found.suffix_count; i++) is_known |= !strcmp(found.suffixes[i], suffix);
  ARGUMENTS_OF(describe, .host = catalogue->host, .name = name);
  if (!is_known || catalogue->cupti.describe(&describe) != 0) return NULL;
  return describe.unit ? describe.unit : "";
}

// Metrics that are added in one call share passes, and others do not.
static tilert_status schedule_on(const Cupti *cupti, CuptiHost *host, const char **names, int count,
                                 Schedule *schedule) {
  ARGUMENTS_OF(add_metrics, .host = host, .names = names, .count = (size_t)count);
  TRY(CUPTI(add_metrics));
  ARGUMENTS_OF(size_schedule, .host = host);
  TRY(CUPTI(size_schedule));
  schedule->bytes = size_schedule.bytes;
  schedule->image = allocate_zeroed(schedule->bytes, 1);
  ARGUMENTS_OF(write_schedule, .host = host, .bytes = schedule->bytes, .image = schedule->image);
  TRY(CUPTI(write_schedule));
  ARGUMENTS_OF(count_passes, .bytes = schedule->bytes, .image = schedule->image);
  TRY(CUPTI(count_passes));
  schedule->passes = (int)count_passes.passes;
  return TILERT_OK;
}

// A host never forgets a metric, so each schedule gets its own.
tilert_status make_schedule(const Catalogue *catalogue, const char **names, int count,
                            Schedule *schedule) {
  CuptiHost *host = NULL;
  *schedule = (Schedule){0};
  if (count == 0) return TILERT_OK;
  TRY(open_host_of(catalogue, &host));
  tilert_status status = schedule_on(&catalogue->cupti, host, names, count, schedule);
  close_host_of(catalogue, host);
  return status;
}
