// A profile for the terminal. To fit one screen, only the chosen configuration's heaviest stage is
// shown in full, and the others get a row each.
#include <string.h>

#include "runtime/tilerun/profile/words.h"

enum { COLUMNS = 100, LABEL_COLUMNS = 14 };

static void print_wrapped(const char *label, const char *text) {
  for (; *text; label = "") {
    int length = (int)strlen(text);
    if (length > COLUMNS - LABEL_COLUMNS) {
      const char *space = memrchr(text, ' ', COLUMNS - LABEL_COLUMNS + 1);
      length = space ? (int)(space - text) : length;
    }
    printf("%-*s%.*s\n", LABEL_COLUMNS, label, length, text);
    text += length + (text[length] == ' ');
  }
}

static void print_heads(const Profile *profile, const char *first) {
  printf("\n%-34s ", first);
  if (profile->is_simulated) {
    printf("%12s %12s", "sectors", "conflicts");
  } else {
    printf("%9s", "time");
  }
  if (!profile->why_no_counters) printf(" %7s %10s %9s", "memory", "arithmetic", "occupancy");
  puts("  verdict");
}

static void print_row(const Profile *profile, const char *name, double microseconds,
                      const StageProfile *stage) {
  printf(strlen(name) > 34 ? "%s\n%34s " : "%-34s%s ", name, "");
  if (profile->is_simulated) {
    printf("%12s %12s", as_count(FIGURE(LOAD_SECTORS) + FIGURE(STORE_SECTORS)).text,
           as_count(FIGURE(BANK_CONFLICTS)).text);
  } else {
    printf("%9s", as_time(microseconds).text);
  }
  if (!profile->why_no_counters) {
    printf(" %7s %10s %9s", as_percent(FIGURE(MEMORY_SHARE)).text,
           as_percent(FIGURE(OPERATION_SHARE)).text, as_percent(FIGURE(OCCUPANCY)).text);
  }
  printf("  %s\n", stage->verdict.kind);
}

static void print_plans(const Profile *profile) {
  print_heads(profile, "configuration");
  for (int i = 0; i < profile->plan_count; i++) {
    const PlanProfile *plan = plan_in_order(profile, i);
    const StageProfile *stage = heaviest_stage(plan);
    Words name =
        words("%c %d %s", plan == chosen_plan(profile) ? '*' : ' ', plan->number, plan->text);
    if (stage) print_row(profile, name.text, plan->microseconds, stage);
  }
}

static void print_stages(const Profile *profile, const PlanProfile *plan) {
  print_heads(profile, "stage");
  for (const StageProfile *stage = plan->stages; stage < plan->stages + plan->stage_count;
       stage++) {
    Words times = words(", %s times", as_count((double)stage->launches).text);
    Words name = words("%s%s", name_of_stage(stage).text, stage->launches == 1 ? "" : times.text);
    print_row(profile, name.text, FIGURE(MICROSECONDS), stage);
  }
}

static void print_summary(const Profile *profile, const StageProfile *stage) {
  printf("\n%s\n", describe_stage(profile, stage).text);
  for (int i = 0; topic(i); i++) {
    print_wrapped(words("  %s", topic(i)->label).text, topic(i)->describe(stage).text);
  }
}

static void print_lines(const PlanProfile *plan) {
  static const char row[] = "%-24s %-28s %11s %12s %5s %10s\n";
  putchar('\n');
  printf(row, "line", "access", "requests", "sectors", "used", "conflicts");
  for (const StageProfile *stage = plan->stages; stage < plan->stages + plan->stage_count;
       stage++) {
    for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
      LineWords said = describe_line(line);
      printf(row, said.place.text, said.access.text, said.counts[0].text, said.counts[1].text,
             said.counts[2].text, said.counts[3].text);
    }
  }
}

static void print_metrics(const Profile *profile, const PlanProfile *plan) {
  const Metrics *metrics = &profile->metrics;
  int width = shown_width(metrics);
  for (int at = 0; width && at < plan->stage_count; at++) {
    const StageProfile *stage = &plan->stages[at];
    printf("\n%s%sstage at %s: %s\n", profile->plan_count > 1 ? name_of_plan(plan).text : "",
           profile->plan_count > 1 ? ", " : "", name_of_stage(stage).text,
           describe_launches(profile, stage).text);
    for (int i = 0; i < metrics->count; i++) {
      const Metric *metric = &metrics->items[i];
      if (!metric->is_shown) continue;
      printf("  %-*s %18s %s\n", width, metric->name, as_metric(stage->values[i]).text,
             metric->unit);
    }
  }
}

static void print_coverage(const Profile *profile, const PlanProfile *plan) {
  int64_t launches = launches_of(plan), counted = 0;
  for (int i = 0; i < plan->stage_count; i++) counted += plan->stages[i].counted;
  if (profile->why_no_counters || profile->passes == 0 || counted == launches) return;
  printf("The counters cover the first %s of %s; --launches N covers more.\n",
         as_count((double)counted).text, as_many((double)launches, "launch").text);
}

static void print_findings(const Profile *profile, const PlanProfile *plan) {
  const StageProfile *stage = heaviest_stage(plan);
  if (profile->plan_count > 1) print_plans(profile);
  if (plan->stage_count > 1) print_stages(profile, plan);
  if (profile->is_simulated) print_lines(plan);
  print_summary(profile, stage);
  putchar('\n');
  char verdict[sizeof stage->verdict.finding + 64];
  snprintf(verdict, sizeof verdict, "%s. %s", stage->verdict.kind, stage->verdict.finding);
  print_wrapped("verdict:", verdict);
  print_wrapped("try:", stage->verdict.advice);
}

void print_screen(const Profile *profile) {
  const PlanProfile *plan = chosen_plan(profile);
  printf("%s%s%s on %s, %s\n", profile->kernel, *profile->arguments ? " " : "", profile->arguments,
         name_of_device(profile), name_of_plan(plan).text);
  if (*describe_rate(profile, plan).text) puts(describe_rate(profile, plan).text);
  if (profile->why_no_counters && !profile->is_simulated)
    print_wrapped("no counters:", profile->why_no_counters);
  if (plan->stage_count == 0) {
    puts("It launches nothing for these arguments.");
    return;
  }
  if (profile->metrics.has_summary) print_findings(profile, plan);
  for (int i = 0; i < profile->plan_count; i++) print_metrics(profile, plan_in_order(profile, i));
  if (profile->device->is_host) return;
  printf("\n%s\n", describe_replay(profile).text);
  print_coverage(profile, plan);
}
