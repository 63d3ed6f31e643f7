// Turns named arguments into a specialisation and its input registers.
//   kernel spmv(row_start: i32[R + 1], ...) with row_start of shape [5] gives R = 4
#include <inttypes.h>
#include <string.h>

#include "runtime/check.h"
#include "runtime/value.h"

// An optional tensor that is present but empty needs some address, since 0 means absent.
enum { EMPTY_ADDRESS = 256 };

typedef struct {
  const tilert_kernel *kernel;
  const tilert_signature *signature;
  uint64_t *inputs;
  bool is_set[TILERT_MAX_INPUTS];
  const tilert_argument *tensors[TILERT_MAX_PARAMETERS];
  int progress;  // the refusal shown is that of the specialisation that came furthest
} Binder;

static void set_input(Binder *binder, int input, uint64_t bits) {
  binder->inputs[input] = bits;
  binder->is_set[input] = true;
}

static tilert_status set_number(Binder *binder, const tilert_argument *argument, int input,
                                tilert_type type) {
  tilert_type from = argument->type;
  if (argument->kind != TILERT_NUMBER ||
      (from != TILERT_BOOL && from != TILERT_I64 && from != TILERT_U64 && from != TILERT_F64)) {
    return REFUSE("'%s' must be a number, of type %s", argument->name, tilert_type_name(type));
  }
  uint64_t given = argument->value.natural, bits = tilert_convert(type, given, from);
  bool keeps_sign = (int64_t)given >= 0 || tilert_is_signed(type) == tilert_is_signed(from);
  bool fits = tilert_is_float(type) ? from != TILERT_BOOL
                                    : from != TILERT_F64 && bits == given && keeps_sign;
  if (!fits) {
    char text[VALUE_TEXT_BYTES];
    return REFUSE("'%s' has type %s, which cannot hold %s%s", argument->name,
                  tilert_type_name(type), from == TILERT_F64 ? "the float " : "",
                  tilert_format_value(text, from, given));
  }
  set_input(binder, input, bits);
  return TILERT_OK;
}

static tilert_status set_tensor(Binder *binder, const tilert_argument *argument, int parameter) {
  const tilert_parameter *tensor = &binder->signature->parameters[parameter];
  if (argument->kind != TILERT_TENSOR && argument->kind != TILERT_PLANNED) {
    return REFUSE("'%s' must be a tensor", tensor->name);
  }
  if (tensor->absent) return REFUSE("no specialisation takes '%s'", tensor->name);
  binder->progress++;
  if (argument->type != TILERT_ANY_TYPE && argument->type != tensor->type) {
    return REFUSE("'%s' has type %s, but must have type %s", tensor->name,
                  tilert_type_name(argument->type), tilert_type_name(tensor->type));
  }
  binder->progress++;
  if (argument->kind == TILERT_TENSOR && argument->rank != tensor->rank) {
    return REFUSE("the shape of '%s' has rank %d, but must have rank %d", tensor->name,
                  argument->rank, tensor->rank);
  }
  if (argument->kind == TILERT_TENSOR && tensor->rank > 0 && !argument->shape) {
    return REFUSE("the shape of '%s' is null", tensor->name);
  }
  binder->tensors[parameter] = argument;
  return TILERT_OK;
}

static tilert_status set_argument(Binder *binder, const tilert_argument *argument) {
  const tilert_signature *signature = binder->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *parameter = &signature->parameters[i];
    if (strcmp(argument->name, parameter->name) != 0) continue;
    if (parameter->role != TILERT_SCALAR) return set_tensor(binder, argument, i);
    return set_number(binder, argument, parameter->input, parameter->type);
  }
  for (int i = 0; i < signature->size_count; i++) {
    if (strcmp(argument->name, signature->sizes[i].name) != 0) continue;
    return set_number(binder, argument, signature->sizes[i].input, TILERT_I64);
  }
  for (int i = 0; i < signature->case_count; i++) {
    if (strcmp(argument->name, signature->cases[i].name) != 0) continue;
    if (argument->kind != TILERT_TYPE) return REFUSE("'%s' must be a type", argument->name);
    const char *type = tilert_type_name(argument->type);
    if (strcmp(type, signature->cases[i].text) == 0) return TILERT_OK;
    return REFUSE("no specialisation has %s = %s", argument->name, type);
  }
  return REFUSE("it has no parameter or size '%s'", argument->name);
}

// Defaults come first: a `case` gives its value only to what has no other.
static tilert_status set_the_rest(Binder *binder) {
  const tilert_signature *signature = binder->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *parameter = &signature->parameters[i];
    if (parameter->has_default && !binder->is_set[parameter->input]) {
      set_input(binder, parameter->input, parameter->default_bits);
    }
    if (parameter->role != TILERT_SCALAR && !parameter->absent && !binder->tensors[i]) {
      return REFUSE("tensor '%s' is missing", parameter->name);
    }
    binder->progress++;
  }
  for (int i = 0; i < signature->case_count; i++, binder->progress++) {
    const tilert_case *fixed = &signature->cases[i];
    if (fixed->input < 0) continue;
    if (binder->is_set[fixed->input] && binder->inputs[fixed->input] != fixed->bits) {
      return REFUSE("no specialisation has this value of %s", fixed->name);
    }
    set_input(binder, fixed->input, fixed->bits);
  }
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *scalar = &signature->parameters[i];
    if (scalar->role != TILERT_SCALAR || binder->is_set[scalar->input]) continue;
    return REFUSE("scalar '%s' is missing", scalar->name);
  }
  return TILERT_OK;
}

static int64_t extent_at(Binder *binder, const Extent *extent, int input, uint64_t size) {
  uint64_t registers[MAX_REGISTERS];
  binder->inputs[input] = size;
  tilert_evaluate(binder->kernel, binder->inputs, registers);
  return (int64_t)registers[extent->result];
}

// Solves for the extent's only unknown, if it is affine in it. The shapes are compared afterwards,
// which catches a division that was not exact.
static bool solve_extent(Binder *binder, const Extent *extent, int64_t given, uint64_t *unknown) {
  uint64_t open = extent->uses & *unknown;
  if (!(open & extent->affine) || (open & (open - 1))) return false;
  int input = binder->signature->sizes[__builtin_ctzll(open)].input;
  uint64_t base = (uint64_t)extent_at(binder, extent, input, 0), rise = (uint64_t)given - base;
  int64_t slope = (int64_t)((uint64_t)extent_at(binder, extent, input, 1) - base);
  if (slope == 0) return false;
  set_input(binder, input, slope == -1 ? -rise : (uint64_t)((int64_t)rise / slope));
  *unknown &= ~open;
  return true;
}

static bool solve_any(Binder *binder, uint64_t *unknown) {
  bool solved = false;
  for (int i = 0; i < binder->signature->parameter_count; i++) {
    const tilert_argument *tensor = binder->tensors[i];
    if (!tensor || tensor->kind != TILERT_TENSOR) continue;
    const Extent *extents = tilert_extents_of(binder->kernel, i);
    for (int axis = 0; axis < tensor->rank; axis++) {
      solved |= solve_extent(binder, &extents[axis], tensor->shape[axis], unknown);
    }
  }
  return solved;
}

static uint64_t sizes_used(const Binder *binder, bool by_absent) {
  uint64_t used = 0;
  const Extent *extent = binder->kernel->extents;
  for (int i = 0; i < binder->signature->parameter_count; i++) {
    const tilert_parameter *tensor = &binder->signature->parameters[i];
    for (int axis = 0; axis < tensor->rank; axis++, extent++) {
      if (tensor->absent == by_absent) used |= extent->uses;
    }
  }
  return used;
}

static tilert_status solve_sizes(Binder *binder) {
  const tilert_size *sizes = binder->signature->sizes;
  uint64_t needed = sizes_used(binder, false), unknown = 0;
  uint64_t only_absent = sizes_used(binder, true) & ~needed;
  for (int i = 0; i < binder->signature->size_count; i++) {
    if (only_absent >> i & 1) binder->inputs[sizes[i].input] = 0;
    if (!binder->is_set[sizes[i].input]) unknown |= needed & UINT64_C(1) << i;
  }
  while (unknown && solve_any(binder, &unknown)) continue;
  if (!unknown) return tilert_check_sizes(binder->kernel, binder->inputs);
  return REFUSE("size %s does not follow from the shapes, and must be given",
                sizes[__builtin_ctzll(unknown)].name);
}

static void append_list(const int64_t *values, int count) {
  tilert_append_message("[");
  for (int i = 0; i < count; i++) tilert_append_message("%s%" PRId64, i ? ", " : "", values[i]);
  tilert_append_message("]");
}

static tilert_status check_shape(const Binder *binder, int parameter, const uint64_t *registers) {
  const tilert_argument *argument = binder->tensors[parameter];
  const Extent *extents = tilert_extents_of(binder->kernel, parameter);
  for (int axis = 0; axis < argument->rank; axis++) {
    int64_t extent = (int64_t)registers[extents[axis].result];
    if (extent == argument->shape[axis]) continue;
    tilert_set_message("'%s' has shape ", argument->name);
    append_list(argument->shape, argument->rank);
    tilert_append_message(", but its extent %s must be %" PRId64, extents[axis].text, extent);
    tilert_append_values(binder->kernel, binder->inputs);
    return TILERT_REFUSED;
  }
  return TILERT_OK;
}

static tilert_status place_tensor(Binder *binder, int parameter, const uint64_t *registers) {
  const tilert_parameter *tensor = &binder->signature->parameters[parameter];
  const tilert_argument *argument = binder->tensors[parameter];
  bool is_given = argument->kind == TILERT_TENSOR;
  if (is_given) TRY(check_shape(binder, parameter, registers));
  const int64_t *strides = is_given ? argument->strides : NULL;
  View dense;
  if (!strides || !tensor->strided) {
    TRY(tilert_view(binder->kernel, registers, parameter, true, &dense));
    if (!strides || dense.bytes == 0) strides = dense.strides;
  }
  bool is_empty = false;
  for (int axis = 0; axis < tensor->rank; axis++) {
    is_empty |= is_given && argument->shape[axis] == 0;
    if (tensor->strided) {
      binder->inputs[tensor->input + 1 + axis] = (uint64_t)strides[axis];
    } else if (dense.shape[axis] > 1 && strides[axis] != dense.strides[axis]) {
      tilert_set_message(
          "'%s' must be dense and row-major, or declared `strided`; its strides are ",
          tensor->name);
      append_list(strides, tensor->rank);
      return TILERT_REFUSED;
    }
  }
  uint64_t address = is_given ? (uintptr_t)argument->data : 0;
  binder->inputs[tensor->input] =
      address == 0 && is_empty && tensor->optional ? EMPTY_ADDRESS : address;
  return TILERT_OK;
}

static tilert_status bind_to(Binder *binder, const tilert_kernel *kernel,
                             const tilert_argument *arguments, int count) {
  const tilert_signature *signature = binder->signature = &kernel->signature;
  binder->kernel = kernel;
  binder->progress = 0;
  memset(binder->inputs, 0, signature->input_count * sizeof *binder->inputs);
  memset(binder->is_set, 0, signature->input_count * sizeof *binder->is_set);
  memset(binder->tensors, 0, signature->parameter_count * sizeof *binder->tensors);
  for (int i = 0; i < count; i++, binder->progress++) TRY(set_argument(binder, &arguments[i]));
  TRY(set_the_rest(binder));
  TRY(solve_sizes(binder));
  uint64_t registers[MAX_REGISTERS];
  tilert_evaluate(kernel, binder->inputs, registers);
  for (int i = 0; i < signature->parameter_count; i++) {
    binder->progress++;
    if (binder->tensors[i]) TRY(place_tensor(binder, i, registers));
  }
  return TILERT_OK;
}

static tilert_status check_names(const tilert_argument *arguments, int count) {
  for (int i = 0; i < count; i++) {
    if (!arguments || !arguments[i].name) return REFUSE("argument %d has no name", i);
    for (int j = 0; j < i; j++) {
      if (strcmp(arguments[i].name, arguments[j].name) != 0) continue;
      return REFUSE("'%s' is given twice", arguments[i].name);
    }
  }
  return TILERT_OK;
}

tilert_status tilert_bind(const tilert_module *module, const char *name,
                          const tilert_argument *arguments, int count, tilert_binding *binding) {
  tilert_kernel *first;
  TRY(tilert_module_find(module, name, &first));
  TRY(tilert_name_kernel(first, check_names(arguments, count)));
  Binder binder;
  binder.inputs = binding->inputs;
  const tilert_kernel *closest = first,
                      *end = module->manifest.kernels + module->manifest.kernel_count;
  int furthest = -1;
  for (tilert_kernel *kernel = first; kernel < end; kernel++) {
    if (strcmp(kernel->signature.name, first->signature.name) != 0) continue;
    binding->kernel = kernel;
    if (bind_to(&binder, kernel, arguments, count) == TILERT_OK) return TILERT_OK;
    if (binder.progress <= furthest) continue;
    furthest = binder.progress;
    closest = kernel;
  }
  binding->kernel = NULL;
  bind_to(&binder, closest, arguments, count);
  tilert_append_cases(first);
  return tilert_name_kernel(first, TILERT_REFUSED);
}
