#include "compiler/output/manifest.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/ir/products.h"
#include "compiler/output/identity.h"
#include "compiler/output/plan.h"

// A name or a text as one field.
static const char *escaped(Arena *arena, const char *text) {
  Text field = {.arena = arena};
  for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
    if (*byte <= ' ' || *byte == '%' || *byte > '~')
      text_format(&field, "%%%02X", *byte);
    else
      text_append(&field, byte, 1);
  }
  return *text ? text_string(&field) : "%";
}

static void write_field(Text *text, const char *field) {
  text_format(text, " %s", escaped(text->arena, field));
}

static void write_place(Text *text, Span span) {
  write_field(text, span.source ? span.source->path : "");
  text_format(text, " %d", span_line(span));
}

// How an extent depends on the sizes, with a bit for each.
typedef struct {
  uint64_t uses, not_affine;
} Dependence;

static Dependence dependence_of(const Kernel *kernel, NodeMap *known, const Node *value) {
  Dependence *result = map_get(known, value);
  if (result) return *result;
  result = NEW(kernel->arena, Dependence);
  for (int size = 0; value->operation == IR_INPUT && size < kernel->sizes.count; size++)
    if (kernel->sizes.items[size].input == (int)value->number) result->uses = (uint64_t)1 << size;
  Operation operation = value->operation;
  bool is_linear = operation == IR_ADD || operation == IR_SUB || operation == IR_NEG;
  for (int index = 0; index < value->operand_count; index++) {
    Dependence operand = dependence_of(kernel, known, value->operands[index]);
    result->not_affine |= operand.not_affine;
    if (operation == IR_MUL)
      result->not_affine |= result->uses & operand.uses;
    else if (!is_linear && !(operation == IR_SHL && index == 0))
      result->not_affine |= operand.uses;
    result->uses |= operand.uses;
  }
  map_put(kernel->arena, known, value, result);
  return *result;
}

static void write_scalar(Text *text, const Parameter *scalar) {
  text_format(text, "  scalar %s %s %d", escaped(text->arena, scalar->name),
              type_name(scalar->type), scalar->input);
  if (scalar->default_value) text_format(text, " %" PRId64, integer_of(scalar->default_value));
  text_format(text, "\n");
}

static void write_tensor(Text *text, const Kernel *kernel, const Parameter *tensor,
                         Bytecode *bytecode) {
  static const char *const roles[] = {[ROLE_IN] = "in", [ROLE_OUT] = "out", [ROLE_INOUT] = "inout"};
  text_format(text, "  tensor %s %s %d %s %d %d%s%s%s\n", escaped(text->arena, tensor->name),
              type_name(tensor->type), tensor->input, roles[tensor->role], tensor->rank,
              tensor->alias_group, tensor->strided ? " strided" : "",
              tensor->optional ? " optional" : "", tensor->absent ? " absent" : "");
  NodeMap known = {0};
  for (int axis = 0; axis < tensor->rank; axis++) {
    Dependence dependence = dependence_of(kernel, &known, tensor->extents[axis]);
    text_format(text, "    extent %d %s %" PRIu64 " %" PRIu64 "\n",
                bytecode_value(bytecode, tensor->extents[axis]),
                escaped(text->arena, tensor->extent_texts[axis]), dependence.uses,
                dependence.uses & ~dependence.not_affine);
  }
}

static void write_signature(Text *text, const Kernel *kernel) {
  Arena *arena = text->arena;
  Bytecode bytecode = empty_bytecode(arena, kernel);
  for (int index = 0; index < kernel->parameters.count; index++) {
    const Parameter *parameter = &kernel->parameters.items[index];
    if (parameter->role == ROLE_SCALAR)
      write_scalar(text, parameter);
    else
      write_tensor(text, kernel, parameter, &bytecode);
  }
  for (int index = 0; index < kernel->sizes.count; index++) {
    const Size *size = &kernel->sizes.items[index];
    text_format(text, "  size %s %d\n", escaped(arena, size->name), size->input);
  }
  for (int index = 0; index < kernel->cases.count; index++) {
    const Setting *setting = &kernel->cases.items[index];
    text_format(text, "  case %s %s %d %" PRId64 "\n", escaped(arena, setting->name),
                escaped(arena, setting->text), setting->input, (int64_t)setting->bits);
  }
  for (int index = 0; index < kernel->requirements.count; index++) {
    const Requirement *requirement = &kernel->requirements.items[index];
    text_format(text, "  require %d", bytecode_value(&bytecode, requirement->condition));
    write_place(text, requirement->span);
    text_format(text, " %s\n", escaped(arena, span_text(arena, requirement->span)));
  }
  if (kernel->has_key) {
    text_format(text, "  key");
    for (int index = 0; index < kernel->keys.count; index++)
      text_format(text, " %d", bytecode_value(&bytecode, kernel->keys.items[index]));
    text_format(text, "\n");
  }
  write_bytecode(text, &bytecode, 2);
}

static void write_site(Text *text, const Site *site) {
  static const char *const kinds[] = {
      [SITE_FAULT] = "fault", [SITE_PRINT] = "print", [SITE_SPAWN] = "spawn"};
  text_format(text, "    %s", kinds[site->kind]);
  write_place(text, site->span);
  if (site->kind != SITE_PRINT) write_field(text, site->text);
  for (int index = 0; index < site->arguments.count; index++) {
    const SiteArgument *argument = &site->arguments.items[index];
    if (argument->text)
      text_format(text, " :%s", escaped(text->arena, argument->text));
    else if (argument->type != TYPE_VOID)
      text_format(text, " %s", type_name(argument->type));
    else if (argument->parameter >= 0)
      text_format(text, " %d", argument->parameter);
    else
      text_format(text, " -");
  }
  text_format(text, "\n");
}

static const char *settings_text(Arena *arena, const Kernel *kernel) {
  Text text = {.arena = arena};
  for (int index = 0; index < kernel->settings.count; index++) {
    const Setting *setting = &kernel->settings.items[index];
    text_format(&text, " %s=%s", escaped(arena, setting->name), escaped(arena, setting->text));
  }
  return text_string(&text);
}

static void write_map(Text *text, const Node *map) {
  const MapShape *box = map->box;
  text_format(text, "      map %d %d %d %d %d %d", (int)map->operands[0]->number, box->rank,
              box->element_bytes, box->span, box->lines, box->line_dimension);
  if (box->has_windows) text_format(text, " %d %d", box->steps[0], box->steps[1]);
  text_format(text, "\n");
}

// The file is named without its folder, which would repeat in every stage.
static void write_outline(Text *text, const Node *stage) {
  if (!stage->stage->outline || !stage->span.source) return;
  const char *path = stage->span.source->path, *slash = strrchr(path, '/');
  text_format(text, "      outline %s %d%s\n", escaped(text->arena, slash ? slash + 1 : path),
              span_line(stage->span), stage->stage->outline);
}

static void write_configuration(Text *text, const Build *build, int unit, int *next_entry) {
  Kernel *kernel = build->units.items[unit];
  const char *settings = settings_text(text->arena, kernel);
  Text plan = {.arena = text->arena};
  Bytecode bytecode = plan_bytecode(text->arena, kernel);
  write_bytecode(&plan, &bytecode, 4);
  uint64_t hash = hash_bytes(hash_code(build->code[unit]), (Bytes){plan.bytes, plan.size});
  text_format(text, "  config %d%s\n    hash %016" PRIx64 "\n", unit, settings, hash);
  Nodes stages = collect_stages(kernel);
  for (int index = 0; index < stages.count; index++) {
    const Node *stage = stages.items[index];
    text_format(text, "    stage %d %s %d %d", (*next_entry)++,
                escaped(text->arena, stage->stage->name), stage->stage->threads,
                stage->operand_count - 1);
    if (stage->stage->crew && build->target->sizes_shared_at_launch)
      text_format(text, " %" PRId64, panel_bytes(stage->stage->crew));
    if (stage->stage->is_chained)
      text_format(text, " 0 chained\n");
    else
      text_format(text, stage->stage->is_early ? " early\n" : "\n");
    Nodes maps = stage_maps(text->arena, stage);
    for (int number = 0; number < maps.count; number++) write_map(text, maps.items[number]);
    write_outline(text, stage);
  }
  for (int index = 0; index < kernel->sites.count; index++)
    write_site(text, &kernel->sites.items[index]);
  text_append(text, plan.bytes, plan.size);
}

const char *write_manifest(Arena *arena, const Build *build) {
  static const char *const orders[] = {"fixed", "f64_sums", "sums", "narrow_sums", "any"};
  Text text = {.arena = arena};
  text_format(&text, "tilec-manifest 3\ntarget %s %s\n", build->target->backend,
              build->target->architecture);
  int next_entry = 0;
  for (int first = 0, end; first < build->units.count; first = end) {
    const Kernel *kernel = build->units.items[first];
    end = specialization_end(&build->units, first);
    text_format(&text, "kernel %s %s %d %s\n", escaped(arena, kernel->name),
                kernel->imported ? "imported" : "own", kernel->input_count,
                orders[build->orders ? build->orders[kernel->specialization] : ORDER_ANY]);
    write_signature(&text, kernel);
    for (int unit = first; unit < end; unit++) write_configuration(&text, build, unit, &next_entry);
    if (build->rules && build->rules[kernel->specialization])
      text_format(&text, "%s", build->rules[kernel->specialization]);
  }
  text_format(&text, "end\n");
  return text_string(&text);
}
