// Decides how many blocks of a crew share a processor, and how many registers each thread has.
// Where the target lets them, fillers hand the workers those that they do not need.
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/passes/passes.h"

enum { GRAIN = 8, MOST = 255, MOST_HANDED = 232, MOST_RESIDENT = 4 };
enum { FOR_BOXES = 40, FOR_FEW_BOXES = 32, FOR_THREADS = 72 };  // what a filler needs

static int lesser(int first, int second) { return first < second ? first : second; }

// Each quarter of a processor has its own registers, and takes every fourth warp.
static int registers_each(const Target *target, int warps) {
  int in_quarter = (warps + GROUP_WARPS - 1) / GROUP_WARPS;
  return target->registers / GROUP_WARPS / target->warp_width / in_quarter / GRAIN * GRAIN;
}

static void hand_over(Crew *crew, int groups, int each) {
  bool by_threads = fills_by_threads(crew);
  int pool = each * (groups + 1);
  int least = groups > 2 ? FOR_FEW_BOXES : by_threads ? FOR_THREADS : FOR_BOXES;
  int kept = lesser((pool - least) / groups / GRAIN * GRAIN, MOST_HANDED);
  int wanted = (int)round_up(crew->registers, GRAIN);
  if (by_threads) kept = lesser(wanted, (pool - lesser(least, FOR_BOXES)) / groups / GRAIN * GRAIN);
  if (kept <= each) return;
  crew->worker_registers = kept;
  crew->filler_registers = (pool - kept * groups) / GRAIN * GRAIN;
}

static void share_in_stage(const Target *target, Stage *stage) {
  Crew *crew = stage->crew;
  int workers = crew->teams * crew->workers / target->warp_width;
  int warps = workers + crew->fillers / target->warp_width;
  int64_t bytes = panel_bytes(crew) + crew->other_bytes + PANEL_ALIGNMENT;
  crew->resident = 1;
  while (crew->resident < MOST_RESIDENT &&
         (crew->resident + 1) * bytes <= crew->most_bytes + PANEL_ALIGNMENT &&
         registers_each(target, (crew->resident + 1) * warps) >= crew->registers)
    crew->resident++;
  int each = registers_each(target, crew->resident * warps);
  stage->most_registers = lesser(each, MOST);
  if (target->has_groups && crew->resident == 1 && workers % GROUP_WARPS == 0 && each < MOST)
    hand_over(crew, workers / GROUP_WARPS, each);
}

bool share_registers(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Stage *stage = stages.items[i]->stage;
    if (stage->crew && !stage->fills) share_in_stage(compilation->target, stage);
  }
  return true;
}
