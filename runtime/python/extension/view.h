// Looks into an array, by the quickest way that its type has: DLPack's table of C functions, the
// buffer protocol, or else its framework's `view`, which also words every refusal.
#ifndef EXTENSION_VIEW_H
#define EXTENSION_VIEW_H

#include "runtime/python/extension/package.h"
// After Python.h, which must come first.
#include "runtime/python/extension/dlpack.h"

// What a tilert.arrays.Framework says of one type of array.
typedef struct {
  PyObject *object;  // lasts as long as the process
  const DlpackExchange *exchange;
  bool has_buffers, has_lazy_views, needs_waiting, is_immutable, is_tracing;
} Framework;

typedef struct {
  Framework framework;
  PyObject *array, *capsule;  // owned, and they keep the memory alive; either may be NULL
  void *address;
  Place place;  // DLPACK_CPU, DLPACK_CUDA or DLPACK_ROCM
  tilert_type type;
  bool is_writable;
  bool is_uneven;  // its strides are not whole elements, and are left out
  int rank;
  int64_t shape[TILERT_MAX_RANK], strides[TILERT_MAX_RANK];
} View;

// `value` may be a Bits. The view must be released even after a failure. Of an array that its
// framework is tracing, only the framework is found.
bool take_view(const char *name, PyObject *value, View *view);
// The same, for a copy of the viewed array, which this takes over. A Bits' type stays.
bool replace_view(const char *name, PyObject *copy, View *view);
void release_view(View *view);
// Calls a method of the framework, with the name and the array.
PyObject *ask_about(PyObject *method, const char *name, const View *view);
bool is_dense(const View *view);
PyObject *place_name(Place place);  // "cpu", "cuda:N" or "hip:N"

static inline bool is_same_place(Place a, Place b) {
  return a.kind == b.kind && a.ordinal == b.ordinal;
}

#endif
