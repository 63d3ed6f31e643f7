// Marks the inputs that a stage reads just once, each warp taking whole cache lines.
//   before:  axis n { load x, m, n;  load scale, n }
//   after:   axis n { load streamed x, m, n;  load scale, n }
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/passes/passes.h"

// How many bytes one instruction of a warp reads in a row, if the load moves along `axis` by 1.
static int contiguous_bytes(const Node *load, const Node *axis) {
  const Layout *layout = &axis->loop->layout;
  int vector = layout_vector(layout), width = load->number ? (int)load->number : 1;
  const Digit *lanes = &layout->digits[vector > 1];
  if (width != vector || lanes->source != FROM_LANE) return 0;
  return vector * lanes->size * type_bytes(load->operands[0]->buffer->element);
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
    if (step != 1 || !runs(loop, RUNS_AS_AXIS) || contiguous_bytes(load, loop) < target->line_bytes)
      return false;
    runs_of_lines++;
  }
  return runs_of_lines == 1;
}

static void mark_in_stage(Kernel *kernel, const Target *target, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]), loads = {0};
  NodeMap read = {0}, read_again = {0};
  for (int i = 0; i < statements.count; i++) {
    Node *load = statements.items[i];
    if (load->operation != IR_LOAD || load->operands[0]->operation != IR_TENSOR) continue;
    map_put(kernel->arena, map_get(&read, load->operands[0]) ? &read_again : &read,
            load->operands[0], load);
    APPEND(kernel->arena, loads, load);
  }
  for (int i = 0; i < loads.count; i++) {
    Node **tensor = &loads.items[i]->operands[0];
    Buffer buffer = *(*tensor)->buffer;
    if (!buffer.read_only || map_get(&read_again, *tensor) ||
        !is_streamed(kernel, target, loads.items[i]))
      continue;
    buffer.streamed = true;
    *tensor = make_tensor(kernel, new_buffer(kernel, buffer), tensor_address(*tensor),
                          (*tensor)->operands, (*tensor)->operands + buffer.rank);
  }
}

bool mark_streams(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    mark_in_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
