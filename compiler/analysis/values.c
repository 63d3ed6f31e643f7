#include "compiler/analysis/values.h"

#include <string.h>

// How many nodes one question looks into. Floats only serve to recognise equal unknowns. So do the
// indices of loads, which are counted apart, or a hash in one would hide the question's own terms.
enum { MAX_INTEGERS = 512, MAX_FLOATS = 128, EVERY_RUN = -1 };
// More divisions of divisions are a hash or a generator, which isl would be lost in.
enum { MAX_DIVISIONS = 6 };

static bool same_value(const Value *value, const Value *other) {
  return value->operation == other->operation && value->source == other->source &&
         value->run == other->run && value->last_write == other->last_write &&
         value->writing_loop == other->writing_loop && value->node->type == other->node->type &&
         value->node->number == other->node->number &&
         !memcmp(value->operands, other->operands, sizeof value->operands);
}

static Value *intern(Values *values, const Value *value) {
  for (int i = 0; i < values->all.count; i++) {
    if (same_value(values->all.items[i], value)) return values->all.items[i];
  }
  Value *copy = arena_copy(values->arena, value, sizeof *value);
  APPEND(values->arena, values->all, copy);
  return copy;
}

static int run_of(const Values *values, int run, const Node *loop_or_null) {
  return loop_or_null && lies_in(values->survey, loop_or_null, values->repeated) ? run : EVERY_RUN;
}

static Value *unknown_value(Values *values, int run, const Node *node) {
  if (!has_trait(node, PURE)) run = run_of(values, run, is_loop(node) ? node : loop_around(node));
  return intern(values,
                &(Value){.node = node, .operation = IR_ARGUMENT, .source = node, .run = run});
}

static void add_operand(Values *values, int run, Value *value, const Node *operand) {
  value->operands[value->operand_count++] = value_of(values, run, operand);
}

// Two loads see the same memory if the same write precedes them in the text, and they are in the
// same iteration of every loop that writes the buffer.
static Value *loaded_value(Values *values, int run, const Node *load) {
  const Survey *survey = values->survey;
  const Node *buffer = load->operands[0], *loop = loop_around(load);
  while (loop && writes_in(survey, buffer, stretch_of(survey, loop)).count == 0) {
    loop = loop_around(loop);
  }
  Accesses earlier = writes_in(survey, buffer, (Stretch){0, stretch_of(survey, load).first});
  if (is_variable(buffer) && earlier.count > 0) {
    const Node *write = earlier.items[earlier.count - 1].statement;
    if (write->operation == IR_STORE && !is_narrow(buffer->buffer->element) &&
        loop_around(write) == loop && is_within_region(load, write->parent)) {
      return value_of(values, run, access_values(write)[0]);
    }
  }
  Value value = {.node = load, .operation = IR_LOAD, .source = buffer, .writing_loop = loop};
  value.last_write = earlier.count;
  value.run = run_of(values, run, loop);
  values->loads++;
  for (int axis = 0; axis < access_rank(load); axis++) {
    add_operand(values, run, &value, access_indices(load)[axis]);
  }
  values->loads--;
  return intern(values, &value);
}

static bool divides(const Node *node) {
  Operation operation = node->operation;
  return is_integer(node->type) &&
         (operation == IR_DIV || operation == IR_CDIV || operation == IR_REM ||
          operation == IR_MOD || operation == IR_SHR);
}

static bool may_look_into(Values *values, const Node *node) {
  if (node->operand_count == 0) return true;
  if (is_float(node->type)) return values->floats++ < MAX_FLOATS;
  int *count = values->loads ? &values->indices : &values->integers;
  bool affordable = (*count)++ < MAX_INTEGERS && values->divisions <= MAX_DIVISIONS;
  values->cut_short |= !affordable;
  return affordable;
}

static Value *find_value(Values *values, int run, const Node *node) {
  bool transparent =
      has_trait(node, PURE) || node->operation == IR_LOAD || node->operation == IR_IF;
  if (!transparent || !may_look_into(values, node)) return unknown_value(values, run, node);
  if (node->operation == IR_LOAD) return loaded_value(values, run, node);
  Value value = {.node = node, .operation = node->operation};
  for (int i = 0; i < node->operand_count; i++) add_operand(values, run, &value, node->operands[i]);
  if (node->operation == IR_IF) {
    value.operation = IR_SELECT;
    add_operand(values, run, &value, yielded_by(node->regions[0]));
    add_operand(values, run, &value, yielded_by(node->regions[1]));
  }
  return intern(values, &value);
}

Value *value_of(Values *values, int run, const Node *node) {
  Value *value = map_get(&values->of_nodes[run], node);
  if (!value) {
    values->divisions += divides(node);
    value = find_value(values, run, node);
    values->divisions -= divides(node);
    map_put(values->arena, &values->of_nodes[run], node, value);
  }
  return value;
}
