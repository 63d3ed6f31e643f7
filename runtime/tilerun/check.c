// `tilerun check`: every allowed configuration against the reference, on every combination given.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/placement.h"
#include "runtime/tilerun/reference.h"

typedef struct {
  const Options *options;
  Session tested;
  Reference reference;
  const Answers *answers;  // of the current problem
  int passed, failed, refused;
} Checker;

static tilert_status check_untouched(const Placement *placement, int index) {
  const Tensor *tensor = &placement->problem->tensors[index];
  const char *name = tensor->parameter->name;
  int64_t stray = find_stray_write(placement, index);
  if (stray) {
    return FAIL(TILERT_FAULT, "a stray write changed byte %" PRId64 " %s '%s'",
                stray < 0 ? -stray : stray, stray < 0 ? "before" : "after", name);
  }
  if (is_result(tensor)) return TILERT_OK;
  Array got = download_tensor(placement, index);
  bool is_same = memcmp(got.bytes, tensor->array.bytes, array_bytes(&got)) == 0;
  free(got.bytes);
  return is_same ? TILERT_OK : FAIL(TILERT_FAULT, "the read-only tensor '%s' was changed", name);
}

static tilert_status check_results(const Checker *checker, const Placement *placement,
                                   const Answers *answers) {
  for (int i = 0; i < placement->problem->tensor_count; i++) {
    const Tensor *tensor = &placement->problem->tensors[i];
    if (!is_result(tensor)) continue;
    Array got = download_tensor(placement, i);
    Expected expected = expected_of(answers, i, checker->options->tolerance);
    tilert_status status = compare_arrays(tensor->parameter->name, &got, &expected);
    free(got.bytes);
    TRY(status);
  }
  return TILERT_OK;
}

// A `tune` name is part of the program: one that sets a block's size may change where it rounds.
// The reference is slow, so it runs in the same configuration only after a difference.
static tilert_status check_against_twin(const Checker *checker, const Placement *placement,
                                        const char *settings) {
  char *difference = format_text("%s", tilert_message());
  Answers answers;
  tilert_status status = find_answers(&checker->reference, placement->problem, settings, &answers);
  status = status == TILERT_OK ? check_results(checker, placement, &answers)
                               : FAIL(TILERT_FAULT, "%s", difference);
  if (status == TILERT_OK) {
    fprintf(stderr,
            "tilerun: note: the program's own results depend on its configuration; with %s, %s\n",
            settings, difference);
  }
  free_answers(&answers);
  free(difference);
  return status;
}

static tilert_status check_configuration(const Checker *checker, const Placement *placement,
                                         int configuration) {
  upload_tensors(placement);
  TRY(launch_and_wait(placement, configuration));
  for (int i = 0; i < placement->problem->tensor_count; i++) TRY(check_untouched(placement, i));
  if (check_results(checker, placement, checker->answers) == TILERT_OK) return TILERT_OK;
  return check_against_twin(checker, placement,
                            tilert_configuration_text(placement->binding.kernel, configuration));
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
  Answers answers = {0};
  checker->answers = &answers;
  tilert_status status = pose_problem(checker->options, &checker->tested, given, &problem);
  if (status == TILERT_OK) status = find_answers(&checker->reference, &problem, NULL, &answers);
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
  checker->answers = NULL;
  free_answers(&answers);
  free_problem(&problem);
  free(label);
}

int check_command(const Options *options) {
  Checker checker = {.options = options};
  Code code;
  checker.tested = open_main_session(options, options->reference ? NULL : REFERENCE_ARCHES, &code);
  silence_printing(&checker.tested);
  checker.reference = open_reference(options, &checker.tested, &code);
  free(code.bytes);
  each_combination(options, &checker.tested, check_combination, &checker);
  printf("%d passed, %d failed, %d skipped, on %s\n", checker.passed, checker.failed,
         checker.refused, checker.tested.properties->name);
  if (checker.passed + checker.failed == 0)
    report_error("nothing was checked: every launch was refused");
  close_reference(&checker.reference);
  close_session(&checker.tested);
  return checker.failed == 0 && checker.passed > 0 ? 0 : 1;
}
