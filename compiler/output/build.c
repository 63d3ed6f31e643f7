#include "compiler/output/build.h"

#include "compiler/output/threads.h"

static const char *describe_configuration(Arena *arena, const Kernel *kernel) {
  Text text = {.arena = arena};
  text_format(&text, "'%s'", kernel->name);
  const char *separator = " with ";
  const Settings *lists[] = {&kernel->cases, &kernel->settings};
  for (int list = 0; list < COUNT_OF(lists); list++) {
    for (int index = 0; index < lists[list]->count; index++, separator = " ") {
      const Setting *setting = &lists[list]->items[index];
      text_format(&text, "%s%s=%s", separator, setting->name, setting->text);
    }
  }
  return text_string(&text);
}

int specialization_end(const Kernels *kernels, int first) {
  int end = first;
  while (end < kernels->count &&
         kernels->items[end]->specialization == kernels->items[first]->specialization)
    end++;
  return end;
}

// Keeps what is left of the specialisation that starts at `first`, and gives where the next does.
static int keep_specialization(Arena *arena, Diagnostics *diagnostics, const Kernels *kernels,
                               int first, Build *build) {
  const Kernel *leader = kernels->items[first];
  int end = specialization_end(kernels, first), kept_before = build->units.count;
  for (int index = first; index < end; index++)
    if (!kernels->items[index]->dropped) APPEND(arena, build->units, kernels->items[index]);
  bool is_empty = build->units.count == kept_before;
  if (is_empty)
    report_error(diagnostics, leader->span, "no configuration of '%s' is left for %s", leader->name,
                 build->target->name);
  for (int index = first; index < end; index++) {
    const Kernel *kernel = kernels->items[index];
    if (!kernel->dropped) continue;
    (is_empty ? report_note : report_aside)(diagnostics, (Span){0}, "%s is left out for %s: %s",
                                            describe_configuration(arena, kernel),
                                            build->target->name, kernel->dropped);
  }
  return end;
}

typedef struct {
  const Build *build;
  CodeForm form;
  Generated *results;
} Work;

static void generate_unit(void *state, int unit) {
  Work *work = state;
  work->results[unit] =
      generate_code(work->build->target, work->build->units.items[unit], work->form);
}

bool make_build(Arena *arena, Diagnostics *diagnostics, const Target *target,
                const Kernels *kernels, CodeForm form, Build *build) {
  *build = (Build){.target = target};
  for (int first = 0; first < kernels->count;)
    first = keep_specialization(arena, diagnostics, kernels, first, build);
  if (error_count(diagnostics)) return false;

  int count = build->units.count;
  Work work = {build, form, NEW_ARRAY(arena, Generated, count)};
  prepare_code_generation(target);
  run_on_threads(generate_unit, &work, count);
  build->code = NEW_ARRAY(arena, Bytes, count);
  for (int unit = 0; unit < count; unit++) {
    const Kernel *kernel = build->units.items[unit];
    build->code[unit] = work.results[unit].code;
    if (work.results[unit].failure)
      report_error(diagnostics, kernel->span, "cannot compile %s for %s: %s",
                   describe_configuration(arena, kernel), target->name, work.results[unit].failure);
    if (kernel->sizes.count > MAX_SIZES)
      report_error(diagnostics, kernel->span, "'%s' has %d sizes, and the limit is %d",
                   kernel->name, kernel->sizes.count, MAX_SIZES);
  }
  return !error_count(diagnostics);
}
