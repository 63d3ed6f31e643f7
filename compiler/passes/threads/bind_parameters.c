// Closes each stage: what the plan can compute, it computes once and passes in.
//   before:  stage { load x, m * (N * K) }
//   after:   stage address of x, N * K { load tensor(parameter.0), m * parameter.1 }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { MOST_COMPUTED = 128 };  // a launch has room for 512 parameters

typedef struct {
  const Target *target;
  Nodes operands;  // of the stage
  NodeMap parameters, on_host, on_device;
} Binding;

static bool is_on_host(Kernel *kernel, Binding *binding, Node *node) {
  if (!has_trait(node, PURE)) return !stage_around(node);
  if (map_get(&binding->on_host, node)) return true;
  if (map_get(&binding->on_device, node)) return false;
  bool result = is_plan_operation(node);
  for (int i = 0; result && i < node->operand_count; i++)
    result = is_on_host(kernel, binding, node->operands[i]);
  map_put(kernel->arena, result ? &binding->on_host : &binding->on_device, node, node);
  return result;
}

static Node *add_parameter(Kernel *kernel, Binding *binding, Node *value) {
  APPEND(kernel->arena, binding->operands, value);
  return make_leaf(kernel, IR_PARAMETER, value->type, (uint64_t)binding->operands.count - 2,
                   value->range);
}

static Node *pass_in(Kernel *kernel, Binding *binding, Node *value) {
  Node *parameter = map_get(&binding->parameters, value);
  if (parameter) return parameter;
  parameter = add_parameter(kernel, binding, value);
  map_put(kernel->arena, &binding->parameters, value, parameter);
  return parameter;
}

static Node *bind(Rewriter *rewriter, Node *node) {
  Kernel *kernel = rewriter->builder.kernel;
  Binding *binding = rewriter->state;
  // Only the simulator looks at a tensor's extent.
  if (node->operation == IR_TENSOR && binding->target->code != CODE_SIMULATED) {
    return make_tensor(kernel, node->buffer, rewrite_value(rewriter, tensor_address(node)),
                       (Node *[]){make_index(kernel, MAX_SIZE)}, NULL);
  }
  if (is_constant(node) || !is_on_host(kernel, binding, node)) return NULL;
  // The oracle does its own arithmetic, so that it checks the plan's.
  bool may_compute =
      binding->target->level > LEVEL_MEANING && binding->operands.count <= MOST_COMPUTED;
  bool is_computed = has_trait(node, PURE) && node->operand_count;
  return is_computed && !may_compute ? NULL : pass_in(kernel, binding, node);
}

// The runtime makes a map from parameters that follow each other.
static bool bind_map(Rewriter *rewriter, Node *map) {
  if (map->operation != IR_MAP) return false;
  Kernel *kernel = rewriter->builder.kernel;
  Binding *binding = rewriter->state;
  Node **fields = NEW_ARRAY(kernel->arena, Node *, map->operand_count);
  for (int i = 0; i < map->operand_count; i++)
    fields[i] = add_parameter(kernel, binding, map->operands[i]);
  Node *copy = build(&rewriter->builder, IR_MAP, TYPE_VOID, map->operand_count, fields);
  copy->box = map->box;
  rewriter_bind(rewriter, map, copy);
  return true;
}

bool bind_parameters(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    Node *stage = stages.items[i];
    Binding binding = {.target = compilation->target};
    APPEND(kernel->arena, binding.operands, stage->operands[0]);
    if (binding.target->code == CODE_SIMULATED)
      pass_in(kernel, &binding, make_context(kernel, CONTEXT_STATUS));
    rewrite_region(&(Rewriter){{.kernel = kernel}, bind_map, bind, .state = &binding},
                   stage->regions[0]);
    stage->operands = binding.operands.items;
    stage->operand_count = binding.operands.count;
    stage->stage->name = arena_format(kernel->arena, "%s_%d_%d", kernel->name, kernel->serial, i);
  }
  return true;
}
