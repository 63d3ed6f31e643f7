// A tensor as one run of elements that starts at an aligned address, at or below its own. An index
// that is a multiple of the vector is then aligned, wherever the tensor lies.
#ifndef COMPILER_PASSES_TILES_VIEWS_H
#define COMPILER_PASSES_TILES_VIEWS_H

#include "compiler/ir/build.h"

typedef struct {
  Node *tensor;
  Node *skew;  // the index in it of the whole tensor's first element
} View;

View make_view(Kernel *kernel, const Node *tensor, int vector, int margin);  // see `Buffer`
Node *make_round_up(Kernel *kernel, Node *index, int vector);
// Makes a load or a store go to another place.
void redirect_access(Kernel *kernel, Node *access, Node *buffer, Node *const *indices);

#endif
