#include "runtime/check.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/value.h"

void tilert_evaluate(const tilert_kernel *kernel, const uint64_t *inputs, uint64_t *registers) {
  tilert_start_program(&kernel->program, inputs, kernel->signature.input_count, registers);
  tilert_compute(&kernel->program, 0, NULL, registers);
}

const Extent *tilert_extents_of(const tilert_kernel *kernel, int parameter) {
  const Extent *extents = kernel->extents;
  for (int i = 0; i < parameter; i++) extents += kernel->signature.parameters[i].rank;
  return extents;
}

tilert_status tilert_name_kernel(const tilert_kernel *kernel, tilert_status status) {
  if (status != TILERT_OK) tilert_prefix_message("kernel '%s': ", kernel->signature.name);
  return status;
}

void tilert_append_values(const tilert_kernel *kernel, const uint64_t *inputs) {
  const tilert_signature *signature = &kernel->signature;
  int shown = 0;
  for (int i = 0; i < signature->size_count; i++) {
    const tilert_size *size = &signature->sizes[i];
    tilert_append_message("%s%s = %" PRId64, shown++ ? ", " : " (", size->name,
                          (int64_t)inputs[size->input]);
  }
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *scalar = &signature->parameters[i];
    if (scalar->role != TILERT_SCALAR) continue;
    char text[VALUE_TEXT_BYTES];
    tilert_append_message("%s%s = %s", shown++ ? ", " : " (", scalar->name,
                          tilert_format_value(text, scalar->type, inputs[scalar->input]));
  }
  if (shown) tilert_append_message(")");
}

// The value of `kernel`'s case number `index` in `other`, if that is a specialisation of it.
static const char *case_text(const tilert_kernel *kernel, const tilert_kernel *other, int index) {
  const tilert_signature *signature = &other->signature;
  if (index >= signature->case_count || strcmp(signature->name, kernel->signature.name) != 0) {
    return NULL;
  }
  return signature->cases[index].text;
}

void tilert_append_cases(const tilert_kernel *kernel) {
  const Manifest *manifest = &kernel->module->manifest;
  for (int index = 0; index < kernel->signature.case_count; index++) {
    tilert_append_message("; case %s = {", kernel->signature.cases[index].name);
    int shown = 0;
    for (int i = 0; i < manifest->kernel_count; i++) {
      const char *text = case_text(kernel, &manifest->kernels[i], index);
      for (int j = 0; text && j < i; j++) {
        const char *earlier = case_text(kernel, &manifest->kernels[j], index);
        if (earlier && strcmp(earlier, text) == 0) text = NULL;
      }
      if (text) tilert_append_message("%s%s", shown++ ? ", " : "", text);
    }
    tilert_append_message("}");
  }
}

static bool fits_inputs(const tilert_signature *signature, const uint64_t *inputs) {
  for (int i = 0; i < signature->case_count; i++) {
    const tilert_case *fixed = &signature->cases[i];
    if (fixed->input >= 0 && inputs[fixed->input] != fixed->bits) return false;
  }
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *tensor = &signature->parameters[i];
    if (tensor->optional && tensor->absent != (inputs[tensor->input] == 0)) return false;
  }
  return true;
}

static bool has_same_types(const tilert_signature *a, const tilert_signature *b) {
  if (strcmp(a->name, b->name) != 0 || a->input_count != b->input_count ||
      a->parameter_count != b->parameter_count || a->case_count != b->case_count) {
    return false;
  }
  for (int i = 0; i < a->parameter_count; i++) {
    if (a->parameters[i].type != b->parameters[i].type) return false;
  }
  for (int i = 0; i < a->case_count; i++) {
    if (a->cases[i].input < 0 && strcmp(a->cases[i].text, b->cases[i].text) != 0) return false;
  }
  return true;
}

static tilert_status specialize(Call *call) {
  const tilert_signature *given = &call->kernel->signature;
  if (fits_inputs(given, call->inputs)) return TILERT_OK;
  const Manifest *manifest = &call->kernel->module->manifest;
  for (int i = 0; i < manifest->kernel_count; i++) {
    const tilert_signature *other = &manifest->kernels[i].signature;
    if (!has_same_types(given, other) || !fits_inputs(other, call->inputs)) continue;
    call->kernel = &manifest->kernels[i];
    return TILERT_OK;
  }
  tilert_set_message("no specialisation fits");
  tilert_append_values(call->kernel, call->inputs);
  tilert_append_cases(call->kernel);
  return TILERT_REFUSED;
}

static const char *range_problem(int64_t value) {
  return value < 0 ? "negative" : value > MAX_SPAN ? "above 2^48" : NULL;
}

tilert_status tilert_check_sizes(const tilert_kernel *kernel, const uint64_t *inputs) {
  for (int i = 0; i < kernel->signature.size_count; i++) {
    const tilert_size *size = &kernel->signature.sizes[i];
    int64_t value = (int64_t)inputs[size->input];
    const char *problem = range_problem(value);
    if (problem) return REFUSE("size %s is %" PRId64 ", which is %s", size->name, value, problem);
  }
  return TILERT_OK;
}

tilert_status tilert_view(const tilert_kernel *kernel, const uint64_t *registers, int parameter,
                          bool dense, View *view) {
  const tilert_parameter *tensor = &kernel->signature.parameters[parameter];
  const Extent *extents = tilert_extents_of(kernel, parameter);
  view->address = registers[tensor->input];
  view->element_bytes = tilert_type_bytes(tensor->type);
  view->rank = tensor->rank;
  dense = dense || !tensor->strided;
  uint64_t elements = 1;  // or just above the limit
  for (int axis = 0; axis < tensor->rank; axis++) {
    int64_t extent = view->shape[axis] = (int64_t)registers[extents[axis].result];
    const char *problem = range_problem(extent);
    if (problem) {
      return REFUSE("extent %s of '%s' is %" PRId64 ", which is %s", extents[axis].text,
                    tensor->name, extent, problem);
    }
    if (__builtin_mul_overflow(elements, (uint64_t)extent, &elements)) elements = MAX_SPAN + 1;
    if (!dense) view->strides[axis] = (int64_t)registers[tensor->input + 1 + axis];
  }
  if (dense) tilert_make_dense(view);
  if ((!dense || elements <= MAX_SPAN) && tilert_measure_span(view)) return TILERT_OK;
  return REFUSE("the span of '%s' is above 2^48 elements", tensor->name);
}

static tilert_status check_tensors(Call *call, const uint64_t *registers) {
  const tilert_signature *signature = &call->kernel->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *tensor = &signature->parameters[i];
    View *view = &call->views[i];
    view->bytes = 0;
    if (tensor->role == TILERT_SCALAR || tensor->absent) continue;
    TRY(tilert_view(call->kernel, registers, i, false, view));
    if (view->bytes == 0) continue;
    if (view->address == 0) return REFUSE("the address of '%s' is null", tensor->name);
    if (view->address % (uint64_t)view->element_bytes != 0) {
      return REFUSE("'%s' is not aligned to its %d-byte elements", tensor->name,
                    view->element_bytes);
    }
  }
  return TILERT_OK;
}

static tilert_status check_requirements(const Call *call, const uint64_t *registers) {
  for (int i = 0; i < call->kernel->requirement_count; i++) {
    const Requirement *requirement = &call->kernel->requirements[i];
    if (registers[requirement->result]) continue;
    tilert_set_message("it requires %s, at %s:%d", requirement->text, requirement->file,
                       requirement->line);
    tilert_append_values(call->kernel, call->inputs);
    return TILERT_REFUSED;
  }
  return TILERT_OK;
}

static bool is_same_view(const View *a, const View *b) {
  if (a->address != b->address || a->element_bytes != b->element_bytes || a->rank != b->rank) {
    return false;
  }
  for (int axis = 0; axis < a->rank; axis++) {
    if (a->shape[axis] != b->shape[axis]) return false;
    if (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]) return false;
  }
  return true;
}

static tilert_status check_pair(const Call *call, int written, int other) {
  const tilert_parameter *a = &call->kernel->signature.parameters[written];
  const tilert_parameter *b = &call->kernel->signature.parameters[other];
  const View *view = &call->views[written], *other_view = &call->views[other];
  Overlap overlap = a != b       ? tilert_overlap(view, other_view)
                    : a->strided ? tilert_overlaps_itself(view)
                                 : OVERLAP_NO;
  if (overlap == OVERLAP_NO) return TILERT_OK;
  const char *verb =
      overlap == OVERLAP_YES ? "overlaps" : "has strides too tangled to show that it misses";
  if (a == b) return REFUSE("'%s' is written, and %s itself", a->name, verb);
  bool may_alias = a->alias_group > 0 && a->alias_group == b->alias_group;
  if (may_alias && is_same_view(view, other_view)) return TILERT_OK;
  return REFUSE("'%s' is written, and %s '%s'%s", a->name, verb, b->name,
                may_alias ? "; `alias` allows only the very same tensor" : "");
}

static tilert_status check_overlaps(const Call *call) {
  const tilert_signature *signature = &call->kernel->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    if (!is_written(&signature->parameters[i])) continue;
    for (int j = 0; j < signature->parameter_count; j++) TRY(check_pair(call, i, j));
  }
  return TILERT_OK;
}

static uint64_t find_misalignments(const Call *call) {
  uint64_t found = 0;
  for (int i = 0; i < call->kernel->signature.parameter_count; i++) {
    const View *view = &call->views[i];
    if (view->bytes == 0) continue;
    uint64_t pitches = 0;
    for (int axis = 0; axis < view->rank; axis++) {
      if (view->shape[axis] == 1 || view->strides[axis] == 1) continue;
      pitches |= (uint64_t)view->strides[axis] * (uint64_t)view->element_bytes;
    }
    found |= (uint64_t)((view->address % WIDE_BYTES != 0) | (pitches % WIDE_BYTES != 0) << 1)
             << 2 * i % 64;
  }
  return found;
}

static void compute_key(Call *call, const uint64_t *registers) {
  const tilert_kernel *kernel = call->kernel;
  call->key_values = kernel->keys ? kernel->key_count : kernel->signature.size_count;
  for (int i = 0; i < call->key_values; i++) {
    if (kernel->keys) {
      call->key[i] = registers[kernel->keys[i]];
      continue;
    }
    uint64_t size = call->inputs[kernel->signature.sizes[i].input];
    call->key[i] = size <= 1 ? size : UINT64_C(2) << (63 - __builtin_clzll(size - 1));
  }
  call->key[call->key_values] = find_misalignments(call);
}

bool tilert_start_plan(const Call *call, int configuration, bool to_reserve, uint64_t *registers) {
  const tilert_kernel *kernel = call->kernel;
  const Program *plan = &kernel->configurations[configuration].plan;
  uint64_t context[CONTEXT_COUNT] = {0};
  context[CONTEXT_PROCESSORS] = (uint64_t)kernel->module->device->properties.processors;
  tilert_start_program(plan, call->inputs, kernel->signature.input_count, registers);
  int at = tilert_compute(plan, 0, context, registers);
  bool allows = registers[plan->instructions[at].registers[0]];
  if (to_reserve) tilert_compute(plan, at + 1, context, registers);
  return allows;
}

static tilert_status find_allowed(Call *call, uint64_t *registers) {
  const tilert_kernel *kernel = call->kernel;
  int count = kernel->signature.configuration_count, first_word = call->key_values + 1;
  call->key_words = first_word + (count + 63) / 64;
  for (int i = first_word; i < call->key_words; i++) call->key[i] = 0;
  call->allowed_count = 0;
  for (int i = 0; i < count; i++) {
    if (!tilert_start_plan(call, i, false, registers)) continue;
    call->key[first_word + i / 64] |= UINT64_C(1) << i % 64;
    if (call->allowed_count++ == 0) call->first_allowed = i;
  }
  if (call->allowed_count > 0) return TILERT_OK;
  tilert_set_message("no configuration is allowed by its `where` clauses");
  tilert_append_values(kernel, call->inputs);
  return TILERT_REFUSED;
}

static tilert_status check_all(Call *call, bool finds_key) {
  TRY(specialize(call));
  TRY(tilert_check_sizes(call->kernel, call->inputs));
  uint64_t registers[MAX_REGISTERS];
  tilert_evaluate(call->kernel, call->inputs, registers);
  TRY(check_requirements(call, registers));
  TRY(check_tensors(call, registers));
  TRY(check_overlaps(call));
  if (!finds_key) return TILERT_OK;
  compute_key(call, registers);
  return find_allowed(call, registers);
}

static tilert_status check_inputs(tilert_kernel *kernel, const uint64_t *inputs, bool finds_key,
                                  Call *call) {
  if (!kernel) return REFUSE("the kernel is null");
  const tilert_signature *signature = &kernel->signature;
  if (!inputs && signature->input_count > 0) return REFUSE("the inputs are null");
  call->kernel = kernel;
  for (int i = 0; i < signature->input_count; i++) call->inputs[i] = inputs[i];
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *scalar = &signature->parameters[i];
    if (scalar->role != TILERT_SCALAR) continue;
    call->inputs[scalar->input] = tilert_wrap(scalar->type, call->inputs[scalar->input]);
  }
  return tilert_name_kernel(kernel, check_all(call, finds_key));
}

tilert_status tilert_check_call(tilert_kernel *kernel, const uint64_t *inputs, Call *call) {
  return check_inputs(kernel, inputs, true, call);
}

tilert_status tilert_check_tensors(tilert_kernel *kernel, const uint64_t *inputs, Call *call) {
  return check_inputs(kernel, inputs, false, call);
}

tilert_status tilert_check_configuration(const Call *call, int configuration) {
  const char *text = tilert_configuration_text(call->kernel, configuration);
  if (text && is_allowed(call, configuration)) return TILERT_OK;
  if (text) {
    tilert_set_message("configuration %d, %s, is not allowed", configuration, text);
    tilert_append_values(call->kernel, call->inputs);
  } else {
    tilert_set_message("there is no configuration %d", configuration);
  }
  return tilert_name_kernel(call->kernel, TILERT_REFUSED);
}

tilert_status tilert_shape(const tilert_kernel *kernel, const uint64_t *inputs, int parameter,
                           int64_t shape[TILERT_MAX_RANK]) {
  if (!kernel || parameter < 0 || parameter >= kernel->signature.parameter_count) {
    return REFUSE("there is no parameter %d", parameter);
  }
  uint64_t registers[MAX_REGISTERS];
  tilert_evaluate(kernel, inputs, registers);
  View view;
  TRY(tilert_name_kernel(kernel, tilert_view(kernel, registers, parameter, false, &view)));
  for (int axis = 0; axis < view.rank; axis++) shape[axis] = view.shape[axis];
  return TILERT_OK;
}

tilert_status tilert_allowed(tilert_kernel *kernel, const uint64_t *inputs, int *list, int *count) {
  Call call;
  *count = 0;
  TRY(tilert_check_call(kernel, inputs, &call));
  if (call.kernel != kernel)
    return tilert_name_kernel(kernel, REFUSE("the inputs fit another specialisation"));
  for (int i = 0; i < kernel->signature.configuration_count; i++) {
    if (is_allowed(&call, i)) list[(*count)++] = i;
  }
  return TILERT_OK;
}

tilert_status tilert_workspace_bytes(tilert_kernel *kernel, const uint64_t *inputs, size_t *bytes) {
  Call call;
  *bytes = 0;
  TRY(tilert_check_call(kernel, inputs, &call));
  uint64_t registers[MAX_REGISTERS];
  for (int i = 0; i < call.kernel->signature.configuration_count; i++) {
    if (!tilert_start_plan(&call, i, true, registers)) continue;
    uint64_t needed = registers[reservation_of(&call.kernel->configurations[i])->registers[0]];
    if (needed > *bytes) *bytes = needed;
  }
  return TILERT_OK;
}
