// Tells whether the copy engine can move the tile of an access, and how.
//
// The engine reads zeros beyond a map's extents, and writes nothing there. That takes the place of
// the masks of ragged tiles, and of `pad(..., 0)`.
#ifndef COMPILER_PASSES_PRODUCTS_TENSOR_BOXES_H
#define COMPILER_PASSES_PRODUCTS_TENSOR_BOXES_H

#include "compiler/ir/products.h"

enum { ALONG, DOWN };  // a tile's contiguous direction, and the other

typedef struct {
  Node *access, *guard;  // the second may be NULL
  Node *loops[2];
  int extents[2];    // of the tile, padded
  bool is_exact[2];  // elements past the loop's count must be zero, or must be left alone
} TileAccess;

typedef struct {
  MapShape box;                  // but for `span` and `lines`
  Nodes fields;                  // the operands of its map
  Node *condition;               // a host value, under which the map is valid
  Node *origins[MAX_BOX_RANK];   // of the tile; for windows, the first pixel's number is the second
  Node *pixels[2], *corners[2];  // for windows: in a row and in a column; the lowest tap
  Node *taps[2];
} TensorBox;

bool find_box(Kernel *kernel, const TileAccess *tile, TensorBox *found);
// With `if_valid`, the map is left empty where the condition fails.
Node *build_map(Builder *builder, const TensorBox *found, int span, int lines, bool if_valid);
// Adds the i32 coordinates of the box that starts `line` lines down the tile.
void add_coordinates(Kernel *kernel, const TensorBox *found, int line, int position, Nodes *list);

#endif
