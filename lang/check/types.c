// Types as the user writes them, and as messages show them.
#include "lang/check/checker.h"

ValueType scalar_type(Type type) {
  static const Type all[] = {TYPES(AS_ENUMERATOR)};
  return (ValueType){1, &all[type]};
}

ValueType read_type(Checker *checker, ValueType stored) {
  Type *parts = NEW_ARRAY(checker->arena, Type, stored.count);
  for (int i = 0; i < stored.count; i++) parts[i] = value_type(stored.parts[i]);
  return (ValueType){stored.count, parts};
}

bool same_type(ValueType type, ValueType other) {
  if (type.count != other.count) return false;
  return !type.count || !memcmp(type.parts, other.parts, sizeof(Type) * (size_t)type.count);
}

const char *type_words(Checker *checker, ValueType type) {
  if (type.count == 1) return type_name(type.parts[0]);
  Text text = {.arena = checker->arena};
  for (int i = 0; i < type.count; i++) {
    text_format(&text, "%s%s", i ? ", " : "", type_name(type.parts[i]));
  }
  return arena_format(checker->arena, "(%s)", text_string(&text));
}

Type find_type(const Checker *checker, const char *name) {
  // A variable never hides a type.
  for (const Symbol *symbol = find_name(&checker->locals, name); symbol;
       symbol = symbol->shadowed) {
    if (symbol->kind == SYMBOL_TYPE) return symbol->type.parts[0];
  }
  return type_named(name);
}

static const char *type_meant(const char *name) {
  static const char *const spellings[][2] = {
      {"float", "f32"},     {"float32", "f32"}, {"fp32", "f32"},    {"double", "f64"},
      {"float64", "f64"},   {"half", "f16"},    {"float16", "f16"}, {"fp16", "f16"},
      {"bfloat16", "bf16"}, {"int", "i32"},     {"int32", "i32"},   {"long", "i64"},
      {"int64", "i64"},     {"uint8", "u8"},    {"int8", "i8"},     {"uint32", "u32"},
  };
  for (int i = 0; i < COUNT_OF(spellings); i++) {
    if (same_name(name, spellings[i][0])) return spellings[i][1];
  }
  Suggestion suggestion = {.wanted = name};
  for (Type type = TYPE_BOOL; type < TYPE_TF32; type++) consider_name(&suggestion, type_name(type));
  return suggestion.best;
}

Type check_element_type(Checker *checker, const Syntax *name) {
  Type type = find_type(checker, name->text);
  const Symbol *symbol = find_symbol(checker, name->text);
  if (type == TYPE_TF32) {
    fail(checker, name->span, "tf32 is only a cast, as in tf32(x); use f32 here");
    return TYPE_VOID;
  }
  if (!type && !(symbol && symbol->kind == SYMBOL_INVALID)) {
    Suggestion suggestion = {.best = type_meant(name->text)};
    fail(checker, name->span, "unknown type '%s'%s", name->text,
         suggestion_text(checker->arena, &suggestion));
  }
  return type;
}

static Type check_scalar_type(Checker *checker, const Syntax *syntax) {
  syntax = without_parentheses(syntax);
  if (syntax->kind == SYNTAX_GROUP) {
    fail(checker, syntax->span, "a tuple cannot hold a tuple");
  } else if (syntax->items.count) {
    fail(checker, syntax->span,
         "only a parameter has extents in its type; an array is written 'let a[i in N] = ...'");
  } else if (syntax->modifiers) {
    fail(checker, syntax->span, "only a tensor parameter can be 'strided' or 'optional'");
  } else {
    Type type = check_element_type(checker, syntax->name);
    if (!is_narrow(type)) return type;
    fail(checker, syntax->span, "%s exists in tensors only; use %s here", type_name(type),
         type_name(value_type(type)));
  }
  return TYPE_VOID;
}

ValueType check_value_type(Checker *checker, const Syntax *syntax) {
  syntax = without_parentheses(syntax);
  int count = part_count(syntax);
  if (count > MAX_TUPLE) {
    fail(checker, syntax->span, "a tuple may have at most %d parts", MAX_TUPLE);
    return NO_VALUE;
  }
  Type *parts = NEW_ARRAY(checker->arena, Type, count);
  for (int i = 0; i < count; i++) {
    parts[i] = check_scalar_type(checker, part_of(syntax, i));
    if (!parts[i]) return NO_VALUE;
  }
  return (ValueType){count, parts};
}
