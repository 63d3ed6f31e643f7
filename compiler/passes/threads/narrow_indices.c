// A GPU takes two or more instructions for each operation on 64 bits. A stage that does many gets
// a second version, for launches whose sizes and tensors are small, in which they take 32.
//   before:  load x, y * W + min(n, W - 1)
//   after:   if W <= 2^28 && the span of x < 2^30 {
//              load x, i64(i32(y) * i32(W) + min(i32(n), ...))
//            }
// An access is inside its tensor, so its offset needs only the low bits of what it is made from.
#include "compiler/analysis/assumptions.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/passes.h"

enum { SIZE_BITS = 28, SPAN_BITS = 30, DIVISION_COST = 8 };

typedef struct {
  Kernel *kernel;
  NodeMap seen, varying, factors;  // the last: of grid loops, the largest constant that scales them
  int64_t operations, bytes;
  Node *condition;
} Census;

static bool is_small_tensor(Kernel *kernel, const Node *buffer) {
  if (buffer->operation != IR_TENSOR) return false;
  Node *span = tensor_span(kernel, buffer);
  return is_launch_value(span) && span->range.low < (int64_t)1 << SPAN_BITS;
}

static void require_at_most(Census *census, Node *value, int64_t most) {
  census->condition =
      make_and(census->kernel, census->condition, make_with(census->kernel, IR_LE, value, most));
}

// Gives whether it differs between threads.
static bool count_operations(Census *census, Node *node) {
  Kernel *kernel = census->kernel;
  if (map_get(&census->seen, node)) return map_get(&census->varying, node) != NULL;
  map_put(kernel->arena, &census->seen, node, node);
  bool varies = node->operation == IR_THREAD_INDEX || node->operation == IR_ELEMENT;
  if (is_small_tensor(kernel, node))
    require_at_most(census, tensor_span(kernel, node), (int64_t)1 << SPAN_BITS);
  if (node->operation == IR_INPUT && node->type == TYPE_I64 && node->range.low >= 0 &&
      node->range.high <= MAX_SIZE)
    require_at_most(census, node, (int64_t)1 << SIZE_BITS);
  for (int i = 0; has_trait(node, PURE) && node->operation != IR_ELEMENT && i < node->operand_count;
       i++)
    varies |= count_operations(census, node->operands[i]);
  if (node->operation == IR_MUL && runs(node->operands[0], RUNS_ON_GRID) &&
      is_constant(node->operands[1])) {
    const Node *other = map_get(&census->factors, node->operands[0]);
    if (!other || other->number < node->operands[1]->number)
      map_put(kernel->arena, &census->factors, node->operands[0], node->operands[1]);
  }
  if (!varies) return false;
  map_put(kernel->arena, &census->varying, node, node);
  bool is_free =
      node->operand_count < 2 || (node->operation == IR_ADD && is_constant(node->operands[1]));
  if (!is_free && node->operands[1]->type == TYPE_I64)
    census->operations +=
        node->operation == IR_DIV && !is_constant(node->operands[1]) ? DIVISION_COST : 1;
  return true;
}

// What the data themselves need in 64 bits does not count.
static bool count_statement(Node *statement, void *state) {
  Census *census = state;
  if (!is_wide_access(statement)) return false;
  for (int i = 0; i < 3; i++) count_operations(census, statement->operands[i]);
  if (statement->operands[0]->operation == IR_TENSOR)
    census->bytes +=
        (int64_t)statement->number * type_bytes(statement->operands[0]->buffer->element);
  return false;
}

static bool fits(const Node *node) {
  return node->type == TYPE_I64 && node->range.low >= INT32_MIN && node->range.high <= INT32_MAX;
}

static Node *low_bits(Rewriter *rewriter, Node *node);

// The value, or the nearest that 32 bits can hold; NULL if that is not plain.
static Node *saturated(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  if (node->operation == IR_CONVERT && is_float(node->operands[0]->type))
    return make_convert(kernel, TYPE_I32, rewrite_value(rewriter, node->operands[0]));
  if (node->operation != IR_MIN && node->operation != IR_MAX)
    return fits(node) ? low_bits(rewriter, node) : NULL;
  Node *left = saturated(rewriter, node->operands[0]),
       *right = left ? saturated(rewriter, node->operands[1]) : NULL;
  return right ? make_binary(kernel, node->operation, left, right) : NULL;
}

// NULL where it takes all 64 bits of the operands.
static Node *compute_in_32(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *const *operands = node->operands;
  switch (node->operation) {
    case IR_NEG: return make_unary(kernel, IR_NEG, low_bits(rewriter, operands[0]));
    case IR_SELECT:
      return make_select(kernel, rewrite_value(rewriter, operands[0]),
                         low_bits(rewriter, operands[1]), low_bits(rewriter, operands[2]));
    case IR_MIN:
    case IR_MAX: return fits(node) ? saturated(rewriter, node) : NULL;
    case IR_DIV:
    case IR_REM: {
      if (!fits(operands[0]) || operands[0]->range.low < 0 || operands[1]->range.low < 0 ||
          (!fits(operands[1]) && (node->operation == IR_REM || !is_host_value(operands[1]))))
        return NULL;
      if (!fits(operands[1]) && operands[0]->range.high == INT32_MAX) return NULL;
      Node *divisor = make_with(kernel, IR_MIN, operands[1], INT32_MAX);
      Node *result = make_binary(kernel, node->operation,
                                 make_convert(kernel, TYPE_U32, low_bits(rewriter, operands[0])),
                                 make_convert(kernel, TYPE_U32, low_bits(rewriter, divisor)));
      return make_convert(kernel, TYPE_I32, result);
    }
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
      return make_binary(kernel, node->operation, low_bits(rewriter, operands[0]),
                         low_bits(rewriter, operands[1]));
    case IR_DIGIT:
      return low_bits(rewriter, make_written_out_digit(kernel, operands[0], operands[1]));
    default: return NULL;
  }
}

static Node *low_bits(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  Node *result = map_get(rewriter->state, node);
  if (result) return result;
  if (has_trait(node, PURE) && !is_host_value(node)) result = compute_in_32(rewriter, node);
  if (!result) {
    bool is_computed = has_trait(node, PURE) && node->operand_count && !is_host_value(node);
    result = is_computed             ? remake(kernel, node, rewrite_operands(rewriter, node))
             : has_trait(node, PURE) ? node
                                     : rewrite_value(rewriter, node);
    result = make_convert(kernel, TYPE_I32, result);
  }
  map_put(kernel->arena, rewriter->state, node, result);
  return result;
}

static Node *narrow_expression(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  if (!has_trait(node, PURE) || !node->operand_count || node->operation == IR_TENSOR) return NULL;
  if (is_host_value(node)) return node;
  Node *const *operands = node->operands;
  if (has_trait(node, COMPARES) && fits(operands[0]) && fits(operands[1]))
    return make_binary(kernel, node->operation, low_bits(rewriter, operands[0]),
                       low_bits(rewriter, operands[1]));
  if (node->operation == IR_CONVERT && fits(operands[0]))
    return make_convert(kernel, node->type, low_bits(rewriter, operands[0]));
  return fits(node) && node->operand_count > 1
             ? make_convert(kernel, TYPE_I64, low_bits(rewriter, node))
             : NULL;
}

// The constant stays outside, to become part of the instruction.
static bool narrow_offset(Rewriter *rewriter, Node *access) {
  Kernel *kernel = rewriter->builder.kernel;
  if (!is_wide_access(access) || !is_small_tensor(kernel, access->operands[0])) return false;
  Node *offset = access->operands[1], *constant = make_index(kernel, 0);
  if (offset->operation == IR_ADD && is_constant(offset->operands[1]) &&
      offset->operands[1]->range.low > -(1 << SIZE_BITS) &&
      offset->operands[1]->range.high < 1 << SIZE_BITS) {
    constant = offset->operands[1];
    offset = offset->operands[0];
  }
  copy_head(rewriter, access)->operands[1] =
      make_add(kernel, make_convert(kernel, TYPE_I64, low_bits(rewriter, offset)), constant);
  return true;
}

static void narrow_stage(Kernel *kernel, Node *stage) {
  if (stage->stage->crew) return;  // its addresses are worked out once for many products
  Census census = {kernel, .condition = make_bool(kernel, true)};
  find_statement(stage->regions[0], count_statement, &census);
  if (4 * census.operations <= census.bytes || !census.bytes) return;
  Rewriter small = {.builder = {.kernel = kernel}};
  assume(&small, census.condition);
  Nodes grid = grid_loops(kernel, stage);
  int64_t *most = NEW_ARRAY(kernel->arena, int64_t, grid.count);
  for (int i = 0; i < grid.count; i++) {
    const Node *factor = map_get(&census.factors, grid.items[i]);
    most[i] =
        ((int64_t)1 << SPAN_BITS) / (factor && integer_of(factor) > 4 ? integer_of(factor) : 4);
    require_at_most(&census, loop_count(grid.items[i]), most[i]);
  }
  if (is_integer_constant(census.condition, false)) return;
  Builder builder = builder_before(kernel, stage);
  Node *choice =
      is_constant(census.condition) ? NULL : build_if(&builder, census.condition, TYPE_VOID);
  small.builder = choice ? builder_in(&builder, choice->regions[0]) : builder;
  Node *copy = copy_head(&small, stage);
  small.builder = builder_in(&builder, copy->regions[0]);
  for (int i = 0; i < grid.count; i++) {
    Node *count =
        make_with(kernel, IR_MIN, rewrite_value(&small, loop_count(grid.items[i])), most[i]);
    Node *loop = build_counted(&small.builder, count, grid.items[i]->loop);
    rewriter_bind(&small, grid.items[i], loop);
    small.builder = builder_in(&builder, loop->regions[0]);
  }
  rewrite_statements(&small, grid_body(stage));
  NodeMap low = {0};
  rewrite_region(&(Rewriter){{.kernel = kernel}, narrow_offset, narrow_expression, .state = &low},
                 copy->regions[0]);
  copy->stage->description =
      arena_format(kernel->arena, ", 32-bit indices%s", copy->stage->description);
  remove_statement(stage);
  if (choice) insert_statement(choice->regions[1], NULL, stage);
}

bool narrow_indices(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) narrow_stage(kernel, stages.items[i]);
  return true;
}
