// One call's arguments, from Python's objects to tilert's.
#ifndef EXTENSION_CALL_H
#define EXTENSION_CALL_H

#include "runtime/python/extension/view.h"

enum { MAX_NAMES = 256 };

// What a kernel can be given: its parameters, then its sizes, then its cases.
typedef struct {
  const tilert_signature *signature;  // of any specialisation
  int count;
  PyObject *objects[MAX_NAMES];  // interned
  const char *texts[MAX_NAMES];
} Names;

typedef struct {
  const Names *names;
  int count, view_count;
  tilert_argument arguments[MAX_NAMES];  // in the order of their names
  uint8_t numbers[MAX_NAMES];            // of each one's name
  View *views_of[MAX_NAMES];             // for each one that is a tensor, or is planned
  View views[TILERT_MAX_PARAMETERS];
  const View *first;  // whose framework allocates and has the stream; NULL with no tensor
  PyObject *tracer;   // the framework that is tracing an argument, or NULL
  Place place;
  bool needs_waiting;
} Call;

bool list_names(const tilert_signature *signature, Names *names);
void release_names(Names *names);

// Plans the results that were left out, and copies the inputs that must be dense and are not. It
// stops at an array that is being traced. The call must be released even after a failure.
bool read_call(const Names *names, PyObject *positional, PyObject *keywords, Call *call);
// Allocates the planned tensors, and puts their addresses in the binding.
bool allocate_results(Call *call, tilert_binding *binding);
PyObject *results_of(const Call *call);  // the written tensors: one, a tuple, or None
void release_call(Call *call);

#endif
