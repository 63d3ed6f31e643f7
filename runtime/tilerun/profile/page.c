// A profile as one page of HTML, with no script and nothing to fetch.
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "runtime/tilerun/profile/html.h"

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2330;--dim:#5d6879;--rule:#d9dee7;--paper:#fff;"
    "--tint:#f2f5fa;--accent:#2563c9}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ef;--dim:#9aa5b6;--rule:#39424f;"
    "--paper:#14181f;--tint:#1e2530;--accent:#6ea3f5}}"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1100px;margin:2em auto;padding:0 1em}"
    "h1{font-size:1.5em;margin:0;overflow-wrap:anywhere}h2{font-size:1.15em;margin:1.8em 0 .5em}"
    "h3{font-size:1em;margin:1em 0 .3em}p{margin:.3em 0}.dim{color:var(--dim)}"
    ".verdict{background:var(--tint);border-left:4px solid var(--accent);padding:.6em 1em;"
    "margin:1em 0}"
    ".wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "th,td{padding:.3em .8em;border-bottom:1px solid var(--rule);text-align:left;"
    "vertical-align:top}"
    "th{font-weight:600}th div{font-weight:400;font-size:.85em}tbody "
    "th{color:var(--dim);font-weight:400;white-space:nowrap}"
    "td.number{text-align:right}.chosen{background:var(--tint)}"
    ".bar{height:4px;min-width:7em;background:var(--rule);border-radius:2px}"
    ".bar div{height:4px;background:var(--c);border-radius:2px}"
    ".dot{display:inline-block;width:.7em;height:.7em;border-radius:50%;background:var(--c);"
    "margin-right:.4em}"
    "summary{cursor:pointer;margin:.4em 0}details{border-bottom:1px solid var(--rule);"
    "padding-bottom:.3em}"
    "svg{width:100%;max-width:820px}svg text{fill:var(--dim);font-size:12px}"
    ".grid{stroke:var(--rule)}.roof{stroke:var(--ink);stroke-width:2;fill:none}"
    "circle{fill:var(--c);stroke:var(--paper);fill-opacity:.85}"
    ".c0{--c:#2f7ed8}.c1{--c:#e8820c}.c2{--c:#2a9d5c}.c3{--c:#d64550}.c4{--c:#8e63ce}"
    ".c5{--c:#17a5b5}.c6{--c:#c459a5}.c7{--c:#98892b}";

void write_html(FILE *file, const char *format, ...) {
  va_list values;
  va_start(values, format);
  for (; *format; format++) {
    if (*format != '%') {
      fputc(*format, file);
      continue;
    }
    for (const char *at = va_arg(values, const char *); *at; at++) {
      fprintf(file, strchr("<>&\"", *at) ? "&#%d;" : "%c", *at);
    }
  }
  va_end(values);
}

static void write_verdict(FILE *file, const StageProfile *stage) {
  write_html(file, "<div class=verdict><p><b>%</b>, at %. %</p>", stage->verdict.kind,
             name_of_stage(stage).text, stage->verdict.finding);
  if (*stage->verdict.advice) write_html(file, "<p><b>Try</b> %</p>", stage->verdict.advice);
  fputs("</div>\n", file);
}

// The rows after the first are of each configuration's heaviest stage.
typedef struct {
  const char *label;
  Figure figure;
  Words (*spell)(double value);
} Row;

static const Row rows[] = {{"Memory, of its peak", FIGURE_MEMORY_SHARE, as_percent},
                           {"L2, of its peak", FIGURE_L2_SHARE, as_percent},
                           {"Arithmetic, of its peak", FIGURE_OPERATION_SHARE, as_percent},
                           {"Issue slots used", FIGURE_ISSUE_SHARE, as_percent},
                           {"Occupancy", FIGURE_OCCUPANCY, as_percent},
                           {"Possible occupancy", FIGURE_MOST_OCCUPANCY, as_percent},
                           {"Coalescing of loads", FIGURE_LOAD_COALESCING, as_percent},
                           {"Coalescing of stores", FIGURE_STORE_COALESCING, as_percent},
                           {"Blocks", FIGURE_BLOCKS, as_count},
                           {"Sectors loaded", FIGURE_LOAD_SECTORS, as_count},
                           {"Warp instructions", FIGURE_INSTRUCTIONS, as_count},
                           {"Bank conflicts", FIGURE_BANK_CONFLICTS, as_count},
                           {"Local memory a thread", FIGURE_LOCAL_BYTES, as_bytes}};

static double value_in(const PlanProfile *plan, const Row *row) {
  if (row->figure == FIGURE_MICROSECONDS) return plan->microseconds;
  const StageProfile *stage = heaviest_stage(plan);
  return stage ? stage->figures[row->figure] : NAN;
}

static void open_cell(FILE *file, const char *tag, const Profile *profile, int column) {
  fprintf(file, "<%s class=\"c%d%s\">", tag, column % COLOURS,
          plan_in_order(profile, column) == chosen_plan(profile) ? " chosen" : "");
}

static void write_row(FILE *file, const Profile *profile, const Row *row) {
  double most = NAN;
  for (int i = 0; i < profile->plan_count; i++)
    most = fmax(most, value_in(&profile->plans[i], row));
  if (!(most > 0)) return;
  if (row->spell == as_percent) most = 100;
  write_html(file, "<tr><th>%</th>", row->label);
  for (int i = 0; i < profile->plan_count; i++) {
    double value = value_in(plan_in_order(profile, i), row);
    open_cell(file, "td", profile, i);
    write_html(file, "%<div class=bar><div style=\"width:%\"></div></div></td>",
               row->spell(value).text,
               words("%.1f%%", value > 0 ? fmin(100, 100 * value / most) : 0).text);
  }
  fputs("</tr>\n", file);
}

static void write_comparison(FILE *file, const Profile *profile) {
  fputs(
      "<h2>Configurations</h2><p class=dim>The time is the whole launch's. The other rows are of "
      "its heaviest stage.</p><div class=wide><table id=configurations><thead><tr><th></th>",
      file);
  for (int i = 0; i < profile->plan_count; i++) {
    const PlanProfile *plan = plan_in_order(profile, i);
    open_cell(file, "th", profile, i);
    write_html(file, "<span class=dot></span>%%<div class=dim>%</div></th>",
               words("%d", plan->number).text, plan == chosen_plan(profile) ? ", chosen" : "",
               plan->text);
  }
  fputs("</tr></thead><tbody>\n", file);
  write_row(file, profile, &(Row){"Time", FIGURE_MICROSECONDS, as_time});
  for (int i = 0; i < COUNT_OF(rows); i++) write_row(file, profile, &rows[i]);
  fputs("<tr><th>Verdict</th>", file);
  for (int i = 0; i < profile->plan_count; i++) {
    const StageProfile *stage = heaviest_stage(plan_in_order(profile, i));
    open_cell(file, "td", profile, i);
    write_html(file, "%</td>", stage ? stage->verdict.kind : "launches nothing");
  }
  fputs("</tr></tbody></table></div>\n", file);
}

static void write_lines(FILE *file, const StageProfile *stage) {
  fputs(
      "<div class=wide><table><thead><tr><th>Line</th><th>Access</th><th>Requests</th>"
      "<th>Sectors</th><th>Bytes used</th><th>Conflicts</th></tr></thead><tbody>",
      file);
  for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
    LineWords said = describe_line(line);
    write_html(file, "<tr><td>%</td><td>%</td>", said.place.text, said.access.text);
    for (int i = 0; i < COUNT_OF(said.counts); i++)
      write_html(file, "<td class=number>%</td>", said.counts[i].text);
    fputs("</tr>\n", file);
  }
  fputs("</tbody></table></div>", file);
}

static void write_stage(FILE *file, const Profile *profile, const StageProfile *stage) {
  static const char row[] = "<tr><th>%</th><td>%</td></tr>\n";
  write_html(file, "<h3>%</h3><div class=wide><table><tbody>", describe_stage(profile, stage).text);
  for (int i = 0; topic(i); i++) {
    Words said = topic(i)->describe(stage);
    if (*said.text) write_html(file, row, topic(i)->label, said.text);
  }
  for (int i = 0; i < profile->metrics.count; i++) {
    const Metric *metric = &profile->metrics.items[i];
    Words value = words("%s %s", as_metric(stage->values[i]).text, metric->unit);
    if (metric->is_shown) write_html(file, row, metric->name, value.text);
  }
  write_html(file, "<tr><th>verdict</th><td>%. %</td></tr>", stage->verdict.kind,
             stage->verdict.finding);
  if (*stage->verdict.advice) write_html(file, row, "try", stage->verdict.advice);
  fputs("</tbody></table></div>\n", file);
  if (stage->line_count) write_lines(file, stage);
}

static void write_stages(FILE *file, const Profile *profile) {
  fputs("<h2>Stages</h2>\n", file);
  for (int i = 0; i < profile->plan_count; i++) {
    const PlanProfile *plan = plan_in_order(profile, i);
    fprintf(file, "<details class=c%d%s>", i % COLOURS,
            plan == chosen_plan(profile) ? " open" : "");
    write_html(file, "<summary><span class=dot></span>% <span class=dim>%</span></summary>",
               name_of_plan(plan).text, describe_rate(profile, plan).text);
    for (int at = 0; at < plan->stage_count; at++) write_stage(file, profile, &plan->stages[at]);
    fputs("</details>\n", file);
  }
}

bool write_page(FILE *file, const void *of) {
  const Profile *profile = of;
  const PlanProfile *plan = chosen_plan(profile);
  write_html(file,
             "<!doctype html>\n<html lang=en><head><meta charset=utf-8>"
             "<meta name=viewport content=\"width=device-width,initial-scale=1\">"
             "<title>Profile of %</title>\n",
             profile->kernel);
  fprintf(file, "<style>%s</style></head><body>\n", style);
  write_html(file, "<h1>% <span class=dim>%</span></h1><p>On %, %. %</p>\n", profile->kernel,
             profile->arguments, name_of_device(profile), name_of_plan(plan).text,
             describe_rate(profile, plan).text);
  if (profile->why_no_counters)
    write_html(file, "<p class=dim>No counters: %.</p>\n", profile->why_no_counters);
  if (heaviest_stage(plan)) write_verdict(file, heaviest_stage(plan));
  write_roofline(file, profile);
  write_comparison(file, profile);
  write_stages(file, profile);
  if (!profile->device->is_host)
    write_html(file, "<p class=dim>%</p>", describe_replay(profile).text);
  fputs("</body></html>\n", file);
  return !ferror(file);
}
