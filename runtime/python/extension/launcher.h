// Launcher(code, name, configuration) is what a tilert.Kernel calls. `code` is a
// tilert.code.Code, which it asks once for the module on each device.
#ifndef EXTENSION_LAUNCHER_H
#define EXTENSION_LAUNCHER_H

#include "runtime/python/extension/package.h"

PyObject *create_launcher_type(void);

#endif
