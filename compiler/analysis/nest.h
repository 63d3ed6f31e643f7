// Questions about the shape of scheduled loops, which all count from 0 by 1.
#ifndef COMPILER_ANALYSIS_NEST_H
#define COMPILER_ANALYSIS_NEST_H

#include "compiler/ir/kernel.h"

enum {
  SMALL_LOOP = 8,               // a constant range up to this is unrolled
  MAX_AXES = 8,                 // one inside another
  LONGEST_UNTILED_AXIS = 4096,  // a loop bounded so runs across the threads unasked
  WORTH_A_GRID = 1024,          // iterations; no more than this stay in one block
  WORTH_A_SPLIT = 64,           // iterations, from which the profiler may advise one
};

#define PARTS_OF "parts of "  // starts the name of a loop over the parts of a split one

static inline Node *loop_count(const Node *loop) { return loop->operands[1]; }
static inline int64_t loop_bound(const Node *loop) { return loop_count(loop)->range.high; }
static inline bool runs(const Node *node, Runs how) {
  return node && node->operation == IR_FOR && node->loop->runs == how;
}
bool is_small_loop(const Node *node);
bool holds_loop(const Region *region);
bool holds_axis(const Region *region);
bool holds_trait(const Region *region, unsigned traits);
Node *axis_around(const Node *statement);                // the innermost, or NULL
Nodes axes_around(Arena *arena, const Node *statement);  // outermost first

// Innermost axes of one count, inside the same axes. They have one layout, so what a thread loads
// or computes in one it still has in the other.
bool are_twins(const Node *axis, const Node *other);

// A `while`, or a loop whose count may differ between the elements of the axes around it.
bool is_divergent(const Node *statement);
// An axis lies between the buffer's declaration, or the stage for a tensor, and the access.
bool crosses_axis(const Node *access, const Node *buffer);
bool is_private(const Node *buffer);
Visit has_outside_effect;  // it prints, spawns, or writes what is not private

Nodes collect_tiled_stages(Kernel *kernel);
Nodes grid_loops(Kernel *kernel, const Node *stage);  // outermost first
Region *grid_body(const Node *stage);
bool is_host_value(Node *value);  // the plan can compute it, from inputs and its own statements

// The buffers that statements read and write.
typedef struct {
  Nodes read, written;
} Footprint;
void add_buffer(Arena *arena, Nodes *buffers, Node *buffer);
bool holds_buffer(const Nodes *buffers, const Node *buffer);  // or one that may share its memory
void add_footprint(Arena *arena, Footprint *footprint, Node *statement);  // and those inside it

#endif
