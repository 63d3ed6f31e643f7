// .hsaco files: the objects of every configuration, linked into one code object.
#include "compiler/output/formats.h"
#include "compiler/output/linker.h"
#include "compiler/output/manifest.h"

static bool link_code_object(Arena *arena, Diagnostics *diagnostics, const Build *build,
                             bool holds_manifest, Bytes *file) {
  ToolRun run = {.suffix = ".o"};
  if (!begin_lld_command(arena, &run.command)) {
    report_failure(diagnostics, "code for '%s' needs the linker ld.lld, which is not on PATH",
                   build->target->name);
    return false;
  }
  APPEND(arena, run.command, "--no-undefined");
  for (int unit = 0; unit < build->units.count; unit++)
    APPEND(arena, run.inputs, build->code[unit]);
  if (holds_manifest) {
    Generated object = generate_manifest_object(arena, build->target, write_manifest(arena, build));
    INVARIANT(!object.failure, "%s", object.failure);
    APPEND(arena, run.inputs, object.code);
  }
  return run_tool(arena, diagnostics, &run, file);
}

bool package_hsaco(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                   Bytes *file) {
  (void)count;
  return link_code_object(arena, diagnostics, builds, true, file);
}

bool add_amd_image(Arena *arena, Diagnostics *diagnostics, const Build *build, Images *images) {
  Image image = {.target = build->target, .manifest = write_manifest(arena, build)};
  if (!link_code_object(arena, diagnostics, build, false, &image.device_code)) return false;
  APPEND(arena, *images, image);
  return true;
}
