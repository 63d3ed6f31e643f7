#include "compiler/analysis/nest.h"

bool is_small_loop(const Node *node) {
  return node->operation == IR_FOR && is_constant(loop_count(node)) &&
         loop_bound(node) <= SMALL_LOOP && !node->loop->over_block && node->loop->parts <= 1;
}

static bool is_any_loop(Node *node, void *unused) {
  (void)unused;
  return is_loop(node);
}

bool holds_loop(const Region *region) { return find_statement(region, is_any_loop, NULL) != NULL; }

static bool is_axis(Node *node, void *unused) {
  (void)unused;
  return runs(node, RUNS_AS_AXIS);
}

bool holds_axis(const Region *region) { return find_statement(region, is_axis, NULL) != NULL; }

static bool has_traits(Node *node, void *traits) { return has_trait(node, *(unsigned *)traits); }

bool holds_trait(const Region *region, unsigned traits) {
  return find_statement(region, has_traits, &traits) != NULL;
}

Node *axis_around(const Node *statement) {
  Node *owner = owner_of(statement);
  while (owner && !runs(owner, RUNS_AS_AXIS)) owner = owner_of(owner);
  return owner;
}

Nodes axes_around(Arena *arena, const Node *statement) {
  Node *axis = axis_around(statement);
  if (!axis) return (Nodes){0};
  Nodes axes = axes_around(arena, axis);
  APPEND(arena, axes, axis);
  return axes;
}

bool are_twins(const Node *axis, const Node *other) {
  return runs(axis, RUNS_AS_AXIS) && runs(other, RUNS_AS_AXIS) &&
         loop_count(axis) == loop_count(other) && axis_around(axis) == axis_around(other) &&
         !holds_axis(axis->regions[0]) && !holds_axis(other->regions[0]);
}

static bool differs_by_element(Node *node, void *unused) {
  (void)unused;
  if (node->operation == IR_FOR) return runs(node, RUNS_AS_AXIS);
  return !has_trait(node, PURE) && axis_around(node);
}

bool is_divergent(const Node *statement) {
  if (statement->operation == IR_WHILE) return axis_around(statement) != NULL;
  return runs(statement, RUNS_IN_ORDER) &&
         find_operand(loop_count(statement), differs_by_element, NULL);
}

bool crosses_axis(const Node *access, const Node *buffer) {
  return axis_around(access) != (buffer->operation == IR_ARRAY ? axis_around(buffer) : NULL);
}

bool is_private(const Node *buffer) { return buffer->buffer->space == SPACE_PRIVATE; }

Nodes collect_tiled_stages(Kernel *kernel) {
  Nodes stages = collect_stages(kernel), tiled = {0};
  for (int i = 0; i < stages.count; i++) {
    if (stages.items[i]->stage->tiled) APPEND(kernel->arena, tiled, stages.items[i]);
  }
  return tiled;
}

Nodes grid_loops(Kernel *kernel, const Node *stage) {
  Nodes loops = {0};
  for (Node *loop = stage->regions[0]->first; runs(loop, RUNS_ON_GRID);
       loop = loop->regions[0]->first) {
    APPEND(kernel->arena, loops, loop);
  }
  return loops;
}

Region *grid_body(const Node *stage) {
  Region *body = stage->regions[0];
  while (runs(body->first, RUNS_ON_GRID)) body = body->first->regions[0];
  return body;
}

static bool needs_device(Node *node, void *unused) {
  (void)unused;
  return has_trait(node, PURE) ? !is_plan_operation(node) : stage_around(node) != NULL;
}

bool is_host_value(Node *value) { return !find_operand(value, needs_device, NULL); }

void add_buffer(Arena *arena, Nodes *buffers, Node *buffer) {
  for (int i = 0; i < buffers->count; i++) {
    if (buffers->items[i] == buffer) return;
  }
  APPEND(arena, *buffers, buffer);
}

bool holds_buffer(const Nodes *buffers, const Node *buffer) {
  for (int i = 0; i < buffers->count; i++) {
    if (may_share_memory(buffers->items[i], buffer)) return true;
  }
  return false;
}

void add_footprint(Arena *arena, Footprint *footprint, Node *statement) {
  Nodes statements = collect_within(arena, statement);
  for (int i = 0; i < statements.count; i++) {
    const Node *access = statements.items[i];
    for (int j = 0; is_access(access) && j < access_buffer_count(access); j++) {
      if (has_trait(access, READS)) add_buffer(arena, &footprint->read, access->operands[j]);
      if (has_trait(access, WRITES)) add_buffer(arena, &footprint->written, access->operands[j]);
    }
  }
}

bool has_outside_effect(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_PRINT || node->operation == IR_SPAWN ||
         (has_trait(node, WRITES) && !is_private(node->operands[0]));
}
