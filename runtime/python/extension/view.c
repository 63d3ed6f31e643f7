#include "runtime/python/extension/view.h"

enum { KNOWN_TYPES = 16 };

static struct {
  PyObject *type;  // owned, so that no other type takes its address
  Framework framework;
} known_types[KNOWN_TYPES];
static unsigned next_known_type;

static const DlpackExchange *exchange_in(PyObject *capsule) {
  static const char name[] = "dlpack_exchange_api";
  if (!PyCapsule_IsValid(capsule, name)) return NULL;
  const DlpackExchange *exchange = PyCapsule_GetPointer(capsule, name);
  return exchange->major == DLPACK_MAJOR && exchange->describe ? exchange : NULL;
}

static bool ask_for_framework(PyObject *type, Framework *framework) {
  PyObject *object = PyObject_CallFunctionObjArgs(package.framework_of_type, type, NULL);
  PyObject *traits = object ? PyObject_CallMethod(object, "traits", "O", type) : NULL;
  PyObject *capsule;
  int buffers, lazy, waiting, immutable, tracing;
  bool found = traits && PyArg_ParseTuple(traits, "Oppppp", &capsule, &buffers, &lazy, &waiting,
                                          &immutable, &tracing);
  if (found) {
    *framework =
        (Framework){object, exchange_in(capsule), buffers, lazy, waiting, immutable, tracing};
  }
  Py_XDECREF(traits);
  Py_XDECREF(object);
  return found;
}

static bool find_framework(PyObject *array, Framework *framework) {
  PyObject *type = (PyObject *)Py_TYPE(array);
  for (int i = 0; i < KNOWN_TYPES; i++) {
    if (known_types[i].type != type) continue;
    *framework = known_types[i].framework;
    return true;
  }
  if (!ask_for_framework(type, framework)) return false;
  unsigned slot = next_known_type++ % KNOWN_TYPES;
  PyObject *forgotten = known_types[slot].type;
  known_types[slot].type = Py_NewRef(type);
  known_types[slot].framework = *framework;
  Py_XDECREF(forgotten);
  return true;
}

static tilert_type type_of_code(int code, int bits) {
  static const tilert_type by_width[][4] = {
      [DLPACK_INT] = {TILERT_I8, TILERT_I16, TILERT_I32, TILERT_I64},
      [DLPACK_UINT] = {TILERT_U8, TILERT_U16, TILERT_U32, TILERT_U64},
      [DLPACK_FLOAT] = {TILERT_ANY_TYPE, TILERT_F16, TILERT_F32, TILERT_F64},
      [DLPACK_BFLOAT] = {TILERT_ANY_TYPE, TILERT_BF16},
      [DLPACK_BOOL] = {TILERT_BOOL},
      [DLPACK_F8E4M3] = {TILERT_F8E4M3},
      [DLPACK_F8E5M2] = {TILERT_F8E5M2}};
  if (code > DLPACK_F8E5M2 || bits < 8 || bits > 64 || bits & (bits - 1)) return TILERT_ANY_TYPE;
  return by_width[code][__builtin_ctz((unsigned)bits / 8)];
}

// Of no kind, if kernels cannot run there.
static Place usual_place(Place place) {
  switch (place.kind) {
    case DLPACK_CPU:
    case DLPACK_CUDA_PINNED:
    case DLPACK_ROCM_PINNED: return (Place){DLPACK_CPU, 0};
    case DLPACK_CUDA:
    case DLPACK_CUDA_MANAGED: return (Place){DLPACK_CUDA, place.ordinal};
    case DLPACK_ROCM: return place;
    default: return (Place){0};
  }
}

PyObject *place_name(Place place) {
  if (place.kind == DLPACK_CPU) return PyUnicode_FromString("cpu");
  return PyUnicode_FromFormat("%s:%d", place.kind == DLPACK_CUDA ? "cuda" : "hip", place.ordinal);
}

// Sets no exception.
static bool read_tensor(const DlpackTensor *tensor, View *view) {
  view->type = tensor->lanes == 1 ? type_of_code(tensor->code, tensor->bits) : TILERT_ANY_TYPE;
  view->place = usual_place(tensor->place);
  view->rank = tensor->rank;
  if (!view->type || !view->place.kind || (unsigned)view->rank > TILERT_MAX_RANK) return false;
  view->address = (void *)((uintptr_t)tensor->data + tensor->byte_offset);
  uint64_t dense = 1;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    view->shape[axis] = tensor->shape[axis];
    view->strides[axis] = tensor->strides ? tensor->strides[axis] : (int64_t)dense;
    dense *= (uint64_t)tensor->shape[axis];
  }
  return true;
}

// DLPack tells neither that a view is negated, nor that its address is only an offset from null.
static bool check_lazy_view(View *view) {
  PyObject *offset = PyObject_CallMethodObjArgs(view->array, package.storage_offset, NULL);
  size_t elements = offset ? PyLong_AsSize_t(offset) : 0;
  Py_XDECREF(offset);
  if (PyErr_Occurred()) return false;
  size_t bytes = elements * (size_t)tilert_type_bytes(view->type);
  if ((uintptr_t)view->address == bytes) view->address = NULL;  // which the launch refuses
  PyObject *is_negated = PyObject_CallMethodObjArgs(view->array, package.is_neg, NULL);
  Py_XDECREF(is_negated);
  return is_negated == Py_False;
}

static bool try_exchange(View *view) {
  DlpackTensor tensor;
  if (view->framework.exchange->describe(view->array, &tensor) != 0) return false;
  return read_tensor(&tensor, view) && (!view->framework.has_lazy_views || check_lazy_view(view));
}

static tilert_type type_of_format(const char *format, int bits) {
  if (!format[0] || format[1]) return TILERT_ANY_TYPE;
  if (strchr("efd", format[0])) return type_of_code(DLPACK_FLOAT, bits);
  if (strchr("bhilq", format[0])) return type_of_code(DLPACK_INT, bits);
  if (strchr("BHILQ", format[0])) return type_of_code(DLPACK_UINT, bits);
  return format[0] == '?' ? TILERT_BOOL : TILERT_ANY_TYPE;
}

static bool try_buffer(View *view) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(view->array, &buffer, PyBUF_RECORDS_RO) != 0) return false;
  view->type = type_of_format(buffer.format, 8 * (int)buffer.itemsize);
  bool is_usual = view->type && buffer.ndim <= TILERT_MAX_RANK;
  for (int axis = 0; is_usual && axis < buffer.ndim; axis++) {
    view->shape[axis] = buffer.shape[axis];
    view->strides[axis] = buffer.strides[axis] / buffer.itemsize;
    is_usual = buffer.strides[axis] % buffer.itemsize == 0;
  }
  view->address = buffer.buf;
  view->place = (Place){DLPACK_CPU, 0};
  view->rank = buffer.ndim;
  view->is_writable = !buffer.readonly;
  PyBuffer_Release(&buffer);
  return is_usual;
}

static bool check_rank(const char *name, Py_ssize_t rank) {
  return (rank >= 0 && rank <= TILERT_MAX_RANK) ||
         REFUSE("'%s' has rank %zd, and a tensor has at most %d", name, rank, TILERT_MAX_RANK);
}

// The capsule is only borrowed, so it frees the tensor itself.
static bool read_capsule(const char *name, PyObject *capsule, View *view) {
  const DlpackTensor *tensor;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    const DlpackVersioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != DLPACK_MAJOR) {
      return REFUSE("'%s' is of DLPack %u, and not of 1", name, versioned->major);
    }
    view->is_writable = !(versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED));
    tensor = &versioned->tensor;
  } else if (!(tensor = PyCapsule_GetPointer(capsule, "dltensor"))) {
    return false;
  }
  if (read_tensor(tensor, view)) return true;
  if (!check_rank(name, tensor->rank)) return false;
  if (view->type) return REFUSE("'%s' is on neither the host nor a CUDA or ROCm device", name);
  return REFUSE("'%s' has type DLPack code %d with %d x %d bits, which no tensor has", name,
                tensor->code, tensor->lanes, tensor->bits);
}

static bool read_integers(PyObject *sequence, int count, int64_t *integers) {
  for (int i = 0; i < count; i++) {
    PyObject *item = PySequence_GetItem(sequence, i);
    if (item) integers[i] = PyLong_AsLongLong(item);
    Py_XDECREF(item);
    if (PyErr_Occurred()) return false;
  }
  return true;
}

// Reads a tilert.arrays.View.
static bool read_description(const char *name, PyObject *description, View *view) {
  const char *type;
  PyObject *shape, *strides;
  int is_writable;
  if (!PyArg_ParseTuple(description, "O&sOO(ii)p", to_handle, &view->address, &type, &shape,
                        &strides, &view->place.kind, &view->place.ordinal, &is_writable)) {
    return false;
  }
  view->is_writable = is_writable;
  view->type = tilert_type_named(type);
  if (!view->type) return REFUSE("'%s' has type %s, which no tensor has", name, type);
  Py_ssize_t rank = PySequence_Size(shape);
  if (rank < 0 || !check_rank(name, rank)) return false;
  view->rank = (int)rank;
  view->is_uneven = strides == Py_None;
  return read_integers(shape, view->rank, view->shape) &&
         (view->is_uneven || read_integers(strides, view->rank, view->strides));
}

PyObject *ask_about(PyObject *method, const char *name, const View *view) {
  PyObject *text = PyUnicode_FromString(name), *framework = view->framework.object;
  PyObject *answer =
      text ? PyObject_CallMethodObjArgs(framework, method, text, view->array, NULL) : NULL;
  Py_XDECREF(text);
  return answer;
}

static bool ask_framework(const char *name, View *view) {
  view->is_writable = true;
  view->capsule = ask_about(package.view, name, view);
  if (!view->capsule) return false;
  return PyCapsule_CheckExact(view->capsule) ? read_capsule(name, view->capsule, view)
                                             : read_description(name, view->capsule, view);
}

static bool look(const char *name, View *view) {
  if (!find_framework(view->array, &view->framework)) return false;
  if (view->framework.is_tracing) return true;
  view->is_writable = true;
  view->is_uneven = false;
  if (view->framework.exchange ? try_exchange(view)
                               : view->framework.has_buffers && try_buffer(view)) {
    return true;
  }
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return false;
  PyErr_Clear();
  return ask_framework(name, view);
}

static bool reinterpret(const char *name, PyObject *bits, View *view) {
  PyObject *named = PyObject_GetAttr(bits, package.type);
  const char *text = named ? PyUnicode_AsUTF8AndSize(named, NULL) : NULL;
  tilert_type type = text ? tilert_type_named(text) : TILERT_ANY_TYPE;
  bool is_f8 = type == TILERT_F8E4M3 || type == TILERT_F8E5M2;
  bool fits = view->type == (is_f8 ? TILERT_U8 : TILERT_U16) && (is_f8 || type == TILERT_BF16);
  if (text && !fits) {
    fits =
        REFUSE("'%s' has type %s, which cannot carry %s", name, tilert_type_name(view->type), text);
  }
  view->type = type;
  Py_XDECREF(named);
  return fits;
}

bool take_view(const char *name, PyObject *value, View *view) {
  view->capsule = NULL;
  bool is_bits = (PyObject *)Py_TYPE(value) == package.bits;
  view->array = is_bits ? PyObject_GetAttr(value, package.array) : Py_NewRef(value);
  if (!view->array || !look(name, view)) return false;
  return !is_bits || view->framework.is_tracing || reinterpret(name, value, view);
}

bool replace_view(const char *name, PyObject *copy, View *view) {
  if (!copy) return false;
  tilert_type type = view->type;
  Place place = view->place;
  release_view(view);
  view->array = copy;
  if (!look(name, view)) return false;
  if (view->framework.is_tracing || !is_same_place(view->place, place) ||
      tilert_type_bytes(view->type) != tilert_type_bytes(type)) {
    return REFUSE("the framework did not give an array of %s on the same device for '%s'",
                  tilert_type_name(type), name);
  }
  view->type = type;
  return true;
}

void release_view(View *view) {
  Py_CLEAR(view->capsule);
  Py_CLEAR(view->array);
}

bool is_dense(const View *view) {
  uint64_t dense = 1;
  bool agrees = true;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    agrees &= view->shape[axis] == 1 || (uint64_t)view->strides[axis] == dense;
    dense *= (uint64_t)view->shape[axis];
  }
  return agrees || dense == 0;
}
