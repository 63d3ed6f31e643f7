// The extension is the path of a call: it reads the arrays, binds them and launches. Whatever is
// rare or particular to a framework, it asks of the package's Python code.
//
// As in Python's own interface, a function that gives false or NULL has set an exception. The GIL
// guards everything here, and is released around each call that may wait for a lock of tilert's.
#ifndef EXTENSION_PACKAGE_H
#define EXTENSION_PACKAGE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdlib.h>
#include <string.h>

#include "runtime/tilert.h"

#define USUAL_ATTRIBUTES(X) \
  X(allocate)               \
  X(array) X(copy_to_write) X(dense_copy) X(is_neg) X(storage_offset) X(stream) X(type) X(view)

// Objects of the package, and those attributes' names. They are set once, at import.
typedef struct {
  PyObject *refused_error, *raise_failure, *bits, *framework_of_type, *plain_number;
#define AS_FIELD(name) PyObject *name;
  USUAL_ATTRIBUTES(AS_FIELD)
} Package;

extern Package package;

// A damaged tuning file is only a warning.
bool succeeded(tilert_status status);
#define REFUSE(...) (PyErr_Format(package.refused_error, __VA_ARGS__), false)

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *thread = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(thread);                \
  } while (0)

// Handles cross into Python as integers. This is a converter, for `O&`.
int to_handle(PyObject *number, void *handle);

#endif
