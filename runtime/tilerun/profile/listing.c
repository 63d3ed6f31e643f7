// `tilerun profile --list`: the sets and metrics of a chip, and how many passes they take.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/metrics.h"

static int passes_of(const Catalogue *catalogue, const Metrics *metrics) {
  Schedule schedule;
  require_ok(schedule_metrics(catalogue, metrics, &schedule));
  free(schedule.image);
  return schedule.passes;
}

static void list_sets(const Catalogue *catalogue) {
  printf("%-12s %7s %6s  on %s\n", "set", "metrics", "passes", catalogue->chip);
  const MetricSet *set;
  for (int i = 0; (set = metric_set(i)); i++) {
    Metrics metrics = {0};
    add_metrics(&metrics, catalogue, set->name);
    printf("%-12s %7d %6d  %s\n", set->name, metrics.count, passes_of(catalogue, &metrics),
           set->purpose);
    free_metrics(&metrics);
  }
  puts(
      "--list WORD gives the metrics whose names or descriptions hold it, and --list all every "
      "one");
}

static void list_chosen(const Catalogue *catalogue, const char *list) {
  Metrics metrics = {0};
  add_metrics(&metrics, catalogue, list);
  for (int i = 0; i < metrics.count; i++) metrics.items[i].is_shown = true;
  int width = shown_width(&metrics);
  for (int i = 0; i < metrics.count; i++) {
    printf("%-*s  %s\n", width, metrics.items[i].name, metrics.items[i].unit);
  }
  int passes = passes_of(catalogue, &metrics);
  printf("%d pass%s on %s\n", passes, passes == 1 ? "" : "es", catalogue->chip);
  free_metrics(&metrics);
}

static void list_suffixes_of(const char *base, const BaseMetric *metric) {
  printf("%s: %s\n", base, metric->description);
  for (size_t i = 0; i < metric->suffix_count; i++) printf("  %s%s\n", base, metric->suffixes[i]);
}

static void list_matches(const Catalogue *catalogue, const char *word) {
  const Cupti *cupti = &catalogue->cupti;
  bool wants_all = strcmp(word, "all") == 0, has_any = false;
  for (GpuEnum type = 0; type < METRIC_TYPE_COUNT; type++) {
    ARGUMENTS_OF(list_metrics, .host = catalogue->host, .type = type);
    require_ok(CUPTI(list_metrics));
    for (size_t i = 0; i < list_metrics.count; i++) {
      const char *name = list_metrics.names[i];
      BaseMetric metric;
      const char *text = find_base_metric(catalogue, name, &metric) ? metric.description : "";
      if (!wants_all && !strcasestr(name, word) && !strcasestr(text, word)) continue;
      printf("%-60s %s\n", name, text);
      has_any = true;
    }
  }
  if (!has_any) FATAL("no metric of %s has '%s' in its name or description", catalogue->chip, word);
}

static tilert_status open_catalogue(const Options *options, Catalogue *catalogue) {
  if (options->profile.chip) return open_chip_catalogue(catalogue, options->profile.chip);
  tilert_device *device;
  tilert_status status =
      tilert_device_open(strcmp(options->device, "auto") ? options->device : "cuda", &device);
  if (status == TILERT_OK) status = open_device_catalogue(catalogue, device);
  tilert_device_close(device);
  if (status == TILERT_OK) return status;
  tilert_prefix_message("no counters: ");
  tilert_append_message("; --chip GH100 lists a chip's without it");
  return TILERT_NO_DEVICE;
}

int list_metrics_command(const Options *options) {
  Catalogue catalogue;
  tilert_status status = open_catalogue(options, &catalogue);
  if (status == TILERT_REFUSED) WRONG_USAGE("%s", tilert_message());
  if (status != TILERT_OK) FATAL("%s", tilert_message());
  const char *word = options->file;
  BaseMetric exact;
  if (options->profile.metrics) {
    list_chosen(&catalogue, options->profile.metrics);
  } else if (!word) {
    list_sets(&catalogue);
  } else if (!strchr(word, '.') && find_base_metric(&catalogue, word, &exact)) {
    list_suffixes_of(word, &exact);
  } else {
    list_matches(&catalogue, word);
  }
  close_catalogue(&catalogue);
  return 0;
}
