// A number for a configuration's code, by which tuning results are kept. It does not change when
// other configurations come or go, or when the source moves.
#ifndef COMPILER_OUTPUT_IDENTITY_H
#define COMPILER_OUTPUT_IDENTITY_H

#include "compiler/llvm/code.h"

#define FIRST_HASH UINT64_C(0xcbf29ce484222325)

uint64_t hash_bytes(uint64_t hash, Bytes bytes);
uint64_t hash_code(Bytes code);  // of PTX, or of an object

#endif
