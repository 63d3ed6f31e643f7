#include "runtime/tilerun/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tolerance.h"

Array array_like(const Array *model, tilert_type type) {
  Array array = *model;
  array.type = type;
  array.count = 1;
  for (int axis = 0; axis < array.rank; axis++) array.count *= (size_t)array.shape[axis];
  array.bytes = allocate_zeroed(array.count, (size_t)tilert_type_bytes(type));
  return array;
}

size_t array_bytes(const Array *array) {
  return array->count * (size_t)tilert_type_bytes(array->type);
}

// The axis that varies `place`th fastest.
static int axis_at(const Array *array, int place) {
  return array->column_major ? place : array->rank - 1 - place;
}

void array_strides(const Array *array, int64_t *strides) {
  uint64_t stride = 1;
  for (int place = 0; place < array->rank; place++) {
    strides[axis_at(array, place)] = (int64_t)stride;
    stride *= (uint64_t)array->shape[axis_at(array, place)];
  }
}

static void position_of(const Array *array, size_t index, int64_t *position) {
  for (int place = 0; place < array->rank; place++) {
    int axis = axis_at(array, place);
    position[axis] = (int64_t)(index % (size_t)array->shape[axis]);
    index /= (size_t)array->shape[axis];
  }
}

bool same_shape(const Array *a, const Array *b) {
  return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

void make_row_major(Array *array) {
  if (!array->column_major) return;
  Array rows = array_like(array, array->type);
  rows.column_major = false;
  int64_t strides[TILERT_MAX_RANK] = {0}, position[TILERT_MAX_RANK] = {0};
  array_strides(&rows, strides);
  for (size_t i = 0; i < array->count; i++) {
    position_of(array, i, position);
    int64_t to = 0;
    for (int axis = 0; axis < array->rank; axis++) to += position[axis] * strides[axis];
    set_element_bits(&rows, (size_t)to, element_bits(array, i));
  }
  free(array->bytes);
  *array = rows;
}

void convert_floats(Array *array, tilert_type type) {
  Array converted = array_like(array, type);
  for (size_t i = 0; i < array->count; i++) set_element_real(&converted, i, element_real(array, i));
  free(array->bytes);
  *array = converted;
}

uint64_t element_bits(const Array *array, size_t index) {
  size_t size = (size_t)tilert_type_bytes(array->type);
  uint64_t bits = 0;
  memcpy(&bits, array->bytes + index * size, size);
  return array->type == TILERT_BOOL ? bits != 0 : tilert_wrap(array->type, bits);
}

void set_element_bits(Array *array, size_t index, uint64_t bits) {
  size_t size = (size_t)tilert_type_bytes(array->type);
  memcpy(array->bytes + index * size, &bits, size);
}

static uint64_t encode_narrow(tilert_type type, double real) {
  Encoding encoding = tilert_encoding(type);
  if (isnan(real)) return encoding.magnitude;
  int fraction_bits = -ilogb(tilert_epsilon(&encoding));
  int lowest_exponent = ilogb(tilert_decode(&encoding, 1)) + fraction_bits;
  uint64_t magnitude = encoding.infinity;
  if (!isinf(real)) {
    int exponent = real == 0 || ilogb(real) < lowest_exponent ? lowest_exponent : ilogb(real);
    // A fraction that rounds up carries into the exponent.
    magnitude = ((uint64_t)(exponent - lowest_exponent) << fraction_bits) +
                (uint64_t)nearbyint(ldexp(fabs(real), fraction_bits - exponent));
  }
  return (signbit(real) ? encoding.magnitude + 1 : 0) |
         (magnitude > encoding.largest ? encoding.infinity : magnitude);
}

double element_real(const Array *array, size_t index) {
  tilert_type type = array->type;
  uint64_t bits = element_bits(array, index);
  if (!tilert_is_float(type)) return tilert_is_signed(type) ? (double)(int64_t)bits : (double)bits;
  if (tilert_is_value_type(type)) return tilert_as_real(type, bits);
  Encoding encoding = tilert_encoding(type);
  return tilert_decode(&encoding, bits);
}

void set_element_real(Array *array, size_t index, double real) {
  tilert_type type = array->type;
  set_element_bits(
      array, index,
      tilert_is_value_type(type) ? tilert_from_real(type, real) : encode_narrow(type, real));
}

char *format_element(char text[VALUE_TEXT_BYTES], const Array *array, size_t index) {
  if (tilert_is_value_type(array->type) || !tilert_is_float(array->type)) {
    return tilert_format_value(text, array->type, element_bits(array, index));
  }
  return tilert_format_value(text, TILERT_F32,
                             tilert_from_real(TILERT_F32, element_real(array, index)));
}

char *format_shape(char text[SHAPE_TEXT_BYTES], const int64_t *shape, int rank) {
  int length = snprintf(text, SHAPE_TEXT_BYTES, "[");
  for (int axis = 0; axis < rank; axis++) {
    length += snprintf(text + length, SHAPE_TEXT_BYTES - length, "%s%" PRId64, axis ? ", " : "",
                       shape[axis]);
  }
  snprintf(text + length, SHAPE_TEXT_BYTES - length, "]");
  return text;
}

char *format_position(char text[SHAPE_TEXT_BYTES], const Array *array, size_t index) {
  int64_t position[TILERT_MAX_RANK] = {0};
  position_of(array, index, position);
  format_shape(text, position, array->rank);
  if (array->rank == 0) *text = '\0';
  return text;
}
