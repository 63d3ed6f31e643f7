// The extension's own functions.
#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilert._tilert", .m_size = -1};

PyMODINIT_FUNC PyInit__tilert(void);
PyMODINIT_FUNC PyInit__tilert(void) { return PyModule_Create(&definition); }
