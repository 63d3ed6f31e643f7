// The tilec command: source, to kernels for each target, through the passes, to a file.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/ir/from_syntax.h"
#include "compiler/output/explain.h"
#include "compiler/output/launchers.h"
#include "compiler/output/linker.h"
#include "compiler/output/manifest.h"
#include "compiler/output/tuned.h"
#include "compiler/output/usage.h"
#include "compiler/passes/broods.h"
#include "compiler/passes/configurations.h"
#include "compiler/passes/parallel.h"
#include "compiler/tilec/make_rule.h"
#include "compiler/tilec/options.h"
#include "lang/format.h"
#include "lang/reading.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Options options;
  const Program *program;
  TunedRules rules;
  bool succeeded;
} Command;

static void add_spawned(Arena *arena, const Kernel *kernel, Words *names) {
  for (int index = 0; index < kernel->sites.count; index++) {
    const Site *site = &kernel->sites.items[index];
    if (site->kind == SITE_SPAWN && !has_word(names, site->text)) APPEND(arena, *names, site->text);
  }
}

// Leaves the kernel that `--kernel` names, as the module's own, and those that it needs.
static bool select_kernel(Command *command, Kernels *kernels) {
  const char *name = command->options.kernel;
  Words needed = {0};
  APPEND(command->arena, needed, name);
  for (int next = 0; next < needed.count; next++) {
    for (int index = 0; index < kernels->count; index++)
      if (!strcmp(kernels->items[index]->name, needed.items[next]))
        add_spawned(command->arena, kernels->items[index], &needed);
  }
  int kept = 0;
  for (int index = 0; index < kernels->count; index++) {
    Kernel *kernel = kernels->items[index];
    kernel->imported = strcmp(kernel->name, name) != 0;
    if (has_word(&needed, kernel->name)) kernels->items[kept++] = kernel;
  }
  kernels->count = kept;
  if (!kept)
    report_failure(command->diagnostics, "'%s' has no kernel '%s'", command->options.input, name);
  return kept > 0;
}

static bool lower_kernels(Command *command, const Target *target, Kernels *kernels,
                          const Order **orders) {
  const Options *options = &command->options;
  Debugging debugging = !options->debug                  ? DEBUG_NOTHING
                        : target->level == LEVEL_MEANING ? DEBUG_NAMES
                                                         : DEBUG_LINES;
  if (!kernels_from_syntax(command->arena, command->diagnostics, command->program,
                           options->definitions.items, options->definitions.count, debugging,
                           kernels) ||
      (options->kernel && !select_kernel(command, kernels)))
    return false;
  Compilation compilation = {.arena = command->arena,
                             .diagnostics = command->diagnostics,
                             .target = target,
                             .dump = options->dump_pass,
                             .verify = options->verify,
                             .check_only = options->check};
  add_broods(&compilation, kernels);
  *orders = find_orders(command->arena, kernels);
  compile_configurations(&compilation, kernels);
  return !error_count(command->diagnostics);
}

static bool build_target(Command *command, const Target *target, Build *build) {
  const Options *options = &command->options;
  Kernels kernels = {0};
  const Order *orders;
  if (!lower_kernels(command, target, &kernels, &orders)) return false;
  if (options->check) return true;
  if (!kernels.count) {
    report_failure(command->diagnostics, "'%s' has no kernel", options->input);
    return false;
  }
  drop_plain_products(command->arena, &kernels);  // first: the rules number those that are left
  const char **rules = NULL;
  if (options->tuned &&
      !apply_rules(command->arena, command->diagnostics, &command->rules, target, &kernels, &rules))
    return false;
  CodeForm form = options->format ? options->format->form : FORM_MACHINE;
  bool measures =
      options->explain && !options->brief && is_gpu_code(target) && form == FORM_MACHINE;
  bool good = true;
  if (options->output || options->dump_manifest || measures)
    good = make_build(command->arena, command->diagnostics, target, &kernels, form, options->verify,
                      build);
  if (options->explain) {
    NodeMap usages = {0};
    if (good && measures)
      good = measure_stages(command->arena, command->diagnostics, build, &usages);
    fputs(explain_kernels(command->arena, target, &kernels, &usages), stdout);
  }
  if (!good) return false;
  build->orders = orders;
  build->rules = rules;
  build->wants_cubin = options->cubin;
  if (options->dump_manifest) fputs(write_manifest(command->arena, build), stdout);
  return true;
}

static bool make_header(Command *command, const Build *builds, Bytes *code_then_header) {
  const Options *options = &command->options;
  return write_launchers(command->arena, command->diagnostics, builds, options->targets.count,
                         options->prefix ? options->prefix : "", *code_then_header,
                         code_then_header);
}

static bool write_outputs(Command *command, const Build *builds) {
  const Options *options = &command->options;
  OutputFile files[3] = {{.path = options->output}, {.path = options->header}};
  int count = 1;
  return options->format->package(command->arena, command->diagnostics, builds,
                                  options->targets.count, &files[0].contents) &&
         (!options->format->is_header || make_header(command, builds, &files[0].contents)) &&
         (!options->header || make_header(command, builds, &files[count++].contents)) &&
         (!options->write_dependencies ||
          write_make_rule(command->arena, command->diagnostics, options, command->program,
                          &files[count++])) &&
         replace_files(command->arena, command->diagnostics, files, count);
}

static bool compile(Command *command) {
  const Options *options = &command->options;
  command->program =
      load_program(command->arena, command->diagnostics, options->input,
                   options->include_directories.items, options->include_directories.count);
  if (!command->program) return false;
  if (options->tuned &&
      !read_rules(command->arena, command->diagnostics, options->tuned, &command->rules))
    return false;
  Build *builds = NEW_ARRAY(command->arena, Build, options->targets.count);
  for (int index = 0; index < options->targets.count; index++)
    if (!build_target(command, options->targets.items[index], &builds[index])) return false;
  return !options->output || write_outputs(command, builds);
}

static bool print_formatted(Command *command) {
  const Source *source = read_source(command->arena, command->diagnostics, command->options.input);
  const char *text = source ? format_source(command->arena, command->diagnostics, source) : NULL;
  if (text) fputs(text, stdout);
  return text != NULL;
}

static void run_command(void *state, int index) {
  (void)index;
  Command *command = state;
  command->succeeded = command->options.reformat ? print_formatted(command) : compile(command);
}

int main(int count, char **arguments) {
#ifdef TILE_STATIC
  if (count > 1 && !strcmp(arguments[1], AS_LLD)) return run_own_lld(count - 1, arguments + 1);
#endif
  signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like any other
  Command command = {.arena = arena_create(NULL)};
  command.diagnostics = diagnostics_create(command.arena, stderr);
  int status = parse_options(command.arena, count, arguments, &command.options);
  if (status == KEEP_GOING) {
    run_on_threads(run_command, &command, 1);  // for its stack
    status = command.succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  if (fflush(stdout) != 0 || ferror(stdout)) {
    report_failure(command.diagnostics, "cannot write to standard output");
    status = EXIT_FAILURE;
  }
  arena_free(command.arena);
  return status;
}
