// Reads the lines and fields of a manifest or a tuning file, in place. After the first error every
// call gives a harmless value, so a record is read straight through and checked once.
#ifndef RUNTIME_FIELDS_H
#define RUNTIME_FIELDS_H

#include "runtime/tilert.h"

typedef struct {
  char *field, *next_line;
  int line;
  const char *error;  // the first, or NULL
} Fields;

void tilert_expect(Fields *fields, bool condition, const char *error);
bool tilert_next_line(Fields *fields);  // false at the end, or after an error
bool tilert_has_field(Fields *fields);
char *tilert_take_field(Fields *fields);                  // as it is written
char *tilert_take_rest(Fields *fields);                   // of the line, spaces included
bool tilert_take_word(Fields *fields, const char *word);  // only if it comes next
const char *tilert_unescape(Fields *fields, char *field);
const char *tilert_take_text(Fields *fields);
int64_t tilert_take_number(Fields *fields, int64_t lowest, int64_t highest);
tilert_type tilert_take_type(Fields *fields);

#endif
