// Shares a block's lanes and warps among the axes of a stage.
#ifndef COMPILER_PASSES_TILES_LAYOUTS_H
#define COMPILER_PASSES_TILES_LAYOUTS_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

// Sets every axis's layout. An axis along which memory is contiguous gives each thread several
// elements in a row if they are aligned, which with `may_assume` they are where sizes and addresses
// are round. Otherwise neighbouring elements go to neighbouring lanes.
void assign_layouts(Kernel *kernel, const Target *target, const Node *stage, bool may_assume);

// The prime digits of the lane or warp number that none of `axes` takes, lowest first.
Layout free_digits(DigitSource source, int count, Nodes axes);

#endif
