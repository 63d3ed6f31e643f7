// What the statements of a stage with matrix products refer to.
//
// Such a stage has two duties. **Fillers** bring tiles of the operands into **rings** of slots in
// shared memory, and **workers** multiply them and run the rest of the body. Each duty is a stage
// of its own, on the same grid, until `join_duties` makes them one.
#ifndef COMPILER_IR_PRODUCTS_H
#define COMPILER_IR_PRODUCTS_H

#include "compiler/ir/build.h"

enum {
  CHUNK_BYTES = 16,        // what a swizzle moves as one
  SWIZZLE_LINES = 8,       // after which it repeats
  WIDEST_SPAN = 128,       // bytes
  NARROWEST_SPAN = 32,     // which is also how deep one matrix instruction goes
  PANEL_ALIGNMENT = 1024,  // bytes
  FRAGMENT_ROWS = 16,      // of the result, in one warp
  GROUP_WARPS = 4,         // that issue one asynchronous product
  MAX_BOX_RANK = 5,
  MOST_BOX_LINES = 256,
  MAX_RINGS = 16,
};

// A matrix in shared memory: `lines` runs of `length` elements, cut lengthwise into panels whose
// lines are `span` bytes. In each line, chunk c lies at place c ^ (the line's offset / 128), so
// that the same chunk of eight lines falls in eight different banks.
struct Panels {
  int lines, length, span, element_bytes;
  bool is_turned;  // of an operand: its lines, and not its positions, are the reduced index
};

// An i32 that differs between threads, or NULL, and a constant to add.
typedef struct {
  Node *varying;
  int constant;
} Coordinate;

static inline int panel_length(const Panels *panels) {
  return panels->span / panels->element_bytes;
}
int slot_elements(const Panels *panels);  // with the padding that aligns the next
int span_for(int bytes);                  // the widest that divides them, or 0
int unswizzled_offset(const Panels *panels, int line, int position);
// An i64 offset, in elements. `slot` is an i32, or NULL. Constants stay outermost.
Node *make_panel_offset(Kernel *kernel, const Panels *panels, Node *slot, Coordinate line,
                        Coordinate position);

typedef enum {
  BY_FMA,
  BY_WARP,   // matrix instructions on a warp's registers
  BY_WAVE,   // likewise, of 16 by 16 results: see `matrix_run` in a target
  BY_GROUP,  // asynchronous ones of GROUP_WARPS warps, on shared memory
} Method;

// Factor 0 varies along the rows of the result, and factor 1 along its columns.
struct Product {
  Method method;
  Type types[2];
  int depth;       // of the reduction, padded
  bool is_fresh;   // it overwrites its accumulators
  bool is_coarse;  // it keeps fewer bits of them than they have
  bool is_held;    // factor 0 is in the workers' registers, and not in a ring
  // Of a `multiply`: in each warp, how many times FRAGMENT_ROWS rows, and how many columns.
  int blocks, columns;
};

// The part of a tensor that the copy engine moves at once: one panel, or some of its lines.
// Dimension 0 is contiguous. The operands of its `map` are the address, the extents, the strides
// of the later dimensions in bytes, and for windows the two lower and the two upper corners.
struct MapShape {
  const char *tensor;
  int rank, element_bytes, span;
  int lines, line_dimension;
  // Its lines are pixels that follow each other through dimensions 1 to 3, by `steps` in the first
  // two. A copy's coordinates end with how far the tap lies from the corner in those.
  bool has_windows;
  int steps[2];
};

typedef struct {
  int asked, depth;  // slots
  int first_signal;  // `asked` that say a slot is full, and then as many that say it is empty
  int slot_bytes;
  bool is_hoisted;    // a slot serves all the iterations of a loop
  bool by_threads;    // and not only by the copy engine
  bool is_multicast;  // the two blocks of a pair each copy half of some tile, to both
  LIST(const Buffer *) tiles;
} Ring;

struct Crew {
  Method method;
  int warp_width;
  int workers, fillers;  // threads; the first, of one team
  int row_warps;         // workers' warps, or groups, along the rows; the others share the columns
  int teams;             // of workers, which take tiles in turn
  bool alternates;       // the groups of one team take turns to issue their products
  int registers;         // that a worker is likely to need
  int worker_registers, filler_registers;  // after they are handed over; 0 if they are not
  int resident;                            // blocks on one processor
  int paired;                              // the grid loop along which blocks pair up, or -1
  Node *is_paired;                         // a host value: they do so if its count is even
  bool is_uneven;                          // the work varies along the last grid loop
  int most_bytes;                          // of shared memory
  int fixed_bytes;                         // in panels, outside the rings
  int other_bytes;                         // outside the panels
  LIST(Ring) rings;
  const Buffer *signals;  // the rings', and then one for each party that takes turns
  int first_turn;
};

int64_t panel_bytes(const Crew *crew);    // of all the shared memory that is laid out in panels
bool fills_by_threads(const Crew *crew);  // else one warp of the fillers does all
// Takes slots from the rings until the panels fit in `bytes`; false if they cannot.
bool fit_rings(Crew *crew, int64_t bytes);
Node *make_warp_index(Kernel *kernel, const Crew *crew);  // of a worker, among all the teams
Node *build_operation(Builder *builder, Operation operation, uint64_t number, int count,
                      Node *const *operands);  // one with no value

#endif
