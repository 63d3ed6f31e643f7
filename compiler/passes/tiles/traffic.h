// What the accesses inside an axis ask of its layout. These are estimates: they decide only speed.
#ifndef COMPILER_PASSES_TILES_TRAFFIC_H
#define COMPILER_PASSES_TILES_TRAFFIC_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

enum { LONGEST_RECORD = 16 };  // in elements: a stride up to this still shares cache lines

bool may_move_wide(const Node *statement);  // a load or store in shared or global memory
int element_bytes(const Node *access);
double bytes_moved_in(Kernel *kernel, const Node *axis);
bool is_reread(Kernel *kernel, const Node *access);  // by other blocks, so it comes from a cache

typedef struct {
  double bytes;       // moved contiguously along the axis
  int element_bytes;  // the widest of those
} Flow;

Flow flow_along(Kernel *kernel, const Node *axis);
// Whether lanes should go along an axis rather than along another, which lies outside it.
bool leads(const Node *axis, double bytes, const Node *outer, double outer_bytes);
Node *contiguous_axis(Kernel *kernel, Node *innermost);  // of its nest

// How many neighbours along the axis a thread needs for its main accesses to be wide.
int best_vector(Kernel *kernel, const Target *target, const Node *axis, bool may_assume);
// Whether a load reads what another read one step earlier along the axis.
bool overlaps_along(Kernel *kernel, const Node *axis);
// The access's offset where the axis is at any multiple of `vector`.
Node *offset_of_vector(Kernel *kernel, const Node *access, const Node *axis, int vector);

#endif
