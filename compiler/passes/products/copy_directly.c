// Where a filler only moves a vector to a tile, or writes zeros in its place, it starts a copy and
// goes on. Where it cannot, it at least stores the bits as they came: a masked load gives zeros.
//   before:  w = load_wide.8 a, i, exists
//            store_wide.8 tile, j, true, exists ? element.0(w) : 0, ...
//   after:   copy.8 tile, j, a, i, exists
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/passes/passes.h"

enum { LEAST_BYTES = 4 };

static Node *without_zeros(Kernel *kernel, Node *value, Node **mask) {
  *mask = make_bool(kernel, true);
  while (value->operation == IR_SELECT && is_constant(value->operands[2]) &&
         !value->operands[2]->number) {
    *mask = make_and(kernel, *mask, value->operands[0]);
    value = value->operands[1];
  }
  return value;
}

static void drop_selects(Kernel *kernel, const Node *store) {
  for (int i = 0; i < (int)store->number; i++) {
    Node *mask, *value = without_zeros(kernel, access_values(store)[i], &mask);
    if (value->operation == IR_ELEMENT && value->operands[0]->operation == IR_LOAD_WIDE &&
        value->operands[0]->operands[2] == mask)
      access_values(store)[i] = value;
  }
}

static void start_copy(Kernel *kernel, Node *store) {
  int count = (int)store->number;
  Node *values[CHUNK_BYTES], *masks[CHUNK_BYTES] = {0};
  for (int i = 0; i < count; i++) {
    values[i] = without_zeros(kernel, access_values(store)[i], &masks[i]);
    if (masks[i] != masks[0]) return;
  }
  const Node *load = whole_load(values, count);
  Type element = store->operands[0]->buffer->element;
  if (!load || load->operation != IR_LOAD_WIDE || load->operands[0]->operation != IR_TENSOR ||
      load->operands[0]->buffer->element != element || count * type_bytes(element) < LEAST_BYTES)
    return;
  Builder here = builder_before(kernel, store);
  here = build_when(&here, store->operands[2]);
  build_operation(&here, IR_COPY, store->number, 5,
                  (Node *[]){store->operands[0], store->operands[1], load->operands[0],
                             load->operands[1], make_and(kernel, load->operands[2], masks[0])});
  remove_statement(store);
}

bool copy_directly(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    if (!stages.items[i]->stage->fills) continue;
    Nodes statements = collect_within(kernel->arena, stages.items[i]);
    for (int j = 0; j < statements.count; j++) {
      if (statements.items[j]->operation != IR_STORE_WIDE) continue;
      drop_selects(kernel, statements.items[j]);
      if (compilation->target->copies_in_flight) start_copy(kernel, statements.items[j]);
    }
  }
  return true;
}
