// A configuration's signature and clauses: what the launch knows.
#include "compiler/ir/from_syntax.h"
#include "compiler/ir/from_syntax/lowering.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Source *main_source;
  Debugging debugging;
  Kernels *result;
} Module;

static void require_no_statements(Lowering *lowering, const Term *term, bool is_known,
                                  const char *what) {
  Region *body = lowering->kernel->body;
  if (is_known && !body->first) return;
  report_error(
      lowering->diagnostics, term->span,
      "%s must be known at launch: it may use only arithmetic on sizes, scalars and constants",
      what);
  EACH_STATEMENT (statement, body) remove_statement(statement);
}

static Node *lower_launch_value(Lowering *lowering, const Term *term, const char *what) {
  Node *value = lower_scalar(lowering, term);
  require_no_statements(lowering, term, is_launch_value(value), what);
  return value;
}

static Node *bind_input(Lowering *lowering, const Symbol *symbol, int input) {
  Type type = symbol->type.parts[0];
  Range range = symbol->kind == SYMBOL_SIZE ? (Range){0, MAX_SIZE, 0} : type_range(type);
  Node *value = symbol->known ? lower_scalar(lowering, symbol->known)
                              : make_input(lowering->kernel, symbol->name, type, input, range);
  binding_of(lowering, symbol)->parts = only(lowering, value).items;
  return value;
}

static Role role_of(const Symbol *symbol) {
  if (symbol->kind == SYMBOL_SCALAR) return ROLE_SCALAR;
  return !symbol->writable                           ? ROLE_IN
         : symbol->syntax->modifiers == MODIFIER_OUT ? ROLE_OUT
                                                     : ROLE_INOUT;
}

// Gives each parameter's and size's first register, by slot.
static const int *number_inputs(Lowering *lowering, const CheckedKernel *checked) {
  Kernel *kernel = lowering->kernel;
  int *inputs = NEW_ARRAY(lowering->scratch, int, checked->slot_count);
  for (int i = 0; i < checked->parameters.count; i++) {
    const Symbol *symbol = checked->parameters.items[i];
    unsigned modifiers = symbol->syntax->type->modifiers;
    Parameter parameter = {.name = symbol->name,
                           .span = symbol->syntax->span,
                           .role = role_of(symbol),
                           .type = symbol->type.parts[0],
                           .input = kernel->input_count,
                           .rank = symbol->rank,
                           .strided = modifiers & MODIFIER_STRIDED,
                           .optional = modifiers & MODIFIER_OPTIONAL,
                           .absent = symbol->absent,
                           .alias_group = symbol->alias_group};
    inputs[symbol->slot] = parameter.input;
    kernel->input_count += 1 + (parameter.strided ? parameter.rank : 0);
    if (parameter.role == ROLE_SCALAR)
      parameter.value = bind_input(lowering, symbol, parameter.input);
    if (checked->defaults.items[i])
      parameter.default_value = lower_scalar(lowering, checked->defaults.items[i]);
    APPEND(kernel->arena, kernel->parameters, parameter);
  }
  for (int i = 0; i < checked->sizes.count; i++) {
    const Symbol *symbol = checked->sizes.items[i];
    inputs[symbol->slot] = kernel->input_count++;
    bind_input(lowering, symbol, inputs[symbol->slot]);
    APPEND(kernel->arena, kernel->sizes, (Size){symbol->name, inputs[symbol->slot]});
  }
  return inputs;
}

static void record_choices(Kernel *kernel, const CheckedKernel *checked, const int *inputs) {
  for (int i = 0; i < checked->chosen.count; i++) {
    const Chosen *chosen = &checked->chosen.items[i];
    const Symbol *symbol = chosen->symbol;
    Setting setting = {
        .name = symbol->name, .text = arena_format(kernel->arena, "%s", chosen->text), .input = -1};
    if (symbol->kind == SYMBOL_SIZE || symbol->kind == SYMBOL_SCALAR) {
      setting.input = inputs[symbol->slot];
      setting.bits = constant_bits(symbol->known->constant, symbol->type.parts[0]);
    }
    Settings *settings = chosen->kind == CHOICE_CASE ? &kernel->cases : &kernel->settings;
    APPEND(kernel->arena, *settings, setting);
  }
}

static void lower_clause(Lowering *lowering, const Clause *clause) {
  static const char *const words[] = {[CLAUSE_REQUIRE] = "a 'require'",
                                      [CLAUSE_WHERE] = "a 'where'",
                                      [CLAUSE_FITS] = "what a 'pick' fits",
                                      [CLAUSE_KEY] = "a 'key'"};
  Kernel *kernel = lowering->kernel;
  if (clause->kind == CLAUSE_LET) {
    lower_statement(lowering, clause->term);
    require_no_statements(lowering, last_operand(clause->term), true, "a 'let' clause");
    return;
  }
  Node *value = lower_launch_value(lowering, clause->term, words[clause->kind]);
  if (clause->kind == CLAUSE_KEY) {
    APPEND(kernel->arena, kernel->keys, value);
  } else if (clause->kind == CLAUSE_REQUIRE) {
    APPEND(kernel->arena, kernel->requirements, (Requirement){value, clause->term->span});
  } else {
    kernel->allowed = make_and(kernel, kernel->allowed, value);
  }
}

static Node *make_parameter_tensor(Kernel *kernel, const Parameter *parameter) {
  Node *strides[MAX_RANK];
  for (int axis = 0; parameter->strided && axis < parameter->rank; axis++) {
    const char *name = arena_format(kernel->arena, "%s.stride%d", parameter->name, axis);
    strides[axis] = make_input(kernel, name, TYPE_I64, parameter->input + 1 + axis,
                               (Range){-MAX_SIZE, MAX_SIZE, 0});
  }
  Buffer buffer = {.name = parameter->name,
                   .element = parameter->type,
                   .rank = parameter->rank,
                   .space = SPACE_GLOBAL,
                   .read_only = parameter->role == ROLE_IN && !parameter->alias_group,
                   .alias_group = parameter->alias_group};
  Node *address =
      make_input(kernel, parameter->name, TYPE_U64, parameter->input, type_range(TYPE_U64));
  return make_tensor(kernel, new_buffer(kernel, buffer), address, parameter->extents,
                     parameter->strided ? strides : NULL);
}

static void lower_tensor(Lowering *lowering, const Symbol *symbol, Parameter *parameter) {
  Kernel *kernel = lowering->kernel;
  Axis *axes = NEW_ARRAY(lowering->scratch, Axis, symbol->rank);
  for (int axis = 0; axis < symbol->rank; axis++) {
    parameter->extents[axis] =
        lower_launch_value(lowering, symbol->extents.items[axis], "an extent");
    parameter->extent_texts[axis] =
        span_text(kernel->arena, symbol->syntax->type->items.items[axis]->span);
    axes[axis] = plain_axis(kernel, parameter->extents[axis]);
  }
  View *view = NEW(lowering->scratch, View);
  *view = (View){.name = symbol->name, .rank = symbol->rank, .axes = axes};
  binding_of(lowering, symbol)->view = view;
  if (symbol->absent) return;
  parameter->value = make_parameter_tensor(kernel, parameter);
  view->buffers = only(lowering, parameter->value);
}

// A clause comes before the tensors have their shapes.
static bool reads_tensor(Diagnostics *diagnostics, const Term *term) {
  if (term->kind == TERM_REDUCTION ||
      (term->kind == TERM_PLACE && term->symbol->kind == SYMBOL_TENSOR)) {
    report_error(diagnostics, term->span,
                 "a clause must be known at launch, so it can use no tensor and no reduction");
    return true;
  }
  for (int i = 0; i < term->operands.count; i++) {
    if (reads_tensor(diagnostics, operand_of(term, i))) return true;
  }
  return false;
}

// False if no launch can allow the configuration.
static bool lower_kernel(Lowering *lowering, const CheckedKernel *checked, Debugging debugging) {
  Kernel *kernel = lowering->kernel;
  record_choices(kernel, checked, number_inputs(lowering, checked));
  for (int i = 0; i < checked->clauses.count; i++) {
    if (reads_tensor(lowering->diagnostics, checked->clauses.items[i].term)) return false;
    lower_clause(lowering, &checked->clauses.items[i]);
  }
  if (is_integer_constant(kernel->allowed, false)) return false;
  for (int i = 0; i < checked->parameters.count; i++) {
    const Symbol *symbol = checked->parameters.items[i];
    if (symbol->kind == SYMBOL_TENSOR) lower_tensor(lowering, symbol, &kernel->parameters.items[i]);
  }
  kernel->debug = debugging != DEBUG_NOTHING;
  lowering->keeps_names = debugging == DEBUG_NAMES;
  name_signature(lowering, checked);
  lower_body(lowering, checked->body, (ValueType){0});
  return true;
}

static bool add_kernel(const CheckedKernel *checked, void *state) {
  Module *module = state;
  const Syntax *name = checked->syntax->name;
  Kernel *kernel = kernel_create(module->arena);
  kernel->name = name->text;
  kernel->span = name->span;
  kernel->imported = name->span.source != module->main_source;
  kernel->serial = module->result->count;
  kernel->specialization = checked->specialization;
  kernel->has_key = checked->has_key;
  kernel->warps = checked->warps;
  kernel->cluster = checked->cluster;
  kernel->schedule = checked->schedule;
  kernel->math = checked->fast_math ? MATH_FAST : checked->strict_math ? MATH_STRICT : MATH_DEFAULT;
  Arena *scratch = arena_create(module->arena);
  Lowering lowering = {.kernel = kernel,
                       .scratch = scratch,
                       .diagnostics = module->diagnostics,
                       .builder = {.kernel = kernel, .region = kernel->body},
                       .frame = NEW_ARRAY(scratch, Binding, checked->slot_count)};
  bool is_allowed = lower_kernel(&lowering, checked, module->debugging);
  arena_free(scratch);
  if (is_allowed) {
    APPEND(module->arena, *module->result, kernel);
  } else {
    arena_free(kernel->arena);
  }
  return is_allowed;
}

bool kernels_from_syntax(Arena *arena, Diagnostics *diagnostics, const Program *program,
                         const char *const *definitions, int definition_count, Debugging debugging,
                         Kernels *result) {
  *result = (Kernels){0};
  Module module = {arena, diagnostics, program->source, debugging, result};
  return check_program(diagnostics, arena, program, definitions, definition_count, add_kernel,
                       &module);
}
