// Whatever looks like a call: casts, built-ins, the user's functions and `spawn`.
#include "lang/check/checker.h"

bool has_arguments(Checker *checker, const Syntax *call, int count) {
  if (call->items.count == count) return true;
  const char *name = call->name->text;
  bool reduces = call->items.count == 1 && reducer_named(name) != REDUCER_FUNCTION;
  fail(checker, call->span, "'%s' takes %d argument%s, but is given %d%s", name, count,
       count == 1 ? "" : "s", call->items.count,
       reduces ? "; a reduction is written with 'for', as in max(x[i] for i in N)" : "");
  return false;
}

static const Term *check_cast(Checker *checker, const Syntax *call, Type type) {
  if (!has_arguments(checker, call, 1)) return NULL;
  const Term *value = check_scalar(checker, call->items.items[0]);
  if (!value) return NULL;
  Term *cast = new_term(checker, TERM_CONVERT, call->span, scalar_type(value_type(type)));
  cast->target = scalar_type(type);
  if (!value->is_literal) return with_operand(checker, cast, value);
  // The cast stays, since `tf32` and `bf16` also say where a product may be computed.
  return with_operand(checker, cast, convert_term(checker, value, type));
}

static const Term *check_bitcast(Checker *checker, const Syntax *call) {
  if (!has_arguments(checker, call, 2)) return NULL;
  const Syntax *name = call->items.items[0];
  if (name->kind != SYNTAX_NAME) return fail(checker, name->span, "expected a type");
  Type type = check_element_type(checker, name);
  const Term *value = check_scalar(checker, call->items.items[1]);
  if (!type || !value) return NULL;
  if (is_narrow(type) || type == TYPE_BOOL) {
    return fail(checker, name->span, "'bitcast' gives a value of 32 or 64 bits, and not %s",
                type_name(type));
  }
  if (value->is_literal && scalar_of(value) != TYPE_BOOL) {
    static const Type sized[2][2] = {{TYPE_U32, TYPE_U64}, {TYPE_F32, TYPE_F64}};
    value = convert_term(checker, value, sized[is_float(scalar_of(value))][type_bytes(type) == 8]);
  }
  if (type_bytes(scalar_of(value)) != type_bytes(type)) {
    return fail(checker, call->span, "'bitcast' needs types of one size, but %s and %s differ",
                type_name(scalar_of(value)), type_name(type));
  }
  return with_operand(checker, new_term(checker, TERM_BITCAST, call->span, scalar_type(type)),
                      value);
}

static const Term *check_indexed_scalar(Checker *checker, const Syntax *call) {
  const Term *place = check_element(checker, call->items.items[0]);
  if (!place || (place->operands.count && place->type.count == 1)) return place;
  return fail(checker, place->span, "'%s' takes an element that is one value, such as x[i - 1]",
              call->name->text);
}

static const Term *check_pad(Checker *checker, const Syntax *call) {
  if (!has_arguments(checker, call, 2)) return NULL;
  const Term *place = check_indexed_scalar(checker, call);
  const Term *fill = check_scalar(checker, call->items.items[1]);
  if (!place || !fill) return NULL;
  const Term *pair[] = {new_term(checker, TERM_LOAD, place->span, read_type(checker, place->type)),
                        fill};
  Type type = common_type(checker, call->span, pair, 2);
  if (!type) return NULL;
  Term *pad =
      with_operand(checker, new_term(checker, TERM_PAD, call->span, scalar_type(type)), place);
  return with_operand(checker, pad, convert_term(checker, fill, type));
}

static const Term *check_edge(Checker *checker, const Syntax *call) {
  const Term *place = has_arguments(checker, call, 1) ? check_indexed_scalar(checker, call) : NULL;
  if (!place) return NULL;
  Term *edge = new_term(checker, TERM_EDGE, call->span, read_type(checker, place->type));
  return with_operand(checker, edge, place);
}

static const Term *check_present(Checker *checker, const Syntax *call) {
  const Term *place =
      has_arguments(checker, call, 1) ? check_place(checker, call->items.items[0]) : NULL;
  if (!place) return NULL;
  const Symbol *tensor = place->symbol;
  if (tensor->kind != SYMBOL_TENSOR || !(tensor->syntax->type->modifiers & MODIFIER_OPTIONAL) ||
      place->operands.count) {
    return fail(checker, place->span, "'present' takes the name of an 'optional' tensor");
  }
  Term *literal = literal_term(checker, call->span, bool_constant(!tensor->absent));
  literal->varies = true;
  return literal;
}

static const Term *check_print(Checker *checker, const Syntax *call) {
  if (call->items.count > MAX_PARAMETERS) {
    return fail(checker, call->span, "'print' takes at most %d arguments", MAX_PARAMETERS);
  }
  Term *print = new_term(checker, TERM_PRINT, call->span, NO_VALUE);
  for (int i = 0; i < call->items.count; i++) {
    const Syntax *argument = call->items.items[i];
    if (argument->kind == SYNTAX_STRING) {
      Term *string = new_term(checker, TERM_STRING, argument->span, NO_VALUE);
      string->text = argument->text;
      print = with_operand(checker, print, string);
    } else {
      print = with_operand(checker, print, settle(checker, check_value(checker, argument)));
    }
  }
  return print;
}

static const Term *check_assert(Checker *checker, const Syntax *call) {
  if (call->items.count != 1 && !has_arguments(checker, call, 2)) return NULL;
  const Syntax *condition = call->items.items[0],
               *message = call->items.items[call->items.count - 1];
  if (message != condition && message->kind != SYNTAX_STRING) {
    return fail(checker, message->span, "the message of 'assert' must be a string");
  }
  Term *assertion = new_term(checker, TERM_ASSERT, call->span, NO_VALUE);
  assertion->text =
      message == condition ? span_text(checker->arena, condition->span) : message->text;
  return with_operand(checker, assertion, check_condition(checker, condition));
}

static const char *const atomic_names[] = {
    [ATOMIC_ADD] = "atomic_add",   [ATOMIC_MIN] = "atomic_min",
    [ATOMIC_MAX] = "atomic_max",   [ATOMIC_EXCHANGE] = "atomic_exchange",
    [ATOMIC_LOAD] = "atomic_load", [ATOMIC_STORE] = "atomic_store",
    [ATOMIC_CAS] = "atomic_cas"};

static const Term *check_atomic(Checker *checker, const Syntax *call) {
  AtomicKind kind = ATOMIC_ADD;
  while (kind < ATOMIC_CAS && !same_name(call->name->text, atomic_names[kind])) kind++;
  if (!has_arguments(checker, call, kind == ATOMIC_CAS ? 3 : kind == ATOMIC_LOAD ? 1 : 2))
    return NULL;
  const Term *place = check_element(checker, call->items.items[0]);
  if (!place || !require_writable(checker, place)) return NULL;
  if (place->symbol->in_loop) {
    return fail(checker, place->span,
                "atomics work on tensors and top-level arrays, but '%s' is defined inside a loop",
                place->symbol->name);
  }
  if (place->type.count > 1 || scalar_of(place) == TYPE_BOOL) {
    return fail(checker, place->span, "atomics work on integers and floats, but this is %s",
                type_words(checker, place->type));
  }
  ValueType type = read_type(checker, place->type);
  ValueType given = kind == ATOMIC_STORE ? NO_VALUE : type;
  Term *atomic = with_operand(checker, new_term(checker, TERM_ATOMIC, call->span, given), place);
  atomic->atomic = kind;
  atomic->has_effects = true;
  for (int i = 1; i < call->items.count; i++) {
    const Term *value = check_scalar(checker, call->items.items[i]);
    atomic = with_operand(checker, atomic, assign_as(checker, value, type));
  }
  return atomic;
}

static const Term *refuse_range(Checker *checker, const Syntax *call) {
  return fail(checker, call->span, "'%s' gives a range, which belongs after 'in'",
              call->name->text);
}

static const struct {
  const char *name;
  const Term *(*check)(Checker *checker, const Syntax *call);
  bool gives_way;  // to a function of the program's: programs had the name before the language
} builtins[] = {
    {"bitcast", check_bitcast, false},
    {"pad", check_pad, false},
    {"edge", check_edge, false},
    {"present", check_present, false},
    {"print", check_print, false},
    {"assert", check_assert, false},
    {"atomic_add", check_atomic, false},
    {"atomic_min", check_atomic, false},
    {"atomic_max", check_atomic, false},
    {"atomic_cas", check_atomic, false},
    {"atomic_exchange", check_atomic, false},
    {"atomic_load", check_atomic, true},
    {"atomic_store", check_atomic, true},
    {"tiles", refuse_range, false},
    {"reverse", refuse_range, false},
};

static int builtin_named(const char *name) {
  for (int i = 0; i < COUNT_OF(builtins); i++) {
    if (same_name(name, builtins[i].name)) return i;
  }
  return -1;
}

bool is_builtin_name(const char *name) {
  int builtin = builtin_named(name);
  return (builtin >= 0 && !builtins[builtin].gives_way) || operator_named(name) ||
         type_named(name) || reducer_named(name) != REDUCER_FUNCTION;
}

static void *report_unknown_function(Checker *checker, const Syntax *name) {
  const Symbol *symbol = find_symbol(checker, name->text);
  if (symbol && symbol->kind == SYMBOL_INVALID) return NULL;
  if (symbol && symbol->rank) {
    return fail(checker, name->span, "'%s' is %s; index it with brackets, as in %s[i]", name->text,
                symbol_words(symbol), name->text);
  }
  if (find_name(&checker->globals->kernels, name->text)) {
    return fail(checker, name->span, "'%s' is a kernel; launch it with 'spawn'", name->text);
  }
  Suggestion suggestion = {.wanted = name->text};
  if (!too_many_errors(checker->diagnostics))
    consider_table(&suggestion, &checker->globals->functions);
  for (int op = FIRST_NAMED_OPERATOR; op < OPERATOR_COUNT; op++) {
    consider_name(&suggestion, operators[op].spelling);
  }
  for (int i = 0; i < COUNT_OF(builtins); i++) consider_name(&suggestion, builtins[i].name);
  return fail(checker, name->span, "unknown function '%s'%s", name->text,
              suggestion_text(checker->arena, &suggestion));
}

Function *use_function(Checker *checker, const Syntax *name) {
  Function *function = find_name(&checker->globals->functions, name->text);
  if (!function) return report_unknown_function(checker, name);
  if (function->signature == SIGNATURE_UNCHECKED) {
    return fail(checker, name->span, "'%s' cannot be called at compile time; only built-ins can",
                name->text);
  }
  if (function->signature == SIGNATURE_INVALID) return NULL;
  if (checker->function) {
    APPEND(checker->arena, checker->function->callees, (Callee){function, name->span});
  } else if (checker->term_count <= MAX_KERNEL_TERMS) {
    checker->term_count += function->term_count;
  }
  return function;
}

// `type` is TYPE_VOID where the launch decides it. With `widens`, narrow elements that are read as
// that type will do too.
static const Term *check_reference(Checker *checker, const Syntax *argument,
                                   const Syntax *parameter, Type type, bool widens) {
  const Term *place = check_place(checker, argument);
  if (!place || (parameter->modifiers && !require_writable(checker, place))) return NULL;
  const char *name = parameter->name->text;
  int rank = place->symbol->rank - place->operands.count;
  if (!is_memory(place->symbol)) {
    fail(checker, place->span, "parameter '%s' takes a tensor or an array, but '%s' is %s", name,
         place->symbol->name, symbol_words(place->symbol));
  } else if (rank != parameter->type->items.count) {
    fail(checker, place->span, "parameter '%s' has rank %d, but this has rank %d", name,
         parameter->type->items.count, rank);
  } else if (type && !same_type(place->type, scalar_type(type)) &&
             !(widens && same_type(read_type(checker, place->type), scalar_type(type)))) {
    fail(checker, place->span, "parameter '%s' has elements of %s, but this has %s", name,
         type_name(type), type_words(checker, place->type));
  } else {
    return place;
  }
  report_note(checker->diagnostics, parameter->span, "the parameter is declared here");
  return NULL;
}

static const Term *check_function_call(Checker *checker, const Syntax *syntax) {
  const Function *function = use_function(checker, syntax->name);
  if (!function || !has_arguments(checker, syntax, function->parameters.count)) return NULL;
  Term *call = new_term(checker, TERM_CALL, syntax->span, function->result);
  call->function = function;
  for (int i = 0; i < syntax->items.count; i++) {
    const Symbol *parameter = function->parameters.items[i];
    const Syntax *given = syntax->items.items[i];
    const Term *argument = is_memory(parameter)
                               ? check_reference(checker, given, parameter->syntax,
                                                 parameter->type.parts[0], !parameter->writable)
                               : assign_as(checker, check_value(checker, given), parameter->type);
    call = with_operand(checker, call, argument);
    if (call) call->has_effects |= parameter->writable;
  }
  return call;
}

const Term *check_call(Checker *checker, const Syntax *call) {
  const char *name = call->name->text;
  Operator op = operator_named(name);
  if (op) {
    if (!has_arguments(checker, call, operators[op].operands)) return NULL;
    return check_operator(checker, call->span, op, &call->items);
  }
  Type type = find_type(checker, name);
  if (type) return check_cast(checker, call, type);
  int builtin = builtin_named(name);
  if (builtin >= 0 &&
      !(builtins[builtin].gives_way && find_name(&checker->globals->functions, name)))
    return builtins[builtin].check(checker, call);
  if (reducer_named(name) == REDUCER_FUNCTION) return check_function_call(checker, call);
  return fail(checker, call->span, "'%s' is a reduction, and is written %s(x[i] for i in N)", name,
              name);
}

static const Term *check_spawn_argument(Checker *checker, const Syntax *argument,
                                        const Syntax *kernel, const Syntax *parameter) {
  const Syntax *written = without_parentheses(parameter->type);
  if (written->kind != SYNTAX_TYPE)
    return fail(checker, written->span, "a kernel cannot take a tuple");
  // Another kernel's type `case` takes whichever type it is given.
  const char *name = written->name->text;
  Type type = kernel == checker->kernel ? find_type(checker, name) : type_named(name);
  if (!is_tensor_parameter(parameter)) {
    const Term *value = check_scalar(checker, argument);
    return type ? assign_as(checker, value, scalar_type(value_type(type))) : settle(checker, value);
  }
  const Term *place = check_reference(checker, argument, parameter, type, false);
  if (!place || (place->symbol->kind == SYMBOL_TENSOR && !place->operands.count)) return place;
  return fail(checker, place->span, "'spawn' passes only whole tensors of the parent kernel");
}

const Term *check_spawn(Checker *checker, const Syntax *spawn) {
  if (!checker->kernel) return fail(checker, spawn->span, "only a kernel can 'spawn'");
  const Syntax *kernel = find_name(&checker->globals->kernels, spawn->name->text);
  if (!kernel) {
    Suggestion suggestion = {.wanted = spawn->name->text};
    if (!too_many_errors(checker->diagnostics))
      consider_table(&suggestion, &checker->globals->kernels);
    return fail(checker, spawn->name->span, "unknown kernel '%s'%s", spawn->name->text,
                suggestion_text(checker->arena, &suggestion));
  }
  if (!has_arguments(checker, spawn, kernel->items.count)) return NULL;
  Term *term = new_term(checker, TERM_SPAWN, spawn->span, NO_VALUE);
  term->text = kernel->name->text;
  for (int i = 0; i < spawn->items.count; i++) {
    const Syntax *argument = spawn->items.items[i], *parameter = kernel->items.items[i];
    term = with_operand(checker, term, check_spawn_argument(checker, argument, kernel, parameter));
  }
  return term;
}
