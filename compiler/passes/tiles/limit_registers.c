// A block that keeps a long row in its registers loads nothing while it works on it, so other
// blocks must fill that time. Left alone, the assembler takes a few registers more than the row
// needs, and one block fewer fits a processor.
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"
#include "compiler/passes/tiles/traffic.h"

enum { FEWEST_SPARE = 16, USUAL_SPARE = 24, GRAIN = 8 };  // registers

// It reads two vectors for each that it keeps, so under a cap it would spill.
static bool is_shifted(Kernel *kernel, const Node *load, const Node *axis) {
  int margin = load->operands[0]->buffer->margin;
  if (!margin) return false;
  Node *offset = offset_of_vector(kernel, load, axis, margin);
  return !is_integer_constant(alignment_condition(kernel, load->operands[0], offset, margin), true);
}

// The elements that each thread keeps, if the stage is only passes over a row of one tensor.
static int kept_elements(Kernel *kernel, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, grid_body(stage));
  const Node *row = NULL, *tensor = NULL;
  int passes = 0;
  for (int i = 0; i < statements.count; i++) {
    const Node *node = statements.items[i], *axis = axis_around(node);
    if (runs(node, RUNS_IN_ORDER) || node->operation == IR_WHILE || node->operation == IR_SCAN ||
        (axis && axis_around(axis)))
      return 0;
    if (!axis || layout_size(&axis->loop->layout, FROM_REGISTER) <= GRAIN) continue;
    if (node->operation == IR_ARRAY && node->buffer->rank) return 0;
    if (is_access(node) &&
        (node->operands[0]->buffer->dealt || type_bytes(node->operands[0]->buffer->element) > 4))
      return 0;
    if (node->operation != IR_LOAD || is_private(node->operands[0])) continue;
    if (tensor && (tensor != node->operands[0] || !are_twins(axis, row))) return 0;
    if (is_shifted(kernel, node, axis)) return 0;
    passes += axis != row;
    tensor = node->operands[0];
    row = axis;
  }
  return passes > 1 ? layout_size(&row->loop->layout, FROM_REGISTER) : 0;
}

bool limit_registers(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Stage *stage = stages.items[i]->stage;
    int kept = kept_elements(kernel, stages.items[i]),
        for_each_thread = compilation->target->registers / stage->threads;
    int blocks = for_each_thread / (kept + USUAL_SPARE),
        most = for_each_thread / (kept + FEWEST_SPARE);
    if (3 * most >= 4 * blocks) blocks = most;  // a third more repays a few spills
    if (kept > MOST_REGISTERS / 2 && blocks > 1)
      stage->most_registers = for_each_thread / blocks / GRAIN * GRAIN;
  }
  return true;
}
