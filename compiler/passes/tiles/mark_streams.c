// Marks the inputs that a reducing stage reads just once, each warp taking whole cache lines.
// Beside as many stores, such loads are slower than plain ones.
//   before:  axis n { load x, m, n;  load scale, n }
//   after:   axis n { load streamed x, m, n;  load scale, n }
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/traffic.h"

// How many bytes one instruction of a warp reads in a row, if the load moves along `axis` by 1.
static int contiguous_bytes(Kernel *kernel, const Target *target, const Node *load,
                            const Node *axis) {
  const Layout *layout = &axis->loop->layout;
  int vector = layout_vector(layout),
      bytes = vector * type_bytes(load->operands[0]->buffer->element);
  const Digit *lanes = &layout->digits[vector > 1];
  if (bytes > target->widest_access || (vector & (vector - 1)) || lanes->source != FROM_LANE)
    return 0;
  Node *offset = offset_of_vector(kernel, load, axis, vector);
  bool is_wide =
      vector == 1 ||
      follows_from(kernel, alignment_condition(kernel, load->operands[0], offset, vector),
                   stage_around(load)->stage->assumed);
  return is_wide ? bytes * lanes->size : 0;
}

static bool is_streamed(Kernel *kernel, const Target *target, const Node *load) {
  Node *offset = access_offset(kernel, load);
  int runs_of_lines = 0;
  for (Node *loop = owner_of(load); loop->operation != IR_STAGE; loop = owner_of(loop)) {
    if (loop->operation == IR_WHILE) return false;
    if (loop->operation != IR_FOR || loop_bound(loop) <= 1) continue;
    const Node *stride = stride_along(kernel, offset, loop);
    if (!stride || !is_constant(stride)) continue;
    int64_t step = integer_of(stride),
            line = target->line_bytes / type_bytes(load->operands[0]->buffer->element);
    if (step >= line || step <= -line) continue;
    if (step != 1 || !runs(loop, RUNS_AS_AXIS) ||
        contiguous_bytes(kernel, target, load, loop) < target->line_bytes)
      return false;
    runs_of_lines++;
  }
  return runs_of_lines == 1;
}

// Whether `later` will find its elements in the registers.
static bool repeats(Kernel *kernel, const Node *later, const Node *first) {
  Node *axis = axis_around(first), *other = axis_around(later);
  return axis && first->parent == axis->regions[0] && are_twins(axis, other) &&
         axis->parent == other->parent &&
         access_offset(kernel, first) ==
             multiplied_out(kernel, substitute(kernel, access_offset(kernel, later), other, axis));
}

static Node *as_stream(Kernel *kernel, const Node *tensor) {
  Buffer buffer = *tensor->buffer;
  buffer.streamed = true;
  return make_tensor(kernel, new_buffer(kernel, buffer), tensor_address(tensor), tensor->operands,
                     tensor->operands + buffer.rank);
}

static bool stores_beside_loads(Node *node, void *unused) {
  (void)unused;
  if (node->operation != IR_STORE || node->operands[0]->operation != IR_TENSOR) return false;
  const Node *axis = axis_around(node);
  return axis && !holds_axis(axis->regions[0]);
}

static void mark_in_stage(Kernel *kernel, const Target *target, const Node *stage) {
  if (find_statement(stage->regions[0], stores_beside_loads, NULL)) return;
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]), loads = {0};
  NodeMap firsts = {0}, streams = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *load = statements.items[i];
    if (load->operation != IR_LOAD) continue;
    Node *tensor = load->operands[0];
    if (tensor->operation != IR_TENSOR || !tensor->buffer->read_only) continue;
    const Node *first = map_get(&firsts, tensor);
    if (!first) {
      map_put(kernel->arena, &firsts, tensor, load);
      if (is_streamed(kernel, target, load))
        map_put(kernel->arena, &streams, tensor, as_stream(kernel, tensor));
    } else if (map_get(&streams, tensor) && !repeats(kernel, load, first)) {
      map_put(kernel->arena, &streams, tensor, NULL);
    }
    APPEND(kernel->arena, loads, load);
  }
  for (int i = 0; i < loads.count; i++) {
    Node *stream = map_get(&streams, loads.items[i]->operands[0]);
    if (stream) loads.items[i]->operands[0] = stream;
  }
}

bool mark_streams(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    mark_in_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
