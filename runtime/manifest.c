// Parses the text that docs/manifest.md describes. Records of one kind go into one array, in
// order, so each list in the result is a slice of such an array.
#include "runtime/manifest.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/fields.h"
#include "runtime/status.h"
#include "runtime/value.h"

// How far a kernel has come. Each record may appear only in certain parts.
typedef enum {
  PART_START = 1 << 0,
  PART_TARGET = 1 << 1,
  PART_SIGNATURE = 1 << 2,
  PART_EXTENTS = 1 << 3,
  PART_PROGRAM = 1 << 4,
  PART_CONFIGURATION = 1 << 5,
  PART_PLAN = 1 << 6,
  PART_RULES = 1 << 7,
  PART_END = 1 << 8,
} Part;

typedef struct {
  Fields *fields;
  Manifest *manifest;
  Part part;
  tilert_kernel *kernel;
  Configuration *configuration;
  Program *program;
  int missing_extents;
  int next_input;      // the registers of parameters and sizes follow each other
  int highest_result;  // that the signature reads from the kernel's program
  int reserve_at;      // in the plan; -1 before `reserve`
  bool has_allow;
  int64_t furthest_jump;
  int stage_count, highest_entry;
  // The next free element of each array.
  tilert_parameter *parameters;
  tilert_size *sizes;
  tilert_case *cases;
  Extent *extents;
  Requirement *requirements;
  Configuration *configurations;
  Stage *stages;
  Map *maps;
  Instruction *instructions;
  SiteArgument *site_arguments;
  Rule *rules;
  Bound *bounds;
  int *registers;
} Reader;

static void expect(Reader *reader, bool condition, const char *error) {
  tilert_expect(reader->fields, condition, error);
}

static int take_int(Reader *reader, int lowest, int highest) {
  return (int)tilert_take_number(reader->fields, lowest, highest);
}

static uint64_t take_bits(Reader *reader) {
  return (uint64_t)tilert_take_number(reader->fields, INT64_MIN, INT64_MAX);
}

static tilert_type take_value_type(Reader *reader) {
  tilert_type type = tilert_take_type(reader->fields);
  expect(reader, tilert_is_value_type(type), "a narrow type is no value");
  return type;
}

// Notes that what a stream prepares for a launch depends on this register, if it is an input.
static int fix(Reader *reader, int number) {
  if (number >= 0 && number < TILERT_MAX_INPUTS) reader->kernel->masks[number] = -1;
  return number;
}

static int take_choice(Reader *reader, const char (*words)[12], int count, const char *error) {
  for (int i = 0; i < count; i++) {
    if (tilert_take_word(reader->fields, words[i])) return i;
  }
  expect(reader, false, error);
  return count - 1;
}

static int take_result(Reader *reader) {
  int result = fix(reader, take_int(reader, 0, MAX_REGISTERS - 1));
  if (result > reader->highest_result) reader->highest_result = result;
  return result;
}

static int take_input(Reader *reader) {
  int input = take_int(reader, 0, TILERT_MAX_INPUTS - 1);
  expect(reader, input == reader->next_input++, "inputs are out of order");
  return input;
}

static void read_target(Reader *reader) {
  Manifest *manifest = reader->manifest;
  manifest->backend = tilert_take_text(reader->fields);
  manifest->arch = tilert_take_text(reader->fields);
  while (tilert_has_field(reader->fields)) {
    manifest->features[manifest->feature_count++] = tilert_take_text(reader->fields);
  }
  reader->part = PART_TARGET;
}

static void finish_plan(Reader *reader) {
  if (reader->part != PART_PLAN) return;
  expect(reader, reader->reserve_at >= 0, "the plan before this line has no `reserve`");
  expect(reader, reader->furthest_jump <= reader->program->count, "a jump leaves its plan");
}

static void read_kernel(Reader *reader) {
  finish_plan(reader);
  reader->kernel = &reader->manifest->kernels[reader->manifest->kernel_count++];
  tilert_signature *signature = &reader->kernel->signature;
  signature->name = tilert_take_text(reader->fields);
  signature->imported = tilert_take_word(reader->fields, "imported");
  expect(reader, signature->imported || tilert_take_word(reader->fields, "own"), "no origin");
  signature->input_count = take_int(reader, 0, TILERT_MAX_INPUTS);
  static const char orders[ORDER_COUNT][12] = {"fixed", "f64_sums", "sums", "narrow_sums", "any"};
  reader->kernel->order = take_choice(reader, orders, ORDER_COUNT, "an unknown order");
  reader->kernel->rules = reader->rules;
  signature->parameters = reader->parameters;
  signature->sizes = reader->sizes;
  signature->cases = reader->cases;
  reader->kernel->extents = reader->extents;
  reader->kernel->requirements = reader->requirements;
  reader->kernel->configurations = reader->configurations;
  reader->next_input = reader->highest_result = 0;
  reader->part = PART_SIGNATURE;
}

static tilert_parameter *add_parameter(Reader *reader) {
  int count = ++reader->kernel->signature.parameter_count;
  expect(reader, count <= TILERT_MAX_PARAMETERS, "too many parameters");
  reader->parameters->name = tilert_take_text(reader->fields);
  return reader->parameters++;
}

static void read_scalar(Reader *reader) {
  tilert_parameter *scalar = add_parameter(reader);
  scalar->type = take_value_type(reader);
  scalar->input = take_input(reader);
  scalar->has_default = tilert_has_field(reader->fields);
  if (scalar->has_default) scalar->default_bits = take_bits(reader);
}

static void read_tensor(Reader *reader) {
  Fields *fields = reader->fields;
  tilert_parameter *tensor = add_parameter(reader);
  tensor->type = tilert_take_type(fields);
  tensor->input = take_input(reader);
  tensor->role = tilert_take_word(fields, "in")      ? TILERT_IN
                 : tilert_take_word(fields, "out")   ? TILERT_OUT
                 : tilert_take_word(fields, "inout") ? TILERT_INOUT
                                                     : TILERT_SCALAR;
  expect(reader, tensor->role != TILERT_SCALAR, "an unknown role");
  tensor->rank = reader->missing_extents = take_int(reader, 0, TILERT_MAX_RANK);
  tensor->alias_group = take_int(reader, 0, INT_MAX);
  tensor->strided = tilert_take_word(fields, "strided");
  tensor->optional = tilert_take_word(fields, "optional");
  tensor->absent = tensor->optional && tilert_take_word(fields, "absent");
  reader->kernel->masks[tensor->input] |= WIDE_BYTES - 1;
  for (int i = 0; tensor->strided && i < tensor->rank; i++) fix(reader, reader->next_input++);
  if (tensor->rank > 0) reader->part = PART_EXTENTS;
}

static void read_extent(Reader *reader) {
  Extent *extent = reader->extents++;
  extent->result = take_result(reader);
  extent->text = tilert_take_text(reader->fields);
  extent->uses = take_bits(reader);
  extent->affine = take_bits(reader);
  if (--reader->missing_extents == 0) reader->part = PART_SIGNATURE;
}

static void read_size(Reader *reader) {
  expect(reader, ++reader->kernel->signature.size_count <= MAX_SIZES, "too many sizes");
  reader->sizes->name = tilert_take_text(reader->fields);
  reader->sizes++->input = fix(reader, take_input(reader));
}

static void read_case(Reader *reader) {
  tilert_signature *signature = &reader->kernel->signature;
  tilert_case *fixed = reader->cases++;
  signature->case_count++;
  fixed->name = tilert_take_text(reader->fields);
  fixed->text = tilert_take_text(reader->fields);
  fixed->input = fix(reader, take_int(reader, -1, signature->input_count - 1));
  fixed->bits = take_bits(reader);
}

static void read_require(Reader *reader) {
  Requirement *requirement = reader->requirements++;
  reader->kernel->requirement_count++;
  requirement->result = take_result(reader);
  requirement->file = tilert_take_text(reader->fields);
  requirement->line = take_int(reader, 0, INT_MAX);
  requirement->text = tilert_take_text(reader->fields);
}

static void read_key(Reader *reader) {
  expect(reader, !reader->kernel->keys, "a second key");
  reader->kernel->keys = reader->registers;
  while (tilert_has_field(reader->fields)) {
    *reader->registers++ = take_result(reader);
    expect(reader, ++reader->kernel->key_count <= MAX_KEYS, "too many keys");
  }
}

static void finish_signature(Reader *reader, int register_count) {
  const tilert_signature *signature = &reader->kernel->signature;
  expect(reader, reader->next_input == signature->input_count, "the count of inputs is wrong");
  expect(reader, reader->highest_result < register_count, "a result is in no register");
  if (signature->size_count >= MAX_SIZES) return;
  for (const Extent *extent = reader->kernel->extents; extent < reader->extents; extent++) {
    expect(reader, extent->uses >> signature->size_count == 0, "an extent uses an unknown size");
  }
}

static void read_program(Reader *reader) {
  int count = take_int(reader, reader->kernel->signature.input_count, MAX_REGISTERS);
  if (count == 0) count = 1;  // an unused operand reads register 0
  bool is_plan = reader->part == PART_CONFIGURATION;
  if (!is_plan) finish_signature(reader, count);
  reader->program = is_plan ? &reader->configuration->plan : &reader->kernel->program;
  *reader->program = (Program){.instructions = reader->instructions, .register_count = count};
  reader->part = is_plan ? PART_PLAN : PART_PROGRAM;
  reader->has_allow = false;
  reader->reserve_at = -1;
  reader->furthest_jump = 0;
}

static void read_configuration(Reader *reader) {
  finish_plan(reader);
  Configuration *configuration = reader->configuration = reader->configurations++;
  int count = ++reader->kernel->signature.configuration_count;
  expect(reader, count <= MAX_CONFIGURATIONS, "too many configurations");
  configuration->unit = take_int(reader, 0, MAX_SITES);
  if (configuration->unit >= reader->manifest->unit_count) {
    reader->manifest->unit_count = configuration->unit + 1;
  }
  configuration->hash = "-";
  configuration->text = tilert_unescape(reader->fields, tilert_take_rest(reader->fields));
  configuration->stages = reader->stages;
  configuration->first_site = reader->manifest->site_count;
  reader->part = PART_CONFIGURATION;
}

static void read_hash(Reader *reader) {
  reader->configuration->hash = tilert_take_field(reader->fields);
}

// It is for `tilerun profile`, which reads it from the text.
static void skip_outline(Reader *reader) { tilert_take_rest(reader->fields); }

static void read_stage(Reader *reader) {
  Stage *stage = reader->stages++;
  reader->configuration->stage_count++;
  reader->stage_count++;
  stage->entry = take_int(reader, 0, INT_MAX);
  if (stage->entry > reader->highest_entry) reader->highest_entry = stage->entry;
  stage->symbol = tilert_take_text(reader->fields);
  stage->settings = reader->configuration->text;
  stage->threads = take_int(reader, 0, 1 << 16);
  stage->parameter_count = take_int(reader, 0, MAX_STAGE_PARAMETERS);
  if (tilert_has_field(reader->fields)) stage->shared_bytes = take_int(reader, 0, INT_MAX);
  stage->starts_early = tilert_take_word(reader->fields, "early");
  stage->is_chained = tilert_take_word(reader->fields, "chained");
  stage->maps = reader->maps;
}

static void read_map(Reader *reader) {
  expect(reader, reader->configuration->stage_count > 0, "a map has no stage");
  if (reader->fields->error) return;
  Stage *stage = reader->stages - 1;
  Map *map = reader->maps++;
  map->first = take_int(reader, 0, MAX_STAGE_PARAMETERS);
  map->rank = take_int(reader, 2, MAX_MAP_RANK);
  map->element_bytes = take_int(reader, 1, 8);
  map->span = take_int(reader, 32, 128);
  map->lines = take_int(reader, 1, 256);
  map->line_dimension = take_int(reader, 0, map->rank - 1);
  for (int i = 0; i < 2 && tilert_has_field(reader->fields); i++)
    map->steps[i] = take_int(reader, 1, 8);
  bool has_powers_of_two =
      !(map->element_bytes & (map->element_bytes - 1)) && !(map->span & (map->span - 1));
  expect(reader, has_powers_of_two && !map->steps[0] == !map->steps[1], "a map has no such box");
  int end = map->first + 2 * map->rank + (map->steps[0] ? 4 : 0);
  expect(reader, ++stage->map_count <= MAX_MAPS && end <= stage->parameter_count,
         "a map is out of range");
}

static Site *add_site(Reader *reader, SiteKind kind) {
  Site *site = &reader->manifest->sites[reader->manifest->site_count++];
  expect(reader, reader->manifest->site_count <= MAX_SITES, "too many sites");
  *site = (Site){.kind = kind, .owner = reader->kernel, .arguments = reader->site_arguments};
  site->file = tilert_take_text(reader->fields);
  site->line = take_int(reader, 0, INT_MAX);
  if (kind != SITE_PRINT) site->text = tilert_take_text(reader->fields);
  return site;
}

static void read_site_arguments(Reader *reader, Site *site) {
  const tilert_signature *parent = &reader->kernel->signature;
  for (; tilert_has_field(reader->fields); site->argument_count++) {
    SiteArgument *argument = reader->site_arguments++;
    argument->parameter = -1;
    char first = *reader->fields->field;
    if (site->kind == SITE_PRINT && first == ':') {
      argument->text = tilert_unescape(reader->fields, tilert_take_field(reader->fields) + 1);
    } else if (site->kind == SITE_SPAWN && first >= '0' && first <= '9') {
      argument->parameter = take_int(reader, 0, parent->parameter_count - 1);
      if (reader->fields->error) return;
      expect(reader, parent->parameters[argument->parameter].role != TILERT_SCALAR, "no tensor");
    } else if (site->kind == SITE_PRINT || !tilert_take_word(reader->fields, "-")) {
      argument->type = take_value_type(reader);
      site->value_count++;
    }
  }
}

static void read_fault(Reader *reader) { add_site(reader, SITE_FAULT); }
static void read_print(Reader *reader) {
  read_site_arguments(reader, add_site(reader, SITE_PRINT));
}

static void read_spawn(Reader *reader) {
  read_site_arguments(reader, add_site(reader, SITE_SPAWN));
  reader->configuration->waits = true;
}

static void read_rule(Reader *reader) {
  finish_plan(reader);
  const tilert_signature *signature = &reader->kernel->signature;
  Rule *rule = reader->rules++;
  reader->kernel->rule_count++;
  *rule = (Rule){.bounds = reader->bounds, .configurations = reader->registers};
  for (; tilert_take_word(reader->fields, "bound"); rule->bound_count++, reader->bounds++) {
    reader->bounds->sizes = take_bits(reader);
    reader->bounds->most = (int64_t)take_bits(reader);
  }
  for (; tilert_has_field(reader->fields); rule->configuration_count++) {
    *reader->registers++ = take_int(reader, 0, signature->configuration_count - 1);
  }
  reader->part = PART_RULES;
}

static void read_end(Reader *reader) {
  finish_plan(reader);
  expect(reader, reader->highest_entry < reader->stage_count, "an entry is out of range");
  reader->part = PART_END;
}

static Context take_context(Reader *reader) {
  static const char names[CONTEXT_COUNT][12] = {"workspace", "counters",   "status",     "log",
                                                "queue",     "first_site", "processors", "shared"};
  return take_choice(reader, names, CONTEXT_COUNT, "an unknown context");
}

static void read_operands(Reader *reader, Instruction *instruction, const char *form) {
  int last = reader->program->register_count - 1;
  for (uint16_t *operand = instruction->registers; *form; form++) {
    switch (*form) {
      case 'R':
        *operand = (uint16_t)take_int(reader, 0, last);
        if (reader->reserve_at < 0) fix(reader, *operand);
        operand++;
        break;
      case 'N': instruction->number = (int64_t)take_bits(reader); break;
      case 'C': instruction->number = take_context(reader); break;
      case 'F': instruction->from = take_value_type(reader); break;
      case '*':
        instruction->arguments = reader->registers;
        while (tilert_has_field(reader->fields)) *reader->registers++ = take_int(reader, 0, last);
        break;
      default:
        instruction->type = take_value_type(reader);
        expect(reader, *form != (tilert_is_float(instruction->type) ? 'I' : 'X'), "a wrong type");
    }
  }
}

// `allow`, then `reserve`, then the rest: whoever runs a plan relies on that order.
static void check_effect(Reader *reader, const Instruction *instruction) {
  Configuration *configuration = reader->configuration;
  int64_t number = instruction->number;
  switch (instruction->opcode) {
    case PLAN_ALLOW:
      expect(reader, !reader->has_allow, "a second `allow`");
      reader->has_allow = true;
      return;
    case PLAN_RESERVE:
      expect(reader, reader->has_allow && reader->reserve_at < 0, "`reserve` is out of place");
      reader->reserve_at = configuration->reserve_at = reader->program->count;
      return;
    case PLAN_CONTEXT:
      configuration->contexts |= 1U << number;
      if (number == CONTEXT_PROCESSORS) return;
      break;
    case PLAN_LAUNCH:
      expect(reader, number >= 0 && number < configuration->stage_count, "an unknown stage");
      if (reader->fields->error) return;
      expect(reader,
             reader->registers - instruction->arguments ==
                 configuration->stages[number].parameter_count,
             "a launch has the wrong count of arguments");
      break;
    case PLAN_READ: configuration->waits = true; break;
    default:
      expect(reader, number > reader->reserve_at, "a jump goes back too far");
      if (number > reader->furthest_jump) reader->furthest_jump = number;
  }
  expect(reader, reader->reserve_at >= 0, "this comes before `reserve`");
}

static void read_instruction(Reader *reader) {
#define AS_SYNTAX(name, ...) {__VA_ARGS__},
  static const struct { char spelling[12], form[5]; } syntax[] = {INSTRUCTIONS(AS_SYNTAX)};
  Opcode opcode = 0;
  while (opcode < OPCODE_COUNT && !tilert_take_word(reader->fields, syntax[opcode].spelling)) {
    opcode++;
  }
  expect(reader, opcode < OPCODE_COUNT, "an unknown record");
  Part allowed = opcode < PLAN_CONTEXT ? PART_PROGRAM | PART_PLAN : PART_PLAN;
  expect(reader, reader->part & allowed, "an instruction is out of place");
  if (reader->fields->error) return;
  Instruction *instruction = reader->instructions++;
  instruction->opcode = opcode;
  read_operands(reader, instruction, syntax[opcode].form);
  if (opcode >= PLAN_CONTEXT) check_effect(reader, instruction);
  reader->program->count++;
}

static void read_record(Reader *reader) {
  static const struct {
    char keyword[8];
    Part follows;
    void (*read)(Reader *reader);
  } records[] = {
      {"target", PART_START, read_target},
      {"kernel", PART_TARGET | PART_PROGRAM | PART_PLAN | PART_RULES, read_kernel},
      {"scalar", PART_SIGNATURE, read_scalar},
      {"tensor", PART_SIGNATURE, read_tensor},
      {"extent", PART_EXTENTS, read_extent},
      {"size", PART_SIGNATURE, read_size},
      {"case", PART_SIGNATURE, read_case},
      {"require", PART_SIGNATURE, read_require},
      {"key", PART_SIGNATURE, read_key},
      {"program", PART_SIGNATURE | PART_CONFIGURATION, read_program},
      {"config", PART_PROGRAM | PART_PLAN, read_configuration},
      {"hash", PART_CONFIGURATION, read_hash},
      {"stage", PART_CONFIGURATION, read_stage},
      {"map", PART_CONFIGURATION, read_map},
      {"outline", PART_CONFIGURATION, skip_outline},
      {"fault", PART_CONFIGURATION, read_fault},
      {"print", PART_CONFIGURATION, read_print},
      {"spawn", PART_CONFIGURATION, read_spawn},
      {"rule", PART_PLAN | PART_RULES, read_rule},
      {"end", PART_TARGET | PART_PROGRAM | PART_PLAN | PART_RULES, read_end},
  };
  for (int i = 0; i < COUNT_OF(records); i++) {
    if (!tilert_take_word(reader->fields, records[i].keyword)) continue;
    expect(reader, reader->part & records[i].follows, "a record is out of place");
    if (!reader->fields->error) records[i].read(reader);
    return;
  }
  read_instruction(reader);
}

// How many lines start so.
static size_t occurrences(const char *text, const char *start) {
  size_t count = 0;
  for (; text; text = strchr(text, '\n')) {
    while (*text == ' ' || *text == '\n') text++;
    count += *text == *start && strncmp(text, start, strlen(start)) == 0;
  }
  return count;
}

// Places the arrays in one allocation. A keyword occurs at least as often as its record.
static char *allocate_arrays(Reader *reader, const char *text) {
  Manifest *manifest = reader->manifest;
  size_t lines = 1, fields = 1;
  for (const char *at = text; *at; at++) lines += *at == '\n', fields += *at == ' ';
  size_t parameters = occurrences(text, "scalar") + occurrences(text, "tensor");
  size_t sites =
      occurrences(text, "fault") + occurrences(text, "print") + occurrences(text, "spawn");
#define ARRAY(pointer, count) \
  { &(pointer), (count) * sizeof *(pointer) }
  char *copy;
  const struct {
    void *pointer;
    size_t bytes;
  } arrays[] = {
      ARRAY(manifest->features, fields),
      ARRAY(manifest->kernels, occurrences(text, "kernel")),
      ARRAY(manifest->sites, sites),
      ARRAY(reader->parameters, parameters),
      ARRAY(reader->sizes, occurrences(text, "size")),
      ARRAY(reader->cases, occurrences(text, "case")),
      ARRAY(reader->extents, occurrences(text, "extent")),
      ARRAY(reader->requirements, occurrences(text, "require")),
      ARRAY(reader->configurations, occurrences(text, "config")),
      ARRAY(reader->stages, occurrences(text, "stage")),
      ARRAY(reader->rules, occurrences(text, "rule")),
      ARRAY(reader->bounds, occurrences(text, "rule") ? fields : 0),
      ARRAY(reader->instructions, lines),
      ARRAY(reader->site_arguments, fields),
      ARRAY(reader->maps, occurrences(text, "map")),
      ARRAY(reader->registers, fields),  // the least aligned come last
      ARRAY(copy, strlen(text) + 1),
  };
  size_t total = 0;
  for (int i = 0; i < COUNT_OF(arrays); i++) total += arrays[i].bytes;
  char *next = manifest->memory = calloc(1, total);
  if (!next) return NULL;
  for (int i = 0; i < COUNT_OF(arrays); next += arrays[i++].bytes) {
    memcpy(arrays[i].pointer, &next, sizeof next);
  }
  return memcpy(next - strlen(text) - 1, text, strlen(text) + 1);
}

static tilert_status check_spawns(const Manifest *manifest) {
  for (int i = 0; i < manifest->site_count; i++) {
    const Site *site = &manifest->sites[i];
    if (site->kind != SITE_SPAWN) continue;
    const tilert_kernel *child = tilert_first_named(manifest, site->text);
    if (child && site->argument_count <= child->signature.parameter_count) continue;
    return FAIL(TILERT_BAD_MODULE, "the manifest is damaged: no kernel fits a spawn of '%s'",
                site->text);
  }
  return TILERT_OK;
}

static tilert_status read_manifest(Reader *reader) {
  Fields *fields = reader->fields;
  if (!tilert_next_line(fields) || !tilert_take_word(fields, "tilec-manifest")) {
    return FAIL(TILERT_BAD_MODULE, "this is no manifest of tilec's");
  }
  int version = take_int(reader, 1, INT_MAX);
  if (version > MANIFEST_VERSION) {
    return FAIL(TILERT_BAD_MODULE,
                "a newer tilec wrote this: its manifest is version %d, and this runtime reads %d",
                version, MANIFEST_VERSION);
  }
  while (tilert_next_line(fields)) read_record(reader);
  if (fields->error) {
    return FAIL(TILERT_BAD_MODULE, "line %d of the manifest is damaged: %s", fields->line,
                fields->error);
  }
  if (reader->part != PART_END) return FAIL(TILERT_BAD_MODULE, "the manifest is truncated");
  return check_spawns(reader->manifest);
}

tilert_status tilert_parse_manifest(const char *text, Manifest *manifest) {
  *manifest = (Manifest){0};
  Fields fields = {0};
  Reader reader = {
      .fields = &fields, .manifest = manifest, .part = PART_START, .highest_entry = -1};
  fields.next_line = allocate_arrays(&reader, text);
  if (!fields.next_line) return NO_HOST_MEMORY();
  tilert_status status = read_manifest(&reader);
  if (status != TILERT_OK) tilert_free_manifest(manifest);
  return status;
}

void tilert_free_manifest(Manifest *manifest) {
  free(manifest->memory);
  *manifest = (Manifest){0};
}

tilert_kernel *tilert_first_named(const Manifest *manifest, const char *name) {
  for (int i = 0; i < manifest->kernel_count; i++) {
    if (strcmp(manifest->kernels[i].signature.name, name) == 0) return &manifest->kernels[i];
  }
  return NULL;
}
