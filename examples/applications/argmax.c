// The smallest application: managed memory, a null stream, and one typed call.
#include "common.h"
// Written by tilec.
#include "argmax.h"

enum { ROWS = 1000, COLUMNS = 777 };

int main(void) {
  tilert_device *device = open_any_device();
  float *x;
  int64_t *index;
  require(tilert_allocate_managed(device, sizeof *x * ROWS * COLUMNS, (void **)&x));
  require(tilert_allocate_managed(device, sizeof *index * ROWS, (void **)&index));
  for (int i = 0; i < ROWS * COLUMNS; i++) x[i] = i % COLUMNS == i / COLUMNS % COLUMNS;

  require(argmax(NULL, x, index, ROWS, COLUMNS, 1));  // the first call tunes
  require(tilert_synchronize(NULL));

  int right = 0;
  for (int row = 0; row < ROWS; row++) right += index[row] == row % COLUMNS;
  printf("%d of %d rows are right\n", right, ROWS);
  tilert_free(device, x);
  tilert_free(device, index);
  tilert_device_close(device);
  return right != ROWS;
}
