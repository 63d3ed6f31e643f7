#include "compiler/output/ptx_lines.h"

#include <stdlib.h>
#include <string.h>

static const char location_word[] = "\t.loc\t", file_word[] = "\t.file\t";

static bool starts_with(const char *line, const char *word) {
  return strncmp(line, word, strlen(word)) == 0;
}

static const char *next_line(const char *line) {
  line += strcspn(line, "\n");
  return line + (*line != '\0');
}

const char *after_line_directives(const char *line) {
  while (starts_with(line, location_word) || starts_with(line, file_word)) line = next_line(line);
  return line;
}

static bool is_for_dwarf(const char *line) {
  return starts_with(line, "$L__tmp") || starts_with(line, "$L__func_") ||
         starts_with(line, "\t.section\t.debug_");
}

static int number_file(Arena *arena, const char *directive, Words *files) {
  const char *quoted = strchr(directive, '"');
  quoted = arena_copy(arena, quoted, strcspn(quoted, "\n"));
  int index = 0;
  while (index < files->count && strcmp(files->items[index], quoted) != 0) index++;
  if (index == files->count) APPEND(arena, *files, quoted);
  return index + 1;
}

void append_located_ptx(Text *text, const char *ptx, Words *files) {
  LIST(int) numbers = {0};  // the module's files come in order, and after its code
  for (const char *line = ptx; *line; line = next_line(line)) {
    if (starts_with(line, file_word))
      APPEND(text->arena, numbers, number_file(text->arena, line, files));
  }
  for (const char *line = ptx; *line; line = next_line(line)) {
    char *rest = (char *)line;
    if (starts_with(line, location_word)) {
      long own = strtol(line + strlen(location_word), &rest, 10);
      INVARIANT(own >= 1 && own <= numbers.count, "a line of PTX is in no file");
      text_format(text, "%s%d", location_word, numbers.items[own - 1]);
    } else if (starts_with(line, file_word) || is_for_dwarf(line)) {
      continue;
    }
    text_append(text, rest, (size_t)(next_line(line) - rest));
  }
}

void write_file_directives(Text *text, const Words *files) {
  for (int index = 0; index < files->count; index++)
    text_format(text, "%s%d %s\n", file_word, index + 1, files->items[index]);
}
