#include "compiler/passes/schedule/align_ranges.h"

#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/schedule/pattern.h"

enum {
  VECTOR = 4,  // elements; narrower ones are peeled instead
  ELEMENT_BYTES = 4,
  SHORTEST_TILE = 64,
};

typedef struct {
  const Node *loop;
  int stores;
} Census;

// Whether the access would be no better off, or would need a box, which a guard rules out.
static bool is_out_of_line(Node *access, void *state) {
  Census *census = state;
  if (!is_access(access) || is_inside(access->operands[0], census->loop)) return false;
  const Node *buffer = access->operands[0];
  int last = access_rank(access) - 1;
  for (int axis = 0; axis < last; axis++) {
    if (depends_on(access_indices(access)[axis], census->loop)) return true;
  }
  if (last < 0 || !depends_on(access_indices(access)[last], census->loop))
    return has_trait(access, WRITES);
  if (buffer->operation != IR_TENSOR || !is_integer_constant(tensor_stride(buffer, last), 1) ||
      type_bytes(buffer->buffer->element) != ELEMENT_BYTES)
    return true;
  if (access->operation == IR_LOAD) return !buffer->buffer->read_only;
  census->stores++;
  return access->operation != IR_STORE || access_indices(access)[last] != census->loop;
}

static bool may_gain(Kernel *kernel, Node *node) {
  if (node->operation != IR_FOR) return false;
  const Loop *loop = node->loop;
  const Node *start = node->operands[0], *owner = owner_of(node);
  Census census = {.loop = node};
  return loop->tile >= SHORTEST_TILE && loop->tile % VECTOR == 0 &&
         loop->carries == CARRIES_NOTHING && !loop->serial && !loop->reverse && !loop->fused &&
         !(owner && owner->operation == IR_FOR && owner->loop->fused) && is_constant(start) &&
         integer_of(start) > 0 && integer_of(start) < VECTOR &&
         is_integer_constant(node->operands[2], 1) && is_launch_value(node->operands[1]) &&
         !holds_long_loop(kernel, node) &&
         !find_statement(node->regions[0], is_out_of_line, &census) && census.stores;
}

// The `1` of `W - 1`.
static int64_t margin_below(const Node *end) {
  if (is_constant(end)) return integer_of(end) < MAX_SIZE ? (int64_t)(-end->number % VECTOR) : 0;
  if (end->operation != IR_ADD || !is_constant(end->operands[1]) || end->range.high > MAX_SIZE)
    return 0;
  int64_t added = integer_of(end->operands[1]);
  return added < 0 && added > -VECTOR ? -added : 0;
}

static bool align(Rewriter *rewriter, Node *loop) {
  Kernel *kernel = rewriter->builder.kernel;
  if (!may_gain(kernel, loop)) return false;
  Builder outer = rewriter->builder;
  Node *end = rewrite_value(rewriter, loop->operands[1]);
  int64_t margin = margin_below(end);
  Node *whole = build_counted(&outer, make_with(kernel, IR_ADD, end, margin), loop->loop);
  Node *is_within = make_binary(kernel, IR_LE, loop->operands[0], whole);
  if (margin) {
    is_within = make_and(
        kernel, is_within,
        make_binary(kernel, IR_LT, make_with(kernel, IR_ADD, whole, margin), loop_count(whole)));
  }
  Builder body = builder_in(&outer, whole->regions[0]);
  rewriter->builder = build_when(&body, is_within);
  rewriter_bind(rewriter, loop, whole);
  rewrite_statements(rewriter, loop->regions[0]);
  rewriter->builder = outer;
  return true;
}

static bool is_candidate(Node *node, void *kernel) { return may_gain(kernel, node); }

void align_ranges(Kernel *kernel) {
  if (find_statement(kernel->body, is_candidate, kernel)) rewrite_kernel(kernel, align, NULL);
}
