#include "runtime/tilerun/json.h"

#include <math.h>
#include <stdio.h>

// How many bytes make the character at `text`; 0 if they are not UTF-8 (RFC 3629, section 4).
static int character_bytes(const unsigned char *text) {
  unsigned char lead = *text;
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  int bytes = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  for (int i = 1; i < bytes; i++) {
    if ((text[i] & 0xC0) != 0x80) return 0;
  }
  bool is_overlong = (lead == 0xE0 && text[1] < 0xA0) || (lead == 0xF0 && text[1] < 0x90);
  bool is_no_character = (lead == 0xED && text[1] > 0x9F) || (lead == 0xF4 && text[1] > 0x8F);
  return is_overlong || is_no_character ? 0 : bytes;
}

static void print_string(const char *text) {
  putchar('"');
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    int bytes = character_bytes(at);
    if (!bytes || *at < ' ' || *at == '"' || *at == '\\') {
      printf("\\u%04x", bytes ? *at : 0xFFFD);
      at++;
    } else {
      fwrite(at, 1, (size_t)bytes, stdout);
      at += bytes;
    }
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
