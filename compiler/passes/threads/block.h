// The state of `distribute`, which turns a block's code into one thread's.
//
// A value that depends on some of the open axes becomes a **tile**: a node for each register that
// the thread holds of it. A **point** names one register of each open axis, and so one of any tile.
// With 2 registers of `m` and 4 of `n`, `x[m, n]` has 8 nodes, `scale[n]` 4, and `alpha` 1.
#ifndef COMPILER_PASSES_THREADS_BLOCK_H
#define COMPILER_PASSES_THREADS_BLOCK_H

#include "compiler/analysis/nest.h"
#include "compiler/ir/build.h"
#include "compiler/target/target.h"

typedef unsigned Axes;  // a bit for each open axis, the outermost lowest

typedef struct {
  Axes axes;
  Node **registers;
  int conditions;  // for a private array, how many were in force at its declaration
} Tile;

typedef struct {
  int registers[MAX_AXES];
} Point;

typedef struct {
  Node *loop;
  int registers;
  Node *first;        // the element in this thread's register 0, an i32
  const Tile *count;  // of the elements that exist
} Axis;

// A count that the code in hand has been tested for.
typedef struct {
  const Node *count;
  bool is_full;
} Version;

typedef struct {
  Kernel *kernel;
  const Target *target;
  Builder builder;
  int threads;
  const Crew *crew;  // or NULL
  Axis axes[MAX_AXES];
  int depth;
  LIST(const Tile *) conditions;  // of the enclosing statements, where they run as masks
  LIST(Version) versions;
  bool is_divergent;                // threads may be in different iterations of an enclosing loop
  NodeMap statements, expressions;  // to tiles
  int64_t shared_bytes;
  const char *obstacle;  // why the stage must take the fallback
  Span obstacle_span;
} Block;

// Visits the points that differ in the `varied` axes, and are `from` in the others.
#define EACH_POINT(point, block, varied, from)                       \
  for (Point point = (from), *more_##point = &(point); more_##point; \
       more_##point = next_point(block, varied, &(point)))
Point *next_point(const Block *block, Axes varied, Point *point);

static inline Axes open_axes(const Block *block) { return (1U << block->depth) - 1; }
Tile *new_tile(const Block *block, Axes axes);
Tile *uniform_tile(const Block *block, Node *value);
Node **register_at(const Block *block, const Tile *tile, Point point);
static inline Node *value_at(const Block *block, const Tile *tile, Point point) {
  return *register_at(block, tile, point);
}

const Tile *tile_of(Block *block, Node *value);
void bind_tile(Block *block, const Node *statement,
               const Tile *tile);  // NULL if only owners have it
// How many elements beyond the thread's first one a register of an axis lies.
int register_offset(const Axis *axis, int register_number);

// Where a statement whose operands have `axes` is to run. Other axes' ragged edges do not matter.
const Tile *active_mask(Block *block, Axes axes);
Node *conditions_at(const Block *block, int first, Point point);  // from the first-th inward
// Where it is to have its effect: of the threads that hold copies of an element, in just one.
// An element that does not exist in the `unchecked` axes may pass too.
const Tile *owner_mask(Block *block, Axes unchecked);

Node *any_of(const Block *block, const Tile *mask);  // in this thread

Layout free_in_block(const Block *block, DigitSource source);   // digits that no open axis takes
Node *thread_number(const Block *block, DigitSource source);    // the lane or the warp
Node *gather_digits(const Block *block, const Layout *layout);  // this thread's element of it

Node *build_shared(Block *block, const Buffer *buffer, Node *const *extents);
void give_up(Block *block, const char *obstacle);

// accesses.c
void distribute_array(Block *block, Node *array);
void distribute_load(Block *block, Node *load);
void distribute_store(Block *block, Node *store);
void distribute_effect(Block *block, Node *statement);  // an atomic, a fault, a print or a spawn

// reductions.c
typedef struct {
  Node *parts[MAX_TUPLE];
} Tuple;
typedef LIST(Tuple) Tuples;

// `node` has a combiner, and `variables` are as many of its operands.
Tuple load_tuple(Block *block, const Node *node, Node *const *variables, Point point);
void store_tuple(Block *block, const Node *node, Node *const *variables, Point point,
                 const Tuple *tuple);
Node *build_shuffle(Block *block, Node *value, int lane_mask);
void combine_lanes(Block *block, const Node *node, Tuple *total, int lane_bits);  // in order
bool is_repeated(const Node *statement);                                          // in one block
void distribute_accumulation(Block *block, Node *accumulation);
void distribute_combination(Block *block, Node *combination);

// products.c and store_tiles.c, inside the axes of the rows and the columns.
void distribute_contract(Block *block, const Node *statement);
void distribute_store_tile(Block *block, const Node *store);
Node *first_in_warp(const Block *block, const Axis *axis);  // the element of lane 0, an i32
Node *load_shared(Block *block, Node *array, Node *offset);
void store_shared(Block *block, Node *array, Node *offset, Node *value);

// scans.c
Tuple neutral_tuple(Kernel *kernel, const Node *scan);
Tuple combined(Block *block, const Node *node, const Tuple *earlier, const Tuple *later);
void distribute_scan(Block *block, Node *scan);

// look_back.c: publishes this tile's total, and gives that of all earlier tiles.
Tuple look_back(Block *block, const Node *scan, const Tuple *total);

#endif
