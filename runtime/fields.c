#include "runtime/fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void tilert_expect(Fields *fields, bool condition, const char *error) {
  if (!condition && !fields->error) fields->error = error;
}

bool tilert_next_line(Fields *fields) {
  tilert_expect(fields, !fields->field || !tilert_has_field(fields), "too many fields");
  if (fields->error || !*fields->next_line) return false;
  fields->line++;
  fields->field = fields->next_line;
  fields->next_line += strcspn(fields->next_line, "\n");
  if (*fields->next_line) *fields->next_line++ = '\0';
  return true;
}

bool tilert_has_field(Fields *fields) {
  while (*fields->field == ' ') fields->field++;
  return *fields->field && !fields->error;
}

char *tilert_take_field(Fields *fields) {
  tilert_expect(fields, tilert_has_field(fields), "a field is missing");
  char *field = fields->field;
  fields->field += strcspn(field, " ");
  if (*fields->field) *fields->field++ = '\0';
  return field;
}

char *tilert_take_rest(Fields *fields) {
  tilert_has_field(fields);
  char *rest = fields->field;
  fields->field += strlen(rest);
  return rest;
}

bool tilert_take_word(Fields *fields, const char *word) {
  if (!tilert_has_field(fields) || *fields->field != *word) return false;
  size_t length = strcspn(fields->field, " ");
  if (length != strlen(word) || memcmp(fields->field, word, length) != 0) return false;
  fields->field += length;
  return true;
}

static int hex_digit(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  digit |= 'a' - 'A';
  return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

const char *tilert_unescape(Fields *fields, char *field) {
  if (strcmp(field, "%") == 0) return "";
  char *to = field;
  for (const char *from = field; *from; from++) {
    if (*from != '%') {
      *to++ = *from;
    } else if (hex_digit(from[1]) >= 0 && hex_digit(from[2]) >= 0) {
      *to++ = (char)(hex_digit(from[1]) * 16 + hex_digit(from[2]));
      from += 2;
    } else {
      tilert_expect(fields, false, "a bad escape");
    }
  }
  *to = '\0';
  return field;
}

const char *tilert_take_text(Fields *fields) {
  return tilert_unescape(fields, tilert_take_field(fields));
}

int64_t tilert_take_number(Fields *fields, int64_t lowest, int64_t highest) {
  char *field = tilert_take_field(fields), *end;
  errno = 0;
  int64_t number = strtoll(field, &end, 10);
  tilert_expect(fields, end != field && !*end, "a number is expected");
  tilert_expect(fields, !errno && number >= lowest && number <= highest,
                "a number is out of range");
  return fields->error ? lowest : number;
}

tilert_type tilert_take_type(Fields *fields) {
  tilert_type type = tilert_type_named(tilert_take_field(fields));
  tilert_expect(fields, type != TILERT_ANY_TYPE, "an unknown type");
  return type;
}
