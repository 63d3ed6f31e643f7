// The roofline plot, as SVG: each stage's rate of arithmetic against its operations for each byte
// of memory, under the slope of the memory's peak and the ceiling of each kind of arithmetic.
#include <math.h>
#include <string.h>

#include "runtime/tilerun/profile/html.h"

enum { LEFT = 84, RIGHT = 800, TOP = 16, BOTTOM = 340, WIDTH = 820, HEIGHT = 386, MOST_ROOFS = 3 };

typedef struct {
  double low, high;  // logarithms to base 10
} Decades;

typedef struct {
  FILE *file;
  Decades across, up;  // operations a byte; thousands of millions a second
  double memory_peak;
  const StageProfile *roofs[MOST_ROOFS];  // for each kind of arithmetic, the one with most peak
  int roof_count;
} Plot;

static double intensity_of(const StageProfile *stage) {
  return FIGURE(OPERATION_RATE) / FIGURE(MEMORY_RATE);
}

static bool has_point(const StageProfile *stage) {
  return isnormal(intensity_of(stage)) && isnormal(FIGURE(MEMORY_PEAK));
}

static void include(Decades *decades, double value) {
  decades->low = fmin(decades->low, log10(value / 1.6));
  decades->high = fmax(decades->high, log10(value * 1.6));
}

static double place_in(Decades decades, double value, double first, double last) {
  return first + (last - first) * (log10(value) - decades.low) / (decades.high - decades.low);
}

static double x_of(const Plot *plot, double value) {
  return place_in(plot->across, value, LEFT, RIGHT);
}
static double y_of(const Plot *plot, double value) {
  return place_in(plot->up, value, BOTTOM, TOP);
}

static void include_stage(Plot *plot, const StageProfile *stage) {
  plot->memory_peak = fmax(plot->memory_peak, FIGURE(MEMORY_PEAK));
  include(&plot->across, intensity_of(stage));
  include(&plot->across, FIGURE(OPERATION_PEAK) / FIGURE(MEMORY_PEAK) * 3);
  include(&plot->across, FIGURE(OPERATION_PEAK) / FIGURE(MEMORY_PEAK) / 10);
  include(&plot->up, FIGURE(OPERATION_RATE));
  include(&plot->up, FIGURE(OPERATION_PEAK));
  include(&plot->up, FIGURE(OPERATION_PEAK) / 10);
  int at = 0;
  while (at < plot->roof_count && strcmp(plot->roofs[at]->arithmetic, stage->arithmetic) != 0) at++;
  if (at == plot->roof_count) plot->roofs[plot->roof_count++] = stage;
  if (FIGURE(OPERATION_PEAK) > FIGURE_OF(plot->roofs[at], OPERATION_PEAK)) plot->roofs[at] = stage;
}

// Ticks stand at the powers of ten, and on a short axis at 2 and 5 times those too.
static double tick_value(Decades decades, int tick) {
  static const double steps[] = {1, 2, 5};
  int each = decades.high - decades.low < 3.5 ? COUNT_OF(steps) : 1, power = tick / each;
  return pow(10, floor(decades.low) + power) * steps[tick % each];
}

static bool next_tick(Decades decades, int *tick) {
  while (log10(tick_value(decades, *tick)) < decades.low) ++*tick;
  return log10(tick_value(decades, *tick)) <= decades.high;
}

static void draw_axes(const Plot *plot) {
  static const char line[] = "<line class=grid x1=%.0f y1=%.0f x2=%.0f y2=%.0f />";
  static const char label[] = "<text x=%.0f y=%.0f text-anchor=%s>%s</text>\n";
  for (int tick = 0; next_tick(plot->across, &tick); tick++) {
    double value = tick_value(plot->across, tick), x = x_of(plot, value);
    fprintf(plot->file, line, x, (double)TOP, x, (double)BOTTOM);
    fprintf(plot->file, label, x, BOTTOM + 18.0, "middle", words("%g", value).text);
  }
  for (int tick = 0; next_tick(plot->up, &tick); tick++) {
    double value = tick_value(plot->up, tick), y = y_of(plot, value);
    fprintf(plot->file, line, (double)LEFT, y, (double)RIGHT, y);
    fprintf(plot->file, label, LEFT - 8.0, y + 4, "end", words("%g", value / 1000).text);
  }
  fprintf(plot->file, label, (LEFT + RIGHT) / 2.0, HEIGHT - 6.0, "middle",
          "operations for each byte of memory");
  fprintf(plot->file,
          "<text transform=\"translate(14 %d) rotate(-90)\" text-anchor=middle>TFLOP/s</text>",
          (TOP + BOTTOM) / 2);
}

static void draw_roofs(const Plot *plot) {
  double start = fmax(pow(10, plot->across.low), pow(10, plot->up.low) / plot->memory_peak);
  double x = x_of(plot, start), y = y_of(plot, start * plot->memory_peak), knee_x = x, knee_y = y;
  for (int i = 0; i < plot->roof_count; i++) {
    double peak = FIGURE_OF(plot->roofs[i], OPERATION_PEAK);
    knee_x = x_of(plot, peak / plot->memory_peak), knee_y = y_of(plot, peak);
    fprintf(plot->file, "<path class=roof d=\"M%.1f %.1fL%.1f %.1fH%d\"/>", x, y, knee_x, knee_y,
            RIGHT);
    fprintf(plot->file, "<text x=%d y=%.0f text-anchor=end>%s, %s</text>\n", RIGHT - 4, knee_y - 7,
            plot->roofs[i]->arithmetic, as_scaled(peak * 1e9, "FLOP/s").text);
  }
  fprintf(plot->file,
          "<text transform=\"translate(%.0f %.0f) rotate(%.1f)\" y=-9 text-anchor=middle>memory, "
          "%s</text>\n",
          (x + knee_x) / 2, (y + knee_y) / 2, atan2(knee_y - y, knee_x - x) * 180 / M_PI,
          as_scaled(plot->memory_peak * 1e9, "B/s").text);
}

// A point's area goes with its stage's time.
static void draw_points(const Plot *plot, const PlanProfile *plan, int colour) {
  for (const StageProfile *stage = plan->stages; stage < plan->stages + plan->stage_count;
       stage++) {
    if (!has_point(stage)) continue;
    double share = FIGURE(MICROSECONDS) / FIGURE_OF(heaviest_stage(plan), MICROSECONDS);
    fprintf(plot->file, "<circle class=c%d cx=%.1f cy=%.1f r=%.1f>", colour % COLOURS,
            x_of(plot, intensity_of(stage)), y_of(plot, FIGURE(OPERATION_RATE)),
            fmax(3, 7 * sqrt(share)));
    write_html(plot->file, "<title>%, %: %, %</title></circle>\n", name_of_plan(plan).text,
               name_of_stage(stage).text, as_scaled(FIGURE(OPERATION_RATE) * 1e9, "FLOP/s").text,
               as_scaled(FIGURE(MEMORY_RATE) * 1e9, "B/s").text);
  }
}

void write_roofline(FILE *file, const Profile *profile) {
  Plot plot = {file, .across = {99, -99}, .up = {99, -99}};
  for (const PlanProfile *plan = profile->plans; plan <= chosen_plan(profile); plan++) {
    for (int i = 0; i < plan->stage_count; i++) {
      if (has_point(&plan->stages[i])) include_stage(&plot, &plan->stages[i]);
    }
  }
  fputs("<h2>Roofline</h2>", file);
  if (plot.roof_count == 0) {
    write_html(
        file, "<p class=dim>%</p>\n",
        profile->why_no_counters
            ? "It needs counters, for the operations and the peaks."
            : "No stage both adds or multiplies floats and reaches memory, so none has a point.");
    return;
  }
  fprintf(file, "<svg viewBox=\"0 0 %d %d\" role=img aria-label=\"Roofline plot\">\n", WIDTH,
          HEIGHT);
  draw_axes(&plot);
  draw_roofs(&plot);
  int chosen = 0;  // its points go on top
  while (plan_in_order(profile, chosen) != chosen_plan(profile)) chosen++;
  for (int i = 1; i <= profile->plan_count; i++) {
    int place = (chosen + i) % profile->plan_count;
    draw_points(&plot, plan_in_order(profile, place), place);
  }
  fputs(
      "</svg><p class=dim>A point is a stage, in its configuration's colour. The nearer it is to "
      "the roof above it, the less is left to gain.</p>\n",
      file);
}
