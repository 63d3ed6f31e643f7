#include "compiler/output/usage.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/ir/products.h"
#include "compiler/output/formats.h"

// 0 if the words are not there.
static int number_before(const char *lines, const char *words) {
  const char *digits = strstr(lines, words);
  if (!digits) return 0;
  while (digits > lines && isdigit((unsigned char)digits[-1])) digits--;
  return (int)strtol(digits, NULL, 10);
}

// An entry's part of the report is:
//   ptxas info    : Function properties for ENTRY
//       8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
//   ptxas info    : Used 40 registers, used 1 barriers, 160 bytes smem
static bool read_nvidia_usage(Arena *arena, const char *report, const char *entry, Usage *usage) {
  const char *start = strstr(report, arena_format(arena, "Function properties for %s\n", entry));
  const char *last = start ? strstr(start, ": Used ") : NULL;
  if (!last) return false;
  const char *lines = arena_format(arena, "%.*s", (int)(last + strcspn(last, "\n") - start), start);
  *usage = (Usage){.registers = number_before(lines, " registers"),
                   .private_bytes = number_before(lines, " bytes stack frame"),
                   .spilled_bytes = number_before(lines, " bytes spill stores"),
                   .shared_bytes = number_before(lines, " bytes smem")};
  return true;
}

bool measure_stages(Arena *arena, Diagnostics *diagnostics, const Build *build, NodeMap *usages) {
  bool is_nvidia = build->target->code == CODE_NVPTX;
  if (is_nvidia && !find_ptxas(arena)) {
    report_aside(diagnostics, (Span){0},
                 "registers and occupancy need NVIDIA's ptxas, which is not on PATH nor under "
                 "CUDA_HOME");
    return true;
  }
  Bytes report = {0};
  if (is_nvidia && !ask_ptxas(arena, diagnostics, build, &report)) return false;
  for (int unit = 0; unit < build->units.count; unit++) {
    Nodes stages = collect_stages(build->units.items[unit]);
    for (int index = 0; index < stages.count; index++) {
      const Stage *stage = stages.items[index]->stage;
      Usage *usage = NEW(arena, Usage);
      if (is_nvidia ? !read_nvidia_usage(arena, report.bytes, stage->name, usage)
                    : !read_amd_usage(build->code[unit], stage->name, usage))
        continue;
      if (stage->crew && build->target->sizes_shared_at_launch)
        usage->shared_bytes += panel_bytes(stage->crew);
      map_put(arena, usages, stages.items[index], usage);
    }
  }
  return true;
}
