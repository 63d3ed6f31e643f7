// A product under a condition that differs between its results is computed for all of them. The
// condition may be what kept its reads inside their tensors, so they now give zeros outside.
//   before:  if n <= m { var s = 0;  for k { s += a[m, k] * b[n, k]; }  c[m, n] = s; }
//   after:   var s = 0; for k { s += pad(a[m, k], 0) * pad(b[n, k], 0); }
//            if n <= m { c[m, n] = s; }
#include "compiler/passes/products/design.h"
#include "compiler/passes/tiles/extent.h"

typedef struct {
  const Design *design;
  const Node *choice;
  Node *loop, *total;
} Speculation;

static bool is_made_beside(Node *node, void *state) {
  const Speculation *speculation = state;
  return !has_trait(node, PURE) && node != speculation->total && node != speculation->loop &&
         is_inside(node, speculation->choice) && !is_inside(node, speculation->loop);
}

static bool must_stay(Node *statement, void *state) {
  Speculation *speculation = state;
  const Design *design = speculation->design;
  Factor factors[2];
  if (statement->operation == IR_ACCUMULATE) {
    if (speculation->total || !split_product(design->kernel, &design->written, statement, factors))
      return true;
    speculation->total = statement->operands[0];
  } else if (statement->operation == IR_LOAD) {
    const Node *tensor = statement->operands[0];
    if (tensor->operation != IR_TENSOR || holds_buffer(&design->written, tensor)) return true;
  } else if (statement->operation == IR_FOR) {
    if (!is_host_value(loop_count(statement)) && !statement->loop->over_block) return true;
  } else if (statement->operation != IR_IF && statement->operation != IR_YIELD) {
    return true;
  }
  for (int i = 0; i < statement->operand_count; i++) {
    if (find_operand(statement->operands[i], is_made_beside, state)) return true;
  }
  return false;
}

static bool pad_load(Rewriter *rewriter, Node *load) {
  if (load->operation != IR_LOAD) return false;
  Kernel *kernel = rewriter->builder.kernel;
  Node **operands = rewrite_operands(rewriter, load), *inside = make_bool(kernel, true);
  for (int i = 0; i < access_rank(load); i++) {
    Node *index = operands[1 + i];
    inside = make_and(kernel, inside, make_binary(kernel, IR_LE, make_index(kernel, 0), index));
    inside =
        make_and(kernel, inside, make_binary(kernel, IR_LT, index, buffer_extent(operands[0], i)));
  }
  Node *choice = build_if(&rewriter->builder, inside, load->type);
  Builder taken = builder_in(&rewriter->builder, choice->regions[0]);
  Builder otherwise = builder_in(&rewriter->builder, choice->regions[1]);
  build_yield(&taken, build_load(&taken, operands[0], operands + 1));
  build_yield(&otherwise, make_constant(kernel, load->type, 0));
  rewriter_bind(rewriter, load, choice);
  return true;
}

// Gives the loop's copy, or NULL if it must stay.
static Node *move_out(const Design *design, Node *choice, Node *loop) {
  Speculation speculation = {design, choice, loop, NULL};
  if (find_within(loop, must_stay, &speculation) || !speculation.total) return NULL;
  Node *start = loop->previous, *total = speculation.total;
  if (!start || start->previous != total || start->operation != IR_STORE ||
      start->operands[0] != total || !is_constant(access_values(start)[0]))
    return NULL;
  Node *moved[] = {total, start};
  for (int i = 0; i < COUNT_OF(moved); i++) move_statement(choice->parent, choice, moved[i]);
  copy_statement(&(Rewriter){builder_before(design->kernel, choice), .hook = pad_load}, loop);
  remove_statement(loop);
  return choice->previous;
}

static bool is_element(Node *node, void *unused) {
  (void)unused;
  return may_be_axis(node) && node->loop->over_block;
}

void speculate_products(Design *design) {
  Footprint footprint = {0};
  add_footprint(design->kernel->arena, &footprint, design->stage);
  design->written = footprint.written;
  Nodes statements = collect_statements(design->kernel->arena, design->stage->regions[0]);
  for (int i = 0; i < statements.count; i++) {
    Node *loop = statements.items[i], *choice;
    while (loop && loop->operation == IR_FOR && (choice = owner_of(loop)) &&
           choice->operation == IR_IF &&
           (choice->type != TYPE_VOID || find_operand(choice->operands[0], is_element, NULL)))
      loop = move_out(design, choice, loop);
  }
}
