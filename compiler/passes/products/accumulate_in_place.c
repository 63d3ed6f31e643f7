// A product that starts from zero overwrites its accumulators. One that is then added to an array
// in the registers accumulates in that array instead, so it needs no registers of its own and can
// stay in flight.
//   before:  var s = 0;  contract s, ...;  acc[n] = acc[n] * scale + s;
//   after:   acc[n] = acc[n] * scale;  contract acc, ...;
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/passes/passes.h"

static Nodes users_of(Arena *arena, const Region *region, const Node *value) {
  Nodes statements = collect_statements(arena, region), users = {0};
  for (int i = 0; i < statements.count; i++) {
    if (uses_value(statements.items[i], (void *)value)) APPEND(arena, users, statements.items[i]);
  }
  return users;
}

static bool clears(const Node *store) {
  if (store->operation != IR_STORE || !is_constant(access_values(store)[0])) return false;
  const Node *value = access_values(store)[0];
  return is_float(value->type) ? float_of(value) == 0 : !value->number;
}

// The store of `load + addend` to an element in the registers, with only loads before it.
static Node *find_update(Kernel *kernel, const Node *contract, const Node *load, Node **addend) {
  Nodes users = users_of(kernel->arena, load->parent, load);
  if (users.count != 1) return NULL;
  Node *store = users.items[0];
  if (store->operation != IR_STORE || store->parent != contract->parent) return NULL;
  const Buffer *buffer = store->operands[0]->buffer;
  const Node *sum = access_values(store)[0];
  if (!buffer->dealt || buffer->rank != 1 || buffer->element != load->type ||
      sum->operation != IR_ADD || (sum->operands[0] == load) == (sum->operands[1] == load))
    return NULL;
  *addend = sum->operands[sum->operands[0] == load];
  if (depends_on(*addend, load)) return NULL;
  for (const Node *at = contract->next; at != store; at = at->next) {
    if (at->operation != IR_LOAD && at->operation != IR_HOLD) return NULL;
  }
  return store;
}

static bool move_into_array(Kernel *kernel, Node *contract, Node *load) {
  Node *addend = NULL, *store = find_update(kernel, contract, load, &addend);
  if (!store) return false;
  Node *ahead = contract->previous && contract->previous->operation == IR_ACQUIRE
                    ? contract->previous
                    : contract;
  access_values(store)[0] = addend;
  remove_statement(load);
  for (Node *at = contract->next, *next; at; at = next) {
    next = at == store ? NULL : at->next;
    if (at->operation == IR_HOLD) continue;
    move_statement(contract->parent, ahead, at);
  }
  contract->operands[0] = store->operands[0];
  return true;
}

static void improve(Kernel *kernel, Node *contract) {
  Node *total = contract->operands[0];
  if (total->parent != contract->parent) return;
  Nodes users = users_of(kernel->arena, total->parent, total);
  if (users.count < 2 || users.items[0]->parent != contract->parent || !clears(users.items[0]) ||
      users.items[1] != contract)
    return;
  bool is_movable = users.count == 3 && users.items[2]->operation == IR_LOAD &&
                    !contract->product->is_coarse && kernel->math != MATH_STRICT;
  remove_statement(users.items[0]);
  if (is_movable && move_into_array(kernel, contract, users.items[2])) {
    remove_statement(total);
    return;
  }
  Product *fresh = arena_copy(kernel->arena, contract->product, sizeof(Product));
  fresh->is_fresh = true;
  contract->product = fresh;
}

bool accumulate_in_place(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    Node *contract = statements.items[i];
    if (contract->operation != IR_CONTRACT) continue;
    improve(kernel, contract);
    if (contract->product->method != BY_GROUP) continue;
    Buffer buffer = *contract->operands[0]->buffer;
    buffer.is_awaited = true;
    contract->operands[0]->buffer = new_buffer(kernel, buffer);
  }
  return true;
}
