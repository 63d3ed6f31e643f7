#include "lang/type.h"

#include <string.h>

#define AS_ROW(name, ...) {__VA_ARGS__},
static const struct {
  const char *name;
  TypeClass class;
  int bytes;
  Type value;
} types[] = {TYPES(AS_ROW)};

const char *type_name(Type type) { return types[type].name; }
int type_bytes(Type type) { return types[type].bytes; }
Type value_type(Type element) { return types[element].value; }
bool is_narrow(Type type) { return types[type].value != type; }
bool is_float(Type type) { return types[type].class == CLASS_FLOAT; }
bool is_signed(Type type) { return types[type].class == CLASS_SIGNED; }
bool is_integer(Type type) { return is_signed(type) || types[type].class == CLASS_UNSIGNED; }

Type type_named(const char *name) {
  for (Type type = TYPE_BOOL; type < TYPE_COUNT; type++) {
    if (strcmp(name, types[type].name) == 0) return type;
  }
  return TYPE_VOID;
}
