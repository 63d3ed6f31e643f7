// A tensor's contents on the host, and its elements as numbers.
#ifndef RUNTIME_TILERUN_ARRAY_H
#define RUNTIME_TILERUN_ARRAY_H

#include "runtime/value.h"

enum { SHAPE_TEXT_BYTES = 24 * TILERT_MAX_RANK };

typedef struct {
  tilert_type type;
  int rank;
  int64_t shape[TILERT_MAX_RANK];
  bool column_major;
  size_t count;
  unsigned char *bytes;  // from `malloc`
} Array;

Array array_like(const Array *model, tilert_type type);  // the same shape and order, all zeros
size_t array_bytes(const Array *array);
void array_strides(const Array *array, int64_t *strides);
bool same_shape(const Array *a, const Array *b);
void make_row_major(Array *array);
void convert_floats(Array *array, tilert_type type);

uint64_t element_bits(const Array *array, size_t index);  // integers as a register holds them
void set_element_bits(Array *array, size_t index, uint64_t bits);
double element_real(const Array *array, size_t index);
void set_element_real(Array *array, size_t index,
                      double real);  // of floats; rounds as a store does

// These return `text`.
char *format_element(char text[VALUE_TEXT_BYTES], const Array *array, size_t index);
char *format_shape(char text[SHAPE_TEXT_BYTES], const int64_t *shape, int rank);
char *format_position(char text[SHAPE_TEXT_BYTES], const Array *array, size_t index);

#endif
