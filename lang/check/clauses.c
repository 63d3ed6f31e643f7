// A kernel's signature and clauses, in one configuration. They depend on each other in this order:
// type cases, parameters and sizes, the other clauses as written, and then extents and defaults.
#include "lang/check/checker.h"

enum { MAX_WARPS = 32, MAX_CLUSTER = 16 };

static void add_clause(Configuration *configuration, ClauseKind kind, const Term *term) {
  if (term)
    APPEND(configuration->checker.arena, configuration->kernel->clauses, (Clause){kind, term});
}

static void check_constant_clause(Checker *checker, const Syntax *clause) {
  Symbol value = {0};
  define_constant(checker, &value, clause);
  Symbol *symbol = declare(checker, clause->name, value.kind);
  symbol->type = value.type;
  symbol->rank = value.rank;
  symbol->known = value.known;
}

static void check_where(Configuration *configuration, const Syntax *clause) {
  const Term *condition = check_condition(&configuration->checker, clause->value);
  const Term *known = condition ? try_constant(&configuration->checker, condition) : NULL;
  configuration->dropped = known && !known->constant.integer;
  add_clause(configuration, CLAUSE_WHERE, condition);
}

static Symbol *check_aliased(Checker *checker, const Syntax *name) {
  Symbol *symbol = use_symbol(checker, name);
  if (!symbol || symbol->kind == SYMBOL_TENSOR) return symbol;
  return fail(checker, name->span, "'alias' joins tensors, but '%s' is %s", name->text,
              symbol_words(symbol));
}

static void check_alias(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  Symbol *tensor = check_aliased(checker, clause->name),
         *other = check_aliased(checker, clause->value);
  if (!tensor || !other) return;
  if (tensor == other || tensor->rank != other->rank || !same_type(tensor->type, other->type)) {
    fail(checker, clause->span, "'alias' joins two tensors of one type and rank");
    return;
  }
  if (!tensor->alias_group) tensor->alias_group = tensor->slot + 1;
  if (!other->alias_group) other->alias_group = other->slot + 1;
  int absorbed = other->alias_group;
  for (int i = 0; i < configuration->kernel->parameters.count; i++) {
    Symbol *parameter = configuration->kernel->parameters.items[i];
    if (parameter->alias_group == absorbed) parameter->alias_group = tensor->alias_group;
  }
}

static void check_key(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  configuration->kernel->has_key = true;
  for (int i = 0; i < clause->items.count; i++) {
    add_clause(configuration, CLAUSE_KEY,
               settle(checker, check_scalar(checker, clause->items.items[i])));
  }
}

static void check_math(Configuration *configuration, const Syntax *clause) {
  CheckedKernel *kernel = configuration->kernel;
  if (kernel->fast_math || kernel->strict_math) {
    fail(&configuration->checker, clause->span, "a kernel has only one 'math' clause");
    return;
  }
  kernel->fast_math = same_name(clause->name->text, "fast");
  kernel->strict_math = same_name(clause->name->text, "strict");
  if (kernel->fast_math || kernel->strict_math) return;
  fail(&configuration->checker, clause->name->span, "'math' is 'fast' or 'strict'");
}

static void check_clause(Configuration *configuration, const Syntax *clause) {
  Checker *checker = &configuration->checker;
  switch (clause->kind) {
    case SYNTAX_CONST: check_constant_clause(checker, clause); break;
    case SYNTAX_LET: add_clause(configuration, CLAUSE_LET, check_statement(checker, clause)); break;
    case SYNTAX_TUNE: check_tune(configuration, clause); break;
    case SYNTAX_PICK: check_pick(configuration, clause); break;
    case SYNTAX_WHERE: check_where(configuration, clause); break;
    case SYNTAX_ALIAS: check_alias(configuration, clause); break;
    case SYNTAX_KEY: check_key(configuration, clause); break;
    case SYNTAX_MATH: check_math(configuration, clause); break;
    case SYNTAX_REQUIRE:
      add_clause(configuration, CLAUSE_REQUIRE, check_condition(checker, clause->value));
      break;
    default:
      if (!is_type_case(clause)) check_value_case(configuration, clause);
  }
}

static void check_parameters(Configuration *configuration) {
  Checker *checker = &configuration->checker;
  CheckedKernel *kernel = configuration->kernel;
  kernel->parameters = declare_parameters(checker, kernel->syntax);
  NameTable defined_later = {0};
  for (int i = 0; i < kernel->syntax->extras.count; i++) {
    const Syntax *clause = kernel->syntax->extras.items[i];
    if (is_type_case(clause)) check_type_case(configuration, clause);
    bool defines = clause->kind == SYNTAX_CONST || clause->kind == SYNTAX_LET ||
                   clause->kind == SYNTAX_TUNE || clause->kind == SYNTAX_PICK;
    for (int j = 0; defines && j < part_count(clause->name); j++) {
      bind_name(checker->arena, &defined_later, part_of(clause->name, j)->text, checker);
    }
  }
  kernel->sizes = declare_sizes(checker, &kernel->parameters, &defined_later);
  check_parameter_types(checker, &kernel->parameters);
  for (int i = 0; i < kernel->parameters.count; i++) {
    Symbol *parameter = kernel->parameters.items[i];
    if (parameter->syntax->type->modifiers & MODIFIER_OPTIONAL) {
      parameter->absent = choose(configuration, CHOICE_CASE, 2);
    }
  }
}

static const Term *check_default(Checker *checker, const Symbol *parameter) {
  if (parameter->kind != SYMBOL_SCALAR || !parameter->syntax->value) return NULL;
  const Term *value = check_scalar(checker, parameter->syntax->value);
  return require_constant(checker, assign_as(checker, value, parameter->type), "a default");
}

// A name that the compiler reads, which `-D` may set even where nothing declares it. It is one
// below `least` if it has no value.
static int check_launch_setting(Checker *checker, const char *name, int least, int largest) {
  const Symbol *symbol = find_symbol(checker, name);
  const Syntax *pin = find_name(&checker->globals->pins, name);
  const Term *value = pin ? check_literal(checker, pin, "a -D value") : NULL;
  if (symbol && symbol->kind == SYMBOL_CONSTANT) value = symbol->known;
  if (!value) return least - 1;
  if (value->is_literal && value->constant.kind == CONSTANT_INTEGER &&
      value->constant.integer >= least && value->constant.integer <= largest) {
    return (int)value->constant.integer;
  }
  fail(checker, value->span, "'%s' must be an integer from %d to %d", name, least, largest);
  return least - 1;
}

void check_kernel_head(Configuration *configuration) {
  Checker *checker = &configuration->checker;
  CheckedKernel *kernel = configuration->kernel;
  check_parameters(configuration);
  for (int i = 0; i < kernel->syntax->extras.count; i++) {
    check_clause(configuration, kernel->syntax->extras.items[i]);
    if (configuration->dropped) return;
  }
  check_extents(checker, &kernel->parameters);
  for (int i = 0; i < kernel->parameters.count; i++) {
    APPEND(checker->arena, kernel->defaults, check_default(checker, kernel->parameters.items[i]));
  }
  kernel->warps = check_launch_setting(checker, "warps", 1, MAX_WARPS);
  kernel->cluster = check_launch_setting(checker, "cluster", 1, MAX_CLUSTER);
  kernel->schedule = check_launch_setting(checker, "schedule", 0, SCHEDULES - 1);
}
