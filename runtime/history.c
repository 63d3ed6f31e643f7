#include "runtime/history.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void tilert_describe_kernel(Text *text, const tilert_kernel *kernel) {
  const tilert_signature *signature = &kernel->signature;
  tilert_write(text, "%s", signature->name);
  for (int i = 0; i < signature->case_count; i++) {
    tilert_write(text, " %s=%s", signature->cases[i].name, signature->cases[i].text);
  }
  for (int i = 0; i < signature->parameter_count; i++) {
    if (signature->parameters[i].absent)
      tilert_write(text, " no:%s", signature->parameters[i].name);
  }
}

void tilert_describe_device(Text *text, const tilert_device *device) {
  const tilert_properties *properties = &device->properties;
  tilert_write(text, "%s %s, %d processors", properties->arch, properties->description,
               properties->processors);
}

static void describe_key(Text *text, const Call *call) {
  const tilert_signature *signature = &call->kernel->signature;
  for (int i = 0; i < call->key_values; i++) {
    tilert_write(text, "%" PRId64 " ", (int64_t)call->key[i]);
  }
  tilert_write(text, misalignments(call) ? "misaligned" : "aligned");
  for (int i = 0; i < 2 * signature->parameter_count && i < 64; i++) {
    if (!(misalignments(call) >> i & 1)) continue;
    tilert_write(text, " %s.%s", signature->parameters[i / 2].name, i % 2 ? "rows" : "address");
  }
}

static void describe_shape(Text *text, const Call *call) {
  const tilert_signature *signature = &call->kernel->signature;
  tilert_write(text, "%s", "");
  for (int i = 0; i < signature->size_count; i++) {
    tilert_write(text, "%s%s=%" PRId64, i ? " " : "", signature->sizes[i].name,
                 (int64_t)call->inputs[signature->sizes[i].input]);
  }
}

// The entry's first lines, with no outcomes. They lie in `text`, each ended by a zero.
static tilert_status describe_call(Text *text, const Call *call, Result *head) {
  tilert_describe_kernel(text, call->kernel);
  size_t device = ++text->size;
  tilert_describe_device(text, call->kernel->module->device);
  size_t key = ++text->size;
  describe_key(text, call);
  size_t shape = ++text->size;
  describe_shape(text, call);
  if (text->failed) return NO_HOST_MEMORY();
  *head =
      (Result){text->bytes, text->bytes + device, text->bytes + key, text->bytes + shape, NULL, 0};
  return TILERT_OK;
}

bool tilert_is_outcome_of(const Outcome *outcome, const Configuration *configuration) {
  return strcmp(outcome->hash, configuration->hash) == 0 &&
         strcmp(outcome->settings, configuration->text) == 0;
}

static const Outcome *outcome_of(const Result *result, const Configuration *configuration) {
  for (int i = 0; i < result->count; i++) {
    if (tilert_is_outcome_of(&result->outcomes[i], configuration)) return &result->outcomes[i];
  }
  return NULL;
}

// How many of the call's configurations it knows; none if it was for a wider set of this module's.
static int coverage(const Result *result, const Result *head, const Call *call) {
  if (strcmp(result->key, head->key) != 0 || strcmp(result->kernel, head->kernel) != 0 ||
      strcmp(result->device, head->device) != 0) {
    return 0;
  }
  int known = 0;
  for (int i = 0; i < call->kernel->signature.configuration_count; i++) {
    if (!outcome_of(result, &call->kernel->configurations[i])) continue;
    if (!is_allowed(call, i)) return 0;
    known++;
  }
  return known;
}

static void adopt_result(const Result *result, const Field *field) {
  for (Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
    const Outcome *outcome =
        outcome_of(result, &field->call->kernel->configurations[each->configuration]);
    if (!outcome) continue;
    each->fate = outcome->fate;
    each->median = (double)outcome->nanoseconds / 1000;
  }
}

tilert_status tilert_consult_history(const char *path, const Field *field, bool *is_same_shape) {
  Text text = {0};
  Result head;
  Results results = {0};
  tilert_status status = describe_call(&text, field->call, &head);
  if (status == TILERT_OK) status = tilert_read_results(path, &results);
  const Result *best = NULL;
  for (int i = 0, most = 1; i < results.count; i++) {
    int known = coverage(&results.items[i], &head, field->call);
    if (known < most) continue;
    most = known;
    best = &results.items[i];
  }
  if (best) adopt_result(best, field);
  *is_same_shape = best && strcmp(best->shape, head.shape) == 0;
  free(results.memory);
  free(text.bytes);
  return status;
}

// A time too short to count is still not 0, which means none.
static int64_t nanoseconds_of(const Candidate *candidate) {
  int64_t rounded = (int64_t)(candidate->median * 1000 + 0.5);
  return rounded + (rounded == 0 && candidate->count > 0);
}

static void write_entry(Text *entry, const Result *head, const Field *field) {
  tilert_write(entry, "result %s\n  device %s\n  key %s\n  shape %s\n", head->kernel, head->device,
               head->key, head->shape);
  for (const Candidate *each = field->candidates; each < field->candidates + field->count; each++) {
    const Configuration *configuration = &field->call->kernel->configurations[each->configuration];
    if (each->fate == FATE_OPEN) continue;
    tilert_write(entry, "  %-7s %9" PRId64 " ns %s %s\n", tilert_fate_names[each->fate],
                 nanoseconds_of(each), configuration->hash, configuration->text);
  }
  tilert_write(entry, "end\n");
}

tilert_status tilert_extend_history(const char *path, const Field *field) {
  Text text = {0}, entry = {0};
  Result head;
  tilert_status status = describe_call(&text, field->call, &head);
  if (status == TILERT_OK) {
    write_entry(&entry, &head, field);
    status = entry.failed ? NO_HOST_MEMORY() : tilert_add_results(path, entry.bytes, NULL);
  }
  free(entry.bytes);
  free(text.bytes);
  return status;
}
