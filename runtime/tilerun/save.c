#include "runtime/tilerun/save.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/tilerun/errors.h"

static mode_t new_file_mode(void) {
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

// A draft lies beside the file that the path leads to. A device or a pipe is written directly.
static FILE *open_draft(Save *save) {
  struct stat existing;
  bool exists = stat(save->path, &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) return fopen(save->path, "wb");
  if (exists && access(save->path, W_OK) != 0) return NULL;
  save->target = exists ? realpath(save->path, NULL) : format_text("%s", save->path);
  if (!save->target) return NULL;
  char *draft = format_text("%s.XXXXXX", save->target);
  int descriptor = mkstemp(draft);
  if (descriptor < 0) {
    free(draft);
    return NULL;
  }
  save->draft = draft;
  fchmod(descriptor, exists ? existing.st_mode & 0777 : new_file_mode());
  return fdopen(descriptor, "wb");
}

static bool write_draft(Save *save) {
  FILE *file = open_draft(save);
  if (!file) return false;
  bool written = save->write(file, save->content);
  int cause = errno;
  if (fclose(file) != 0) return false;
  errno = cause;
  return written;
}

static _Noreturn void abandon(const Save *saves, int count, const Save *failed) {
  report_error("cannot write '%s': %m", failed->path);
  for (int i = 0; i < count; i++) {
    if (saves[i].draft) unlink(saves[i].draft);
  }
  stop(1);
}

void save_all(Save *saves, int count) {
  for (int i = 0; i < count; i++) {
    if (!write_draft(&saves[i])) abandon(saves, count, &saves[i]);
  }
  for (int i = 0; i < count; i++) {
    if (saves[i].draft && rename(saves[i].draft, saves[i].target) != 0)
      abandon(saves, count, &saves[i]);
  }
  for (int i = 0; i < count; i++) {
    free(saves[i].draft);
    free(saves[i].target);
  }
}
