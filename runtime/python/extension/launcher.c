#include "runtime/python/extension/launcher.h"

#include "runtime/python/extension/memo.h"

// The kernel, for tensors in one place.
typedef struct Site {
  Place place;
  PyObject *place_name, *device;  // a tilert.devices.Device
  const tilert_module *module;
  bool is_host;
  Memo memo;
  struct {  // of the last call
    PyObject *framework;
    void *key;
    tilert_stream *stream;
  } last;
  struct Site *next;
} Site;

typedef struct {
  PyObject head;
  PyObject *code, *name;
  int configuration;
  Names names;  // from the first call on
  Site *sites;
} Launcher;

typedef struct {
  Call call;
  tilert_binding binding;
  tilert_stream *stream;
  int configuration;
  bool waits;
} Launch;

static bool learn_names(Launcher *self, PyObject *positional, PyObject *keywords) {
  PyObject *handle = PyObject_CallMethod(self->code, "module_for", "OO", positional,
                                         keywords ? keywords : Py_None);
  tilert_module *module;
  bool is_loaded = handle && to_handle(handle, &module);
  Py_XDECREF(handle);
  const char *name = is_loaded ? PyUnicode_AsUTF8AndSize(self->name, NULL) : NULL;
  tilert_kernel *kernel;
  if (!name || !succeeded(tilert_module_find(module, name, &kernel))) return false;
  // Another thread may have come first.
  return self->names.signature || list_names(tilert_kernel_signature(kernel), &self->names);
}

static Site *add_site(Launcher *self, Place place) {
  PyObject *name = place_name(place), *device;
  PyObject *answer = name ? PyObject_CallMethod(self->code, "site", "O", name) : NULL;
  tilert_module *module;
  int is_host;
  Site *site = NULL;
  if (answer && PyArg_ParseTuple(answer, "OO&p", &device, to_handle, &module, &is_host) &&
      !(site = malloc(sizeof *site))) {
    PyErr_NoMemory();
  }
  if (site) {
    *site = (Site){place, Py_NewRef(name), Py_NewRef(device), module, is_host, .next = self->sites};
    self->sites = site;
  }
  Py_XDECREF(answer);
  Py_XDECREF(name);
  return site;
}

static Site *find_site(Launcher *self, Place place) {
  Site *site = self->sites;
  while (site && !is_same_place(site->place, place)) site = site->next;
  return site ? site : add_site(self, place);
}

static bool find_native_stream(const Site *site, const View *view, void **native) {
  const DlpackExchange *exchange = view->framework.exchange;
  if (exchange) return exchange->current_stream(site->place.kind, site->place.ordinal, native) == 0;
  PyObject *handle = PyObject_CallMethodObjArgs(view->framework.object, package.stream,
                                                site->place_name, view->array, NULL);
  bool found = handle && to_handle(handle, native);
  Py_XDECREF(handle);
  return found;
}

// On the host each thread has its own, so that it sees its own faults.
static bool find_stream(Site *site, const Call *call, tilert_stream **stream) {
  PyObject *framework = site->is_host ? Py_None : call->first->framework.object;
  void *key = (void *)PyThread_get_thread_ident();
  if (!site->is_host && !find_native_stream(site, call->first, &key)) return false;
  if (site->last.framework != framework || site->last.key != key) {
    PyObject *handle =
        PyObject_CallMethod(site->device, "stream", "NO", PyLong_FromVoidPtr(key), framework);
    bool found = handle && to_handle(handle, stream);
    Py_XDECREF(handle);
    if (!found) return false;
    site->last.framework = framework;
    site->last.key = key;
    site->last.stream = *stream;
  }
  *stream = site->last.stream;
  return true;
}

static bool prepare(Launcher *self, Launch *launch) {
  Call *call = &launch->call;
  Site *site = find_site(self, call->place);
  if (!site) return false;
  launch->configuration = self->configuration;
  launch->waits = site->is_host || call->needs_waiting;
  return bind_call(&site->memo, site->module, call, &launch->binding) &&
         allocate_results(call, &launch->binding) && find_stream(site, call, &launch->stream);
}

// What is done with a prepared launch.
typedef PyObject *Goal(const Launch *launch);

// What ran before a refused spawn must not haunt the next call, nor its fault hide the refusal.
static PyObject *fail_and_forget_faults(const Launch *launch, tilert_status status) {
  if (succeeded(status)) return results_of(&launch->call);
  if (!launch->waits) return NULL;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  WITHOUT_GIL(tilert_synchronize(launch->stream));
  PyErr_Restore(type, value, traceback);
  return NULL;
}

static PyObject *run(const Launch *launch) {
  const tilert_binding *binding = &launch->binding;
  PyThreadState *thread = PyEval_SaveThread();
  tilert_status status =
      tilert_launch(launch->stream, binding->kernel, binding->inputs, launch->configuration);
  bool is_launched = status == TILERT_OK;
  if (is_launched && launch->waits) status = tilert_synchronize(launch->stream);
  PyEval_RestoreThread(thread);
  if (!is_launched) return fail_and_forget_faults(launch, status);
  return succeeded(status) ? results_of(&launch->call) : NULL;
}

static PyObject *describe_configuration(const Launch *launch, int index) {
  return Py_BuildValue("is", index, tilert_configuration_text(launch->binding.kernel, index));
}

static PyObject *list_allowed(const Launch *launch) {
  const tilert_binding *binding = &launch->binding;
  int count = tilert_kernel_signature(binding->kernel)->configuration_count;
  int *allowed = calloc((size_t)count + 1, sizeof *allowed);
  if (!allowed) return PyErr_NoMemory();
  bool is_listed = succeeded(tilert_allowed(binding->kernel, binding->inputs, allowed, &count));
  PyObject *list = is_listed ? PyList_New(count) : NULL;
  for (int i = 0; list && i < count; i++) {
    PyObject *configuration = describe_configuration(launch, allowed[i]);
    if (!configuration || PyList_SetItem(list, i, configuration) != 0) Py_CLEAR(list);
  }
  free(allowed);
  return list;
}

static PyObject *choose(const Launch *launch) {
  const tilert_binding *binding = &launch->binding;
  int index;
  tilert_status status;
  WITHOUT_GIL(status = tilert_choose(launch->stream, binding->kernel, binding->inputs, &index));
  return succeeded(status) ? describe_configuration(launch, index) : NULL;
}

static PyObject *measure(const Launch *launch) {
  const tilert_binding *binding = &launch->binding;
  double microseconds;
  tilert_status status;
  WITHOUT_GIL(status = tilert_measure(launch->stream, binding->kernel, binding->inputs,
                                      launch->configuration, &microseconds));
  return succeeded(status) ? PyFloat_FromDouble(microseconds) : NULL;
}

static PyObject *hand_to_tracer(Launcher *self, PyObject *tracer, PyObject *positional,
                                PyObject *keywords, Goal *goal) {
  if (goal != run)
    return PyErr_Format(package.refused_error, "a traced array can only be launched on");
  return PyObject_CallMethod(tracer, "trace", "OOOOO", self, self->code, self->name, positional,
                             keywords ? keywords : Py_None);
}

static PyObject *serve(PyObject *object, PyObject *positional, PyObject *keywords, Goal *goal) {
  Launcher *self = (Launcher *)object;
  if (!self->names.signature && !learn_names(self, positional, keywords)) return NULL;
  Launch launch;
  PyObject *result = NULL;
  if (read_call(&self->names, positional, keywords, &launch.call)) {
    if (launch.call.tracer) {
      result = hand_to_tracer(self, launch.call.tracer, positional, keywords, goal);
    } else if (prepare(self, &launch)) {
      result = goal(&launch);
    }
  }
  release_call(&launch.call);
  return result;
}

static PyObject *serve_run(PyObject *self, PyObject *positional, PyObject *keywords) {
  return serve(self, positional, keywords, run);
}

static PyObject *serve_allowed(PyObject *self, PyObject *positional, PyObject *keywords) {
  return serve(self, positional, keywords, list_allowed);
}

static PyObject *serve_choose(PyObject *self, PyObject *positional, PyObject *keywords) {
  return serve(self, positional, keywords, choose);
}

static PyObject *serve_measure(PyObject *self, PyObject *positional, PyObject *keywords) {
  return serve(self, positional, keywords, measure);
}

static PyObject *create(PyTypeObject *type, PyObject *positional, PyObject *keywords) {
  (void)keywords;
  PyObject *code, *name;
  int configuration;
  if (!PyArg_ParseTuple(positional, "OUi", &code, &name, &configuration)) return NULL;
  Launcher *self = (Launcher *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->code = Py_NewRef(code);
  self->name = Py_NewRef(name);
  self->configuration = configuration;
  return &self->head;
}

static void destroy(PyObject *object) {
  Launcher *self = (Launcher *)object;
  for (Site *site = self->sites, *next; site; site = next) {
    next = site->next;
    release_memo(&site->memo);
    Py_DECREF(site->place_name);
    Py_DECREF(site->device);
    free(site);
  }
  release_names(&self->names);
  Py_DECREF(self->name);
  Py_DECREF(self->code);
  PyObject *type = (PyObject *)Py_TYPE(object);
  PyObject_Free(object);
  Py_DECREF(type);
}

#define METHOD(name, function, text) \
  { name, (PyCFunction)(void (*)(void))function, METH_VARARGS | METH_KEYWORDS, text }

PyObject *create_launcher_type(void) {
  static PyMethodDef methods[] = {
      METHOD("allowed", serve_allowed, "The index and text of each allowed configuration."),
      METHOD("choose", serve_choose, "The index and text of the tuner's choice."),
      METHOD("measure", serve_measure, "The median microseconds of a launch."),
      {0},
  };
  static PyType_Slot slots[] = {{Py_tp_new, create},
                                {Py_tp_dealloc, destroy},
                                {Py_tp_call, serve_run},
                                {Py_tp_methods, methods},
                                {0}};
  static PyType_Spec specification = {"tilert._tilert.Launcher", sizeof(Launcher), 0,
                                      Py_TPFLAGS_DEFAULT, slots};
  return PyType_FromSpec(&specification);
}
