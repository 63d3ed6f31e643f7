#include "compiler/output/plan.h"

#include <inttypes.h>

#include "compiler/ir/build.h"
#include "lang/diagnostics.h"

static const char *const context_names[] = {
    [CONTEXT_WORKSPACE] = "workspace",   [CONTEXT_COUNTERS] = "counters",
    [CONTEXT_STATUS] = "status",         [CONTEXT_LOG] = "log",
    [CONTEXT_QUEUE] = "queue",           [CONTEXT_FIRST_SITE] = "first_site",
    [CONTEXT_PROCESSORS] = "processors", [CONTEXT_SHARED] = "shared",
};

// Gives the instruction's number.
PRINTF_LIKE(2, 3) static int add_instruction(Bytecode *bytecode, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *instruction = arena_format_list(bytecode->arena, format, arguments);
  va_end(arguments);
  APPEND(bytecode->arena, bytecode->instructions, instruction);
  return bytecode->instructions.count - 1;
}

// Completes a jump forward, to the next instruction to be added.
static void land_jump(Bytecode *bytecode, int jump) {
  const char **instruction = &bytecode->instructions.items[jump];
  *instruction = arena_format(bytecode->arena, "%s %d", *instruction, bytecode->instructions.count);
}

static int new_register(Bytecode *bytecode, Node *value) {
  int *number = NEW(bytecode->arena, int);
  *number = bytecode->registers++;
  map_put(bytecode->arena, &bytecode->held, value, number);
  APPEND(bytecode->arena, bytecode->learnt, value);
  return *number;
}

static void forget_since(Bytecode *bytecode, int mark) {
  while (bytecode->learnt.count > mark)
    map_put(bytecode->arena, &bytecode->held, bytecode->learnt.items[--bytecode->learnt.count],
            NULL);
}

// The registers of a node's operands, each after a space.
static const char *operand_registers(Bytecode *bytecode, const Node *node) {
  Text list = {.arena = bytecode->arena};
  for (int index = 0; index < node->operand_count; index++)
    text_format(&list, " %d", bytecode_value(bytecode, node->operands[index]));
  return text_string(&list);
}

int bytecode_value(Bytecode *bytecode, Node *value) {
  if (value->operation == IR_INPUT) return (int)value->number;
  const int *known = map_get(&bytecode->held, value);
  if (known) return *known;
  const char *name = operations[value->operation].spelling;
  INVARIANT(is_plan_operation(value), "a launch plan needs a '%s'", name);
  const char *operands = operand_registers(bytecode, value);
  int result = new_register(bytecode, value);
  switch (value->operation) {
    case IR_CONSTANT:
      add_instruction(bytecode, "%s %d %" PRId64, name, result, integer_of(value));
      break;
    case IR_CONTEXT:
      add_instruction(bytecode, "%s %d %s", name, result, context_names[value->number]);
      break;
    case IR_SELECT: add_instruction(bytecode, "%s %d%s", name, result, operands); break;
    case IR_CONVERT:
    case IR_BITCAST:
      add_instruction(bytecode, "%s %s %d%s %s", name, type_name(value->type), result, operands,
                      type_name(value->operands[0]->type));
      break;
    default:
      add_instruction(bytecode, "%s %s %d%s", name, type_name(value->operands[0]->type), result,
                      operands);
  }
  return result;
}

static int add_statements(Bytecode *bytecode, const Region *region);

// A region that may not run. What it yields goes to register `result`.
static void add_region(Bytecode *bytecode, const Region *region, int result) {
  int mark = bytecode->learnt.count, yielded = add_statements(bytecode, region);
  if (yielded >= 0) add_instruction(bytecode, "move %d %d", result, yielded);
  forget_since(bytecode, mark);
}

static void add_loop_body(Bytecode *bytecode, int condition, const Region *body,
                          const char *advance, int top) {
  int exit = add_instruction(bytecode, "jump_unless %d", condition);
  add_region(bytecode, body, -1);
  if (advance) add_instruction(bytecode, "%s", advance);
  add_instruction(bytecode, "jump %d", top);
  land_jump(bytecode, exit);
}

static void add_for(Bytecode *bytecode, Node *loop) {
  const char *type = type_name(loop->type);
  int start = bytecode_value(bytecode, loop->operands[0]);
  int end = bytecode_value(bytecode, loop->operands[1]);
  int step = bytecode_value(bytecode, loop->operands[2]);
  int iterator = new_register(bytecode, loop), goes_on = bytecode->registers++;
  add_instruction(bytecode, "move %d %d", iterator, start);
  int top = add_instruction(bytecode, "lt %s %d %d %d", type, goes_on, iterator, end);
  const char *advance =
      arena_format(bytecode->arena, "add %s %d %d %d", type, iterator, iterator, step);
  add_loop_body(bytecode, goes_on, loop->regions[0], advance, top);
}

static void add_while(Bytecode *bytecode, const Node *loop) {
  int top = bytecode->instructions.count;
  add_loop_body(bytecode, add_statements(bytecode, loop->regions[0]), loop->regions[1], NULL, top);
}

static void add_if(Bytecode *bytecode, Node *choice) {
  int condition = bytecode_value(bytecode, choice->operands[0]);
  int result = new_register(bytecode, choice);
  int jump = add_instruction(bytecode, "jump_unless %d", condition);
  add_region(bytecode, choice->regions[0], result);
  if (choice->regions[1]->first) {
    int over = add_instruction(bytecode, "jump");
    land_jump(bytecode, jump);
    add_region(bytecode, choice->regions[1], result);
    jump = over;
  }
  land_jump(bytecode, jump);
}

// Gives the register of what the region yields, or -1.
static int add_statements(Bytecode *bytecode, const Region *region) {
  for (Node *statement = region->first; statement; statement = statement->next) {
    switch (statement->operation) {
      case IR_FOR: add_for(bytecode, statement); break;
      case IR_WHILE: add_while(bytecode, statement); break;
      case IR_IF: add_if(bytecode, statement); break;
      case IR_YIELD: return bytecode_value(bytecode, statement->operands[0]);
      case IR_STAGE:
        add_instruction(bytecode, "launch %d%s", bytecode->stages++,
                        operand_registers(bytecode, statement));
        break;
      case IR_READ_BACK: {
        int address = bytecode_value(bytecode, statement->operands[0]);
        add_instruction(bytecode, "read %s %d %d", type_name(statement->type),
                        new_register(bytecode, statement), address);
        break;
      }
      default:
        INVARIANT(false, "a launch plan holds a '%s'", operations[statement->operation].spelling);
    }
  }
  return -1;
}

Bytecode empty_bytecode(Arena *arena, const Kernel *kernel) {
  return (Bytecode){.arena = arena, .registers = kernel->input_count};
}

typedef struct {
  Bytecode *bytecode;
  const Kernel *kernel;
  NodeMap follows;  // for each value that has been seen, a `bool`
} Hoisting;

static bool is_parameter_value(const Kernel *kernel, const Node *input) {
  for (int index = 0; index < kernel->parameters.count; index++)
    if (kernel->parameters.items[index].input == (int)input->number) return true;
  return false;
}

// Computes the parts of `value` that follow from sizes and strides, and tells whether all of it
// does.
static bool hoist_value(Hoisting *hoisting, Node *value) {
  if (!has_trait(value, PURE)) return false;
  bool *follows = map_get(&hoisting->follows, value);
  if (follows) return *follows;
  follows = NEW(hoisting->bytecode->arena, bool);
  *follows = value->operation == IR_INPUT     ? !is_parameter_value(hoisting->kernel, value)
             : value->operation == IR_CONTEXT ? value->number == CONTEXT_PROCESSORS
                                              : true;
  for (int index = 0; index < value->operand_count; index++)
    *follows &= hoist_value(hoisting, value->operands[index]);
  if (*follows) bytecode_value(hoisting->bytecode, value);
  map_put(hoisting->bytecode->arena, &hoisting->follows, value, follows);
  return *follows;
}

// A warm launch starts at `reserve`, so what comes before it is free.
static void hoist_region(Hoisting *hoisting, const Region *region) {
  for (Node *statement = region->first; statement; statement = statement->next) {
    for (int index = 0; index < statement->operand_count; index++)
      hoist_value(hoisting, statement->operands[index]);
    if (statement->operation == IR_STAGE) continue;
    for (int index = 0; index < operations[statement->operation].regions; index++)
      hoist_region(hoisting, statement->regions[index]);
  }
}

Bytecode plan_bytecode(Arena *arena, Kernel *kernel) {
  Bytecode bytecode = empty_bytecode(arena, kernel);
  add_instruction(&bytecode, "allow %d", bytecode_value(&bytecode, kernel->allowed));

  int workspace = bytecode_value(&bytecode, kernel->workspace_bytes);
  int counters = bytecode_value(&bytecode, kernel->counter_bytes);
  hoist_region(&(Hoisting){.bytecode = &bytecode, .kernel = kernel}, kernel->body);
  add_instruction(&bytecode, "reserve %d %d", workspace, counters);
  add_statements(&bytecode, kernel->body);
  return bytecode;
}

void write_bytecode(Text *text, const Bytecode *bytecode, int indent) {
  text_format(text, "%*sprogram %d\n", indent, "", bytecode->registers);
  for (int index = 0; index < bytecode->instructions.count; index++)
    text_format(text, "%*s%s\n", indent + 2, "", bytecode->instructions.items[index]);
}
