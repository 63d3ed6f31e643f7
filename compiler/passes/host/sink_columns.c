// Moves a loop over columns inside the loops that walk down them, so that the innermost loop runs
// along memory. Each variable, and each value that outlives its piece of the loop, becomes an
// array.
//   before:  for j in 512 { var s = 0;  for m in M { s += x[m, j]; }  y[j] = s; }
//   after:   var s[512];  for j in 512 { s[j] = 0; }
//            for m in M { for j in 512 { s[j] += x[m, j]; } }  for j in 512 { y[j] = s[j]; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/combine.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/directions.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { FEWEST_COLUMNS = 4, MOST_COLUMNS = 1024, MOST_STATEMENTS = 128 };

typedef struct {
  Node *columns;
  Node *column;    // the iterator of the piece in hand
  NodeMap arrays;  // of the variables and values
  Nodes kept;      // the values of earlier pieces that are visible here
} Sinking;

static bool differs_by_column(Node *node, void *columns) {
  if (has_trait(node, PURE)) return false;
  return node == columns || (node->operation != IR_FOR && is_inside(node, columns));
}

static bool is_obstacle(Node *node, void *columns) {
  switch (node->operation) {
    case IR_FOR:
      return owner_of(node)->operation != IR_FOR ||
             find_operand(loop_count(node), differs_by_column, columns);
    case IR_ARRAY: return node->buffer->rank > 0;
    case IR_WHILE:
    case IR_LEAVE:
    case IR_PRINT:
    case IR_SPAWN: return true;
    default: return false;
  }
}

static bool index_by_column(Rewriter *rewriter, Node *access) {
  Sinking *sinking = rewriter->state;
  if (!is_access(access) || !map_get(&sinking->arrays, access->operands[0])) return false;
  Builder *builder = &rewriter->builder;
  Node **operands = rewrite_operands(rewriter, access);
  if (access->operation == IR_LOAD) {
    rewriter_bind(rewriter, access, build_load(builder, operands[0], &sinking->column));
  } else if (access->operation == IR_STORE) {
    build_store(builder, operands[0], &sinking->column, operands[1]);
  } else {
    build_accumulate_like(builder, access, operands, &sinking->column,
                          operands + access->combiner->count);
  }
  return true;
}

// Variables are only loaded, stored and accumulated into, and a tuple's are declared together.
static bool is_unusual_access(Node *node, void *columns) {
  if (!is_access(node)) return false;
  const Node *buffer = node->operands[0];
  if (node->operation == IR_ATOMIC)
    return buffer->operation == IR_ARRAY && is_inside(buffer, columns);
  for (int i = 1; i < access_buffer_count(node); i++) {
    if (node->operands[i]->parent != buffer->parent) return true;
  }
  return false;
}

static void declare_arrays(Rewriter *rewriter, const Region *region) {
  Sinking *sinking = rewriter->state;
  int64_t count = loop_bound(sinking->columns);
  EACH_STATEMENT (statement, region) {
    bool is_variable = statement->operation == IR_ARRAY;
    if (!is_variable && (statement->operation == IR_FOR || statement->type == TYPE_VOID)) continue;
    Node *array =
        build_local_array(&rewriter->builder, is_variable ? statement->buffer->name : "kept",
                          is_variable ? statement->buffer->element : statement->type, 1, &count);
    map_put(rewriter->builder.kernel->arena, &sinking->arrays, statement, array);
    if (is_variable) rewriter_bind(rewriter, statement, array);
  }
}

// Copies the statements up to the next loop, and gives that. Every value is saved and restored;
// those that nothing needs go as dead code.
static Node *copy_piece(Rewriter *rewriter, Node *statement) {
  Sinking *sinking = rewriter->state;
  Builder outer = rewriter->builder, *builder = &rewriter->builder;
  sinking->column = open_inner_loop(builder, sinking->columns->loop->name,
                                    rewrite_value(rewriter, loop_count(sinking->columns)));
  rewriter_bind(rewriter, sinking->columns, sinking->column);
  for (int i = 0; i < sinking->kept.count; i++) {
    Node *value = sinking->kept.items[i];
    rewriter_bind(rewriter, value,
                  build_load(builder, map_get(&sinking->arrays, value), &sinking->column));
  }
  for (; statement && statement->operation != IR_FOR; statement = statement->next) {
    if (statement->operation == IR_ARRAY) continue;
    rewrite_statement(rewriter, statement);
    if (statement->type == TYPE_VOID) continue;
    build_store(builder, map_get(&sinking->arrays, statement), &sinking->column,
                rewrite_value(rewriter, statement));
    APPEND(builder->kernel->arena, sinking->kept, statement);
  }
  rewriter->builder = outer;
  return statement;
}

static void sink_into(Rewriter *rewriter, const Region *region) {
  Sinking *sinking = rewriter->state;
  int visible = sinking->kept.count;
  declare_arrays(rewriter, region);
  for (Node *statement = region->first; statement;) {
    if (statement->operation != IR_FOR) {
      statement = copy_piece(rewriter, statement);
      continue;
    }
    Builder outer = rewriter->builder;
    Node *loop = copy_head(rewriter, statement);
    loop->loop->carries = CARRIES_DEPENDENCE;
    rewriter->builder = builder_in(&outer, loop->regions[0]);
    sink_into(rewriter, statement->regions[0]);
    rewriter->builder = outer;
    statement = statement->next;
  }
  sinking->kept.count = visible;
}

static bool should_sink(Kernel *kernel, Node *loop) {
  if (!is_free_loop(loop) || !runs(loop, RUNS_IN_ORDER) || !stage_around(loop) ||
      loop_bound(loop) < FEWEST_COLUMNS || loop_bound(loop) > MOST_COLUMNS)
    return false;
  return walks_over_columns(kernel, loop) &&
         collect_within(kernel->arena, loop).count <= MOST_STATEMENTS &&
         !find_statement(loop->regions[0], is_obstacle, loop) &&
         !find_statement(loop->regions[0], is_unusual_access, loop);
}

bool sink_columns(Compilation *compilation, Kernel *kernel) {
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  bool changed = false;
  for (int i = statements.count - 1; i >= 0; i--) {
    Node *loop = statements.items[i];
    if (!should_sink(kernel, loop)) continue;
    Sinking sinking = {.columns = loop};
    Builder builder = builder_before(kernel, loop);
    Node *has_few = make_with(kernel, IR_LT, loop_count(loop), FEWEST_COLUMNS);
    if (!is_constant(has_few)) {  // their variables are better off in registers
      Node *choice = build_if(&builder, has_few, TYPE_VOID);
      copy_statement(&(Rewriter){.builder = builder_in(&builder, choice->regions[0])}, loop);
      builder = builder_in(&builder, choice->regions[1]);
    }
    sink_into(&(Rewriter){builder, index_by_column, .state = &sinking}, loop->regions[0]);
    add_remark(kernel, loop->span, "'%s' runs innermost, along memory", loop->loop->name);
    remove_statement(loop);
    changed = true;
  }
  return !changed || remove_dead_code(compilation, kernel);
}
