#define _GNU_SOURCE
#include "compiler/output/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *find_program(Arena *arena, const char *name, const char *directories) {
  for (const char *start = directories; start && *start;) {
    size_t length = strcspn(start, ":");
    const char *path = arena_format(arena, "%.*s/%s", (int)length, start, name);
    if (length && access(path, X_OK) == 0) return path;
    start += length + (start[length] == ':');
  }
  return NULL;
}

static bool read_all(Arena *arena, Diagnostics *diagnostics, const char *path, Bytes *contents) {
  FILE *file = fopen(path, "rb");
  if (!file) return cannot(diagnostics, "read", path);
  Text text = {.arena = arena};
  char piece[1 << 16];
  for (size_t size = sizeof piece; size == sizeof piece;) {
    size = fread(piece, 1, sizeof piece, file);
    text_append(&text, piece, size);
  }
  bool good = !ferror(file) || cannot(diagnostics, "read", path);
  fclose(file);
  *contents = (Bytes){text_string(&text), text.size};
  return good;
}

static bool run_command(Diagnostics *diagnostics, const char *const *words,
                        const char *report_or_null) {
  pid_t child;
  int status;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (report_or_null) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, report_or_null, O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  }
  int failure = posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (errno || waitpid(child, &status, 0) < 0) return cannot(diagnostics, "run", words[0]);
  if (WIFSIGNALED(status))
    report_failure(diagnostics, "'%s' was stopped: %s", words[0], strsignal(WTERMSIG(status)));
  else if (WEXITSTATUS(status))
    report_failure(diagnostics, "'%s' failed with exit status %d", words[0], WEXITSTATUS(status));
  return status == 0;
}

static void append_words(Arena *arena, Words *words, const Words *more) {
  for (int index = 0; index < more->count; index++) APPEND(arena, *words, more->items[index]);
}

bool run_tool(Arena *arena, Diagnostics *diagnostics, const ToolRun *run, Bytes *output) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char *directory = arena_format(arena, "%s/tilec-XXXXXX", parent);
  if (!mkdtemp(directory)) return cannot(diagnostics, "make a directory in", parent);
  Words inputs = {0}, words = {0};
  bool good = true;
  for (int index = 0; good && index < run->inputs.count; index++) {
    const char *path = arena_format(arena, "%s/%d%s", directory, index, run->suffix);
    APPEND(arena, inputs, path);
    good = write_all(open(path, O_WRONLY | O_CREAT | O_EXCL, 0600), run->inputs.items[index]) ||
           cannot(diagnostics, "write", path);
  }
  const char *result = arena_format(arena, "%s/output", directory);
  append_words(arena, &words, &run->command);
  append_words(arena, &words, &inputs);
  append_words(arena, &words, &run->libraries);
  APPEND(arena, words, "-o");
  APPEND(arena, words, result);
  APPEND(arena, words, NULL);
  const char *report = run->wants_report ? arena_format(arena, "%s/report", directory) : NULL;
  good = good && run_command(diagnostics, words.items, report);
  if (good)
    good = read_all(arena, diagnostics, report ? report : result, output);
  else if (report && access(report, F_OK) == 0 && read_all(arena, diagnostics, report, output))
    report_note(diagnostics, (Span){0}, "it said: %s", output->bytes);
  if (report) unlink(report);
  for (int index = 0; index < inputs.count; index++) unlink(inputs.items[index]);
  unlink(result);
  rmdir(directory);
  return good;
}
