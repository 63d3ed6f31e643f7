// Parameters and sizes, of kernels and of functions.
#include "lang/check/checker.h"

bool is_tensor_parameter(const Syntax *parameter) {
  const Syntax *type = parameter->type;
  return type->kind == SYNTAX_TYPE && (parameter->modifiers || type->items.count);
}

Symbols declare_parameters(Checker *checker, const Syntax *definition) {
  Symbols parameters = {0};
  if (definition->items.count > MAX_PARAMETERS) {
    fail(checker, definition->name->span, "'%s' has more than %d parameters",
         definition->name->text, MAX_PARAMETERS);
    return parameters;
  }
  for (int i = 0; i < definition->items.count; i++) {
    const Syntax *syntax = definition->items.items[i];
    bool is_tensor = is_tensor_parameter(syntax);
    Symbol *parameter = declare(checker, syntax->name, is_tensor ? SYMBOL_TENSOR : SYMBOL_SCALAR);
    parameter->syntax = syntax;
    parameter->writable = syntax->modifiers != 0;
    parameter->rank = is_tensor ? syntax->type->items.count : 0;
    APPEND(checker->arena, parameters, parameter);
  }
  return parameters;
}

typedef struct {
  Checker *checker;
  const NameTable *defined_later;
  const Syntax *not_a_value;  // the name of the call or field in hand
  Symbols sizes;
} SizeSearch;

static void declare_if_size(const Syntax *syntax, void *state) {
  SizeSearch *search = state;
  Checker *checker = search->checker;
  if (syntax->name) search->not_a_value = syntax->name;
  if (syntax->kind != SYNTAX_NAME || syntax == search->not_a_value) return;
  if (find_name(&checker->locals, syntax->text) || type_named(syntax->text) ||
      find_name(search->defined_later, syntax->text)) {
    return;
  }
  // The library's signatures mean the same whatever the user's constants are called.
  if (find_symbol(checker, syntax->text) && !syntax->span.source->from_library) return;
  if (search->sizes.count == MAX_SIZES) {
    fail(checker, syntax->span, "a signature may have at most %d sizes", MAX_SIZES);
  }
  APPEND(checker->arena, search->sizes, declare(checker, syntax, SYMBOL_SIZE));
}

Symbols declare_sizes(Checker *checker, const Symbols *parameters, const NameTable *defined_later) {
  SizeSearch search = {.checker = checker, .defined_later = defined_later};
  for (int i = 0; i < parameters->count; i++) {
    const Symbol *parameter = parameters->items[i];
    for (int axis = 0; axis < parameter->rank; axis++) {
      walk_syntax(parameter->syntax->type->items.items[axis], declare_if_size, &search);
    }
  }
  return search.sizes;
}

static ValueType check_parameter_type(Checker *checker, const Symbol *parameter) {
  const Syntax *syntax = parameter->syntax, *type = syntax->type;
  if (syntax->value && (checker->function || parameter->kind == SYMBOL_TENSOR)) {
    fail(checker, syntax->value->span, "only a kernel's scalar parameter can have a default");
  } else if (checker->function && (type->modifiers & MODIFIER_OPTIONAL)) {
    fail(checker, type->span, "only a kernel's tensor can be 'optional'");
  } else if (parameter->rank > MAX_RANK) {
    fail(checker, type->span, "a tensor may have at most %d axes", MAX_RANK);
  } else if (parameter->kind == SYMBOL_TENSOR) {
    Type element = check_element_type(checker, type->name);
    if (element) return scalar_type(element);
  } else if (type->kind == SYNTAX_GROUP && (checker->kernel || parameter->writable)) {
    fail(checker, type->span, "a tuple can only be passed to a function, and by value");
  } else {
    return check_value_type(checker, type);
  }
  return NO_VALUE;
}

void check_parameter_types(Checker *checker, const Symbols *parameters) {
  for (int i = 0; i < parameters->count; i++) {
    Symbol *parameter = parameters->items[i];
    parameter->type = check_parameter_type(checker, parameter);
    if (!parameter->type.count) parameter->kind = SYMBOL_INVALID;
  }
}

// What memory holds, or a loop computes, is not known when the shapes are compared.
static const Term *find_memory_use(const Term *term) {
  if (term->kind == TERM_PLACE || term->kind == TERM_REDUCTION) return term;
  const Term *found = NULL;
  for (int i = 0; i < term->operands.count && !found; i++)
    found = find_memory_use(operand_of(term, i));
  return found;
}

static const Term *check_extent(Checker *checker, const Syntax *syntax) {
  const Term *extent = check_index(checker, syntax, "an extent");
  if (!extent) return NULL;
  const Term *use = find_memory_use(extent), *known = try_constant(checker, extent);
  if (use) return fail(checker, use->span, "an extent may use only sizes, scalars and constants");
  if (known && known->constant.integer < 0)
    return fail(checker, syntax->span, "this extent is negative");
  return extent;
}

void check_extents(Checker *checker, const Symbols *parameters) {
  for (int i = 0; i < parameters->count; i++) {
    Symbol *parameter = parameters->items[i];
    for (int axis = 0; parameter->kind == SYMBOL_TENSOR && axis < parameter->rank; axis++) {
      const Term *extent = check_extent(checker, parameter->syntax->type->items.items[axis]);
      APPEND(checker->arena, parameter->extents, extent);
    }
  }
}
