// A profile as one JSON object. What is not known is null.
#include <math.h>

#include "runtime/tilerun/json.h"
#include "runtime/tilerun/profile/words.h"

static void print_lines(Json *json, const StageProfile *stage) {
  json_open(json, "lines", '[');
  for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
    json_open(json, NULL, '{');
    json_text(json, "place", line->place);
    json_text(json, "buffer", line->buffer);
    json_text(json, "memory", line->memory);
    json_text(json, "action", line->action);
    json_number(json, "requests", (double)line->requests);
    json_number(json, "sectors", (double)line->sectors);
    json_number(json, "bytes", (double)line->bytes);
    json_number(json, "conflicts", (double)line->conflicts);
    json_close(json, '}');
  }
  json_close(json, ']');
}

static void print_verdict(Json *json, const StageProfile *stage) {
  if (!stage || !stage->verdict.kind) {
    json_text(json, "verdict", NULL);
    return;
  }
  json_open(json, "verdict", '{');
  json_text(json, "kind", stage->verdict.kind);
  json_text(json, "place", name_of_stage(stage).text);
  json_text(json, "finding", stage->verdict.finding);
  json_text(json, "try", *stage->verdict.advice ? stage->verdict.advice : NULL);
  json_close(json, '}');
}

#define AS_KEY(name, key) key,

static void print_stage(Json *json, const Profile *profile, const StageProfile *stage) {
  static const char *const keys[] = {FIGURES(AS_KEY)};
  bool is_gpu = !profile->device->is_host;
  json_open(json, NULL, '{');
  json_text(json, "symbol", stage->stage->symbol);
  json_text(json, "place", *stage->outline.place ? stage->outline.place : NULL);
  json_number(json, "launches", (double)stage->launches);
  json_number(json, "launches_counted", (double)stage->counted);
  json_number(json, "threads_per_block", stage->occupancy.threads);
  json_number(json, "registers", is_gpu ? (double)stage->occupancy.registers : NAN);
  json_number(json, "shared_bytes", is_gpu ? (double)stage->occupancy.shared_bytes : NAN);
  for (int i = 0; i < FIGURE_COUNT; i++) json_number(json, keys[i], stage->figures[i]);
  json_text(json, "operations_of", stage->arithmetic);
  json_text(json, "busiest_pipe", stage->pipe);
  json_text(json, "occupancy_limit", stage->limit);
  print_verdict(json, stage);
  json_open(json, "metrics", '{');
  for (int i = 0; i < profile->metrics.count; i++) {
    json_number(json, profile->metrics.items[i].name, stage->values[i]);
  }
  json_close(json, '}');
  print_lines(json, stage);
  json_close(json, '}');
}

static void print_plan(Json *json, const Profile *profile, const PlanProfile *plan) {
  json_open(json, NULL, '{');
  json_number(json, "number", plan->number);
  json_text(json, "settings", plan->text);
  json_number(json, "microseconds", plan->microseconds);
  json_number(json, "gigabytes_per_second", tensor_rate(profile, plan));
  print_verdict(json, heaviest_stage(plan));
  json_open(json, "stages", '[');
  for (int i = 0; i < plan->stage_count; i++) print_stage(json, profile, &plan->stages[i]);
  json_close(json, ']');
  json_close(json, '}');
}

void print_json(const Profile *profile) {
  Json json = {0};
  json_open(&json, NULL, '{');
  json_text(&json, "kernel", profile->kernel);
  json_text(&json, "arguments", profile->arguments);
  json_text(&json, "device", name_of_device(profile));
  json_text(&json, "no_counters", profile->why_no_counters);
  json_number(&json, "passes", profile->passes);
  json_number(&json, "bytes_saved_on_device", (double)profile->device_bytes);
  json_number(&json, "bytes_saved_on_host", (double)profile->host_bytes);
  json_text(&json, "cache",
            profile->device->is_host ? NULL
            : profile->keeps_cache   ? "kept"
                                     : "flushed");
  json_number(&json, "tensor_bytes", profile->tensor_bytes);
  json_number(&json, "copy_gigabytes_per_second", profile->copy_rate);
  json_number(&json, "chosen", chosen_plan(profile)->number);
  print_verdict(&json, heaviest_stage(chosen_plan(profile)));
  json_open(&json, "units", '{');
  for (int i = 0; i < profile->metrics.count; i++) {
    json_text(&json, profile->metrics.items[i].name, profile->metrics.items[i].unit);
  }
  json_close(&json, '}');
  json_open(&json, "configurations", '[');
  for (int i = 0; i < profile->plan_count; i++)
    print_plan(&json, profile, plan_in_order(profile, i));
  json_close(&json, ']');
  json_close(&json, '}');
  putchar('\n');
}
