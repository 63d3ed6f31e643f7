// Shares a block's lanes and warps among the axes of a stage.
#ifndef COMPILER_PASSES_TILES_LAYOUTS_H
#define COMPILER_PASSES_TILES_LAYOUTS_H

#include "compiler/ir/kernel.h"
#include "compiler/target/target.h"

// Sets every axis's layout. With `wide`, an axis along which memory is contiguous gives each thread
// several elements in a row; without, neighbouring elements go to neighbouring lanes.
void assign_layouts(Kernel *kernel, const Target *target, const Node *stage, bool wide);

bool may_move_wide(const Node *statement);  // a load or store in shared or global memory
int widest_for(const Target *target, const Node *access, int vector);  // in elements

// The prime digits of the lane or warp number that none of `axes` takes, lowest first.
Layout free_digits(DigitSource source, int count, Nodes axes);

#endif
