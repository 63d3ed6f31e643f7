#include "compiler/ir/products.h"

int slot_elements(const Panels *panels) {
  int grain = PANEL_ALIGNMENT / panels->element_bytes;
  return (int)round_up((int64_t)panels->lines * panels->length, grain);
}

int span_for(int bytes) {
  int span = bytes & -bytes;
  return span > WIDEST_SPAN ? WIDEST_SPAN : span < NARROWEST_SPAN ? 0 : span;
}

int unswizzled_offset(const Panels *panels, int line, int position) {
  int length = panel_length(panels);
  return (position / length * panels->lines + line) * length + position % length;
}

static Node *plus(Kernel *kernel, Node *varying_or_null, int constant) {
  Node *added = make_integer(kernel, TYPE_I32, constant);
  return varying_or_null ? make_add(kernel, varying_or_null, added) : added;
}

Node *make_panel_offset(Kernel *kernel, const Panels *panels, Node *slot, Coordinate line,
                        Coordinate position) {
  int length = panel_length(panels), chunk = CHUNK_BYTES / panels->element_bytes, grain = chunk;
  while (position.varying && __builtin_ctz((unsigned)grain) > position.varying->range.zeros)
    grain /= 2;
  int loose = position.constant % grain;  // it cannot carry into another chunk
  Node *down = plus(kernel, line.varying, line.constant % SWIZZLE_LINES);
  Node *along = plus(kernel, position.varying, position.constant % length - loose);
  Node *key = make_with(kernel, IR_DIV, make_with(kernel, IR_AND, down, SWIZZLE_LINES - 1),
                        WIDEST_SPAN / panels->span);
  Node *within = make_binary(kernel, IR_XOR, make_with(kernel, IR_REM, along, length),
                             make_with(kernel, IR_MUL, key, chunk));
  Node *whole = make_with(kernel, IR_MUL, make_with(kernel, IR_DIV, along, length), panels->lines);
  Node *offset =
      make_add(kernel, make_with(kernel, IR_MUL, make_add(kernel, whole, down), length), within);
  if (slot)
    offset = make_add(kernel, offset, make_with(kernel, IR_MUL, slot, slot_elements(panels)));
  return make_with(kernel, IR_ADD, make_convert(kernel, TYPE_I64, offset),
                   loose + unswizzled_offset(panels, line.constant / SWIZZLE_LINES * SWIZZLE_LINES,
                                             position.constant / length * length));
}

int64_t panel_bytes(const Crew *crew) {
  int64_t bytes = crew->fixed_bytes;
  for (int i = 0; i < crew->rings.count; i++)
    bytes += (int64_t)crew->rings.items[i].depth * crew->rings.items[i].slot_bytes;
  return bytes;
}

bool fills_by_threads(const Crew *crew) {
  for (int i = 0; i < crew->rings.count; i++) {
    if (crew->rings.items[i].by_threads) return true;
  }
  return false;
}

bool fit_rings(Crew *crew, int64_t bytes) {
  while (panel_bytes(crew) > bytes) {
    Ring *deepest = crew->rings.items;
    for (Ring *ring = deepest; ring < crew->rings.items + crew->rings.count; ring++) {
      if (2 * ring->depth + ring->is_hoisted > 2 * deepest->depth + deepest->is_hoisted)
        deepest = ring;
    }
    if (deepest->depth == 1) return false;
    deepest->depth--;
  }
  return true;
}

Node *make_warp_index(Kernel *kernel, const Crew *crew) {
  return make_leaf(kernel, IR_WARP_INDEX, TYPE_I32, 0,
                   (Range){0, crew->teams * crew->workers / crew->warp_width - 1, 0});
}

Node *build_operation(Builder *builder, Operation operation, uint64_t number, int count,
                      Node *const *operands) {
  Node *node = build(builder, operation, TYPE_VOID, count, operands);
  node->number = number;
  return node;
}
