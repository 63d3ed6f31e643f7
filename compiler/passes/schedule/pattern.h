// What a nest of loops at the top level does with memory.
//
//   for b in B, m in M {                            the band: the loops that can share the grid
//     let top = max(x[b, m, n] for n in N);         a pass: a long inner loop that can be tiled
//     for n in N { y[b, m, n] = x[b, m, n] - top; } another; the pattern is ROWS
//   }
#ifndef COMPILER_PASSES_SCHEDULE_PATTERN_H
#define COMPILER_PASSES_SCHEDULE_PATTERN_H

#include "compiler/passes/schedule/strides.h"

// Loops with nothing between them, whose ranges do not depend on each other.
typedef struct {
  Nodes loops;
  Nodes written;  // the same, before they were put in the order of memory; empty if they were not
  Node *count;    // of them all
  int64_t width;  // of a pass: the elements that its inner loops add to each iteration
} Run;

typedef enum {
  PATTERN_MAP,        // no long inner loop, and the accesses agree on an order
  PATTERN_STENCIL,    // a map whose neighbouring rows read the same elements
  PATTERN_TRANSPOSE,  // a map whose accesses disagree
  PATTERN_SCATTER,    // a map with atomics on elements that the data choose
  PATTERN_SCAN,
  PATTERN_ROWS,       // passes, along which memory is contiguous
  PATTERN_COLUMNS,    // passes, and memory is contiguous along the band
  PATTERN_PRODUCT,    // passes whose operands are each shared along one loop of the band
  PATTERN_BROADCAST,  // each iteration walks through data that others read too, or in order
  PATTERN_OPAQUE,     // each iteration runs loops of which nothing is known
} PatternKind;

typedef struct {
  Strides strides;
  PatternKind kind;
  Run band;
  LIST(Run) passes;
  Nodes nested;          // unbounded loops inside the passes, which can be tiled too
  Nodes in_order;        // other long loops, and `while` loops
  Nodes arrays;          // declared in the nest
  Node *leader;          // the access that matters most, or NULL
  Node *nearest;         // the loop that moves it least
  Node *along, *across;  // the band's loops that a two-dimensional tile would cut; may be NULL
  int64_t bits;          // that one element reads, or writes if that is more
  int64_t shared_bits;   // that a pass reads for each element, the same for the whole band
  int64_t loads;         // of each element of a map
  Node *bins;            // of a scatter, the buffer
  bool gathers_rows;     // a map reads rows that the data choose
  bool is_pipelined;     // the band, by the source
  bool is_window;        // the passes only look around the band's own position
  bool is_turned;        // all the operands of a product are contiguous along its pass
} Pattern;

enum { NESTED_TILE = 32 };

bool holds_long_loop(Kernel *kernel, const Node *loop);  // or a `while`
bool may_tile(Kernel *kernel,
              const Node *loop);  // it carries at most a reduction or a scan that can run at once
// It interchanges the loops of a run where that brings them into the order of memory.
Pattern find_pattern(Kernel *kernel, Node *root);

#endif
