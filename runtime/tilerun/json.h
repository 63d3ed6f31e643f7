// Writes JSON to standard output, on one line. A `key` is NULL outside an object.
#ifndef RUNTIME_TILERUN_JSON_H
#define RUNTIME_TILERUN_JSON_H

#include <stdbool.h>

typedef struct {
  bool needs_comma;
} Json;

void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);
void json_text(Json *json, const char *key, const char *text);  // NULL is null
void json_number(Json *json, const char *key, double number);   // and so is what is not finite

#endif
