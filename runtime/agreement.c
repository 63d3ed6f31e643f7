#include "runtime/agreement.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/value.h"

enum { SAMPLE_WINDOWS = 8, WINDOW_BYTES = 2048, CHUNK_BYTES = 1 << 20 };

// Another order of adding moves a sum by up to this share of the magnitudes summed, as it does in
// `tilerun check`.
#define SUM_ERROR 0x1p-19
#define DOUBLE_SUM_ERROR 0x1p-48
#define NARROW_ERROR 0x1p-7

static tilert_status fetch_part(const Trials *trials, void *to, int parameter, uint64_t offset,
                                size_t bytes) {
  const tilert_stream *stream = trials->run.stream;
  const char *from = lowest_byte(&trials->call.views[parameter]);
  return tilert_fetch(stream->device, stream->native, to, from + offset, bytes);
}

static uint64_t element_at(const Encoding *encoding, const void *bytes, uint64_t offset) {
  uint64_t bits = 0;
  memcpy(&bits, (const char *)bytes + offset, encoding->bytes);
  return bits;
}

typedef struct {
  double typical, largest;  // the geometric mean, roughly, and the most
} Magnitudes;

// A double's bits grow nearly as its logarithm does.
static tilert_status sample_magnitudes(const Trials *trials, int parameter,
                                       const Encoding *encoding, Magnitudes *found) {
  uint64_t size = trials->call.views[parameter].bytes, count = 0, high_bits = 0;
  uint64_t step = size / SAMPLE_WINDOWS / WINDOW_BYTES * WINDOW_BYTES + WINDOW_BYTES;
  *found = (Magnitudes){0};
  for (uint64_t offset = 0; offset < size; offset += step) {
    char window[WINDOW_BYTES];
    size_t bytes = size - offset < WINDOW_BYTES ? size - offset : WINDOW_BYTES;
    TRY(fetch_part(trials, window, parameter, offset, bytes));
    for (size_t at = 0; at < bytes; at += encoding->bytes) {
      uint64_t magnitude = element_at(encoding, window, at) & encoding->magnitude;
      if (magnitude == 0 || magnitude > encoding->largest) continue;
      double real = tilert_decode(encoding, magnitude);
      if (real > found->largest) found->largest = real;
      high_bits += tilert_from_real(TILERT_F64, real) >> 32;
      count++;
    }
  }
  if (count > 0) found->typical = tilert_as_real(TILERT_F64, high_bits / count << 32);
  return TILERT_OK;
}

// A power of two near the square root of how many terms one result may sum: the longest extent, or
// as many as the largest tensor has for each result.
static double root_of_terms(const Call *call, const View *result) {
  uint64_t terms = 1, results = result->bytes / (uint64_t)result->element_bytes;
  for (int i = 0; i < call->kernel->signature.parameter_count; i++) {
    const View *view = &call->views[i];
    if (view->bytes == 0) continue;
    if (results > 0) terms |= view->bytes / (uint64_t)view->element_bytes / results;
    for (int axis = 0; axis < view->rank; axis++) terms |= (uint64_t)view->shape[axis];
  }
  return (double)(INT64_C(1) << (64 - __builtin_clzll(terms)) / 2);
}

// No reference says how large the terms of a sum were. If their signs are random, the magnitudes
// add up to about the result times the root of their count.
static tilert_status find_slack(Trials *trials, int parameter) {
  const tilert_kernel *kernel = trials->call.kernel;
  tilert_type type = kernel->signature.parameters[parameter].type;
  if (!tilert_is_float(type)) return TILERT_OK;
  Encoding encoding = tilert_encoding(type);
  Magnitudes magnitudes;
  TRY(sample_magnitudes(trials, parameter, &encoding, &magnitudes));
  Slack *slack = &trials->written[parameter].slack;
  *slack = tilert_slack(type, magnitudes.typical);
  if (kernel->order == ORDER_FIXED) return TILERT_OK;
  double share = (kernel->order == ORDER_DOUBLE_SUMS ? DOUBLE_SUM_ERROR : SUM_ERROR) *
                 root_of_terms(&trials->call, &trials->call.views[parameter]);
  if (kernel->order == ORDER_NARROW_SUMS) share += NARROW_ERROR;
  slack->relative += share;
  slack->absolute += share * magnitudes.largest;
  return TILERT_OK;
}

// An integer that follows from a float sum, such as a quantised product, may depend on its order.
static bool is_compared(const Trials *trials, int parameter) {
  const tilert_kernel *kernel = trials->call.kernel;
  return trials->written[parameter].expected &&
         (kernel->order == ORDER_FIXED ||
          tilert_is_float(kernel->signature.parameters[parameter].type));
}

tilert_status tilert_expect_results(Trials *trials) {
  for (int i = 0; i < trials->call.kernel->signature.parameter_count; i++) {
    if (!is_compared(trials, i)) continue;
    TRY(fetch_part(trials, trials->written[i].expected, i, 0, trials->call.views[i].bytes));
    TRY(find_slack(trials, i));
  }
  return TILERT_OK;
}

// The offset of the first disagreement, or `size`.
static uint64_t scan_bytes(const Comparison *comparison, const char *got, const char *want,
                           uint64_t size) {
  const Encoding *encoding = &comparison->encoding;
  if (memcmp(got, want, size) == 0) return size;
  uint64_t at = 0;
  while (at < size &&
         tilert_agrees(comparison, element_at(encoding, got, at), element_at(encoding, want, at))) {
    at += encoding->bytes;
  }
  return at;
}

static tilert_status search_on_host(const Trials *trials, int parameter,
                                    const Comparison *comparison, uint64_t *first) {
  const char *want = trials->written[parameter].expected;
  char *chunk = malloc(CHUNK_BYTES);
  tilert_status status = chunk ? TILERT_OK : NO_HOST_MEMORY();
  for (uint64_t end = *first = 0; status == TILERT_OK && *first == end && end < comparison->size;) {
    size_t bytes = comparison->size - end < CHUNK_BYTES ? comparison->size - end : CHUNK_BYTES;
    status = fetch_part(trials, chunk, parameter, end, bytes);
    if (status == TILERT_OK) *first += scan_bytes(comparison, chunk, want + end, bytes);
    end += bytes;
  }
  free(chunk);
  return status;
}

static tilert_status search_on_device(const Trials *trials, Comparison *comparison,
                                      uint64_t *first) {
  tilert_stream *stream = trials->run.stream;
  uint64_t verdict;
  TRY(tilert_zero(stream, trials->verdict, sizeof verdict));
  TRY(stream->device->compare(stream->device, stream->native, comparison));
  TRY(tilert_fetch(stream->device, stream->native, &verdict, trials->verdict, sizeof verdict));
  *first = comparison->size - verdict;
  return TILERT_OK;
}

static char *format_bits(char *text, tilert_type type, const Encoding *encoding, uint64_t bits) {
  if (!tilert_is_float(type) || tilert_is_value_type(type))
    return tilert_format_value(text, type, bits);
  return tilert_format_value(text, TILERT_F32,
                             tilert_from_real(TILERT_F32, tilert_decode(encoding, bits)));
}

static tilert_status check_tensor(const Trials *trials, int parameter) {
  const tilert_stream *stream = trials->run.stream;
  const tilert_parameter *tensor = &trials->call.kernel->signature.parameters[parameter];
  const Written *written = &trials->written[parameter];
  const View *view = &trials->call.views[parameter];
  Comparison comparison = {view->low,
                           (uintptr_t)written->expected,
                           view->bytes,
                           (uintptr_t)trials->verdict,
                           tilert_encoding(tensor->type),
                           written->slack};
  const Encoding *encoding = &comparison.encoding;
  uint64_t first, got = 0, want = 0;
  TRY(stream->device->compare && !written->saved
          ? search_on_device(trials, &comparison, &first)
          : search_on_host(trials, parameter, &comparison, &first));
  if (first >= view->bytes) return TILERT_OK;
  TRY(fetch_part(trials, &got, parameter, first, encoding->bytes));
  TRY(tilert_fetch(stream->device, stream->native, &want, (char *)written->expected + first,
                   encoding->bytes));
  if (tilert_agrees(&comparison, got, want)) return TILERT_OK;  // the host has the last word
  char got_text[VALUE_TEXT_BYTES], want_text[VALUE_TEXT_BYTES];
  return FAIL(TILERT_FAULT, "it disagrees: element %zu of '%s' is %s, and the first gave %s",
              (size_t)(first / encoding->bytes), tensor->name,
              format_bits(got_text, tensor->type, encoding, got),
              format_bits(want_text, tensor->type, encoding, want));
}

tilert_status tilert_check_results(const Trials *trials) {
  for (int i = 0; i < trials->call.kernel->signature.parameter_count; i++) {
    if (is_compared(trials, i)) TRY(check_tensor(trials, i));
  }
  return TILERT_OK;
}
