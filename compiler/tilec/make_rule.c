#include "compiler/tilec/make_rule.h"

#include <string.h>

// As make reads a name: backslashes are doubled only where they precede what needs one.
static void write_make_word(Text *text, const char *path) {
  for (const char *character = path; *character; character++) {
    const char *after_backslashes = character + strspn(character, "\\");
    if (*character == '$') text_format(text, "$");
    if (*after_backslashes && strchr(" \t#:", *after_backslashes)) text_format(text, "\\");
    text_append(text, character, 1);
  }
}

// Each import is also a target, so that make carries on when one is deleted.
bool write_make_rule(Arena *arena, Diagnostics *diagnostics, const Options *options,
                     const Program *program, OutputFile *file) {
  const char *output = options->output;
  Text rule = {.arena = arena}, imports = {.arena = arena};
  const char *header = options->header;
  write_make_word(&rule, output);
  if (header) {
    text_format(&rule, " ");
    write_make_word(&rule, header);
  }
  text_format(&rule, ":");
  int count = program->files.count;
  for (int index = 0; index < count + (options->tuned != NULL); index++) {
    const char *path = index < count ? program->files.items[index] : options->tuned;
    if (strchr(path, '\n') || strchr(rule.bytes, '\n')) {
      report_failure(diagnostics, "make cannot name a file whose path has a line break");
      return false;
    }
    text_format(&rule, " ");
    write_make_word(&rule, path);
    if (!strcmp(path, options->input)) continue;
    write_make_word(&imports, path);
    text_format(&imports, ":\n");
  }
  text_format(&rule, "\n%s", text_string(&imports));
  file->path = arena_format(arena, "%.*s.d", (int)(path_extension(output) - output), output);
  file->contents = (Bytes){rule.bytes, rule.size};
  return true;
}
