#include "compiler/output/launchers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "compiler/output/files.h"
#include "compiler/output/formats.h"

// Keywords of C and C++, macros of the usual headers, and the names that a launcher uses itself.
static const char reserved[] =
    " alignas alignof and and_eq asm assert auto bitand bitor bool case catch char char16_t"
    " char32_t char8_t class co_await co_return co_yield compl complex concept const_cast"
    " consteval constexpr constinit decltype default delete do double dynamic_cast enum errno"
    " explicit export extern float friend goto I inline int int32_t int64_t linux long main"
    " mutable namespace new noexcept not not_eq NULL nullptr operator or or_eq private protected"
    " public register reinterpret_cast requires restrict short signed sizeof static static_assert"
    " static_cast stderr stdin stdout stream struct switch template this thread_local throw try"
    " typedef typeid typename typeof uint32_t uint64_t union unix unsigned using virtual void"
    " volatile wchar_t xor xor_eq ";

// One input register, as C sees it.
typedef struct {
  const char *type, *name;
  const Parameter *parameter;  // NULL for a stride or a size
} Field;

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Text text;
  const Build *builds;
  int build_count;
  const char *symbol, *prefix;
  Words declared;
} Writer;

typedef struct {
  const Kernel *kernel;
  int number;  // in the manifest
  const char *name;
  LIST(Field) fields;
} Launcher;

static bool is_reserved(Arena *arena, const char *name) {
  return strstr(reserved, arena_format(arena, " %s ", name));
}

// A narrow float has no one type in C, so its tensor takes any pointer.
static const char *c_type(Arena *arena, Type type) {
  if (type == TYPE_BOOL) return "bool";
  if (is_float(type)) return type == TYPE_F32 ? "float" : type == TYPE_F64 ? "double" : "void";
  return arena_format(arena, "%sint%d_t", is_signed(type) ? "" : "u", 8 * type_bytes(type));
}

static void add_field(Arena *arena, Launcher *launcher, Field field) {
  for (bool is_taken = true; is_taken;) {
    is_taken = is_reserved(arena, field.name);
    for (int index = 0; index < launcher->fields.count; index++)
      is_taken |= !strcmp(launcher->fields.items[index].name, field.name);
    if (is_taken) field.name = arena_format(arena, "%s_", field.name);
  }
  APPEND(arena, launcher->fields, field);
}

static void list_fields(Arena *arena, Launcher *launcher) {
  const Kernel *kernel = launcher->kernel;
  for (int index = 0; index < kernel->parameters.count; index++) {
    const Parameter *parameter = &kernel->parameters.items[index];
    const char *type =
        arena_format(arena, "%s%s %s", parameter->role == ROLE_IN ? "const " : "",
                     c_type(arena, parameter->type), parameter->role == ROLE_SCALAR ? "" : "*");
    add_field(arena, launcher, (Field){type, parameter->name, parameter});
    for (int axis = 0; parameter->strided && axis < parameter->rank; axis++)
      add_field(
          arena, launcher,
          (Field){"int64_t ", arena_format(arena, "%s_stride%d", parameter->name, axis), NULL});
  }
  for (int index = 0; index < kernel->sizes.count; index++)
    add_field(arena, launcher, (Field){"int64_t ", kernel->sizes.items[index].name, NULL});
}

// The kernel's name and its types, which specialisations with one launcher share.
static const char *launcher_name(const Writer *writer, const Kernel *kernel) {
  Text text = {.arena = writer->arena};
  text_format(&text, "%s%s", writer->prefix, kernel->name);
  for (int index = 0; index < kernel->cases.count; index++)
    if (kernel->cases.items[index].input < 0)
      text_format(&text, "_%s", kernel->cases.items[index].text);
  if (is_reserved(writer->arena, text.bytes)) text_format(&text, "_");
  return text.bytes;
}

static bool may_wait(const Writer *writer, const char *name) {
  for (const Build *build = writer->builds; build < writer->builds + writer->build_count; build++) {
    for (int unit = 0; unit < build->units.count; unit++) {
      const Kernel *kernel = build->units.items[unit];
      if (strcmp(kernel->name, name) != 0) continue;
      if (find_operation(kernel->body, IR_READ_BACK)) return true;
      for (int index = 0; index < kernel->sites.count; index++)
        if (kernel->sites.items[index].kind == SITE_SPAWN) return true;
    }
  }
  return false;
}

static void write_remark(Text *text, const Parameter *parameter) {
  if (!parameter || parameter->role == ROLE_SCALAR) return;
  const char *role = parameter->role == ROLE_IN    ? ""
                     : parameter->role == ROLE_OUT ? "out "
                                                   : "inout ";
  text_format(text, "  // %s%s[", role, type_name(parameter->type));
  for (int axis = 0; axis < parameter->rank; axis++)
    text_format(text, "%s%s", axis ? ", " : "", parameter->extent_texts[axis]);
  text_format(text, "]%s", parameter->optional ? ", or NULL" : "");
}

static void write_structure(Writer *writer, const Launcher *launcher) {
  Text *text = &writer->text;
  text_format(text, "\ntypedef struct {\n");
  for (int index = 0; index < launcher->fields.count; index++) {
    const Field *field = &launcher->fields.items[index];
    text_format(text, "  %s%s;", field->type, field->name);
    write_remark(text, field->parameter);
    text_format(text, "\n");
  }
  text_format(text, "%s} %s_arguments;\n", launcher->fields.count ? "" : "  char unused;\n",
              launcher->name);
}

static const char *constant_text(Arena *arena, const Node *constant) {
  if (constant->type == TYPE_BOOL) return constant->number ? "true" : "false";
  if (!is_float(constant->type))
    return arena_format(arena, "(%s)UINT64_C(0x%" PRIx64 ")", c_type(arena, constant->type),
                        constant->number);
  double real = float_of(constant);
  if (isnan(real)) return "__builtin_nanf(\"\")";
  if (isinf(real)) return real < 0 ? "-__builtin_inff()" : "__builtin_inff()";
  return arena_format(arena, "%.17e%s", real, constant->type == TYPE_F32 ? "f" : "");
}

static void write_defaults(Writer *writer, const Launcher *launcher) {
  Text values = {.arena = writer->arena};
  bool has_default = false;
  for (int index = 0; index < launcher->fields.count; index++) {
    const Parameter *parameter = launcher->fields.items[index].parameter;
    const Node *value = parameter ? parameter->default_value : NULL;
    text_format(&values, "%s%s", index ? ", " : "",
                value ? constant_text(writer->arena, value) : "0");
    has_default |= value != NULL;
  }
  if (!has_default) return;
  const char *name = launcher->name;
  text_format(&writer->text,
              "\nstatic inline %s_arguments %s_defaults(void) {\n"
              "  %s_arguments defaults = {%s};\n  return defaults;\n}\n",
              name, name, name, values.bytes);
}

static const char *register_text(Arena *arena, const Field *field) {
  const Parameter *parameter = field->parameter;
  const char *form = !parameter                       ? "(uint64_t)"
                     : parameter->role != ROLE_SCALAR ? "(uintptr_t)"
                     : parameter->type == TYPE_F32    ? "tilert_f32_bits"
                     : parameter->type == TYPE_F64    ? "tilert_f64_bits"
                                                      : "(uint64_t)";
  return arena_format(arena, "%s(arguments->%s)", form, field->name);
}

// An empty tensor may be null, so the first that is not tells the device.
static const char *any_tensor(Arena *arena, const Launcher *launcher) {
  Text text = {.arena = arena};
  for (int index = 0; index < launcher->fields.count; index++) {
    const Field *field = &launcher->fields.items[index];
    if (field->parameter && field->parameter->role != ROLE_SCALAR)
      text_format(&text, "arguments->%s ? (const void *)arguments->%s :\n      ", field->name,
                  field->name);
  }
  text_format(&text, "NULL");
  return text.bytes;
}

static void write_functions(Writer *writer, const Launcher *launcher) {
  Arena *arena = writer->arena;
  Text registers = {.arena = arena}, declarations = {.arena = arena}, names = {.arena = arena};
  for (int index = 0; index < launcher->fields.count; index++) {
    const Field *field = &launcher->fields.items[index];
    text_format(&registers, "  binding->inputs[%d] = %s;\n", index, register_text(arena, field));
    text_format(&declarations, ", %s%s", field->type, field->name);
    text_format(&names, "%s%s", index ? ", " : "", field->name);
  }
  const char *name = launcher->name, *inputs = text_string(&registers);
  text_format(
      &writer->text,
      "\n// For the calls that take a kernel and its inputs, such as tilert_graph_add_kernel.\n"
      "static inline tilert_status %s_bind(tilert_device *device, const %s_arguments *arguments,\n"
      "    tilert_binding *binding) {\n%s"
      "  return tilert_linked_kernel(device, &%s, %d, &binding->kernel);\n}\n",
      name, name, *inputs ? inputs : "  (void)arguments;\n", writer->symbol, launcher->number);
  Text list = {.arena = arena};
  for (int index = 0; index < launcher->fields.count; index++)
    text_format(&list, "%s\n      %s", index ? "," : "",
                register_text(arena, &launcher->fields.items[index]));
  text_format(&writer->text,
              "\n%sstatic inline tilert_status %s_with(tilert_stream *stream, const %s_arguments "
              "*arguments) {\n"
              "  const uint64_t inputs[] = {%s};\n"
              "  return tilert_launch_linked(stream, &%s, %d, inputs,\n      %s);\n}\n",
              may_wait(writer, launcher->kernel->name)
                  ? "// It may wait for the stream, and then no graph can capture it.\n"
                  : "",
              name, name, list.size ? list.bytes : "(uint64_t)arguments->unused", writer->symbol,
              launcher->number, any_tensor(arena, launcher));
  text_format(&writer->text,
              "\nstatic inline tilert_status %s(tilert_stream *stream%s) {\n"
              "  const %s_arguments tilec_arguments = {%s};\n"
              "  return %s_with(stream, &tilec_arguments);\n}\n",
              name, text_string(&declarations), name, names.size ? names.bytes : "0", name);
}

static void declare(Writer *writer, const Launcher *launcher) {
  static const char *const suffixes[] = {"", "_with", "_bind", "_arguments", "_defaults"};
  for (int suffix = 0; suffix < COUNT_OF(suffixes); suffix++) {
    const char *name = arena_format(writer->arena, "%s%s", launcher->name, suffixes[suffix]);
    if (has_word(&writer->declared, name)) {
      report_error(writer->diagnostics, launcher->kernel->span,
                   "in C, '%s' would also belong to another kernel; rename one", name);
      return;
    }
    APPEND(writer->arena, writer->declared, name);
  }
}

static void write_kernels(Writer *writer) {
  const Kernels *units = &writer->builds->units;
  Words written = {0};
  for (int first = 0, number = 0; first < units->count;
       first = specialization_end(units, first), number++) {
    const Kernel *kernel = units->items[first];
    Launcher launcher = {.kernel = kernel, .number = number, .name = launcher_name(writer, kernel)};
    const char *identity = arena_format(writer->arena, "%s %s", kernel->name, launcher.name);
    if (kernel->imported || has_word(&written, identity)) continue;
    APPEND(writer->arena, written, identity);
    declare(writer, &launcher);
    list_fields(writer->arena, &launcher);
    write_structure(writer, &launcher);
    write_defaults(writer, &launcher);
    write_functions(writer, &launcher);
  }
}

bool write_launchers(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                     const char *prefix, Bytes code, Bytes *file) {
  Writer writer = {arena,  diagnostics, {.arena = arena},
                   builds, count,       module_symbol(arena, builds, count),
                   prefix, {0}};
  Text *text = &writer.text;
  text_format(text,
              "// Generated by tilec %s. Strides count elements.\n"
              "#ifndef %s_%slaunchers\n#define %s_%slaunchers\n\n#include \"tilert.h\"\n\n"
              "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\nextern const tilert_images %s;\n",
              TILE_VERSION, writer.symbol, prefix, writer.symbol, prefix, writer.symbol);
  write_kernels(&writer);
  text_format(text, "\n%s#ifdef __cplusplus\n}\n#endif\n#endif\n", code.size ? code.bytes : "");
  *file = (Bytes){text->bytes, text->size};
  return !error_count(diagnostics);
}
