#include "compiler/output/linker.h"

#include <stdlib.h>

static bool name_lld(Arena *arena, Words *command) {
#ifdef TILE_STATIC
  APPEND(arena, *command, "/proc/self/exe");
  APPEND(arena, *command, AS_LLD);
#else
  const char *lld = find_program(arena, "ld.lld", LLVM_PROGRAM_DIRECTORY);
  if (!lld) lld = find_program(arena, "ld.lld", getenv("PATH"));
  if (!lld) return false;
  APPEND(arena, *command, lld);
#endif
  return true;
}

bool begin_lld_command(Arena *arena, Words *command) {
  if (!name_lld(arena, command)) return false;
  APPEND(arena, *command, "-shared");
  APPEND(arena, *command, "--threads=1");
  return true;
}
