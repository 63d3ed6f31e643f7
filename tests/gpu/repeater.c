// Runs tilerun many times in one process, which holds on to its CUDA context.
//   tilerun_repeater OUTPUT ERRORS
// Each line of input is a command's arguments, with tabs between. The command writes to the two
// files, and the answer is a line with its exit status. The linker's --wrap puts this `main`
// before tilerun's own, and turns tilerun's `_exit` into a return.
#include <getopt.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/tilert.h"

int __real_main(int count, char **arguments);
int __wrap_main(int count, char **arguments);
_Noreturn void __wrap__exit(int status);

enum { MOST_WORDS = 256 };

static jmp_buf command_ended;
static int exit_status;

void __wrap__exit(int status) {
  exit_status = status;
  longjmp(command_ended, 1);
}

static void run_command(char *line) {
  static char *words[MOST_WORDS + 1] = {"tilerun"};
  static int count;
  line[strcspn(line, "\n")] = '\0';
  for (count = 1; line && count < MOST_WORDS; count++) words[count] = strsep(&line, "\t");
  words[count] = NULL;
  optind = 0;  // getopt starts afresh
  if (!setjmp(command_ended)) exit_status = __real_main(count, words);
  fflush(NULL);
}

int __wrap_main(int count, char **arguments) {
  FILE *answers = fdopen(dup(STDOUT_FILENO), "w");
  if (count != 3 || !answers) return EXIT_FAILURE;
  tilert_device *held;
  if (tilert_device_open("auto", &held) != TILERT_OK) return EXIT_FAILURE;
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
    if (!freopen(arguments[1], "w", stdout) || !freopen(arguments[2], "w", stderr)) break;
    run_command(line);
    fprintf(answers, "%d\n", exit_status);
    fflush(answers);
  }
  free(line);
  tilert_device_close(held);
  return EXIT_SUCCESS;
}
