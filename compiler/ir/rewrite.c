#include "compiler/ir/rewrite.h"

void rewriter_bind(Rewriter *rewriter, const Node *old, Node *replacement) {
  if (map_get(&rewriter->rebuilt, old)) map_clear(&rewriter->rebuilt);
  map_put(rewriter->builder.kernel->arena, &rewriter->bound, old, replacement);
}

Node *rewrite_value(Rewriter *rewriter, Node *value) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *result = map_get(&rewriter->rebuilt, value);
  if (result) return result;
  result = map_get(&rewriter->bound, value);
  if (!result && rewriter->expression_hook) result = rewriter->expression_hook(rewriter, value);
  if (!result && has_trait(value, PURE) && value->operand_count) {
    result = remake(kernel, value, rewrite_operands(rewriter, value));
  }
  if (!result) result = value;
  map_put(kernel->arena, &rewriter->rebuilt, value, result);
  return result;
}

Node **rewrite_operands(Rewriter *rewriter, const Node *node) {
  Node **operands = NEW_ARRAY(rewriter->builder.kernel->arena, Node *, node->operand_count);
  for (int i = 0; i < node->operand_count; i++) {
    operands[i] = rewrite_value(rewriter, node->operands[i]);
  }
  return operands;
}

void rewrite_statement(Rewriter *rewriter, Node *statement) {
  rewriter->builder.span = statement->span;
  if (!rewriter->hook || !rewriter->hook(rewriter, statement)) copy_statement(rewriter, statement);
}

Node *rewrite_statements(Rewriter *rewriter, const Region *region) {
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_YIELD) return statement;
    rewrite_statement(rewriter, statement);
    // An `if` that gave way to its region may have ended this one.
    const Node *last = last_built(&rewriter->builder);
    if (last && last->operation == IR_LEAVE) break;
  }
  return NULL;
}

void rewrite_into(Rewriter *rewriter, const Region *region, Region *destination) {
  Builder outer = rewriter->builder;
  rewriter->builder = builder_in(&outer, destination);
  Node *yield = rewrite_statements(rewriter, region);
  if (yield) copy_head(rewriter, yield);
  rewriter->builder = outer;
}

Node *copy_head(Rewriter *rewriter, Node *statement) {
  Arena *arena = rewriter->builder.kernel->arena;
  Node *copy = build(&rewriter->builder, statement->operation, statement->type,
                     statement->operand_count, rewrite_operands(rewriter, statement));
  copy->span = statement->span;
  copy->number = statement->number;
  switch (statement->operation) {
    case IR_FOR: copy->loop = arena_copy(arena, statement->loop, sizeof(Loop)); break;
    case IR_STAGE: copy->stage = arena_copy(arena, statement->stage, sizeof(Stage)); break;
    case IR_SCAN:
    case IR_COMBINE_THREADS:
    case IR_ACCUMULATE: copy->combiner = statement->combiner; break;
    case IR_READ_BACK: copy->range = statement->range; break;
    case IR_ARRAY: copy->buffer = statement->buffer; break;
    case IR_CONTRACT:
    case IR_MULTIPLY: copy->product = statement->product; break;
    case IR_NAME: copy->name = statement->name; break;
    case IR_MAP: copy->box = statement->box; break;
    default: break;
  }
  rewriter_bind(rewriter, statement, copy);
  return copy;
}

void copy_statement(Rewriter *rewriter, Node *statement) {
  if (statement->operation == IR_IF) {
    Node *condition = rewrite_value(rewriter, statement->operands[0]);
    if (is_constant(condition)) {
      Node *yield = rewrite_statements(rewriter, statement->regions[!condition->number]);
      if (yield) rewriter_bind(rewriter, statement, rewrite_value(rewriter, yield->operands[0]));
      return;
    }
  }
  if (statement->operation == IR_FOR) {
    Node *start = rewrite_value(rewriter, statement->operands[0]);
    if (rewrite_value(rewriter, statement->operands[1])->range.high <= start->range.low) return;
  }
  Node *copy = copy_head(rewriter, statement);
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    rewrite_into(rewriter, statement->regions[i], copy->regions[i]);
  }
}

Node *copy_before(Kernel *kernel, Node *statement) {
  copy_statement(&(Rewriter){.builder = builder_before(kernel, statement)}, statement);
  return statement->previous;
}

void rewrite_kernel(Kernel *kernel, RewriteHook *hook, void *state) {
  rewrite_body(&(Rewriter){.builder = {.kernel = kernel}, .hook = hook, .state = state});
}

void rewrite_region(Rewriter *rewriter, Region *region) {
  Region *copy = new_region(rewriter->builder.kernel);
  copy->owner = region->owner;
  rewrite_into(rewriter, region, copy);
  replace_statements(region, copy);
}

void rewrite_body(Rewriter *rewriter) {
  Kernel *kernel = rewriter->builder.kernel;
  Region *body = new_region(kernel);
  rewrite_into(rewriter, kernel->body, body);
  kernel->body = body;
}

Node *substitute(Kernel *kernel, Node *value, const Node *old, Node *replacement) {
  Rewriter rewriter = {.builder = {.kernel = kernel}};
  rewriter_bind(&rewriter, old, replacement);
  return rewrite_value(&rewriter, value);
}
