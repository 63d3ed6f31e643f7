// Fuzzes the reader of .npy files. What it accepts must survive being written and read again.
#include "runtime/tilerun/npy.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_bytes(const void *bytes, size_t size, Array *array) {
  FILE *file = fmemopen((void *)bytes, size, "rb");
  if (!file) return false;
  tilert_status status = read_npy(file, array);
  fclose(file);
  return status == TILERT_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Array array, again;
  if (!read_bytes(data, size, &array)) return 0;
  make_row_major(&array);
  char *written;
  size_t length;
  FILE *file = open_memstream(&written, &length);
  if (!write_npy(file, &array) || fclose(file) != 0 || !read_bytes(written, length, &again))
    abort();
  if (again.type != array.type || !same_shape(&again, &array)) abort();
  if (memcmp(again.bytes, array.bytes, array_bytes(&array)) != 0) abort();
  free(written);
  free(again.bytes);
  free(array.bytes);
  return 0;
}
