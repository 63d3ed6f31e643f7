// The extension's functions: tilert's calls for devices, streams and modules, one for one.
#include "runtime/python/extension/launcher.h"

Package package;

bool succeeded(tilert_status status) {
  if (status == TILERT_OK) return true;
  PyObject *none = PyObject_CallFunction(package.raise_failure, "iy", status, tilert_message());
  Py_XDECREF(none);
  return none != NULL;
}

int to_handle(PyObject *number, void *handle) {
  *(void **)handle = PyLong_AsVoidPtr(number);
  return !PyErr_Occurred();
}

static PyObject *none_unless_failed(tilert_status status) {
  return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

// Through `print`, so that notebooks and redirections get the line.
static void print_line(void *user, const char *line) {
  (void)user;
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *print = PyDict_GetItemString(PyEval_GetBuiltins(), "print");
  PyObject *text = PyUnicode_DecodeUTF8(line, (Py_ssize_t)strlen(line), "replace");
  PyObject *done = print && text ? PyObject_CallFunctionObjArgs(print, text, NULL) : NULL;
  if (PyErr_Occurred()) PyErr_WriteUnraisable(NULL);
  Py_XDECREF(text);
  Py_XDECREF(done);
  PyGILState_Release(state);
}

static PyObject *open_device(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *name;
  tilert_device *device;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return NULL;
  WITHOUT_GIL(status = tilert_device_open(name, &device));
  if (!succeeded(status)) return NULL;
  tilert_set_printer(device, print_line, NULL);
  const tilert_properties *properties = tilert_device_properties(device);
  return Py_BuildValue("NssN", PyLong_FromVoidPtr(device), properties->name, properties->arch,
                       PyBool_FromLong(properties->is_host));
}

static PyObject *count_devices(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *backend;
  int count;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "s", &backend)) return NULL;
  WITHOUT_GIL(status = tilert_device_count(backend, &count));
  return succeeded(status) ? PyLong_FromLong(count) : NULL;
}

static PyObject *configure_tuning(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_device *device;
  tilert_tuning tuning = {0};
  int keeps_cache_warm;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "O&yddiip", to_handle, &device, &tuning.cache,
                        &tuning.budget_microseconds, &tuning.warmup_microseconds, &tuning.repeats,
                        &tuning.search_above, &keeps_cache_warm)) {
    return NULL;
  }
  if (!*tuning.cache) tuning.cache = NULL;
  tuning.keeps_cache_warm = keeps_cache_warm;
  WITHOUT_GIL(status = tilert_configure_tuning(device, &tuning));
  return none_unless_failed(status);
}

static PyObject *wrap_stream(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_device *device;
  tilert_stream *stream;
  void *native;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &device, to_handle, &native)) return NULL;
  return succeeded(tilert_stream_wrap(device, native, &stream)) ? PyLong_FromVoidPtr(stream) : NULL;
}

static PyObject *synchronize(PyObject *self, PyObject *handle) {
  (void)self;
  tilert_stream *stream;
  tilert_status status;
  if (!to_handle(handle, &stream)) return NULL;
  WITHOUT_GIL(status = tilert_synchronize(stream));
  return none_unless_failed(status);
}

static PyObject *allocate(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_device *device;
  Py_ssize_t bytes;
  void *memory;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "O&n", to_handle, &device, &bytes)) return NULL;
  WITHOUT_GIL(status = tilert_allocate(device, (size_t)bytes, &memory));
  return succeeded(status) ? PyLong_FromVoidPtr(memory) : NULL;
}

static PyObject *free_memory(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_device *device;
  void *memory;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_handle, &device, to_handle, &memory)) return NULL;
  WITHOUT_GIL(tilert_free(device, memory));
  return Py_NewRef(Py_None);
}

static PyObject *copy(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_stream *stream;
  void *to, *from;
  Py_ssize_t bytes;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "O&O&O&n", to_handle, &stream, to_handle, &to, to_handle, &from,
                        &bytes)) {
    return NULL;
  }
  WITHOUT_GIL(status = tilert_copy(stream, to, from, (size_t)bytes));
  return none_unless_failed(status);
}

static PyObject *zero(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_stream *stream;
  void *memory;
  Py_ssize_t bytes;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "O&O&n", to_handle, &stream, to_handle, &memory, &bytes)) {
    return NULL;
  }
  WITHOUT_GIL(status = tilert_zero(stream, memory, (size_t)bytes));
  return none_unless_failed(status);
}

static PyObject *load_module(PyObject *self, PyObject *arguments) {
  (void)self;
  tilert_device *device;
  tilert_module *module;
  const char *bytes;
  Py_ssize_t size;
  tilert_status status;
  if (!PyArg_ParseTuple(arguments, "O&y#", to_handle, &device, &bytes, &size)) return NULL;
  WITHOUT_GIL(status = tilert_module_load_bytes(device, bytes, (size_t)size, &module));
  return succeeded(status) ? PyLong_FromVoidPtr(module) : NULL;
}

static PyObject *unload_module(PyObject *self, PyObject *handle) {
  (void)self;
  tilert_module *module;
  if (!to_handle(handle, &module)) return NULL;
  WITHOUT_GIL(tilert_module_unload(module));
  return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"open_device", open_device, METH_VARARGS, "(name) -> (device, name, arch, is_host)"},
    {"count_devices", count_devices, METH_VARARGS, "(backend) -> count"},
    {"configure_tuning", configure_tuning, METH_VARARGS, "(device, the fields of tilert_tuning)"},
    {"wrap_stream", wrap_stream, METH_VARARGS, "(device, native) -> stream"},
    {"synchronize", synchronize, METH_O, "(stream)"},
    {"allocate", allocate, METH_VARARGS, "(device, bytes) -> address"},
    {"free", free_memory, METH_VARARGS, "(device, address)"},
    {"copy", copy, METH_VARARGS, "(stream, to, from, bytes)"},
    {"zero", zero, METH_VARARGS, "(stream, address, bytes)"},
    {"load_module", load_module, METH_VARARGS, "(device, contents) -> module"},
    {"unload_module", unload_module, METH_O, "(module)"},
    {0},
};

static bool import_from(const char *module_name, const char *name, PyObject **object) {
  PyObject *module = PyImport_ImportModule(module_name);
  *object = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return *object != NULL;
}

#define AND_INTERN(name) &&(package.name = PyUnicode_InternFromString(#name))

static bool find_package(void) {
  return import_from("tilert.errors", "RefusedError", &package.refused_error) &&
         import_from("tilert.errors", "raise_failure", &package.raise_failure) &&
         import_from("tilert.arrays", "Bits", &package.bits) &&
         import_from("tilert.arrays", "plain_number", &package.plain_number) &&
         import_from("tilert.frameworks", "framework_of_type", &package.framework_of_type)
             USUAL_ATTRIBUTES(AND_INTERN);
}

PyMODINIT_FUNC PyInit__tilert(void);
PyMODINIT_FUNC PyInit__tilert(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilert._tilert", .m_size = -1,
                                   .m_methods = functions};
  PyObject *module = find_package() ? PyModule_Create(&definition) : NULL;
  PyObject *type = module ? create_launcher_type() : NULL;
  if (!type || PyModule_AddObjectRef(module, "Launcher", type) != 0) Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
