// tilerun: the runtime's command line.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/errors.h"

static tilert_status list_device(const char *name) {
  tilert_device *device;
  TRY(tilert_device_open(name, &device));
  const tilert_properties *properties = tilert_device_properties(device);
  printf("%-9s %s, %d %s, %.1f GiB, --arch %s\n", name, properties->description,
         properties->processors, properties->is_host ? "threads" : "multiprocessors",
         (double)properties->memory_bytes / (1 << 30), properties->arch);
  tilert_device_close(device);
  return TILERT_OK;
}

// Returns why the vendor has none, from `malloc`, or else NULL.
static char *list_gpus(const char *vendor) {
  for (int ordinal = 0;; ordinal++) {
    char name[32];
    snprintf(name, sizeof name, "%s:%d", vendor, ordinal);
    tilert_status status = list_device(name);
    if (status == TILERT_NO_DEVICE) return ordinal ? NULL : format_text("%s", tilert_message());
    // A GPU that is busy or out of memory may be followed by others.
    if (status != TILERT_OK) fprintf(stderr, "tilerun: %s\n", tilert_message());
  }
}

static int devices_command(const Options *options) {
  (void)options;
  char *no_nvidia = list_gpus("cuda"), *no_amd = list_gpus("hip");
  if (no_nvidia && no_amd) fprintf(stderr, "tilerun: %s\ntilerun: %s\n", no_nvidia, no_amd);
  free(no_nvidia);
  free(no_amd);
  require_ok(list_device("cpu"));
  puts("ref       the program's meaning, run serially on the host");
  puts("sim:ARCH  a GPU's code, simulated on the host");
  return 0;
}

int main(int count, char **arguments) {
  static int (*const commands[])(const Options *) = {
      [COMMAND_RUN] = run_command,         [COMMAND_CHECK] = check_command,
      [COMMAND_BENCH] = bench_command,     [COMMAND_TUNE] = tune_command,
      [COMMAND_PROFILE] = profile_command, [COMMAND_DEVICES] = devices_command};
  signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like any other
  Options options = parse_options(count, arguments);
  int exit_status = commands[options.command](&options);
  free_options(&options);
  if (fflush(stdout) != 0 || ferror(stdout)) FATAL("cannot write to standard output");
  return exit_status;
}
