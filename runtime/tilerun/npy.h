// NumPy's .npy files: versions 1 to 3, either byte order, row- or column-major.
#ifndef RUNTIME_TILERUN_NPY_H
#define RUNTIME_TILERUN_NPY_H

#include <stdio.h>

#include "runtime/tilerun/array.h"

tilert_status read_npy(FILE *file, Array *array);
bool npy_has_type(tilert_type type);             // not bf16 or f8
bool write_npy(FILE *file, const Array *array);  // false leaves the cause in `errno`

#endif
