#include "runtime/results.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/image.h"
#include "runtime/status.h"

const char tilert_fate_names[FATE_OPEN][8] = {"won", "lost", "skipped", "dropped"};

// Steps over empty lines and comments.
static bool next_statement(Fields *fields) {
  while (tilert_next_line(fields)) {
    if (tilert_has_field(fields) && *fields->field != '#') return true;
    tilert_take_rest(fields);
  }
  return false;
}

static bool entry_goes_on(Fields *fields) {
  tilert_expect(fields, next_statement(fields), "it ends within an entry");
  return !fields->error && !tilert_take_word(fields, "end");
}

static const char *take_line(Fields *fields, const char *word) {
  tilert_expect(fields, entry_goes_on(fields) && tilert_take_word(fields, word),
                "a line is missing");
  return tilert_take_rest(fields);
}

static Outcome take_outcome(Fields *fields) {
  Outcome outcome = {0};
  while (outcome.fate < FATE_OPEN && !tilert_take_word(fields, tilert_fate_names[outcome.fate])) {
    outcome.fate++;
  }
  tilert_expect(fields, outcome.fate < FATE_OPEN, "an unknown outcome");
  outcome.nanoseconds = tilert_take_number(fields, 0, INT64_MAX);
  tilert_expect(fields, tilert_take_word(fields, "ns"), "a time is not in ns");
  outcome.hash = tilert_take_field(fields);
  outcome.settings = tilert_take_rest(fields);
  return outcome;
}

static Outcome *take_entry(Fields *fields, Result *result, Outcome *outcomes) {
  result->kernel = tilert_take_rest(fields);
  result->device = take_line(fields, "device");
  result->key = take_line(fields, "key");
  result->shape = take_line(fields, "shape");
  result->outcomes = outcomes;
  while (entry_goes_on(fields)) outcomes[result->count++] = take_outcome(fields);
  return outcomes + result->count;
}

// Rules are for tilec.
static void skip_rule(Fields *fields) {
  tilert_take_rest(fields);
  take_line(fields, "device");
  while (entry_goes_on(fields)) {
    tilert_expect(fields, tilert_take_word(fields, "when") || tilert_take_word(fields, "use"),
                  "an unknown line");
    tilert_take_rest(fields);
  }
}

// The first line may come again, so that files can be joined with `cat`.
static void take_entries(Fields *fields, Results *results, Outcome *outcomes) {
  for (bool is_first = true; next_statement(fields); is_first = false) {
    if (tilert_take_word(fields, "tilert-tuning")) {
      tilert_expect(fields, tilert_take_number(fields, 1, INT_MAX) <= RESULTS_VERSION,
                    "a newer tilert wrote it");
    } else if (is_first) {
      tilert_expect(fields, false, "it is no tuning file");
    } else if (tilert_take_word(fields, "rule")) {
      skip_rule(fields);
    } else {
      tilert_expect(fields, tilert_take_word(fields, "result"), "an unknown entry");
      outcomes = take_entry(fields, &results->items[results->count++], outcomes);
    }
  }
}

static tilert_status parse_results(const char *text, size_t size, Results *results) {
  size_t lines = 1;
  for (const char *at = text; (at = strchr(at, '\n')); at++) lines++;
  size_t most_results = lines / 5 + 1;
  results->items = results->memory =
      calloc(1, most_results * sizeof(Result) + lines * sizeof(Outcome) + size + 1);
  if (!results->memory) return NO_HOST_MEMORY();
  Outcome *outcomes = (Outcome *)(results->items + most_results);
  Fields fields = {.next_line = memcpy(outcomes + lines, text, size)};
  take_entries(&fields, results, outcomes);
  tilert_expect(&fields, strlen(text) == size, "a zero byte");
  if (!fields.error) return TILERT_OK;
  results->count = 0;
  return FAIL(TILERT_BAD_CACHE, "line %d: %s; it is left as it is", fields.line, fields.error);
}

// `text` is for the caller to free.
static tilert_status load_results(const char *path, char **text, Results *results) {
  *results = (Results){0};
  *text = NULL;
  struct stat file;
  if (stat(path, &file) != 0) return errno == ENOENT ? TILERT_OK : FAIL(TILERT_BAD_CACHE, "%m");
  if (!S_ISREG(file.st_mode)) return FAIL(TILERT_BAD_CACHE, "it is no regular file");
  char *bytes;
  size_t size;
  TRY(tilert_read_file(path, &bytes, &size));
  return parse_results(*text = bytes, size, results);
}

static tilert_status name_file(const char *path, tilert_status status) {
  if (status == TILERT_OK || status == TILERT_OUT_OF_MEMORY) return status;
  tilert_prefix_message("tuning file %s: ", path);
  return TILERT_BAD_CACHE;
}

tilert_status tilert_read_results(const char *path, Results *results) {
  char *text;
  tilert_status status = load_results(path, &text, results);
  free(text);
  return name_file(path, status);
}

// The file that was locked may have been replaced during the wait.
static int lock_file(const char *path, struct stat *locked) {
  for (;;) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666), outcome;
    if (descriptor < 0) return -1;
    while ((outcome = flock(descriptor, LOCK_EX)) != 0 && errno == EINTR) continue;
    struct stat named;
    if (outcome == 0) outcome = fstat(descriptor, locked);
    if (outcome == 0 && stat(path, &named) == 0 && named.st_ino == locked->st_ino)
      return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    if (outcome != 0) return -1;
  }
}

static void remove_entry(char *text, const char *first_lines) {
  static const char last_line[] = "\nend\n";
  char *start = strstr(text, first_lines), *end = start ? strstr(start, last_line) : NULL;
  if (!end) return;
  end += strlen(last_line);
  memmove(start, end, strlen(end) + 1);
}

// The draft's name is fixed, so one that a killed writer left goes with the next write.
static bool replace_file(const char *path, mode_t mode, const char *old, const char *entries) {
  char target[PATH_MAX], draft[PATH_MAX + 16];
  if (!realpath(path, target)) return false;
  snprintf(draft, sizeof draft, "%s.tilert-draft", target);
  unlink(draft);
  FILE *file = fopen(draft, "wxe");
  if (!file) return false;
  fchmod(fileno(file), mode);
  fprintf(file, "%s%s", old, *old && old[strlen(old) - 1] != '\n' ? "\n" : "");
  if (!strstr(old, "tilert-tuning")) fprintf(file, "tilert-tuning %d\n", RESULTS_VERSION);
  fprintf(file, "%s", entries);
  bool is_whole = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
  int cause = errno;
  fclose(file);
  if (is_whole && rename(draft, target) == 0) return true;
  if (is_whole) cause = errno;
  unlink(draft);
  errno = cause;
  return false;
}

tilert_status tilert_add_results(const char *path, const char *entries, const char *replaced) {
  struct stat locked;
  int descriptor = lock_file(path, &locked);
  if (descriptor < 0) return name_file(path, FAIL(TILERT_BAD_CACHE, "cannot write it: %m"));
  char *text;
  Results results;
  tilert_status status = load_results(path, &text, &results);
  if (status == TILERT_OK && text && replaced) remove_entry(text, replaced);
  if (status == TILERT_OK &&
      !replace_file(path, locked.st_mode & 0777, text ? text : "", entries)) {
    status = FAIL(TILERT_BAD_CACHE, "cannot write it: %m");
  }
  free(results.memory);
  free(text);
  flock(descriptor, LOCK_UN);  // a child of `fork` may still hold the descriptor
  close(descriptor);
  return name_file(path, status);
}
