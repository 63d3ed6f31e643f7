// Warns where a loop that may be long is all that a stage runs, and so is left on one thread.
#include "compiler/analysis/nest.h"
#include "compiler/passes/passes.h"

enum { LONG_LOOP = 1 << 16 };

static bool is_long_serial_loop(Node *node, void *unused) {
  (void)unused;
  return runs(node, RUNS_IN_ORDER) && !node->loop->serial && loop_bound(node) >= LONG_LOOP;
}

static const char *explain_order(const Loop *loop) {
  switch (loop->carries) {
    case CARRIES_NOTHING:
    case CARRIES_REDUCTION: return "@tile or @split would share it out";
    case CARRIES_ORDERED_REDUCTION: return "@split would share it out";
    case CARRIES_ARRAY_REDUCTION:
      return "it accumulates into several elements, and the order matters";
    case CARRIES_SCAN: return "it is a scan, and only a tiled one on variables can be shared out";
    default: return "it carries a dependence";
  }
}

bool warn_of_serial_loops(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    const Node *stage = stages.items[i];
    if (stage->stage->tiled || grid_body(stage) != stage->regions[0]) continue;
    const Node *loop = find_statement(stage->regions[0], is_long_serial_loop, NULL);
    if (!loop) continue;
    const char *text = arena_format(
        kernel->arena,
        "the loop over '%s' is left on one thread: %s (@serial says that this is meant)",
        loop->loop->name, explain_order(loop->loop));
    APPEND(kernel->arena, kernel->warnings, ((Remark){loop->span, .text = text}));
  }
  return true;
}
