// Marks the stages that have enough to do at once for a block, and keeps a copy of each for the
// fallback, in case a later pass declines it.
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"

enum { FEWEST_PLAIN_ELEMENTS = 64 };

bool choose_tiled_stages(Compilation *compilation, Kernel *kernel) {
  const Target *target = compilation->target;
  if (kernel->warps > target->max_threads / target->warp_width) {
    kernel->dropped = arena_format(kernel->arena, "a block of %s holds at most %d warps",
                                   target->name, target->max_threads / target->warp_width);
    return true;
  }
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    const Region *region = stages.items[i]->regions[0];
    Stage *stage = stages.items[i]->stage;
    Extent extent = measure_axes(region);
    stage->tiled = extent.is_asked || extent.elements >= FEWEST_PLAIN_ELEMENTS;
    if (!stage->tiled) continue;
    stage->fallback = new_region(kernel);
    rewrite_into(&(Rewriter){.builder = {.kernel = kernel}}, region, stage->fallback);
  }
  return true;
}
