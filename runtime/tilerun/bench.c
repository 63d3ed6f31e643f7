// `tilerun bench`: the time of the tuner's choice, or of every allowed configuration.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/json.h"
#include "runtime/tilerun/placement.h"

typedef struct {
  const Options *options;
  Session session;
  bool failed;
} Bench;

typedef struct {
  const char *kernel, *device, *arguments, *configuration;
  int number;
  double microseconds, gigabytes_a_second;
} Row;

static void print_csv_field(const char *text) {
  bool needs_quotes = strpbrk(text, ",\"\r\n");
  if (needs_quotes) putchar('"');
  for (; *text; text++) {
    if (*text == '"') putchar('"');
    putchar(*text);
  }
  fputs(needs_quotes ? "\"," : ",", stdout);
}

static void print_row(Format format, const Row *row) {
  const char *keys[] = {"kernel", "device", "arguments", "configuration"};
  const char *texts[] = {row->kernel, row->device, row->arguments, row->configuration};
  if (format == FORMAT_CSV) {
    for (int i = 0; i < COUNT_OF(texts); i++) print_csv_field(texts[i]);
    printf("%.3f,%.3f\n", row->microseconds, row->gigabytes_a_second);
  } else if (format == FORMAT_JSON) {
    Json json = {0};
    json_open(&json, NULL, '{');
    for (int i = 0; i < COUNT_OF(texts); i++) json_text(&json, keys[i], texts[i]);
    json_number(&json, "microseconds", row->microseconds);
    json_number(&json, "gigabytes_per_second", row->gigabytes_a_second);
    json_close(&json, '}');
    putchar('\n');
  } else {
    printf("%s %s: %10.2f us %8.1f GB/s  config %d %s\n", row->kernel, row->arguments,
           row->microseconds, row->gigabytes_a_second, row->number, row->configuration);
  }
  fflush(stdout);
}

static void time_configuration(Bench *bench, const Placement *placement, int configuration,
                               const char *label) {
  const tilert_binding *binding = &placement->binding;
  Row row = {.kernel = placement->problem->kernel,
             .device = bench->session.properties->description,
             .arguments = label,
             .configuration = tilert_configuration_text(binding->kernel, configuration),
             .number = configuration};
  if (tilert_measure(bench->session.stream, binding->kernel, binding->inputs, configuration,
                     &row.microseconds) != TILERT_OK) {
    report_error("configuration %d: %s", configuration, tilert_message());
    bench->failed = true;
    return;
  }
  if (row.microseconds > 0)
    row.gigabytes_a_second = bytes_moved(placement->problem) / row.microseconds / 1000;
  print_row(bench->options->format, &row);
}

static void time_placement(void *user, const Placement *placement, const char *label) {
  Bench *bench = user;
  if (!placement) FATAL("%s", tilert_message());
  const Options *options = bench->options;
  int *list, count;
  require_ok(list_configurations(placement, options->configuration, &list, &count));
  if (!options->times_all && count > 1) {
    require_ok(tilert_choose(bench->session.stream, placement->binding.kernel,
                             placement->binding.inputs, list));
    count = 1;
  }
  for (int i = 0; i < count; i++) time_configuration(bench, placement, list[i], label);
  free(list);
}

int bench_command(const Options *options) {
  Code code;
  Bench bench = {.options = options, .session = open_main_session(options, NULL, &code)};
  free(code.bytes);
  claim_device(&bench.session);
  each_placement(options, &bench.session, time_placement, &bench);
  require_ok(wait_for(&bench.session));
  close_session(&bench.session);
  return bench.failed ? 1 : 0;
}
