#include <stdio.h>
#include <string.h>

#include "compiler/analysis/solve.h"
#include "compiler/ir/print.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"

// The targets that a pass runs for.
enum {
  REF = 1 << LEVEL_MEANING,
  CPU = 1 << LEVEL_LOOPS,
  GPU = 1 << LEVEL_THREADS,
  CHECKS = 1 << 8,  // it can find an error in the program, or precedes one that can
};

typedef struct {
  const char *name;
  unsigned when;
  PassFunction *run;
} Pass;

static PassFunction check_a_copy;

// clang-format off
static const Pass passes[] = {
  {"input",               REF | CPU | GPU | CHECKS, NULL},
  {"check-a-copy",        REF | CHECKS,       check_a_copy},

  {"remove-exits",        CPU | GPU | CHECKS, remove_exits},
  {"hoist-variables",     CPU | GPU | CHECKS, hoist_variables},
  {"resolve-annotations", CPU | GPU | CHECKS, resolve_annotations},
  {"find-dependences",    CPU | GPU | CHECKS, find_dependences},  // of the loops as reordered
  {"check-annotations",   CPU | GPU | CHECKS, check_annotations},
  {"check-fusion",        CPU | GPU | CHECKS, check_fusion},
  {"check-aliases",       CPU | GPU | CHECKS, check_aliases},
  {"guard-accesses",      CPU | GPU | CHECKS, guard_accesses},
  {"guard-every-access",  REF,             guard_every_access},
  {"end-faulting-loops",  REF | CPU | GPU, end_faulting_loops},
  {"widen-sums",          REF,             widen_sums},
  {"fuse-arrays",         CPU | GPU,       fuse_arrays},
  {"share-out-reductions", CPU | GPU,      share_out_reductions},
  {"find-scans",          GPU,             find_scans},
  {"lower-accumulations", CPU | GPU,       lower_accumulations},  // the fault flags too
  {"stop-early-loops",    CPU | GPU,       stop_early_loops},     // last: it hides their ranges

  {"assume-conditions",    CPU | GPU,       assume_conditions},
  {"specialize-views",     GPU,             specialize_views},
  {"schedule-products",    GPU,             schedule_products},
  {"choose-schedule",      GPU,             choose_schedule},
  {"specialize-rows",      GPU,             specialize_rows},
  {"block-products",       CPU,             block_products},
  {"size-tiles",           CPU,             size_tiles},
  {"tile-loops",           CPU | GPU,       tile_loops},
  {"isolate-scans",        GPU,             isolate_scans},
  {"remove-dead-code",     CPU | GPU,       remove_dead_code},      // or it might get a stage
  {"cut-stages",           REF | CPU | GPU, cut_stages},
  {"remove-dead-stages",   CPU | GPU,       remove_dead_code},
  {"split-loops",          CPU | GPU,       split_loops},
  {"keep-in-registers",    GPU,             keep_in_registers},
  {"unroll-loops",         CPU | GPU,       unroll_loops},          // once the grid has its loops

  {"privatize-bins",       CPU,             privatize_bins},
  {"turn-tiles",           CPU,             turn_tiles},
  {"sink-columns",         CPU,             sink_columns},
  {"keep-values",          CPU,             keep_values},
  {"prefetch-rows",        CPU,             prefetch_rows},
  {"reduce-in-lanes",      CPU,             reduce_in_lanes},       // those that are still innermost
  {"select-extremes",      CPU,             select_extremes},
  {"test-ends",            CPU,             test_ends},

  {"choose-tiled-stages",  GPU,             choose_tiled_stages},
  {"spread-over-clusters", GPU,             spread_over_clusters},
  {"privatize-scatters",   GPU,             privatize_scatters},
  {"lower-products",       GPU,             lower_products},
  {"choose-axes",          GPU,             choose_axes},
  {"lower-scans",          GPU,             lower_scans},
  {"remove-dead-phases",   GPU,             remove_dead_code},
  {"privatize-reductions", GPU,             privatize_reductions},
  {"share-arrays",         GPU,             share_arrays},
  {"accumulate-in-place",  GPU,             accumulate_in_place},   // once arrays are dealt out
  {"choose-layouts",       GPU,             choose_layouts},
  {"place-barriers",       GPU,             place_barriers},        // after what adds accesses
  {"mark-streams",         GPU,             mark_streams},
  {"limit-registers",      GPU,             limit_registers},
  {"outline-stages",       CPU | GPU,       outline_stages},        // while there are axes

  {"distribute",           GPU,             distribute},
  {"widen-accesses",       GPU,             widen_accesses},
  {"copy-directly",        GPU,             copy_directly},
  {"overlap-products",     GPU,             overlap_products},
  {"place-waits",          GPU,             place_waits},
  {"share-registers",      GPU,             share_registers},
  {"load-ahead",           GPU,             load_ahead},
  {"fetch-ahead",          GPU,             fetch_ahead},
  {"describe-accesses",    GPU,             describe_accesses},
  {"narrow-indices",       GPU,             narrow_indices},
  {"warn-of-serial-loops", GPU,             warn_of_serial_loops},  // once fallbacks are known
  {"map-grid",             REF | CPU | GPU, map_grid},
  {"expand-accumulations", REF | CPU | GPU, expand_accumulations},
  {"lower-reports",        REF | CPU | GPU, lower_reports},
  {"join-duties",          GPU,             join_duties},
  {"flatten-buffers",      REF | CPU | GPU, flatten_buffers},
  {"remove-dead-loads",    CPU | GPU,       remove_dead_code},
  {"chain-stages",         GPU,             chain_stages},
  {"divide-by-multiplying", GPU,            divide_by_multiplying},
  {"bind-parameters",      REF | CPU | GPU, bind_parameters},
};
// clang-format on

static bool drop_names(Rewriter *rewriter, Node *statement) {
  (void)rewriter;
  return statement->operation == IR_NAME;
}

// `ref` runs the program as it was written, but refuses the same programs as every other target.
static bool check_a_copy(Compilation *compilation, Kernel *kernel) {
  Region *written = kernel->body;
  int sites = kernel->sites.count, remarks = kernel->remarks.count;
  rewrite_kernel(kernel, drop_names, NULL);
  for (int i = 0; i < COUNT_OF(passes); i++) {
    if (passes[i].when == (CPU | GPU | CHECKS) && !passes[i].run(compilation, kernel)) return false;
  }
  kernel->body = written;
  kernel->sites.count = sites;
  kernel->remarks.count = remarks;
  return true;
}

static void print_to(FILE *stream, const Target *target, const Kernel *kernel, const char *pass) {
  Text text = {.arena = arena_create(NULL)};
  print_kernel(&text, kernel);
  fprintf(stream, "// after %s, for %s\n%s", pass, target->name, text_string(&text));
  arena_free(text.arena);
}

static void verify(const Target *target, const Kernel *kernel, const char *pass) {
  const char *violation = find_ir_violation(kernel);
  if (violation) print_to(stderr, target, kernel, pass);
  INVARIANT(!violation, "invalid IR after pass '%s': %s", pass, violation);
}

static bool applies_to(const Pass *pass, const Target *target) {
  return pass->when & 1U << target->level;
}

static bool run_passes(Compilation *compilation, Kernel *kernel, int first, int end) {
  const char *dump = compilation->dump, *last = NULL;
  for (int i = first; i < end && !kernel->dropped; i++) {
    const Pass *pass = &passes[i];
    if (!applies_to(pass, compilation->target)) continue;
    if (compilation->check_only && !(pass->when & CHECKS)) break;
    if (pass->run && !pass->run(compilation, kernel)) return false;
    last = pass->name;
    if (kernel->dropped) break;
    if (dump && (strcmp(dump, "all") == 0 || strcmp(dump, last) == 0))
      print_to(stdout, compilation->target, kernel, last);
    if (compilation->verify) verify(compilation->target, kernel, last);
  }
  if (last && end == COUNT_OF(passes) && !kernel->dropped && !compilation->verify)
    verify(compilation->target, kernel, last);
  return true;
}

static int first_late_pass(void) {
  int index = 0;
  while (passes[index].run != tile_loops) index++;
  return index;
}

bool run_early_passes(Compilation *compilation, Kernel *kernel) {
  return run_passes(compilation, kernel, 0, first_late_pass());
}

void run_late_passes(Compilation *compilation, Kernel *kernel) {
  run_passes(compilation, kernel, first_late_pass(), COUNT_OF(passes));
}

void finish_compilation(Compilation *compilation) {
  free_analysis(compilation->analysis);
  compilation->analysis = NULL;
}

static const Pass *find_pass(const char *name) {
  for (int i = 0; i < COUNT_OF(passes); i++) {
    if (strcmp(name, passes[i].name) == 0) return &passes[i];
  }
  return NULL;
}

bool is_pass_name(const char *name) { return find_pass(name) != NULL; }

bool runs_pass(const char *name, const Target *target, bool check_only) {
  const Pass *pass = find_pass(name);
  return applies_to(pass, target) && (!check_only || pass->when & CHECKS);
}

const char *pass_names(Arena *arena) {
  Text text = {.arena = arena};
  for (int i = 0; i < COUNT_OF(passes); i++)
    text_format(&text, "%s%s", i ? ", " : "", passes[i].name);
  return text_string(&text);
}
