#include "runtime/python/extension/call.h"

static bool add_name(Names *names, const char *text) {
  if (names->count == MAX_NAMES) {
    return REFUSE("kernel '%s' has over %d names", names->signature->name, MAX_NAMES);
  }
  names->texts[names->count] = text;
  names->objects[names->count] = PyUnicode_InternFromString(text);
  return names->objects[names->count++] != NULL;
}

bool list_names(const tilert_signature *signature, Names *names) {
  names->signature = signature;
  bool listed = true;
  for (int i = 0; listed && i < signature->parameter_count; i++) {
    listed = add_name(names, signature->parameters[i].name);
  }
  for (int i = 0; listed && i < signature->size_count; i++) {
    listed = add_name(names, signature->sizes[i].name);
  }
  for (int i = 0; listed && i < signature->case_count; i++) {
    if (signature->cases[i].input < 0) listed = add_name(names, signature->cases[i].name);
  }
  if (!listed) release_names(names);
  return listed;
}

void release_names(Names *names) {
  while (names->count > 0) Py_XDECREF(names->objects[--names->count]);
  names->signature = NULL;
}

static int number_of(const Names *names, PyObject *keyword) {
  for (int i = 0; i < names->count; i++) {
    if (names->objects[i] == keyword) return i;
  }
  for (int i = 0; i < names->count; i++) {
    if (PyUnicode_Compare(names->objects[i], keyword) == 0) return i;
  }
  return -1;
}

// Gives each name its value, or NULL.
static bool match(const Names *names, PyObject *positional, PyObject *keywords, PyObject **values) {
  const tilert_signature *signature = names->signature;
  Py_ssize_t count = PyTuple_Size(positional), at = 0;
  if (count > signature->parameter_count) {
    PyErr_Format(PyExc_TypeError, "%s() takes %d arguments, not %zd", signature->name,
                 signature->parameter_count, count);
    return false;
  }
  for (int i = 0; i < names->count; i++) {
    values[i] = i < count ? PyTuple_GetItem(positional, i) : NULL;
  }
  PyObject *keyword, *value;
  while (keywords && PyDict_Next(keywords, &at, &keyword, &value)) {
    int number = number_of(names, keyword);
    if (number < 0 && value == Py_None) continue;
    if (number < 0) {
      return REFUSE("kernel '%s': it has no parameter or size '%S'", signature->name, keyword);
    }
    if (number < count) {
      PyErr_Format(PyExc_TypeError, "%s() got '%S' twice", signature->name, keyword);
      return false;
    }
    values[number] = value;
  }
  return true;
}

// Takes a float, an int or a bool.
static bool read_number(PyObject *value, tilert_argument *argument) {
  if (PyLong_Check(value)) {
    int overflow;
    argument->type = PyBool_Check(value) ? TILERT_BOOL : TILERT_I64;
    argument->value.integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) return true;
    argument->type = TILERT_U64;
    argument->value.natural = PyLong_AsUnsignedLongLong(value);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
  }
  argument->type = TILERT_F64;
  argument->value.real = PyFloat_AsDouble(value);
  return argument->value.real != -1 || !PyErr_Occurred();
}

// A scalar, a size or a type.
static bool read_value(PyObject *value, tilert_argument *argument) {
  if (PyFloat_CheckExact(value) || PyLong_Check(value)) return read_number(value, argument);
  if (PyUnicode_Check(value)) {
    const char *text = PyUnicode_AsUTF8AndSize(value, NULL);
    if (!text) return false;
    argument->type = tilert_type_named(text);
    argument->kind = argument->type ? TILERT_TYPE : TILERT_NUMBER;
    if (argument->type) return true;
  }
  PyObject *plain = PyObject_CallFunction(package.plain_number, "sO", argument->name, value);
  bool is_read = plain && read_number(plain, argument);
  Py_XDECREF(plain);
  return is_read;
}

// The framework's method gives a copy, or None if the array is to be left as it is.
static bool ask_for_copy(PyObject *method, const char *name, View *view) {
  PyObject *copy = ask_about(method, name, view);
  if (copy != Py_None) return replace_view(name, copy, view);
  Py_DECREF(copy);
  return true;
}

static bool is_written(const tilert_parameter *parameter) {
  return parameter->role == TILERT_OUT || parameter->role == TILERT_INOUT;
}

static bool check_place(Call *call, const char *name, const View *view) {
  if (!call->first) {
    call->first = view;
    call->place = view->place;
  }
  if (is_same_place(view->place, call->place)) return true;
  int first = 0;
  while (call->views_of[first] != call->first) first++;
  PyObject *one = place_name(call->place), *other = one ? place_name(view->place) : NULL;
  if (other) {
    (void)REFUSE("the tensors must be on one device, but '%s' is on %U and '%s' is on %U",
                 call->arguments[first].name, one, name, other);
  }
  Py_XDECREF(one);
  Py_XDECREF(other);
  return false;
}

static bool read_tensor(Call *call, const tilert_parameter *parameter, PyObject *value, View *view,
                        tilert_argument *argument) {
  const char *name = parameter->name;
  if (!take_view(name, value, view)) return false;
  if (view->framework.is_tracing) {
    call->tracer = view->framework.object;
    return true;
  }
  if (!check_place(call, name, view)) return false;
  if (is_written(parameter)) {
    bool is_writable = view->is_writable && !view->framework.is_immutable;
    if (!is_writable && !ask_for_copy(package.copy_to_write, name, view)) return false;
  } else if (view->is_uneven ||
             (!parameter->strided && view->rank == parameter->rank && !is_dense(view))) {
    if (!ask_for_copy(package.dense_copy, name, view)) return false;
  }
  if (view->is_uneven) return REFUSE("'%s' has strides that are not whole elements", name);
  call->needs_waiting |= view->framework.needs_waiting;
  *argument = (tilert_argument){.name = name,
                                .kind = TILERT_TENSOR,
                                .type = view->type,
                                .data = view->address,
                                .rank = view->rank,
                                .shape = view->shape,
                                .strides = view->strides};
  return true;
}

static bool read_argument(Call *call, int number, PyObject *value) {
  const tilert_signature *signature = call->names->signature;
  const tilert_parameter *tensor =
      number < signature->parameter_count ? &signature->parameters[number] : NULL;
  if (tensor && tensor->role == TILERT_SCALAR) tensor = NULL;
  bool is_given = value && value != Py_None;
  if (!is_given && !(tensor && tensor->role == TILERT_OUT && !tensor->optional)) return true;
  int at = call->count++;
  tilert_argument *argument = &call->arguments[at];
  *argument = (tilert_argument){.name = call->names->texts[number]};
  call->numbers[at] = (uint8_t)number;
  call->views_of[at] = NULL;
  if (!tensor) return read_value(value, argument);
  View *view = call->views_of[at] = &call->views[call->view_count++];
  if (is_given) return read_tensor(call, tensor, value, view, argument);
  view->array = view->capsule = NULL;
  argument->kind = TILERT_PLANNED;
  return true;
}

bool read_call(const Names *names, PyObject *positional, PyObject *keywords, Call *call) {
  call->names = names;
  call->count = call->view_count = 0;
  call->first = NULL;
  call->tracer = NULL;
  call->place = (Place){DLPACK_CPU, 0};
  call->needs_waiting = false;
  PyObject *values[MAX_NAMES];
  if (!match(names, positional, keywords, values)) return false;
  for (int i = 0; i < names->count && !call->tracer; i++) {
    if (!read_argument(call, i, values[i])) return false;
  }
  return true;
}

static PyObject *shape_tuple(const int64_t *shape, int rank) {
  PyObject *tuple = PyTuple_New(rank);
  for (int axis = 0; tuple && axis < rank; axis++) {
    PyObject *extent = PyLong_FromLongLong(shape[axis]);
    if (!extent || PyTuple_SetItem(tuple, axis, extent) != 0) Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *new_array(const View *like, const int64_t *shape, const tilert_parameter *tensor) {
  PyObject *framework =
      like ? Py_NewRef(like->framework.object)
           : PyObject_CallFunctionObjArgs(package.framework_of_type, Py_TYPE(Py_None), NULL);
  PyObject *extents = framework ? shape_tuple(shape, tensor->rank) : NULL;
  PyObject *type = extents ? PyUnicode_FromString(tilert_type_name(tensor->type)) : NULL;
  PyObject *array =
      type ? PyObject_CallMethodObjArgs(framework, package.allocate, like ? like->array : Py_None,
                                        extents, type, NULL)
           : NULL;
  Py_XDECREF(framework);
  Py_XDECREF(extents);
  Py_XDECREF(type);
  return array;
}

static bool allocate_result(const Call *call, int number, tilert_binding *binding, View *view) {
  const tilert_parameter *tensor = &tilert_kernel_signature(binding->kernel)->parameters[number];
  int64_t shape[TILERT_MAX_RANK];
  if (!succeeded(tilert_shape(binding->kernel, binding->inputs, number, shape))) return false;
  view->type = tensor->type;
  view->place = call->place;
  if (!replace_view(tensor->name, new_array(call->first, shape, tensor), view)) return false;
  if (view->rank != tensor->rank || !is_dense(view) ||
      memcmp(view->shape, shape, (size_t)view->rank * sizeof *shape) != 0) {
    return REFUSE("the framework did not give a dense array for '%s'; pass it in", tensor->name);
  }
  binding->inputs[tensor->input] = (uintptr_t)view->address;
  return true;
}

bool allocate_results(Call *call, tilert_binding *binding) {
  for (int i = 0; i < call->count; i++) {
    if (call->arguments[i].kind != TILERT_PLANNED) continue;
    if (!allocate_result(call, call->numbers[i], binding, call->views_of[i])) return false;
  }
  return true;
}

PyObject *results_of(const Call *call) {
  PyObject *results[TILERT_MAX_PARAMETERS];
  int count = 0;
  for (int i = 0; i < call->count; i++) {
    const View *view = call->views_of[i];
    if (view && is_written(&call->names->signature->parameters[call->numbers[i]])) {
      results[count++] = view->array;
    }
  }
  if (count <= 1) return Py_NewRef(count ? results[0] : Py_None);
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) PyTuple_SetItem(tuple, i, Py_NewRef(results[i]));
  return tuple;
}

void release_call(Call *call) {
  for (int i = 0; i < call->view_count; i++) release_view(&call->views[i]);
}
