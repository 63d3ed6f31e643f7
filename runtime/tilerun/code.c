#include "runtime/tilerun/code.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/image.h"
#include "runtime/tilerun/errors.h"

bool is_source(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && strcmp(dot, ".tile") == 0;
}

const char *temporary_folder(void) {
  const char *named = getenv("TMPDIR");
  return named && *named ? named : "/tmp";
}

Code read_code(const char *path) {
  Code code = {.path = path};
  if (tilert_read_file(path, &code.bytes, &code.size) != TILERT_OK)
    FATAL("%s: %s", path, tilert_message());
  return code;
}

// The one beside this program, or else the bare name, for PATH.
static char *find_tilec(void) {
  char own[PATH_MAX] = "";
  char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
  if (slash) {
    char *beside = format_text("%.*s/tilec", (int)(slash - own), own);
    if (access(beside, X_OK) == 0) return beside;
    free(beside);
  }
  return format_text("tilec");
}

// Returns the exit status that tilerun should end with, or 0.
static int run_program(char **command) {
  pid_t child;
  int error = posix_spawnp(&child, command[0], NULL, NULL, command, environ), outcome = 0;
  if (error) {
    report_error("cannot run tilec, which must be beside tilerun or on PATH: %s", strerror(error));
    return 1;
  }
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
  if (WIFEXITED(outcome)) return WEXITSTATUS(outcome);
  report_error("tilec was killed: %s", strsignal(WTERMSIG(outcome)));
  return 1;
}

static int run_tilec(const Options *options, const char *path, const char *arch,
                     const char *output) {
  char *tilec = find_tilec();
  const char *start[] = {tilec, path, "--arch", arch, "-o", output};
  size_t flag_count = (size_t)options->compiler_flag_count;
  char **command = allocate_zeroed(COUNT_OF(start) + flag_count + 2, sizeof *command);
  memcpy(command, start, sizeof start);
  memcpy(command + COUNT_OF(start), options->compiler_flags, flag_count * sizeof *command);
  if (options->debug) command[COUNT_OF(start) + flag_count] = "-g";
  int exit_status = run_program(command);
  free(command);
  free(tilec);
  return exit_status;
}

Code compile_code(const Options *options, const char *path, const char *arch,
                  const char *extension) {
  char *folder = format_text("%s/tilerun-XXXXXX", temporary_folder());
  if (!mkdtemp(folder)) FATAL("cannot create '%s': %m", folder);
  char *output = format_text("%s/module%s", folder, extension);
  Code code = {.path = path};
  int exit_status = run_tilec(options, path, arch, output);
  tilert_status status =
      exit_status ? TILERT_OK : tilert_read_file(output, &code.bytes, &code.size);
  unlink(output);
  rmdir(folder);
  if (exit_status) stop(exit_status);
  if (status != TILERT_OK) FATAL("tilec's output: %s", tilert_message());
  free(output);
  free(folder);
  return code;
}
