#define _GNU_SOURCE
#include "compiler/output/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool has_word(const Words *words, const char *word) {
  for (int index = 0; index < words->count; index++)
    if (!strcmp(words->items[index], word)) return true;
  return false;
}

bool write_all(int file, Bytes contents) {
  if (file < 0) return false;
  for (size_t done = 0; done < contents.size;) {
    ssize_t written = write(file, contents.bytes + done, contents.size - done);
    if (written < 0) {
      int cause = errno;
      close(file);
      errno = cause;
      return false;
    }
    done += (size_t)written;
  }
  return close(file) == 0;
}

bool cannot(Diagnostics *diagnostics, const char *verb, const char *path) {
  report_failure(diagnostics, "cannot %s '%s': %s", verb, path, strerror(errno));
  return false;
}

typedef struct {
  const char *destination;  // past any symbolic link
  char *temporary;          // beside it, or NULL
} Replacement;

static bool stage_file(Arena *arena, const OutputFile *file, Replacement *replacement) {
  char resolved[PATH_MAX];
  const char *path = realpath(file->path, resolved) ? resolved : file->path;
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
    return false;
  }
  const char *slash = strrchr(path, '/');
  char *temporary =
      arena_format(arena, "%.*s.tilec-XXXXXX", slash ? (int)(slash - path) + 1 : 0, path);
  int descriptor = mkstemp(temporary);
  if (descriptor < 0) return false;
  *replacement = (Replacement){arena_format(arena, "%s", path), temporary};
  mode_t mask = umask(0);
  umask(mask);
  fchmod(descriptor, 0666 & ~mask);
  return write_all(descriptor, file->contents);
}

bool replace_files(Arena *arena, Diagnostics *diagnostics, const OutputFile *files, int count) {
  Replacement *replacements = NEW_ARRAY(arena, Replacement, count);
  bool good = true;
  for (int index = 0; good && index < count; index++)
    good = stage_file(arena, &files[index], &replacements[index]) ||
           cannot(diagnostics, "write", files[index].path);
  for (int index = 0; index < count && replacements[index].temporary; index++) {
    const Replacement *replacement = &replacements[index];
    if (good && rename(replacement->temporary, replacement->destination) != 0)
      good = cannot(diagnostics, "write", files[index].path);
    if (!good) unlink(replacement->temporary);
  }
  return good;
}
