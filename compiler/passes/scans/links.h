// How the tiles of a scan that spans the grid pass on their totals.
//
// Level 0 has an entry for each tile, and each higher level one for every `warp_width` entries
// below. A tile's prefix takes in, on each level, the earlier entries of its own group. So the tree
// is fixed, and timing cannot change the bits; and no tile waits for a chain of others.
// An entry is a u64 word for each 32 bits of the total, whose upper half is 0 until it is written.
#ifndef COMPILER_PASSES_SCANS_LINKS_H
#define COMPILER_PASSES_SCANS_LINKS_H

#include "compiler/ir/build.h"

// The operands of such a `scan` that follow its variables.
enum { LINK_WORDS, LINK_FIRST_WORD, LINK_TILE, LINK_TILES, LINK_OPERANDS };

static inline int words_in(Type type) { return type_bytes(type) > 4 ? 2 : 1; }

static inline int count_levels(const Node *tiles, int radix) {
  int levels = 1;
  for (int64_t left = tiles->range.high - 1; left >= radix; left /= radix) levels++;
  return levels;
}

// How many entries lie on the levels below `level`.
static inline Node *entries_below(Kernel *kernel, Node *tiles, int radix, Node *level) {
  Node *groups = make_with(kernel, IR_CDIV, tiles, radix);
  Node *entries =
      make_add(kernel, tiles, make_mul(kernel, make_with(kernel, IR_SUB, level, 1), groups));
  return make_select(kernel, make_with(kernel, IR_EQ, level, 0), level, entries);
}

#endif
