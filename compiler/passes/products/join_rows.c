#include "compiler/passes/products/join_rows.h"

#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/tiles/extent.h"

typedef struct {
  Node *count, *joined;
  Nodes statements;
  NodeMap row_arrays;  // to the position of the row among their indices, an int
} Rows;

// The outermost such loop around the statement, or the statement itself.
static const Node *row_loop_of(const Rows *rows, const Node *statement) {
  const Node *found = NULL;
  for (; statement; statement = owner_of(statement)) {
    if (may_be_axis(statement) && loop_count(statement) == rows->count &&
        statement->loop->carries == CARRIES_NOTHING)
      found = statement;
  }
  return found;
}

static bool touches(const Node *statement, const Node *buffer) {
  for (int i = 0; is_access(statement) && i < access_buffer_count(statement); i++) {
    if (may_share_memory(statement->operands[i], buffer)) return true;
  }
  return false;
}

static int find_row_position(const Rows *rows, const Node *array) {
  for (int position = 0; position < array->buffer->rank; position++) {
    bool fits = true;
    for (int i = 0; fits && i < rows->statements.count; i++) {
      const Node *access = rows->statements.items[i];
      fits =
          !touches(access, array) ||
          (!has_combiner(access) && access_indices(access)[position] == row_loop_of(rows, access));
    }
    if (fits) return position;
  }
  return -1;
}

static bool is_repeated_in_order(const Node *statement) {
  const Node *owner = owner_of(statement);
  return owner->operation != IR_STAGE &&
         (runs(owner, RUNS_IN_ORDER) || is_repeated_in_order(owner));
}

// Rows are known not to meet only within one run of one loop.
static bool stays_in_loop(const Rows *rows, const Node *tensor, const Node *loop) {
  for (int i = 0; i < rows->statements.count; i++) {
    if (touches(rows->statements.items[i], tensor) && !is_inside(rows->statements.items[i], loop))
      return false;
  }
  return !is_repeated_in_order(loop);
}

static bool note_write(Kernel *kernel, Rows *rows, Node *buffer, const Node *loop) {
  if (buffer->operation != IR_ARRAY) return loop && stays_in_loop(rows, buffer, loop);
  if (!is_private(buffer)) return false;
  if (!loop || is_inside(buffer, loop) || map_get(&rows->row_arrays, buffer)) return true;
  int *position = NEW(kernel->arena, int);
  *position = find_row_position(rows, buffer);
  map_put(kernel->arena, &rows->row_arrays, buffer, position);
  return *position >= 0;
}

// What stands outside the loops over the rows will run once for each row.
static bool are_independent(Kernel *kernel, Rows *rows) {
  for (int i = 0; i < rows->statements.count; i++) {
    const Node *statement = rows->statements.items[i], *loop = row_loop_of(rows, statement);
    Operation operation = statement->operation;
    if (depends_on(rows->count, statement) || has_trait(statement, TOGETHER) ||
        (!loop && (operation == IR_PRINT || operation == IR_SPAWN || operation == IR_WHILE)))
      return false;
    for (int j = 0; has_trait(statement, WRITES) && j < access_buffer_count(statement); j++) {
      if (!note_write(kernel, rows, statement->operands[j], loop)) return false;
    }
  }
  return true;
}

static void drop_operand(Node *statement, int position) {
  statement->operand_count--;
  for (int i = position; i < statement->operand_count; i++)
    statement->operands[i] = statement->operands[i + 1];
}

static bool join(Rewriter *rewriter, Node *statement) {
  const Rows *rows = rewriter->state;
  if (row_loop_of(rows, statement) == statement) {
    rewriter_bind(rewriter, statement, rows->joined);
    rewrite_statements(rewriter, statement->regions[0]);
    return true;
  }
  const int *position =
      map_get(&rows->row_arrays, is_access(statement) ? statement->operands[0] : statement);
  if (!position) return false;
  Node *copy = copy_head(rewriter, statement);
  drop_operand(copy, *position + is_access(statement));
  if (!is_access(statement)) {
    Buffer buffer = *statement->buffer;
    buffer.rank--;
    copy->buffer = new_buffer(rewriter->builder.kernel, buffer);
  }
  return true;
}

bool join_rows(Kernel *kernel, Node *stage, const Node *rows) {
  Region *body = grid_body(stage);
  Rows state = {.count = loop_count(rows), .statements = collect_statements(kernel->arena, body)};
  if (row_loop_of(&state, rows) != rows || !are_independent(kernel, &state) ||
      !state.row_arrays.count)
    return false;
  Builder builder = {kernel, new_region(kernel), NULL, rows->span};
  state.joined = build_counted(&builder, state.count, rows->loop);
  rewrite_into(&(Rewriter){builder, join, .state = &state}, body, state.joined->regions[0]);
  replace_statements(body, builder.region);
  return true;
}
