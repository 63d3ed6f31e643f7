#include "compiler/passes/configurations.h"

#include "compiler/passes/broods.h"
#include "compiler/passes/parallel.h"

// A kernel with settings of its own has the tuning space that its author wants.
static bool may_try_schedules(const Compilation *compilation, const Kernel *kernel) {
  return compilation->target->level == LEVEL_THREADS && !compilation->check_only &&
         kernel->schedule < 0 && !kernel->settings.count;
}

static void name_schedule(Kernel *kernel, int schedule) {
  const char *text = arena_format(kernel->arena, "%d", schedule);
  APPEND(kernel->arena, kernel->settings, (Setting){"schedule", text, .input = -1});
}

// Adds the kernel to `compiled`, and after it a copy for each other automatic schedule.
static void compile_schedules(Compilation *compilation, Kernel *kernel, Kernels *compiled,
                              int *next_serial) {
  Kernel *written =
      may_try_schedules(compilation, kernel) ? kernel_copy(compilation->arena, kernel) : NULL;
  APPEND(compilation->arena, *compiled, kernel);
  bool has_others = run_early_passes(compilation, kernel) && kernel->has_other_schedules;
  if (!written) return;
  if (!has_others) {
    arena_free(written->arena);
    return;
  }
  name_schedule(kernel, 0);
  for (int schedule = 1; schedule < SCHEDULES; schedule++) {
    Kernel *other = kernel_copy(compilation->arena, written);
    other->serial = (*next_serial)++;
    other->schedule = schedule;
    name_schedule(other, schedule);
    APPEND(compilation->arena, *compiled, other);
    run_early_passes(compilation, other);
  }
}

// What is legal in a child may be past proving in its brood, which then just goes.
static void compile_brood(Compilation *compilation, Kernel *brood, Kernels *compiled) {
  Diagnostics *diagnostics = compilation->diagnostics;
  if (error_count(diagnostics)) return;
  compilation->diagnostics = diagnostics_create(brood->arena, NULL);
  if (run_early_passes(compilation, brood) && !error_count(compilation->diagnostics))
    APPEND(compilation->arena, *compiled, brood);
  compilation->diagnostics = diagnostics;
}

typedef struct {
  Compilation *compilation;
  const Kernels *kernels;
} Work;

static void finish_kernel(void *state, int index) {
  const Work *work = state;
  run_late_passes(work->compilation, work->kernels->items[index]);
}

static void finish_kernels(Compilation *compilation, Kernels *kernels) {
  Work work = {compilation, kernels};
  if (!compilation->dump) run_on_threads(finish_kernel, &work, kernels->count);
  int kept = 0;
  for (int index = 0; index < kernels->count; index++) {
    if (compilation->dump) finish_kernel(&work, index);
    Kernel *kernel = kernels->items[index];
    if (!kernel->is_brood || is_useful_brood(kernel)) kernels->items[kept++] = kernel;
    for (int i = 0; !kernel->is_brood && i < kernel->warnings.count; i++)
      report_warning(compilation->diagnostics, kernel->warnings.items[i].span, "%s",
                     kernel->warnings.items[i].text);
  }
  kernels->count = kept;
}

void compile_configurations(Compilation *compilation, Kernels *kernels) {
  Kernels compiled = {0};
  int next_serial = kernels->count ? kernels->items[kernels->count - 1]->serial + 1 : 0;
  for (int index = 0; index < kernels->count && !too_many_errors(compilation->diagnostics);
       index++) {
    Kernel *kernel = kernels->items[index];
    if (kernel->is_brood) {
      compile_brood(compilation, kernel, &compiled);
    } else {
      compile_schedules(compilation, kernel, &compiled, &next_serial);
    }
  }
  *kernels = compiled;
  finish_compilation(compilation);
  if (!error_count(compilation->diagnostics)) finish_kernels(compilation, kernels);
}
