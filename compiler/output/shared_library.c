// .so files: the objects of host targets, the code of GPUs, and a table of them all.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/output/formats.h"
#include "compiler/output/linker.h"
#include "compiler/output/manifest.h"

// Where this process has a system library from, or NULL. That needs no development package.
static const char *loaded_library(Arena *arena, const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  if (!handle) return NULL;
  struct link_map *map;
  const char *path =
      dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? arena_format(arena, "%s", map->l_name) : NULL;
  dlclose(handle);
  return path;
}

// Another family's libraries are not at hand, so an empty one of the same name stands in for libm.
static bool choose_cross_linker(Arena *arena, Diagnostics *diagnostics, const Target *target,
                                ToolRun *run) {
  ToolRun empty = {.suffix = ".o"};
  if (!begin_lld_command(arena, &run->command) || !begin_lld_command(arena, &empty.command)) {
    report_failure(diagnostics, "code for %s needs ld.lld, which is not on PATH", target->name);
    return false;
  }
  APPEND(arena, empty.command, "--soname=" LIBM_SO);
  APPEND(arena, empty.inputs, generate_code(arena, target, NULL, (Nodes){0}, 0, FORM_MACHINE).code);
  Bytes libm;
  if (!run_tool(arena, diagnostics, &empty, &libm)) return false;
  APPEND(arena, run->inputs, libm);
  return true;
}

static bool choose_linker(Arena *arena, Diagnostics *diagnostics, const Target *host_or_null,
                          ToolRun *run) {
  if (host_or_null && strcmp(host_or_null->triple, find_target(arena, "ref")->triple) != 0)
    return choose_cross_linker(arena, diagnostics, host_or_null, run);
  const char *libm = loaded_library(arena, LIBM_SO), *libc = loaded_library(arena, LIBC_SO);
  if (libm && libc && begin_lld_command(arena, &run->command)) {
    APPEND(arena, run->command, "--no-undefined");
    APPEND(arena, run->libraries, libm);
    APPEND(arena, run->libraries, libc);
    return true;
  }
  const char *compiler = find_program(arena, "cc", getenv("PATH"));
  if (!compiler) {
    report_failure(diagnostics, "a .so needs a linker, and neither ld.lld nor cc is on PATH");
    return false;
  }
  APPEND(arena, run->command, compiler);
  APPEND(arena, run->command, "-shared");
  APPEND(arena, run->libraries, "-lm");
  return true;
}

static Image add_host_image(Arena *arena, const Build *build, ToolRun *run) {
  Image image = {.target = build->target, .manifest = write_manifest(arena, build)};
  for (int unit = 0; unit < build->units.count; unit++) {
    APPEND(arena, run->inputs, build->code[unit]);
    Nodes stages = collect_stages(build->units.items[unit]);
    for (int index = 0; index < stages.count; index++)
      APPEND(arena, image.stages, stages.items[index]);
  }
  return image;
}

// Gives one of the host targets, or NULL, if they are all of one family.
static bool find_host(Diagnostics *diagnostics, const Build *builds, int count,
                      const Target **host) {
  *host = NULL;
  for (const Build *build = builds; build < builds + count; build++) {
    if (is_gpu_code(build->target)) continue;
    if (*host && strcmp((*host)->triple, build->target->triple) != 0) {
      report_failure(diagnostics, "one .so cannot hold code for both %s and %s; a .h can",
                     (*host)->name, build->target->name);
      return false;
    }
    *host = build->target;
  }
  return true;
}

bool package_shared_library(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                            Bytes *file) {
  ToolRun run = {.suffix = ".o"};
  Images images = {0};
  bool simulates = false;
  const Target *host;
  if (!find_host(diagnostics, builds, count, &host)) return false;
  for (int index = 0; index < count; index++) {
    if (!is_gpu_code(builds[index].target))
      APPEND(arena, images, add_host_image(arena, &builds[index], &run));
    else if (!add_gpu_images(arena, diagnostics, &builds[index], &images))
      return false;
    simulates |= builds[index].target->code == CODE_SIMULATED;
  }
  if (simulates) APPEND(arena, run.inputs, simulator_object());
  Generated table = generate_module_table(arena, images.items, images.count);
  INVARIANT(!table.failure, "%s", table.failure);
  APPEND(arena, run.inputs, table.code);
  return choose_linker(arena, diagnostics, host, &run) && run_tool(arena, diagnostics, &run, file);
}
