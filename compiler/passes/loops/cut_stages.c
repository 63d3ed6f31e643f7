// Cuts the top level into stages, and leaves the loops around them to the launch plan. What passes
// from one stage to another goes through workspace, and what the plan needs of it is read back.
//   before:  let top = max(x[i] for i in N); for i in N { y[i] = x[i] / top; }
//   after:   stage { slot = max(x[i] for i in N); }  stage { grid i in N { y[i] = x[i] / slot; } }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/workspace.h"

// First, the statements are wrapped in stages where they stand.

static bool may_join_grid(const Node *node) {
  if (!node || node->operation != IR_FOR) return false;
  const Loop *loop = node->loop;
  return loop->carries == CARRIES_NOTHING && !loop->serial && !loop->over_block && loop->parts <= 1;
}

static int64_t iterations(const Node *statement) {
  int64_t inside = 1;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    EACH_STATEMENT (inner, statement->regions[i]) {
      int64_t count = iterations(inner);
      if (count > inside) inside = count;
    }
  }
  int64_t own = statement->operation == IR_FOR ? loop_bound(statement) : 1;
  bool many = statement->operation == IR_WHILE || own > WORTH_A_GRID || own * inside > WORTH_A_GRID;
  return many ? WORTH_A_GRID + 1 : own * inside;
}

static bool starts_grid(const Node *node) {
  return may_join_grid(node) && (node->loop->walks || iterations(node) > WORTH_A_GRID);
}

static bool is_split(const Node *node) {
  return node->operation == IR_FOR && node->loop->parts > 1 &&
         node->loop->carries <= CARRIES_ORDERED_REDUCTION;
}

static bool belongs_to_plan(const Node *node) {
  bool is_control =
      node->operation == IR_WHILE || (node->operation == IR_IF && node->type == TYPE_VOID);
  if (node->operation == IR_FOR) {
    const Loop *loop = node->loop;
    bool is_reduction =
        loop->carries == CARRIES_REDUCTION || loop->carries == CARRIES_ORDERED_REDUCTION;
    is_control = !starts_grid(node) && !is_split(node) && !is_reduction &&
                 (!loop->over_block || loop->serial || loop->carries);
  }
  for (int i = 0; is_control && i < operations[node->operation].regions; i++) {
    EACH_STATEMENT (inner, node->regions[i]) {
      if (starts_grid(inner) || is_split(inner) || belongs_to_plan(inner)) return true;
    }
  }
  return false;
}

static void mark_grid(Node *first) {
  Node *loop = first;
  do {
    loop->loop->runs = RUNS_ON_GRID;
    loop = only_statement(loop->regions[0]);
  } while (may_join_grid(loop) && !varies_within(loop_count(loop), first) &&
           (!is_small_loop(loop) || holds_loop(loop->regions[0])));
}

static Node *build_stage(Builder *builder) {
  Node *stage = build(builder, IR_STAGE, TYPE_VOID, 1, (Node *[]){make_index(builder->kernel, 1)});
  stage->stage = NEW(builder->kernel->arena, Stage);
  stage->stage->threads = 1;
  return stage;
}

// The parts of a split loop each repeat what comes before it in its stage.
static bool is_costly_to_repeat(Node *node, void *unused) {
  (void)unused;
  if (is_loop(node) || node->operation == IR_ATOMIC) return true;
  return has_trait(node, WRITES) && node->operands[0]->operation == IR_TENSOR;
}

static void wrap_statements(Kernel *kernel, Region *region) {
  Node *open = NULL;  // a stage of one block, which takes statements until a grid comes
  EACH_STATEMENT (statement, region) {
    Builder here = builder_before(kernel, statement);
    if (statement->operation == IR_YIELD) break;
    if (starts_grid(statement)) {
      mark_grid(statement);
      move_statement(build_stage(&here)->regions[0], NULL, statement);
      open = NULL;
    } else if (belongs_to_plan(statement)) {
      for (int i = 0; i < operations[statement->operation].regions; i++) {
        wrap_statements(kernel, statement->regions[i]);
      }
      open = NULL;
    } else {
      if (open && is_split(statement) &&
          find_statement(open->regions[0], is_costly_to_repeat, NULL))
        open = NULL;
      if (!open) open = build_stage(&here);
      move_statement(open->regions[0], NULL, statement);
    }
  }
}

// Then the kernel is copied, and each stage is given what it names of the others.

typedef struct {
  NodeMap escaping;  // arrays that several stages name
  NodeMap slots;     // copied statements, to where their values are kept
  NodeMap fetched;   // copied statements, to the plan's latest `read_back` of them
} Cutter;

static bool note_escaping(Node *access, void *state) {
  Rewriter *rewriter = state;
  for (int i = 0; is_access(access) && i < access_buffer_count(access); i++) {
    Node *buffer = access->operands[i];
    if (buffer->operation == IR_ARRAY && stage_around(buffer) != stage_around(access)) {
      map_put(rewriter->builder.kernel->arena, &((Cutter *)rewriter->state)->escaping, buffer,
              buffer);
    }
  }
  return false;
}

static Node *slot_of(Kernel *kernel, Cutter *cutter, Node *statement) {
  Node *slot = map_get(&cutter->slots, statement);
  if (slot) return slot;
  slot = reserve_tensor(kernel, "slot", statement->type, 0, NULL);
  Builder after = builder_after(kernel, statement);
  build_store(&after, slot, NULL, statement);
  map_put(kernel->arena, &cutter->slots, statement, slot);
  return slot;
}

// What the plan has read back need not be read again, by it or by a stage.
static Node *recall_value(Rewriter *rewriter, Node *node) {
  Node *fetched = map_get(&((Cutter *)rewriter->state)->fetched, node);
  if (!fetched) return NULL;
  const Region *region = rewriter->builder.region;
  while (region != fetched->parent && region->owner) region = region->owner->parent;
  return region == fetched->parent ? make_convert(rewriter->builder.kernel, node->type, fetched)
                                   : NULL;
}

static Node *import_value(Rewriter *importer, Node *node) {
  if (has_trait(node, PURE)) return NULL;
  const Node *home = stage_around(node);
  if (!home || home == stage_around(importer->builder.before)) return node;
  Node *recalled = recall_value(importer, node);
  if (recalled) return recalled;
  if (node->operation == IR_LOAD && node->operands[0]->buffer->read_only) {
    Node **operands = rewrite_operands(importer, node);
    return build_load(&importer->builder, operands[0], operands + 1);
  }
  return build_load(&importer->builder, slot_of(importer->builder.kernel, importer->state, node),
                    NULL);
}

static void import_into(Kernel *kernel, Cutter *cutter, const Node *stage) {
  Region *body = grid_body(stage);
  if (!body->first) return;
  Nodes statements = collect_statements(kernel->arena, body);
  Rewriter importer = {builder_before(kernel, body->first), .expression_hook = import_value,
                       .state = cutter};
  for (int i = 0; i < statements.count; i++) {
    statements.items[i]->operands = rewrite_operands(&importer, statements.items[i]);
  }
}

static Node *read_back(Builder *builder, Cutter *cutter, Node *value) {
  Kernel *kernel = builder->kernel;
  Node *stage = builder->region->last;
  if (!stage || stage->operation != IR_STAGE || grid_body(stage) != stage->regions[0])
    stage = build_stage(builder);
  Node *slot = reserve_tensor(kernel, "slot", TYPE_I64, 0, NULL);
  Builder inside = builder_in(builder, stage->regions[0]);
  build_store(&inside, slot, NULL, make_convert(kernel, TYPE_I64, value));
  import_into(kernel, cutter, stage);
  Node *result = build(builder, IR_READ_BACK, TYPE_I64, 1, (Node *[]){tensor_address(slot)});
  result->range = value->range;
  return result;
}

// Whether the plan needs more of the device than one integer, which is noted.
static bool needs_more(Node *node, void *state) {
  Node **source = state;
  if (has_trait(node, PURE)) return !is_plan_operation(node);
  if (!stage_around(node)) return false;
  if (*source || !is_integer(node->type)) return true;
  *source = node;
  return false;
}

// Gives a condition or a count to the plan, at the end of the builder's region. Where it comes from
// one integer, that is what is read, since other counts are likely to come from it too.
static Node *bring_to_host(Builder *builder, Cutter *cutter, Node *value) {
  Kernel *kernel = builder->kernel;
  value =
      rewrite_value(&(Rewriter){*builder, .expression_hook = recall_value, .state = cutter}, value);
  if (is_host_value(value)) return value;
  Node *source = NULL;
  if (find_operand(value, needs_more, &source))
    return make_convert(kernel, value->type, read_back(builder, cutter, value));
  Node *fetched = read_back(builder, cutter, source);
  fetched->span = source->span;  // which names it in `--explain`
  map_put(kernel->arena, &cutter->fetched, source, fetched);
  return substitute(kernel, value, source, make_convert(kernel, source->type, fetched));
}

static void bring_operand_to_host(Rewriter *rewriter, Node *statement, int position) {
  Node *value = rewrite_value(rewriter, statement->operands[position]);
  statement->operands[position] = bring_to_host(&rewriter->builder, rewriter->state, value);
}

static void copy_plan_statement(Rewriter *rewriter, Node *statement) {
  if (statement->operand_count)
    bring_operand_to_host(rewriter, statement, statement->operation == IR_FOR);
  Node *copy = copy_head(rewriter, statement);
  Builder outer = rewriter->builder;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    rewriter->builder = builder_in(&outer, copy->regions[i]);
    Node *yield = rewrite_statements(rewriter, statement->regions[i]);
    if (yield) copy_plan_statement(rewriter, yield);
  }
  rewriter->builder = outer;
}

static bool connect(Rewriter *rewriter, Node *statement) {
  Kernel *kernel = rewriter->builder.kernel;
  Cutter *cutter = rewriter->state;
  if (statement->operation == IR_STAGE) {
    Nodes grid = grid_loops(kernel, statement);
    for (int i = 0; i < grid.count; i++) bring_operand_to_host(rewriter, grid.items[i], 1);
    copy_statement(rewriter, statement);
    import_into(kernel, cutter, rewriter->builder.region->last);
  } else if (!stage_around(statement)) {
    copy_plan_statement(rewriter, statement);
  } else if (map_get(&cutter->escaping, statement)) {
    const Buffer *array = statement->buffer;
    Node **extents = rewrite_operands(rewriter, statement);
    Node *capacity = make_capacity(kernel, array->rank, extents);
    Reserved before = reserved_so_far(kernel);
    Node *address = reserve_workspace(kernel, array->element, capacity);
    reserve_only_for(kernel, statement, before);
    rewriter_bind(rewriter, statement,
                  build_array_at(&rewriter->builder, array, extents, address, capacity));
  } else {
    return false;
  }
  return true;
}

bool cut_stages(Compilation *compilation, Kernel *kernel) {
  if (compilation->target->level == LEVEL_MEANING) {
    Region *body = kernel->body;
    kernel->body = new_region(kernel);
    Node *stage = build_stage(&(Builder){kernel, kernel->body, NULL, kernel->span});
    EACH_STATEMENT (statement, body) move_statement(stage->regions[0], NULL, statement);
    return true;
  }
  wrap_statements(kernel, kernel->body);
  Cutter cutter = {0};
  Rewriter rewriter = {.builder = {.kernel = kernel}, .hook = connect, .state = &cutter};
  find_statement(kernel->body, note_escaping, &rewriter);
  rewrite_body(&rewriter);
  return true;
}
