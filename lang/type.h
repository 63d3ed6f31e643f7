// The scalar types of Tile. Narrow ones exist in memory only, and widen when they are read.
#ifndef LANG_TYPE_H
#define LANG_TYPE_H

#include <stdbool.h>

typedef enum { CLASS_NONE, CLASS_BOOL, CLASS_SIGNED, CLASS_UNSIGNED, CLASS_FLOAT } TypeClass;

// clang-format off
#define TYPES(X) /* spelling, class, bytes, as a value */  \
  X(TYPE_VOID,   "void",   CLASS_NONE,     0, TYPE_VOID)   \
  X(TYPE_BOOL,   "bool",   CLASS_BOOL,     1, TYPE_BOOL)   \
  X(TYPE_I32,    "i32",    CLASS_SIGNED,   4, TYPE_I32)    \
  X(TYPE_U32,    "u32",    CLASS_UNSIGNED, 4, TYPE_U32)    \
  X(TYPE_I64,    "i64",    CLASS_SIGNED,   8, TYPE_I64)    \
  X(TYPE_U64,    "u64",    CLASS_UNSIGNED, 8, TYPE_U64)    \
  X(TYPE_F32,    "f32",    CLASS_FLOAT,    4, TYPE_F32)    \
  X(TYPE_F64,    "f64",    CLASS_FLOAT,    8, TYPE_F64)    \
  X(TYPE_I8,     "i8",     CLASS_SIGNED,   1, TYPE_I32)    \
  X(TYPE_U8,     "u8",     CLASS_UNSIGNED, 1, TYPE_I32)    \
  X(TYPE_I16,    "i16",    CLASS_SIGNED,   2, TYPE_I32)    \
  X(TYPE_U16,    "u16",    CLASS_UNSIGNED, 2, TYPE_I32)    \
  X(TYPE_F16,    "f16",    CLASS_FLOAT,    2, TYPE_F32)    \
  X(TYPE_BF16,   "bf16",   CLASS_FLOAT,    2, TYPE_F32)    \
  X(TYPE_F8E4M3, "f8e4m3", CLASS_FLOAT,    1, TYPE_F32)    \
  X(TYPE_F8E5M2, "f8e5m2", CLASS_FLOAT,    1, TYPE_F32)    \
  X(TYPE_TF32,   "tf32",   CLASS_FLOAT,    4, TYPE_F32)  /* a cast only, never an element */
// clang-format on

#define AS_ENUMERATOR(name, ...) name,
typedef enum { TYPES(AS_ENUMERATOR) TYPE_COUNT } Type;

const char *type_name(Type type);
Type type_named(const char *name);  // TYPE_VOID if there is none
int type_bytes(Type type);
Type value_type(Type element);  // what reading it gives
bool is_narrow(Type type);
bool is_float(Type type);
bool is_integer(Type type);  // not `bool`
bool is_signed(Type type);   // a signed integer

#endif
