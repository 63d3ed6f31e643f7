// `tilerun check`: every allowed configuration against the reference, on every combination given.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/compare.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/placement.h"

enum { EXACT, HIGH, LOW, REFERENCE_COUNT };
static const char *const reference_devices[] = {"ref:f64", "ref:high", "ref:low"};
static const char reference_arches[] = "ref:f64,ref:high,ref:low";

typedef struct {
  const Options *options;
  Session tested, references[REFERENCE_COUNT];
  Array answers[REFERENCE_COUNT][TILERT_MAX_PARAMETERS];  // of the current problem's results
  int passed, failed, refused;
} Checker;

static void open_references(Checker *checker, const Code *tested) {
  const Options *options = checker->options;
  const char *path = options->reference ? options->reference : options->file;
  Code other = {0};
  if (is_source(path) && (options->reference || !checker->tested.properties->is_host)) {
    other = compile_code(options, path, reference_arches, ".so");
  } else if (options->reference) {
    other = read_code(path);
  }
  for (int i = 0; i < REFERENCE_COUNT; i++) {
    Session *reference = &checker->references[i];
    *reference = open_session(reference_devices[i], other.bytes ? &other : tested,
                              checker->tested.signature->name);
    silence_printing(reference);
  }
  free(other.bytes);
}

static tilert_status run_reference(Checker *checker, const Problem *problem, int which) {
  Placement placement;
  tilert_status status = place_problem(&checker->references[which], problem, 0, false, &placement);
  if (status == TILERT_OK) {
    upload_tensors(&placement);
    status = launch_and_wait(&placement, TILERT_BEST);
  }
  for (int i = 0; status == TILERT_OK && i < problem->tensor_count; i++) {
    if (is_result(&problem->tensors[i]))
      checker->answers[which][i] = download_tensor(&placement, i);
  }
  free_placement(&placement);
  return status;
}

static tilert_status find_answers(Checker *checker, const Problem *problem) {
  TRY(run_reference(checker, problem, EXACT));
  bool has_floats = false;
  for (int i = 0; i < problem->tensor_count; i++) {
    has_floats |=
        is_result(&problem->tensors[i]) && tilert_is_float(problem->tensors[i].array.type);
  }
  // Moved sums may steer a program into a fault; the tolerance then does without them.
  if (has_floats && run_reference(checker, problem, HIGH) == TILERT_OK)
    run_reference(checker, problem, LOW);
  return TILERT_OK;
}

static tilert_status inspect_tensor(const Checker *checker, const Placement *placement, int index) {
  const Tensor *tensor = &placement->problem->tensors[index];
  const char *name = tensor->parameter->name;
  int64_t stray = find_stray_write(placement, index);
  if (stray) {
    return FAIL(TILERT_FAULT, "a stray write changed byte %" PRId64 " %s '%s'",
                stray < 0 ? -stray : stray, stray < 0 ? "before" : "after", name);
  }
  Array got = download_tensor(placement, index);
  tilert_status status = TILERT_OK;
  if (is_result(tensor)) {
    const Array *high = &checker->answers[HIGH][index], *low = &checker->answers[LOW][index];
    Expected expected = {.values = &checker->answers[EXACT][index],
                         .high = high->bytes ? high : NULL,
                         .low = low->bytes ? low : NULL,
                         .tolerance = checker->options->tolerance};
    status = compare_arrays(name, &got, &expected);
  } else if (memcmp(got.bytes, tensor->array.bytes, array_bytes(&got)) != 0) {
    status = FAIL(TILERT_FAULT, "the read-only tensor '%s' was changed", name);
  }
  free(got.bytes);
  return status;
}

static tilert_status check_configuration(const Checker *checker, const Placement *placement,
                                         int configuration) {
  upload_tensors(placement);
  TRY(launch_and_wait(placement, configuration));
  for (int i = 0; i < placement->problem->tensor_count; i++)
    TRY(inspect_tensor(checker, placement, i));
  return TILERT_OK;
}

static tilert_status check_placement(Checker *checker, const Placement *placement,
                                     const char *label) {
  int *list, count = 0, failed = 0;
  tilert_status status =
      list_configurations(placement, checker->options->configuration, &list, &count);
  for (int i = 0; status == TILERT_OK && i < count; i++) {
    if (check_configuration(checker, placement, list[i]) == TILERT_OK) continue;
    const char *text = tilert_configuration_text(placement->binding.kernel, list[i]);
    report_error("%s: configuration %d (%s): %s", label, list[i], text ? text : "",
                 tilert_message());
    failed++;
  }
  free(list);
  TRY(status);
  printf("%s %s: %d of %d configurations agree\n", failed ? "FAIL" : "ok  ", label, count - failed,
         count);
  fflush(stdout);
  checker->passed += count - failed;
  checker->failed += failed;
  return TILERT_OK;
}

static tilert_status check_offsets(Checker *checker, const Problem *problem, const char *label) {
  const Options *options = checker->options;
  tilert_status status = TILERT_OK;
  for (int i = 0; status == TILERT_OK && i < options->offset_count; i++) {
    int offset = options->offsets[i];
    char *place = offset ? format_text("%s offset %d", label, offset) : format_text("%s", label);
    Placement placement;
    status = place_problem(&checker->tested, problem, offset, !options->no_canaries, &placement);
    if (status == TILERT_OK) status = check_placement(checker, &placement, place);
    free_placement(&placement);
    free(place);
  }
  return status;
}

static void check_combination(void *user, const Assignments *given, const char *values) {
  Checker *checker = user;
  char *label = format_text("%s%s%s", checker->tested.signature->name, *values ? " " : "", values);
  Problem problem;
  tilert_status status = pose_problem(checker->options, &checker->tested, given, &problem);
  if (status == TILERT_OK) status = find_answers(checker, &problem);
  bool is_illegal = status == TILERT_REFUSED;  // for the program itself, not just for this device
  if (status == TILERT_FAULT) tilert_prefix_message("the reference faults: ");
  if (status == TILERT_OK) status = check_offsets(checker, &problem, label);
  if (is_illegal) {
    fprintf(stderr, "tilerun: skipped %s: %s\n", label, tilert_message());
    checker->refused++;
  } else if (status != TILERT_OK) {
    report_error("%s: %s", label, tilert_message());
    checker->failed++;
  }
  for (int which = 0; which < REFERENCE_COUNT; which++) {
    for (int i = 0; i < problem.tensor_count; i++) free(checker->answers[which][i].bytes);
  }
  memset(checker->answers, 0, sizeof checker->answers);
  free_problem(&problem);
  free(label);
}

int check_command(const Options *options) {
  Checker checker = {.options = options};
  Code code;
  checker.tested = open_main_session(options, options->reference ? NULL : reference_arches, &code);
  silence_printing(&checker.tested);
  open_references(&checker, &code);
  free(code.bytes);
  each_combination(options, &checker.tested, check_combination, &checker);
  printf("%d passed, %d failed, %d skipped, on %s\n", checker.passed, checker.failed,
         checker.refused, checker.tested.properties->name);
  if (checker.passed + checker.failed == 0)
    report_error("nothing was checked: every launch was refused");
  for (int i = 0; i < REFERENCE_COUNT; i++) close_session(&checker.references[i]);
  close_session(&checker.tested);
  return checker.failed == 0 && checker.passed > 0 ? 0 : 1;
}
