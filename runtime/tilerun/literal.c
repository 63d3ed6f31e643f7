#include "runtime/tilerun/literal.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"

enum { MAX_NUMBER_LENGTH = 400 };

static bool parse_integer(const char *text, tilert_argument *number) {
  const char *digits = text + (*text == '-' || *text == '+');
  if (!isdigit((unsigned char)*digits)) return false;
  char *end;
  errno = 0;
  uint64_t magnitude = strtoull(digits, &end, tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
  bool is_negative = *text == '-';
  if (*end || errno || (is_negative && magnitude > (uint64_t)INT64_MAX + 1)) return false;
  number->type = is_negative || magnitude <= INT64_MAX ? TILERT_I64 : TILERT_U64;
  number->value.natural = is_negative ? -magnitude : magnitude;
  return !is_negative || magnitude > 0;  // -0 is a float
}

bool parse_number(const char *text, tilert_argument *number) {
  char plain[MAX_NUMBER_LENGTH + 1] = "", *end = plain;
  if (strlen(text) > MAX_NUMBER_LENGTH) return false;
  for (const char *at = text; *at; at++) {
    if (*at != '_' || at == text) *end++ = *at;
  }
  number->type = TILERT_BOOL;
  number->value.integer = strcmp(text, "true") == 0;
  if (number->value.integer || strcmp(text, "false") == 0 || parse_integer(plain, number))
    return true;
  number->type = TILERT_F64;
  number->value.real = strtod(plain, &end);
  return end != plain && !*end;
}

bool is_literal(const char *text) {
  return *text == '[' || parse_number(text, &(tilert_argument){0});
}

typedef struct {
  const char *name, *at;
  Array *array;  // its elements are stored only if it has bytes
  size_t stored;
  bool has_extent[TILERT_MAX_RANK];
} Literal;

static void store_number(Literal *literal, const char *text, const tilert_argument *number) {
  Array *array = literal->array;
  uint64_t bits = number->value.natural;
  if (tilert_is_float(array->type) && number->type != TILERT_BOOL) {
    double real = tilert_as_real(TILERT_F64, tilert_convert(TILERT_F64, bits, number->type));
    set_element_real(array, literal->stored++, real);
    return;
  }
  bool keeps_sign =
      (int64_t)bits >= 0 || tilert_is_signed(array->type) == (number->type == TILERT_I64);
  if (tilert_is_float(array->type) || number->type == TILERT_F64 || !keeps_sign ||
      tilert_wrap(array->type, bits) != bits) {
    FATAL("'%s' has type %s, which cannot hold %s", literal->name, tilert_type_name(array->type),
          text);
  }
  set_element_bits(array, literal->stored++, bits);
}

static bool take_mark(Literal *literal, char mark) {
  literal->at += strspn(literal->at, " \t\r\n");
  if (*literal->at != mark) return false;
  literal->at += mark != '\0';
  return true;
}

static void read_element(Literal *literal) {
  literal->at += strspn(literal->at, " \t\r\n");
  int length = (int)strcspn(literal->at, ",[] \t\r\n");
  char *text = format_text("%.*s", length, literal->at);
  tilert_argument number;
  if (!parse_number(text, &number)) {
    WRONG_USAGE("a number is expected in '%s', at '%.20s'", literal->name, literal->at);
  }
  if (literal->array->bytes) store_number(literal, text, &number);
  literal->at += length;
  free(text);
}

static void read_axis(Literal *literal, int axis) {
  if (axis == literal->array->rank) {
    read_element(literal);
    return;
  }
  if (!take_mark(literal, '['))
    WRONG_USAGE("'[' is expected in '%s', at '%.20s'", literal->name, literal->at);
  int64_t extent = 0;
  for (; !take_mark(literal, ']'); extent++) {
    read_axis(literal, axis + 1);
    if (!take_mark(literal, ',') && *literal->at != ']') {
      WRONG_USAGE("',' or ']' is expected in '%s', at '%.20s'", literal->name, literal->at);
    }
  }
  if (literal->has_extent[axis] && literal->array->shape[axis] != extent) {
    WRONG_USAGE("the rows of '%s' differ in length", literal->name);
  }
  literal->has_extent[axis] = true;
  literal->array->shape[axis] = extent;
}

static void read_literal(const char *name, const char *text, Array *array) {
  Literal literal = {.name = name, .at = text, .array = array};
  read_axis(&literal, 0);
  if (!take_mark(&literal, '\0')) WRONG_USAGE("'%.20s' follows the end of '%s'", literal.at, name);
}

Array literal_shape(const char *name, const char *text) {
  Array array = {0};
  for (Literal opening = {.at = text}; take_mark(&opening, '[');) array.rank++;
  if (array.rank > TILERT_MAX_RANK)
    WRONG_USAGE("'%s' has more than %d axes", name, TILERT_MAX_RANK);
  read_literal(name, text, &array);
  return array;
}

Array literal_array(const char *name, const char *text, tilert_type type) {
  Array shape = literal_shape(name, text), array = array_like(&shape, type);
  read_literal(name, text, &array);
  return array;
}
