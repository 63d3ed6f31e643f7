// Prints the place of the largest element, after scaling them all.
#include <stdio.h>

#include "argmax.h"
#include "scaling.h"

int main(void) {
  float x[] = {1, 7, 3, -2};
  int64_t index;
  if (my_scale(NULL, x, 4) || argmax(NULL, x, &index, 1, 4, 1)) return puts(tilert_message()), 1;
  printf("x[%d] = %g\n", (int)index, x[index]);
}
