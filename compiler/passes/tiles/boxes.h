// Sends through shared memory the accesses that would be slow where they are: those that run
// across the lanes' direction, as in a transpose, and stores to the fields of records.
//
// The elements that such accesses touch in one nest of axes are a **box**: a run of neighbours, for
// each element of the other axes. A run moves between the two memories in aligned, wide pieces,
// whatever its address, with the few elements before and after those moved singly.
#ifndef COMPILER_PASSES_TILES_BOXES_H
#define COMPILER_PASSES_TILES_BOXES_H

#include "compiler/analysis/nest.h"
#include "compiler/target/target.h"

// The offset of an access is `origin + constant`, plus a stride times each axis from the anchor in.
typedef struct {
  Node *access, *origin;
  int64_t constant;
  Nodes axes;
  Node *strides[MAX_AXES];
  int anchor, run;  // positions in `axes`
} Shape;

typedef struct {
  LIST(Shape) shapes;
  int64_t low, high;  // of their constants
  bool turned;        // the run is not the axis that the lanes follow
} Box;

void stage_boxes(Kernel *kernel, const Target *target, const Node *stage);
// Boxes for an axis's contiguous stores too. False, and nothing changes, if one cannot have its
// box.
bool stage_all_stores(Kernel *kernel, const Target *target, const Node *axis);

// box_copies.c
int64_t box_bytes(const Target *target, const Box *box);
void move_to_shared(Kernel *kernel, const Target *target, const Box *box);

#endif
