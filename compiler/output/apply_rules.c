// Keeps the configurations that a rule names, and those that some launch has no other choice but.
#include <inttypes.h>
#include <string.h>

#include "compiler/output/build.h"
#include "compiler/output/cover.h"
#include "compiler/output/tuned.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const TunedRule *rule;
  Kernels all;  // of one specialisation
} Baker;

// As the runtime names it in a tuning file.
static const char *specialization_label(Arena *arena, const Kernel *kernel) {
  Text text = {.arena = arena};
  text_format(&text, "%s", kernel->name);
  for (int index = 0; index < kernel->cases.count; index++)
    text_format(&text, " %s=%s", kernel->cases.items[index].name, kernel->cases.items[index].text);
  for (int index = 0; index < kernel->parameters.count; index++)
    if (kernel->parameters.items[index].absent)
      text_format(&text, " no:%s", kernel->parameters.items[index].name);
  return text_string(&text);
}

// The latest rule from that very architecture, or else from its kind of device.
static const TunedRule *find_rule(Arena *arena, const TunedRules *rules, const Target *target,
                                  const char *label) {
  const TunedRule *found = NULL;
  int best = 1;
  for (const TunedRule *rule = rules->items; rule < rules->items + rules->count; rule++) {
    const Target *origin = find_target(arena, rule->arch);
    if (strcmp(rule->kernel, label) != 0 || !origin || origin->level != target->level) continue;
    int fitness = origin->generation == target->generation ? 2 : 1;
    if (fitness >= best) found = rule, best = fitness;
  }
  return found;
}

static bool has_setting(Arena *arena, const Kernel *kernel, const char *wanted) {
  for (int index = 0; index < kernel->settings.count; index++) {
    const Setting *setting = &kernel->settings.items[index];
    if (!strcmp(wanted, arena_format(arena, "%s=%s", setting->name, setting->text))) return true;
  }
  return false;
}

static bool is_chosen(Arena *arena, const Kernel *kernel, const Spans *choice) {
  for (int index = 0; index < choice->count; index++)
    if (!has_setting(arena, kernel, span_text(arena, choice->items[index]))) return false;
  return !kernel->dropped && !is_covered(arena, kernel, &(Kernels){0});  // some launch allows it
}

static int place_among(const Kernels *kernels, const Kernel *kernel) {
  for (int index = 0; index < kernels->count; index++)
    if (kernels->items[index] == kernel) return index;
  return -1;
}

// The configurations that a line names, in its order.
static Kernels named_by(const Baker *baker, const RuleLine *line) {
  Kernels named = {0};
  for (const Spans *choice = line->choices.items;
       choice < line->choices.items + line->choices.count; choice++) {
    int before = named.count;
    for (int index = 0; index < baker->all.count; index++)
      if (is_chosen(baker->arena, baker->all.items[index], choice))
        APPEND(baker->arena, named, baker->all.items[index]);
    Span span = choice->items[0];
    span.end = choice->items[choice->count - 1].end;
    if (named.count == before)
      report_warning(baker->diagnostics, span, "'%s' has no such configuration; tune it again",
                     baker->rule->kernel);
  }
  return named;
}

static uint64_t size_mask(const Baker *baker, const RuleBound *bound) {
  const Kernel *kernel = baker->all.items[0];
  uint64_t mask = 0;
  for (int factor = 0; factor < bound->factors.count; factor++) {
    const char *name = span_text(baker->arena, bound->factors.items[factor]);
    uint64_t bit = 0;
    for (int index = 0; index < kernel->sizes.count && index < MAX_SIZES; index++)
      if (!strcmp(name, kernel->sizes.items[index].name)) bit = (uint64_t)1 << index;
    if ((!bit && (bound->factors.count > 1 || strcmp(name, "misaligned") != 0)) || mask & bit)
      report_error(baker->diagnostics, bound->factors.items[factor],
                   bit ? "a product may name a size of '%s' only once" : "'%s' has no such size",
                   kernel->name);
    mask |= bit;
  }
  return mask;
}

// In their first order. False if the rule names none.
static bool choose_kept(const Baker *baker, const Kernels *named, Kernels *kept) {
  Kernels needed = {0};
  for (int line = 0; line < baker->rule->lines.count; line++) {
    for (int index = 0; index < named[line].count; index++)
      if (place_among(&needed, named[line].items[index]) < 0)
        APPEND(baker->arena, needed, named[line].items[index]);
  }
  if (!needed.count) return false;
  for (int index = 0; index < baker->all.count; index++) {
    Kernel *kernel = baker->all.items[index];
    if (place_among(&needed, kernel) < 0) {
      if (kernel->dropped || is_covered(baker->arena, kernel, &needed)) continue;
      APPEND(baker->arena, needed, kernel);
    }
    APPEND(baker->arena, *kept, kernel);
  }
  return true;
}

static const char *bake(Baker *baker) {
  const TunedRule *rule = baker->rule;
  Kernels *named = NEW_ARRAY(baker->arena, Kernels, rule->lines.count), kept = {0};
  for (int line = 0; line < rule->lines.count; line++)
    named[line] = named_by(baker, &rule->lines.items[line]);
  if (!choose_kept(baker, named, &kept)) return NULL;
  Text records = {.arena = baker->arena};
  for (int line = 0; line < rule->lines.count; line++) {
    text_format(&records, "  rule");
    for (int index = 0; index < rule->lines.items[line].bounds.count; index++) {
      const RuleBound *bound = &rule->lines.items[line].bounds.items[index];
      text_format(&records, " bound %" PRId64 " %" PRId64, (int64_t)size_mask(baker, bound),
                  bound->most);
    }
    for (int index = 0; index < named[line].count; index++)
      text_format(&records, " %d", place_among(&kept, named[line].items[index]));
    text_format(&records, "\n");
  }
  baker->all = kept;
  return text_string(&records);
}

bool apply_rules(Arena *arena, Diagnostics *diagnostics, const TunedRules *rules,
                 const Target *target, Kernels *kernels, const char ***records) {
  *records = NEW_ARRAY(arena, const char *, kernels->items[kernels->count - 1]->specialization + 1);
  Kernels kept = {0};
  for (int first = 0, end; first < kernels->count; first = end) {
    end = specialization_end(kernels, first);
    const Kernel *leader = kernels->items[first];
    const char *label = specialization_label(arena, leader);
    Baker baker = {arena, diagnostics, find_rule(arena, rules, target, label),
                   .all = {.items = kernels->items + first, .count = end - first}};
    if (baker.rule)
      (*records)[leader->specialization] = bake(&baker);
    else if (baker.all.count > 1 && target->level != LEVEL_MEANING)
      report_aside(diagnostics, (Span){0}, "no rule is for '%s' on %s, so it may tune when it runs",
                   label, target->name);
    for (int index = 0; index < baker.all.count; index++)
      APPEND(arena, kept, baker.all.items[index]);
  }
  *kernels = kept;
  return !error_count(diagnostics);
}
