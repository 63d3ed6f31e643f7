#include "runtime/tilerun/reference.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/placement.h"

Reference open_reference(const Options *options, const Session *tested, const Code *tested_code) {
  static const char *const devices[] = {
      [EXACT] = "ref:f64", [HIGH] = "ref:high", [LOW] = "ref:low"};
  const char *path = options->reference ? options->reference : options->file;
  Code other = {0};
  if (is_source(path) && (options->reference || !tested->properties->is_host)) {
    other = compile_code(options, path, REFERENCE_ARCHES, ".so");
  } else if (options->reference) {
    other = read_code(path);
  }
  Reference reference;
  for (int i = 0; i < REFERENCE_COUNT; i++) {
    reference.sessions[i] =
        open_session(devices[i], other.bytes ? &other : tested_code, tested->signature->name);
    silence_printing(&reference.sessions[i]);
  }
  free(other.bytes);
  return reference;
}

void close_reference(Reference *reference) {
  for (int i = 0; i < REFERENCE_COUNT; i++) close_session(&reference->sessions[i]);
}

static bool is_among(const char *some, const char *all) {
  char *words = format_text("%s", some), *spaced = format_text(" %s ", all);
  bool is_found = true;
  for (char *rest = words; is_found && rest && *rest;) {
    char *word = format_text(" %s ", strsep(&rest, " "));
    is_found = strstr(spaced, word);
    free(word);
  }
  free(spaced);
  free(words);
  return is_found;
}

static tilert_status find_configuration(const Placement *placement, const char *settings,
                                        int *found) {
  int *list, count = 0, at = 0;
  tilert_status status = list_configurations(placement, TILERT_BEST, &list, &count);
  while (settings && at < count &&
         !is_among(tilert_configuration_text(placement->binding.kernel, list[at]), settings)) {
    at++;
  }
  if (at < count) *found = list[at];
  free(list);
  TRY(status);
  return at < count ? TILERT_OK : REFUSE("the reference has no configuration %s", settings);
}

static tilert_status run_reference(const Session *session, const Problem *problem,
                                   const char *settings, Array *results) {
  Placement placement;
  int configuration = 0;
  tilert_status status = place_problem(session, problem, 0, false, &placement);
  if (status == TILERT_OK) status = find_configuration(&placement, settings, &configuration);
  if (status == TILERT_OK) {
    upload_tensors(&placement);
    status = launch_and_wait(&placement, configuration);
  }
  for (int i = 0; status == TILERT_OK && i < problem->tensor_count; i++) {
    if (is_result(&problem->tensors[i])) results[i] = download_tensor(&placement, i);
  }
  free_placement(&placement);
  return status;
}

tilert_status find_answers(const Reference *reference, const Problem *problem, const char *settings,
                           Answers *answers) {
  memset(answers, 0, sizeof *answers);
  TRY(run_reference(&reference->sessions[EXACT], problem, settings, answers->tensors[EXACT]));
  bool has_floats = false;
  for (int i = 0; i < problem->tensor_count; i++) {
    has_floats |=
        is_result(&problem->tensors[i]) && tilert_is_float(problem->tensors[i].array.type);
  }
  // Moved sums may steer a program into a fault; the tolerance then does without them.
  for (int moved = HIGH; has_floats && moved <= LOW; moved++) {
    if (run_reference(&reference->sessions[moved], problem, settings, answers->tensors[moved]) !=
        TILERT_OK)
      break;
  }
  return TILERT_OK;
}

void free_answers(Answers *answers) {
  for (int which = 0; which < REFERENCE_COUNT; which++) {
    for (int i = 0; i < TILERT_MAX_PARAMETERS; i++) free(answers->tensors[which][i].bytes);
  }
}

Expected expected_of(const Answers *answers, int tensor, double tolerance) {
  const Array *high = &answers->tensors[HIGH][tensor], *low = &answers->tensors[LOW][tensor];
  return (Expected){.values = &answers->tensors[EXACT][tensor],
                    .high = high->bytes ? high : NULL,
                    .low = low->bytes ? low : NULL,
                    .tolerance = tolerance};
}
