// `tilerun tune`: tunes each shape, sets the choice beside a pinned one, and distils a rule.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/history.h"
#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/distil.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/placement.h"

enum { BAR_WIDTH = 30 };

typedef struct {
  const Options *options;
  Session session;
  const char *path;  // of the tuning file
  int done, total, compared, tuned;
  double log_gains;
  bool shows_bar, failed;
} Tuner;

static void count_combination(void *user, const Assignments *given, const char *label) {
  (void)given, (void)label;
  Tuner *tuner = user;
  tuner->total += tuner->options->offset_count;
}

static void draw_bar(const Tuner *tuner) {
  if (!tuner->shows_bar || tuner->done == tuner->total) return;
  char bar[BAR_WIDTH + 1] = "";
  for (int i = 0; i < BAR_WIDTH; i++)
    bar[i] = i < BAR_WIDTH * tuner->done / tuner->total ? '#' : '-';
  fprintf(stderr, "\r[%s] %d of %d", bar, tuner->done, tuner->total);
}

static void erase_bar(const Tuner *tuner) {
  if (tuner->shows_bar) fputs("\r\033[K", stderr);
}

// Briefly, since the tuner has done the real work. The options are put back afterwards.
static tilert_status measure_briefly(const Tuner *tuner, const tilert_binding *binding,
                                     int configuration, double *microseconds) {
  enum { BRIEF_MICROSECONDS = 2000 };
  Options brief = *tuner->options;
  if (brief.tuning.budget_microseconds == 0) brief.tuning.budget_microseconds = BRIEF_MICROSECONDS;
  configure_tuning(&tuner->session, &brief, tuner->path);
  tilert_status status = tilert_measure(tuner->session.stream, binding->kernel, binding->inputs,
                                        configuration, microseconds);
  configure_tuning(&tuner->session, tuner->options, tuner->path);
  return status;
}

// The pinned configuration is that of --config, or else the one that would run untuned.
static tilert_status tune_shape(Tuner *tuner, const Placement *placement, const char *label) {
  const tilert_binding *binding = &placement->binding;
  int *allowed, count, chosen, pinned = -1;
  tilert_status status = list_configurations(placement, TILERT_BEST, &allowed, &count);
  for (int i = count - 1; i >= 0; i--) {
    int wanted = tuner->options->configuration;
    if (wanted == TILERT_BEST || wanted == allowed[i]) pinned = allowed[i];
  }
  free(allowed);
  TRY(status);
  TRY(tilert_choose(tuner->session.stream, binding->kernel, binding->inputs, &chosen));
  TRY(tilert_synchronize(tuner->session.stream));
  double time, pinned_time = 0;
  TRY(measure_briefly(tuner, binding, chosen, &time));
  if (pinned == chosen) pinned_time = time;
  if (pinned >= 0 && pinned != chosen &&
      measure_briefly(tuner, binding, pinned, &pinned_time) != TILERT_OK) {
    pinned_time = 0;
  }
  erase_bar(tuner);
  printf("%s %s: %10.2f us", placement->problem->kernel, label, time);
  if (pinned_time > 0 && time > 0) {
    printf(", pinned %10.2f us (%.2fx)", pinned_time, pinned_time / time);
    tuner->log_gains += log(pinned_time / time);
    tuner->compared++;
  }
  printf("  config %d %s\n", chosen, tilert_configuration_text(binding->kernel, chosen));
  fflush(stdout);
  tuner->tuned++;
  return TILERT_OK;
}

static void visit_shape(void *user, const Placement *placement, const char *label) {
  Tuner *tuner = user;
  tilert_status status = placement ? tune_shape(tuner, placement, label) : TILERT_REFUSED;
  if (status != TILERT_OK) erase_bar(tuner);
  if (status == TILERT_BAD_CACHE) require_ok(status);
  if (status == TILERT_REFUSED) {
    fprintf(stderr, "tilerun: skipped %s: %s\n", label, tilert_message());
  } else if (status != TILERT_OK) {
    report_error("%s: %s", label, tilert_message());
    tuner->failed = true;
  }
  tuner->done++;
  draw_bar(tuner);
}

// Whether it has a winner, and every configuration in it is one of this kernel's.
static bool is_current(const Result *result, const tilert_kernel *kernel) {
  bool has_winner = false;
  for (int i = 0; i < result->count; i++) {
    bool is_found = false;
    for (int j = 0; j < kernel->signature.configuration_count; j++) {
      is_found |= tilert_is_outcome_of(&result->outcomes[i], &kernel->configurations[j]);
    }
    if (!is_found) return false;
    has_winner |= result->outcomes[i].fate == FATE_WON;
  }
  return has_winner;
}

// The latest for each shape and key.
static int gather_results(const Results *results, const tilert_kernel *kernel, const char *label,
                          const char *device, const Result **found) {
  int count = 0;
  for (const Result *result = results->items; result < results->items + results->count; result++) {
    if (strcmp(result->kernel, label) != 0 || strcmp(result->device, device) != 0) continue;
    if (!is_current(result, kernel)) continue;
    int at = 0;
    while (at < count && (strcmp(found[at]->shape, result->shape) != 0 ||
                          strcmp(found[at]->key, result->key) != 0)) {
      at++;
    }
    found[at] = result;
    count += at == count;
  }
  return count;
}

static void make_rule(const Tuner *tuner, const Results *results, const tilert_kernel *kernel) {
  Text label = {0}, device = {0}, rule = {0};
  tilert_describe_kernel(&label, kernel);
  tilert_describe_device(&device, tuner->session.device);
  if (label.failed || device.failed) FATAL("out of memory");
  const Result **found = allocate_zeroed((size_t)results->count, sizeof *found);
  int count = gather_results(results, kernel, label.bytes, device.bytes, found);
  if (count > 0) {
    char *head = format_text("rule %s\n  device %s\n", label.bytes, device.bytes);
    tilert_write(&rule, "%s", head);
    Fit fit = distil(found, count, &rule);
    tilert_write(&rule, "end\n");
    if (rule.failed) FATAL("out of memory");
    require_ok(tilert_add_results(tuner->path, rule.bytes, head));
    printf(
        "\n%sOn its %d shapes this takes %.3f times as long as the tuned choice, and %.3f at "
        "worst.\n",
        rule.bytes, count, fit.mean, fit.worst);
    free(head);
  }
  free(found);
  free(rule.bytes);
  free(device.bytes);
  free(label.bytes);
}

static void make_rules(const Tuner *tuner) {
  Results results;
  require_ok(tilert_read_results(tuner->path, &results));
  const tilert_kernel *kernel;
  for (int i = 0; (kernel = tilert_module_kernel(tuner->session.module, i)); i++) {
    if (strcmp(kernel->signature.name, tuner->session.signature->name) == 0)
      make_rule(tuner, &results, kernel);
  }
  free(results.memory);
}

static void require_tunable(const Session *session) {
  if (!session->device->is_timed)
    WRONG_USAGE("device %s is not for timing", session->properties->name);
  const tilert_kernel *kernel;
  for (int i = 0; (kernel = tilert_module_kernel(session->module, i)); i++) {
    if (kernel->rule_count == 0 || strcmp(kernel->signature.name, session->signature->name) != 0)
      continue;
    FATAL("'%s' has a rule baked in; compile it without --tuned", kernel->signature.name);
  }
}

// With no -o the results go to a file that lasts only as long as the command.
static char *passing_path;

static void remove_passing_file(void) {
  if (passing_path) unlink(passing_path);
  free(passing_path);
  passing_path = NULL;
}

static const char *choose_path(const Options *options) {
  if (options->output) return options->output;
  passing_path = format_text("%s/tilerun-XXXXXX", temporary_folder());
  int file = mkstemp(passing_path);
  if (file < 0) FATAL("cannot create '%s': %m", passing_path);
  close(file);
  before_stopping(remove_passing_file);
  return passing_path;
}

int tune_command(const Options *options) {
  Code code;
  Tuner tuner = {.options = options,
                 .session = open_main_session(options, NULL, &code),
                 .shows_bar = isatty(STDERR_FILENO)};
  free(code.bytes);
  require_tunable(&tuner.session);
  each_combination(options, &tuner.session, count_combination, &tuner);
  tuner.path = choose_path(options);
  require_ok(tilert_add_results(tuner.path, "", NULL));  // fails now, and not after the work
  tilert_set_tuning(tuner.session.device, true);
  configure_tuning(&tuner.session, options, tuner.path);
  claim_device(&tuner.session);
  draw_bar(&tuner);
  each_placement(options, &tuner.session, visit_shape, &tuner);
  if (tuner.compared > 0) {
    printf("Over %d shapes the tuned choice is %.2f times as fast as the pinned one.\n",
           tuner.compared, exp(tuner.log_gains / tuner.compared));
  }
  if (tuner.tuned == 0) report_error("nothing was tuned");
  make_rules(&tuner);
  remove_passing_file();
  close_session(&tuner.session);
  return tuner.failed || tuner.tuned == 0 ? 1 : 0;
}
