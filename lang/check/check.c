// The whole program: its items, the `-D` values, and each kernel's configurations in their order.
#include <stdlib.h>

#include "lang/check/checker.h"
#include "lang/reading.h"

typedef struct {
  Checker checker;  // of the file's own scope
  int earlier_errors;
  ConfigurationVisit *visit;
  void *state;
} Driver;

typedef LIST(Choices) ChoicesList;

static bool has_failed(const Driver *driver) {
  return error_count(driver->checker.diagnostics) > driver->earlier_errors;
}

static void declare_item(Checker *checker, const Syntax *item) {
  Globals *globals = checker->globals;
  const Syntax *name = item->name, *first = NULL;
  if (item->kind == SYNTAX_CONST) {
    const Symbol *earlier = find_name(&globals->constants, name->text);
    first = earlier ? earlier->syntax : NULL;
    Symbol symbol = {
        .kind = SYMBOL_UNCHECKED, .name = name->text, .span = name->span, .syntax = item};
    bind_name(checker->arena, &globals->constants, name->text,
              arena_copy(checker->arena, &symbol, sizeof(symbol)));
  } else if (item->kind == SYNTAX_KERNEL) {
    first = find_name(&globals->kernels, name->text);
    bind_name(checker->arena, &globals->kernels, name->text, (void *)item);
  } else if (is_builtin_name(name->text)) {
    fail(checker, name->span, "'%s' is built in; give this function another name", name->text);
  } else {
    const Function *earlier = find_name(&globals->functions, name->text);
    first = earlier ? earlier->syntax : NULL;
    Function function = {.name = name->text, .syntax = item};
    bind_name(checker->arena, &globals->functions, name->text,
              arena_copy(checker->arena, &function, sizeof(function)));
  }
  if (first) report_duplicate(checker, name, first->name->span);
}

static void collect_pinnable(Checker *checker, const Syntax *item, NameTable *names) {
  bool is_pinnable = item->kind == SYNTAX_CONST || item->kind == SYNTAX_TUNE ||
                     item->kind == SYNTAX_PICK || item->kind == SYNTAX_CASE;
  for (int i = 0; is_pinnable && i < part_count(item->name); i++) {
    bind_name(checker->arena, names, part_of(item->name, i)->text, checker);
  }
  for (int i = 0; i < item->extras.count; i++)
    collect_pinnable(checker, item->extras.items[i], names);
}

// A definition is parsed as the `const` that it stands for.
static void read_pin(Checker *checker, const char *definition, const NameTable *pinnable) {
  Arena *arena = checker->arena;
  const char *equals = strchr(definition, '=');
  ParsedFile file = {0};
  if (equals) {
    const char *name = arena_copy(arena, definition, (size_t)(equals - definition));
    if (!find_name(pinnable, name)) {
      Suggestion suggestion = {.wanted = name};
      consider_table(&suggestion, pinnable);
      report_failure(checker->diagnostics,
                     "-D%s: no 'const', 'tune', 'pick' or 'case' is named '%s'%s", definition, name,
                     suggestion_text(arena, &suggestion));
      return;
    }
    const char *text = arena_format(arena, "const %s = %s;", name, equals + 1);
    const Source *source = decode_source(arena, checker->diagnostics, "<-D>", text, strlen(text));
    if (!source || !parse_source(arena, checker->diagnostics, source, &file)) return;
  }
  if (file.items.count != 1) {
    report_failure(checker->diagnostics, "-D%s: expected NAME=VALUE", definition);
    return;
  }
  const Syntax *item = file.items.items[0];
  bind_name(arena, &checker->globals->pins, item->name->text, (void *)item->value);
}

static void read_pins(Checker *checker, const Program *program, const char *const *definitions,
                      int count) {
  NameTable pinnable = {0};
  bind_name(checker->arena, &pinnable, "warps", checker);
  bind_name(checker->arena, &pinnable, "cluster", checker);
  bind_name(checker->arena, &pinnable, "schedule", checker);
  for (int i = 0; count && i < program->items.count; i++) {
    collect_pinnable(checker, program->items.items[i], &pinnable);
  }
  for (int i = 0; i < count; i++) read_pin(checker, definitions[i], &pinnable);
}

static Choices copy_choices(Arena *arena, const Choices *choices) {
  Choices copy = {0};
  for (int i = 0; i < choices->made.count; i++) APPEND(arena, copy.made, choices->made.items[i]);
  return copy;
}

// Checks the signature and clauses, in an arena of the configuration's own.
static Configuration start_configuration(Driver *driver, const Syntax *kernel,
                                         const Choices *choices) {
  Arena *arena = arena_create(driver->checker.arena);
  Configuration configuration = {.checker = {.arena = arena,
                                             .diagnostics = driver->checker.diagnostics,
                                             .globals = driver->checker.globals,
                                             .kernel = kernel},
                                 .kernel = NEW(arena, CheckedKernel),
                                 .choices = copy_choices(arena, choices)};
  configuration.kernel->syntax = kernel;
  check_kernel_head(&configuration);
  return configuration;
}

static bool is_within_budget(Configuration *configuration) {
  Checker *checker = &configuration->checker;
  const Syntax *name = checker->kernel->name;
  checker->globals->term_count += checker->term_count;
  if (checker->term_count > MAX_KERNEL_TERMS) {
    fail(checker, name->span, "with its functions inlined, '%s' has more than %d operations",
         name->text, MAX_KERNEL_TERMS);
  } else if (checker->globals->term_count > MAX_PROGRAM_TERMS) {
    fail(checker, name->span,
         "the configurations up to those of '%s' have more than %d operations in all", name->text,
         MAX_PROGRAM_TERMS);
  } else {
    return true;
  }
  return false;
}

// An error that the first configuration does not have needs to say which one has it.
static void name_configuration(Configuration *configuration) {
  const CheckedKernel *kernel = configuration->kernel;
  Text text = {.arena = configuration->checker.arena};
  for (int i = 0; i < kernel->chosen.count; i++) {
    text_format(&text, " %s=%s", kernel->chosen.items[i].symbol->name,
                kernel->chosen.items[i].text);
  }
  if (!text.size) return;
  report_note(configuration->checker.diagnostics, kernel->syntax->name->span,
              "in the configuration%s", text_string(&text));
}

// Steps like an odometer. False after the last.
static bool advance(Choices *choices) {
  for (; choices->made.count; choices->made.count--) {
    Choice *last = &choices->made.items[choices->made.count - 1];
    if (++last->chosen < last->count) return true;
  }
  return false;
}

// The choices that no `where` drops. After an error, only those that have it.
static ChoicesList list_configurations(Driver *driver, const Syntax *kernel) {
  Checker *checker = &driver->checker;
  int errors = error_count(checker->diagnostics), tried = 0;
  ChoicesList list = {0};
  Choices choices = {0};
  do {
    Configuration configuration = start_configuration(driver, kernel, &choices);
    bool has_error = error_count(checker->diagnostics) > errors, goes_on = true;
    if (has_error && tried) name_configuration(&configuration);
    if (has_error) list.count = 0;
    choices.made.count = 0;
    for (int i = 0; i < configuration.choices.made.count; i++) {
      APPEND(checker->arena, choices.made, configuration.choices.made.items[i]);
    }
    if (!configuration.dropped)
      APPEND(checker->arena, list, copy_choices(checker->arena, &choices));
    if (!has_error) goes_on = is_within_budget(&configuration);
    arena_free(configuration.checker.arena);
    if (has_error) return list;
    if (!goes_on) return (ChoicesList){0};
    if (list.count > MAX_CONFIGURATIONS || ++tried > MAX_COMBINATIONS) {
      fail(checker, kernel->name->span,
           "'%s' has more than %d configurations, or %d before 'where'", kernel->name->text,
           MAX_CONFIGURATIONS, MAX_COMBINATIONS);
      return (ChoicesList){0};
    }
  } while (advance(&choices));
  return list;
}

static int compare_kind(const Choices *left, const Choices *right, ChoiceKind kind) {
  for (int i = 0; i < left->made.count && i < right->made.count; i++) {
    int difference = left->made.items[i].chosen - right->made.items[i].chosen;
    if (left->made.items[i].kind == kind && difference) return difference;
  }
  return 0;
}

static int compare_choices(const void *left, const void *right) {
  int order = 0;
  for (ChoiceKind kind = CHOICE_CASE; kind <= CHOICE_PICK && !order; kind++) {
    order = compare_kind(left, right, kind);
  }
  return order;
}

static void check_kernel(Driver *driver, const Syntax *syntax) {
  Diagnostics *diagnostics = driver->checker.diagnostics;
  Globals *globals = driver->checker.globals;
  int errors = error_count(diagnostics);
  ChoicesList list = list_configurations(driver, syntax);
  if (list.count) qsort(list.items, (size_t)list.count, sizeof(Choices), compare_choices);
  bool any_allowed = false;
  for (int i = 0; i < list.count && (i == 0 || error_count(diagnostics) == errors); i++) {
    Configuration configuration = start_configuration(driver, syntax, &list.items[i]);
    CheckedKernel *kernel = configuration.kernel;
    if (i == 0 || compare_kind(&list.items[i - 1], &list.items[i], CHOICE_CASE)) {
      globals->specialization_count++;
    }
    kernel->specialization = globals->specialization_count - 1;
    kernel->body = check_statement(&configuration.checker, syntax->body);
    globals->term_count += CONFIGURATION_TERMS;
    kernel->slot_count = configuration.checker.slot_count;
    if (is_within_budget(&configuration) && !has_failed(driver)) {
      any_allowed |= driver->visit(kernel, driver->state);
    }
    if (i > 0 && error_count(diagnostics) > errors) name_configuration(&configuration);
    arena_free(configuration.checker.arena);
  }
  if (any_allowed || has_failed(driver)) return;
  report_error(diagnostics, syntax->name->span, "'where' leaves '%s' with no configuration",
               syntax->name->text);
}

bool check_program(Diagnostics *diagnostics, Arena *arena, const Program *program,
                   const char *const *definitions, int definition_count, ConfigurationVisit *visit,
                   void *state) {
  Globals globals = {0};
  Driver driver = {.checker = {.arena = arena, .diagnostics = diagnostics, .globals = &globals},
                   .earlier_errors = error_count(diagnostics),
                   .visit = visit,
                   .state = state};
  read_pins(&driver.checker, program, definitions, definition_count);
  if (has_failed(&driver)) return false;
  for (int i = 0; i < program->items.count; i++)
    declare_item(&driver.checker, program->items.items[i]);
  for (int i = 0; i < globals.constants.entries.count; i++) {
    Symbol *constant = globals.constants.entries.items[i].value;
    check_file_constant(&driver.checker, constant, constant->span);
  }
  check_functions(&driver.checker);
  for (int i = 0; i < globals.kernels.entries.count && globals.term_count <= MAX_PROGRAM_TERMS;
       i++) {
    check_kernel(&driver, globals.kernels.entries.items[i].value);
  }
  return !has_failed(&driver);
}
