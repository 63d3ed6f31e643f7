// A libFuzzer target for the front end. Whatever the bytes, a program is refused with a message or
// becomes valid IR; and one that parses keeps its comments when formatted, and formats to itself.
#include <string.h>

#include "compiler/ir/from_syntax.h"
#include "compiler/ir/verify.h"
#include "lang/format.h"
#include "lang/reading.h"
#include "lang/syntax.h"

static void check_format(Arena *arena, Diagnostics *diagnostics, const Source *source,
                         const ParsedFile *file) {
  const char *once = format_source(arena, diagnostics, source);
  const Source *formatted = decode_source(arena, diagnostics, "formatted", once, strlen(once));
  ParsedFile again;
  INVARIANT(formatted && parse_source(arena, diagnostics, formatted, &again), "no parse:\n%s",
            once);
  INVARIANT(again.comments.count == file->comments.count, "comments changed:\n%s", once);
  const char *twice = format_source(arena, diagnostics, formatted);
  INVARIANT(strcmp(once, twice) == 0, "formatted once:\n%s\nand twice:\n%s", once, twice);
}

static void check_lowering(Arena *arena, Diagnostics *diagnostics, const Source *source,
                           const ParsedFile *file) {
  Program program = {.source = source};
  for (int i = 0; i < file->items.count; i++) {
    // Imports are left out, so that no input can name a file to read.
    if (file->items.items[i]->kind != SYNTAX_IMPORT)
      APPEND(arena, program.items, file->items.items[i]);
  }
  Kernels kernels;
  if (!kernels_from_syntax(arena, diagnostics, &program, NULL, 0, DEBUG_NOTHING, &kernels)) return;
  for (int i = 0; i < kernels.count; i++) {
    const char *violation = find_ir_violation(kernels.items[i]);
    INVARIANT(!violation, "%s", violation);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  FILE *messages = fopen("/dev/null", "w");
  INVARIANT(messages, "cannot open /dev/null");
  Arena *arena = arena_create(NULL);
  Diagnostics *diagnostics = diagnostics_create(arena, messages);
  const Source *source = decode_source(arena, diagnostics, "input", (const char *)bytes, size);
  ParsedFile file;
  if (source && parse_source(arena, diagnostics, source, &file)) {
    check_format(arena, diagnostics, source, &file);
    check_lowering(arena, diagnostics, source, &file);
  } else {
    INVARIANT(error_count(diagnostics) > 0, "refused with no message");
  }
  arena_free(arena);
  fclose(messages);
  return 0;
}
