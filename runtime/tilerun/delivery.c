#include "runtime/tilerun/delivery.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/compare.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/literal.h"
#include "runtime/tilerun/npy.h"
#include "runtime/tilerun/save.h"

enum { MOST_PRINTED = 64, FIRST_PRINTED = 6 };

static void print_element(const Array *array, size_t index) {
  char text[VALUE_TEXT_BYTES];
  fputs(format_element(text, array, index), stdout);
}

static void print_axis(const Array *array, int axis, size_t *next) {
  if (axis == array->rank) {
    print_element(array, (*next)++);
    return;
  }
  putchar('[');
  for (int64_t i = 0; i < array->shape[axis]; i++) {
    if (i) fputs(", ", stdout);
    print_axis(array, axis + 1, next);
  }
  putchar(']');
}

static void print_summary(const Array *array) {
  size_t lowest = 0, highest = 0, nans = 0;
  double low = NAN, high = NAN, total = 0;
  for (size_t i = 0; i < array->count; i++) {
    double real = element_real(array, i);
    nans += isnan(real) != 0;
    if (isnan(real)) continue;
    total += real;
    if (!(real >= low)) low = real, lowest = i;
    if (!(real <= high)) high = real, highest = i;
  }
  for (size_t i = 0; i < FIRST_PRINTED; i++) {
    print_element(array, i);
    fputs(", ", stdout);
  }
  char low_text[VALUE_TEXT_BYTES], high_text[VALUE_TEXT_BYTES];
  printf("... (min %s, max %s, mean %g", format_element(low_text, array, lowest),
         format_element(high_text, array, highest), total / (double)(array->count - nans));
  printf(nans ? ", %zu nan)" : ")", nans);
}

static void print_result(const char *name, const Array *array) {
  char shape[SHAPE_TEXT_BYTES];
  printf("%s: %s%s = ", name, tilert_type_name(array->type),
         array->rank ? format_shape(shape, array->shape, array->rank) : "");
  if (array->count == 0) {
    fputs("[]", stdout);
  } else if (array->count <= MOST_PRINTED) {
    print_axis(array, 0, &(size_t){0});
  } else {
    print_summary(array);
  }
  putchar('\n');
}

static bool meets_expectation(const Options *options, const char *name, const Array *got,
                              const char *text) {
  Array want = is_literal(text) ? literal_array(name, text, got->type) : load_array(text);
  make_row_major(&want);
  char got_shape[SHAPE_TEXT_BYTES], want_shape[SHAPE_TEXT_BYTES];
  tilert_status status;
  if (!same_shape(got, &want) && !(strcmp(text, "[]") == 0 && got->count == 0)) {
    status = REFUSE("'%s' has shape %s, expected %s", name,
                    format_shape(got_shape, got->shape, got->rank),
                    format_shape(want_shape, want.shape, want.rank));
  } else if (tilert_is_float(got->type) != tilert_is_float(want.type)) {
    status = REFUSE("'%s' has type %s, but %s has type %s", name, tilert_type_name(got->type), text,
                    tilert_type_name(want.type));
  } else {
    if (tilert_is_float(got->type)) convert_floats(&want, got->type);
    Expected expected = {
        .values = &want, .tolerance = options->tolerance, .keeps_minus_zero = is_literal(text)};
    status = compare_arrays(name, got, &expected);
  }
  if (status != TILERT_OK) report_error("%s", tilert_message());
  free(want.bytes);
  return status == TILERT_OK;
}

static bool write_array(FILE *file, const void *array) { return write_npy(file, array); }

int deliver_results(const Options *options, const Placement *placement, bool prints) {
  const Problem *problem = placement->problem;
  Array results[TILERT_MAX_PARAMETERS] = {0};
  Save saves[TILERT_MAX_PARAMETERS];
  int save_count = 0;
  bool is_right = true;
  for (int i = 0; i < problem->tensor_count; i++) {
    const char *name = problem->tensors[i].parameter->name;
    const char *path = find_value(&options->saves, name),
               *expected = find_value(&options->expectations, name);
    bool is_printed = prints && is_result(&problem->tensors[i]);
    if (!path && !expected && !is_printed) continue;
    results[i] = download_tensor(placement, i);
    make_row_major(&results[i]);
    if (is_printed) print_result(name, &results[i]);
    if (expected && !meets_expectation(options, name, &results[i], expected)) is_right = false;
    if (!path) continue;
    if (!npy_has_type(results[i].type)) convert_floats(&results[i], TILERT_F32);
    saves[save_count++] = (Save){.path = path, .write = write_array, .content = &results[i]};
  }
  if (is_right) save_all(saves, save_count);
  for (int i = 0; i < problem->tensor_count; i++) free(results[i].bytes);
  return is_right ? 0 : 1;
}

static void require_tensors(const tilert_signature *signature, const Assignments *named) {
  for (int i = 0; i < named->count; i++) {
    if (find_tensor_parameter(signature, named->items[i].name)) continue;
    WRONG_USAGE("kernel '%s' has no tensor '%s'", signature->name, named->items[i].name);
  }
}

void require_named_tensors(const Options *options, const tilert_signature *signature) {
  require_tensors(signature, &options->saves);
  require_tensors(signature, &options->expectations);
}
