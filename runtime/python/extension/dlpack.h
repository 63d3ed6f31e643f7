// What the extension uses of DLPack 1's binary interface. tests/python/test_calls.py
// compares it with the real header.
#ifndef EXTENSION_DLPACK_H
#define EXTENSION_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2 };

enum {
  DLPACK_CPU = 1,
  DLPACK_CUDA = 2,
  DLPACK_CUDA_PINNED = 3,
  DLPACK_ROCM = 10,
  DLPACK_ROCM_PINNED = 11,
  DLPACK_CUDA_MANAGED = 13,
};

enum {
  DLPACK_INT = 0,
  DLPACK_UINT = 1,
  DLPACK_FLOAT = 2,
  DLPACK_BFLOAT = 4,
  DLPACK_BOOL = 6,
  DLPACK_F8E4M3 = 10,
  DLPACK_F8E5M2 = 12,
};

typedef struct {
  int32_t kind, ordinal;
} Place;

typedef struct {
  void *data;
  Place place;
  int32_t rank;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;  // no strides if it is dense
  uint64_t byte_offset;
} DlpackTensor;

// In a capsule named "dltensor_versioned". One named "dltensor" starts with the tensor.
typedef struct {
  uint32_t major, minor;
  void *owner, *deleter;
  uint64_t flags;
  DlpackTensor tensor;
} DlpackVersioned;

// In the capsule `__dlpack_c_exchange_api__` of a type. Its functions wait for no stream, and give
// 0 or set an exception.
typedef struct {
  uint32_t major, minor;
  void *older, *allocate, *export_owned, *import_owned;
  int (*describe)(void *array, DlpackTensor *tensor);  // may be NULL
  int (*current_stream)(int32_t kind, int32_t ordinal, void **stream);
} DlpackExchange;

#endif
