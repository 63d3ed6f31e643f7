// The decisions about one version of a stage with products, which the parts of `lower_products`
// make and carry out in turn.
#ifndef COMPILER_PASSES_PRODUCTS_DESIGN_H
#define COMPILER_PASSES_PRODUCTS_DESIGN_H

#include "compiler/passes/products/contractions.h"
#include "compiler/passes/products/tensor_boxes.h"

// The tile of a factor. Contractions that have one factor share it.
typedef struct {
  const Factor *factor;
  Node *reduced;
  int depth;  // of the reduction, padded
  const Buffer *buffer;
  Node *place;   // the statement for which it is filled; NULL if the workers write it
  Node *needed;  // false where the loops that it is hoisted out of are empty
  int ring;
  bool has_box, is_multicast;
  TensorBox box;
  Node *array;  // in the duty being built
} Operand;

typedef struct {
  Contraction contraction;
  Product *product;
  Operand *operands[2];  // the first is NULL if it goes straight from the registers
} Step;

typedef struct {
  Kernel *kernel;
  const Target *target;
  Node *stage, *rows;
  Nodes written;
  Crew *crew;
  LIST(Step) steps;
  LIST(Operand *) operands;
  int staged;        // stores
  int column_grain;  // a warp's columns are a multiple of this
  // The fast version demands of the launch whatever helps it. The other serves every launch.
  bool is_fast;
  Node *condition;
  Text description;
} Design;

// False, with the reason in `description`, if the block cannot hold the products.
bool decline(Design *design, const char *reason);
bool demand(Design *design, Node *condition);  // whether this version may rely on it
// Likewise, that each limit of a count is a multiple.
bool demand_multiple(Design *design, Node *count, int divisor);

void speculate_products(Design *design);  // speculate.c

// arrangement.c: the instructions, and which thread has which results.
bool arrange_workers(Design *design);
Layout row_layout(const Design *design);
Layout column_layout(const Design *design, int64_t columns);
Type tile_type(const Step *step, int side);
bool is_turned(Kernel *kernel, const Step *step, int side);
int column_warps(const Design *design);  // or groups

// operands.c: their tiles and rings, and the blocks that share them.
bool plan_operands(Design *design);
Node *declare_panels(Builder *builder, const Buffer *buffer, int slots);
const Buffer *new_panels(Kernel *kernel, const char *name, Type element, Panels panels);
Node *build_acquire(Builder *builder, const Design *design, int ring);
Node *place_of_ring(const Design *design, int ring);
bool is_side_of_any(const Design *design, const Node *loop);  // along rows or columns
int64_t panel_budget(const Crew *crew);

// fillers.c and thread_fills.c
Node *build_fillers(Design *design);  // ahead of the stage
// `outer` has bound the loops around the operand's place.
void fill_by_threads(Design *design, Rewriter *outer, const Operand *operand, Node *slot);

// workers.c, results.c and peel_edges.c: these change the stage itself.
void build_workers(Design *design);
void plan_results(Design *design);
void peel_edges(Kernel *kernel, Node *rows);

#endif
