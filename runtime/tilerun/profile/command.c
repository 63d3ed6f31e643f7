// `tilerun profile`: measures each configuration in the best way that the device allows.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/delivery.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/profile/replay.h"
#include "runtime/tilerun/save.h"

enum { PLANS_ON_A_PAGE = 8 };

typedef struct {
  const Options *options;
  Session session;
  Placement placement;
  Catalogue catalogue;
  Schedule schedule;
  Replay replay;
  Profile profile;
} Profiler;

// From here on there is only the summary, of what can be had without them.
static void lose_counters(Profiler *profiler, const char *why) {
  Profile *profile = &profiler->profile;
  profile->why_no_counters = format_text("%s", why);
  profile->passes = 0;
  free_metrics(&profile->metrics);
  profile->metrics.has_summary = true;
  for (PlanProfile *plan = profile->plans; plan < profile->plans + profile->plan_count; plan++) {
    for (int i = 0; i < plan->stage_count; i++) plan->stages[i].counted = 0;
  }
}

// This comes before any code is loaded, since CUPTI counts some things by patching it.
static void *choose_metrics(void *user) {
  Profiler *profiler = user;
  const ProfileOptions *asked = &profiler->options->profile;
  Profile *profile = &profiler->profile;
  tilert_status status =
      asked->no_counters ? REFUSE("--no-counters was given")
                         : open_device_catalogue(&profiler->catalogue, profiler->session.device);
  if (status == TILERT_OK) {
    if (!asked->metrics || asked->page)
      add_metrics(&profile->metrics, &profiler->catalogue, SUMMARY);
    if (asked->metrics) add_metrics(&profile->metrics, &profiler->catalogue, asked->metrics);
    status = schedule_metrics(&profiler->catalogue, &profile->metrics, &profiler->schedule);
    profile->passes = profiler->schedule.passes;
  }
  if (status != TILERT_OK) lose_counters(profiler, tilert_message());
  return NULL;
}

// Making the inputs and starting CUPTI may each take a second, so they overlap.
static void prepare(Profiler *profiler, Problem *problem) {
  const Options *options = profiler->options;
  pthread_t thread;
  bool is_apart = pthread_create(&thread, NULL, choose_metrics, profiler) == 0;
  if (!is_apart) choose_metrics(profiler);
  require_ok(pose_problem(options, &profiler->session, &options->given, problem));
  require_ok(
      place_problem(&profiler->session, problem, *options->offsets, false, &profiler->placement));
  upload_tensors(&profiler->placement);
  if (is_apart) pthread_join(thread, NULL);
  profiler->profile.tensor_bytes = bytes_moved(problem);
}

static void time_plan(const Profiler *profiler, PlanProfile *plan) {
  const tilert_binding *binding = &profiler->placement.binding;
  if (!isnan(plan->microseconds) || profiler->profile.is_simulated) return;
  require_ok(tilert_measure(profiler->session.stream, binding->kernel, binding->inputs,
                            plan->number, &plan->microseconds));
}

static int compare_times(const void *first, const void *second) {
  const PlanProfile *left = first, *right = second;
  if (left->microseconds < right->microseconds) return -1;
  return left->microseconds > right->microseconds ? 1 : left->number - right->number;
}

static void add_plan(Profiler *profiler, int number) {
  Profile *profile = &profiler->profile;
  const char *text = tilert_configuration_text(profiler->placement.binding.kernel, number);
  if (!text) FATAL("there is no configuration %d", number);
  PlanProfile *plan = APPEND_TO(profile->plans, profile->plan_count);
  *plan = (PlanProfile){number, text, .microseconds = NAN};
  if (profile->metrics.has_summary) time_plan(profiler, plan);
}

// The chosen one comes last, so that the results are its own.
static void choose_plans(Profiler *profiler) {
  const Options *options = profiler->options;
  const tilert_binding *binding = &profiler->placement.binding;
  Profile *profile = &profiler->profile;
  int *allowed, count, chosen = options->configuration;
  require_ok(list_configurations(&profiler->placement, chosen, &allowed, &count));
  if (chosen == TILERT_BEST)
    require_ok(tilert_choose(profiler->session.stream, binding->kernel, binding->inputs, &chosen));
  for (int i = 0; (options->times_all || options->profile.page) && i < count; i++) {
    if (allowed[i] != chosen) add_plan(profiler, allowed[i]);
  }
  free(allowed);
  if (profile->plan_count)
    qsort(profile->plans, (size_t)profile->plan_count, sizeof *profile->plans, compare_times);
  if (!options->times_all && profile->plan_count >= PLANS_ON_A_PAGE)
    profile->plan_count = PLANS_ON_A_PAGE - 1;
  add_plan(profiler, chosen);
}

static bool lacks_counters(const PlanProfile *plan) {
  for (int i = 0; i < plan->stage_count; i++) {
    if (!plan->stages[i].counted) return true;
  }
  return false;
}

static void measure_plan(Profiler *profiler, PlanProfile *plan) {
  Profile *profile = &profiler->profile;
  Replay *replay = &profiler->replay;
  if (profile->is_simulated) {
    trace_traffic(replay, plan);
    return;
  }
  tilert_status status = TILERT_OK;
  if (profile->passes > 0) {
    status = count_plan(replay, &profiler->catalogue, &profiler->schedule,
                        profiler->options->profile.launches, plan);
  }
  if (status != TILERT_OK) lose_counters(profiler, tilert_message());
  if (profile->passes > 0) return;
  rewind_replay(replay);
  run_replay(replay, plan, &(Watch){0});
}

// A lone launch takes as long as its plan, which is timed better.
static void time_without_counters(Profiler *profiler, PlanProfile *plan) {
  time_plan(profiler, plan);
  if (plan->stage_count == 1 && plan->stages->launches == 1) {
    FIGURE_OF(plan->stages, MICROSECONDS) = plan->microseconds;
  } else {
    time_stages(&profiler->replay, plan);
  }
}

static void measure_plans(Profiler *profiler) {
  const Options *options = profiler->options;
  Profile *profile = &profiler->profile;
  bool replays = profile->passes > 1 || profile->plan_count > 1 || profile->keeps_cache ||
                 profile->why_no_counters;
  open_replay(&profiler->replay, &profiler->placement, profile,
              replays && options->profile.backup != BACKUP_ON_HOST,
              options->profile.backup == BACKUP_ON_DEVICE);
  FILE *printed = options->format == FORMAT_JSON ? stderr : stdout;
  for (PlanProfile *plan = profile->plans; plan <= chosen_plan(profile); plan++) {
    if (plan == chosen_plan(profile)) profiler->replay.printed = printed;
    measure_plan(profiler, plan);
  }
  for (PlanProfile *plan = profile->plans; plan <= chosen_plan(profile); plan++) {
    bool is_timed = !profile->is_simulated && profile->metrics.has_summary;
    if (is_timed && (profile->why_no_counters || lacks_counters(plan)))
      time_without_counters(profiler, plan);
  }
  // Timing another configuration's stages may have left its results.
  if (profiler->replay.last && profiler->replay.last != chosen_plan(profile)) {
    rewind_replay(&profiler->replay);
    run_replay(&profiler->replay, &profile->plans[profile->plan_count - 1], &(Watch){0});
  }
  close_replay(&profiler->replay);
  if (profile->why_no_counters && !profile->is_simulated)
    profile->copy_rate = measure_copy_rate(&profiler->session, profile->tensor_bytes);
}

static void judge_plans(Profile *profile) {
  for (PlanProfile *plan = profile->plans; plan <= chosen_plan(profile); plan++) {
    work_out_figures(profile, plan);
    for (int i = 0; profile->metrics.has_summary && i < plan->stage_count; i++)
      give_verdict(profile, plan, &plan->stages[i]);
  }
}

static char *spell_arguments(const Assignments *given) {
  char *text = format_text("%s", "");
  for (int i = 0; i < given->count; i++) {
    char *longer =
        format_text("%s%s%s=%s", text, i ? " " : "", given->items[i].name, given->items[i].value);
    free(text);
    text = longer;
  }
  return text;
}

static void open_profiler(Profiler *profiler) {
  const Options *options = profiler->options;
  Code code;
  Session *session = &profiler->session;
  *session = open_main_session(options, NULL, &code);
  free(code.bytes);
  require_named_tensors(options, session->signature);
  profiler->profile = (Profile){session->signature->name,
                                spell_arguments(&options->given),
                                session->properties,
                                .is_simulated = strcmp(session->device->kind, "sim") == 0,
                                .is_nvidia = strcmp(session->device->kind, "cuda") == 0,
                                .keeps_cache = options->tuning.keeps_cache_warm,
                                .copy_rate = NAN};
  if (profiler->profile.is_simulated) {
    if (options->profile.metrics)
      fputs("tilerun: warning: --metrics has no effect on the simulator\n", stderr);
    return;
  }
  if (!session->device->is_timed)
    WRONG_USAGE("device %s is not for profiling; use cpu, a GPU or sim:ARCH",
                session->properties->name);
  claim_device(session);
}

static void close_profiler(Profiler *profiler) {
  Profile *profile = &profiler->profile;
  for (PlanProfile *plan = profile->plans; plan <= chosen_plan(profile); plan++) {
    for (int i = 0; i < plan->stage_count; i++) {
      free(plan->stages[i].values);
      free(plan->stages[i].lines);
    }
    free(plan->stages);
  }
  free(profile->plans);
  free(profile->arguments);
  free(profile->why_no_counters);
  free_metrics(&profile->metrics);
  free(profiler->schedule.image);
  close_catalogue(&profiler->catalogue);
  close_session(&profiler->session);
}

int profile_command(const Options *options) {
  if (options->profile.lists) return list_metrics_command(options);
  Profiler profiler = {.options = options};
  Profile *profile = &profiler.profile;
  open_profiler(&profiler);
  Problem problem;
  prepare(&profiler, &problem);
  choose_plans(&profiler);
  measure_plans(&profiler);
  judge_plans(profile);
  (options->format == FORMAT_JSON ? print_json : print_screen)(profile);
  if (options->profile.page)
    save_all(&(Save){.path = options->profile.page, .write = write_page, .content = profile}, 1);
  int exit_status = deliver_results(options, &profiler.placement, false);
  free_placement(&profiler.placement);
  free_problem(&problem);
  close_profiler(&profiler);
  return exit_status;
}
