// A stand-in for libamdhip64, whose two GPUs are in the model of stand_in.h. Most of its calls are
// served, counted and made to fail as libcuda's are. It differs where HIP does:
//   - a thread always has a current device, at first device 0;
//   - an error stays until `hipGetLastError` fetches it;
//   - a grid has fewer than 2^32 threads;
//   - attributes have other numbers, and properties two layouts;
//   - the build for HIP 5.2 lacks what came later.
// It takes any AMD code object, and learns the entries from the manifest in it.
#ifndef TESTS_DRIVER_STAND_IN_HIP_H
#define TESTS_DRIVER_STAND_IN_HIP_H

#include "runtime/hip_driver.h"
#include "tests/driver/stand_in.h"

#define AS_HIP_PROTOTYPE(name, cuda, hip, ...) AS_PROTOTYPE(hip, __VA_ARGS__)
SHARED_FUNCTIONS(AS_HIP_PROTOTYPE)
LATER_FUNCTIONS(AS_HIP_PROTOTYPE)
AMD_FUNCTIONS(AS_PROTOTYPE)
AmdErrorText hipGetErrorString;
AmdDescription hipGetDevicePropertiesR0600;

#endif
