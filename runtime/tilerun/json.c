#include "runtime/tilerun/json.h"

#include <math.h>
#include <stdio.h>

static void print_string(const char *text) {
  putchar('"');
  for (; *text; text++) {
    bool needs_escape = (unsigned char)*text < ' ' || *text == '"' || *text == '\\';
    printf(needs_escape ? "\\u%04x" : "%c", *text);
  }
  putchar('"');
}

static void begin_value(Json *json, const char *key) {
  if (json->needs_comma) fputs(", ", stdout);
  json->needs_comma = true;
  if (!key) return;
  print_string(key);
  fputs(": ", stdout);
}

void json_open(Json *json, const char *key, char bracket) {
  begin_value(json, key);
  putchar(bracket);
  json->needs_comma = false;
}

void json_close(Json *json, char bracket) {
  putchar(bracket);
  json->needs_comma = true;
}

void json_text(Json *json, const char *key, const char *text) {
  begin_value(json, key);
  if (text) {
    print_string(text);
  } else {
    fputs("null", stdout);
  }
}

void json_number(Json *json, const char *key, double number) {
  begin_value(json, key);
  if (isfinite(number)) {
    printf(number == round(number) ? "%.0f" : fabs(number) >= 1 ? "%.3f" : "%.4g", number);
  } else {
    fputs("null", stdout);
  }
}
