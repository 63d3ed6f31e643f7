#include "compiler/passes/host/product_nest.h"

#include "compiler/passes/host/lanes.h"

enum { SHORTEST_SIDE = 8 };  // padding would be most of the work of a shorter one

static bool is_long(Kernel *kernel, const Node *loop) {
  return count_of_loop(kernel, loop)->range.high >= SHORTEST_SIDE;
}

static bool is_reduced(const Node *node, const Node *rows) {
  return node && node->operation == IR_FOR && node->loop->carries == CARRIES_REDUCTION &&
         !node->loop->serial && !range_varies_within(node, rows);
}

static bool can_be_packed(const Factor *factor, Node *own, Node *other) {
  for (int i = 0; i < factor->slice.own.count; i++) {
    if (holds_buffer(factor->slice.written, factor->slice.own.items[i])) return false;
  }
  return slice_holds(&factor->slice, own) && !slice_holds(&factor->slice, other);
}

static bool match_sum(Kernel *kernel, const Nodes *written, Node *rows, Node *sum,
                      ProductNest *nest) {
  if (!is_reduced(sum, rows)) return false;
  Node *columns = owner_of(sum), *reduced = sum;
  while (is_reduced(only_statement(reduced->regions[0]), rows))
    reduced = reduced->regions[0]->first;
  Node *accumulation = reduced->regions[0]->last;
  Factor found[2];
  if (!accumulation || !is_long(kernel, reduced) ||
      !split_product(kernel, written, accumulation, found) ||
      is_inside(accumulation->operands[0], sum))
    return false;
  for (Node *node = reduced->regions[0]->first; node != accumulation; node = node->next) {
    if (!slice_holds(&found[0].slice, node) && !slice_holds(&found[1].slice, node)) return false;
  }
  int first = slice_holds(&found[0].slice, rows) ? 0 : 1;
  *nest = (ProductNest){{found[first], found[1 - first]}, sum, reduced, accumulation};
  nest->factors[ROWS].axis = rows;
  nest->factors[COLUMNS].axis = columns;
  return can_be_packed(&nest->factors[ROWS], rows, columns) &&
         can_be_packed(&nest->factors[COLUMNS], columns, rows);
}

bool find_product_nest(Kernel *kernel, Node *rows, ProductNest *nest) {
  Node *columns = is_free_loop(rows) ? only_statement(rows->regions[0]) : NULL;
  if (!columns || !is_free_loop(columns) || range_varies_within(columns, rows) ||
      !is_long(kernel, rows) || !is_long(kernel, columns) ||
      find_operation(rows->regions[0], IR_LEAVE))
    return false;
  Footprint *footprint = NEW(kernel->arena, Footprint);
  add_footprint(kernel->arena, footprint, rows);
  EACH_STATEMENT (statement, columns->regions[0]) {
    if (match_sum(kernel, &footprint->written, rows, statement, nest)) return true;
  }
  return false;
}
