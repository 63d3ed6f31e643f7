// Makes a stage its crew's workers: its rows and columns become axes, and each contraction takes
// its factors from a ring.
//   before:  for m { for n { for t { for k { s += a[m, 64 * t + k] * b[64 * t + k, n]; } } } }
//   after:   axis m { axis n { for t { slot = acquire; contract s, a, slot, b, slot; hold } } }
#include "compiler/ir/combine.h"
#include "compiler/passes/products/design.h"
#include "compiler/passes/tiles/extent.h"

enum { LONGEST_COLUMNS = 512 };

static void make_axis(Node *loop, Layout layout) {
  loop->loop->runs = RUNS_AS_AXIS;
  loop->loop->layout = layout;
  loop->loop->seldom_full = true;  // a second version would repeat the products
}

static bool may_be_columns(const Design *design, const Node *loop) {
  for (int i = 0; i < design->steps.count; i++) {
    const Contraction *contraction = &design->steps.items[i].contraction;
    if (contraction->factors[1].axis == loop) return true;
    if (contraction->reduced == loop || is_inside(contraction->reduced, loop)) return false;
  }
  return may_be_axis(loop) && loop->loop->carries <= CARRIES_REDUCTION &&
         loop_bound(loop) <= LONGEST_COLUMNS;
}

// Loops of one count get one layout, so the arrays between them stay in registers.
static void mark_columns(const Design *design, const Region *region) {
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_FOR && may_be_columns(design, statement)) {
      make_axis(statement, column_layout(design, loop_bound(statement)));
    } else if (!has_combiner(statement) && !is_divergent(statement)) {
      for (int i = 0; i < operations[statement->operation].regions; i++)
        mark_columns(design, statement->regions[i]);
    }
  }
}

// Computes a factor ahead of the columns, into the registers of an axis over the reduced loop.
static Node *build_held(const Design *design, const Step *step) {
  Kernel *kernel = design->kernel;
  const Contraction *contraction = &step->contraction;
  Node *reduced = contraction->reduced, *value = contraction->factors[0].value;
  if (value->operation == IR_NARROW && value->number == tile_type(step, 0) &&
      value->operands[0]->type == value->type)
    value = value->operands[0];
  Rewriter rewriter = {.builder = builder_before(kernel, contraction->factors[1].axis)};
  Buffer buffer = {.name = "factor", .element = value->type, .rank = 1, .dealt = 1};
  Node *array = build_array(&rewriter.builder, new_buffer(kernel, buffer),
                            (Node *[]){make_index(kernel, loop_bound(reduced))});
  Node *axis = copy_head(&rewriter, reduced);
  axis->loop->carries = CARRIES_NOTHING;
  make_axis(axis, column_layout(design, loop_bound(reduced)));
  rewriter.builder = builder_in(&rewriter.builder, axis->regions[0]);
  copy_slice(&rewriter, &contraction->factors[0].slice, reduced);
  build_store(&rewriter.builder, array, &axis, rewrite_value(&rewriter, value));
  return array;
}

static void build_contract(const Design *design, const Step *step, Node *const *slots) {
  Kernel *kernel = design->kernel;
  const Contraction *contraction = &step->contraction;
  Builder builder = builder_before(kernel, contraction->reduced);
  Node *total = contraction->accumulation->operands[0], *part = total;
  if (step->product->is_coarse)
    part = build_variable(&builder, "part", make_float(kernel, TYPE_F32, 0));
  const Operand *first = step->operands[0], *second = step->operands[1];
  Node *operands[] = {part, NULL, NULL, second->array, slots[second->ring], NULL};
  if (step->product->is_held) {
    operands[1] = build_held(design, step);
    operands[2] = loop_count(contraction->reduced);
    operands[5] = first ? first->array : NULL;
  } else {
    operands[1] = first->array;
    operands[2] = slots[first->ring];
  }
  build_operation(&builder, IR_CONTRACT, 0, operands[5] ? 6 : 5, operands)->product = step->product;
  if (part == total) return;
  Builder after = builder_after(kernel, contraction->reduced);
  build_accumulate(&after, builtin_combiner(COMBINE_ADD), &total, NULL,
                   (Node *[]){build_load(&after, part, NULL)});
}

static bool keeps_load(Node *statement, void *load) {
  return uses_value(statement, load) ||
         (has_trait(statement, WRITES) && !is_private(statement->operands[0]));
}

// What is loaded for each result, such as a residual, would take as many registers as they do.
static void sink_loads(const Design *design, const Step *step) {
  const Node *columns = step->contraction.factors[1].axis;
  Node *product = step->contraction.reduced;
  while (owner_of(product) != columns) product = owner_of(product);
  for (Node *load = product->previous, *before; load; load = before) {
    before = load->previous;
    if (load->operation != IR_LOAD || load->operands[0]->operation != IR_TENSOR ||
        !uses_value(load, design->rows) || !uses_value(load, (void *)columns))
      continue;
    Node *next = load->next;
    while (next != product->next && !find_within(next, keeps_load, load)) next = next->next;
    if (next != product->next) continue;
    move_statement(product->parent, next, load);
  }
}

// `+=` updates its target only if the loop ran, which one over a tile always does.
static void dissolve_update(Kernel *kernel, const Node *reduced) {
  Node *choice = reduced->next;
  if (!reduced->loop->over_block || reduced->loop->may_be_empty || !choice ||
      choice->operation != IR_IF || choice->type != TYPE_VOID)
    return;
  const Node *condition = choice->operands[0];
  if (condition->operation != IR_LT ||
      make_sub(kernel, condition->operands[1], condition->operands[0]) != loop_count(reduced))
    return;
  EACH_STATEMENT (statement, choice->regions[0]) move_statement(choice->parent, choice, statement);
  remove_statement(choice);
}

static bool forget_pipeline(Node *statement, void *unused) {
  (void)unused;
  if (statement->operation == IR_FOR && find_operation(statement->regions[0], IR_ACQUIRE))
    statement->loop->pipeline = 0;
  return false;
}

void build_workers(Design *design) {
  Kernel *kernel = design->kernel;
  const Crew *crew = design->crew;
  make_axis(design->rows, row_layout(design));
  mark_columns(design, design->rows->regions[0]);
  for (int i = 0; i < design->steps.count; i++) {
    sink_loads(design, &design->steps.items[i]);
    dissolve_update(kernel, design->steps.items[i].contraction.reduced);
  }
  Builder top = builder_before(kernel, grid_body(design->stage)->first);
  for (int i = 0; i < design->operands.count; i++) {
    Operand *operand = design->operands.items[i];
    operand->array = declare_panels(&top, operand->buffer,
                                    operand->place ? crew->rings.items[operand->ring].depth : 1);
  }
  Node *slots[MAX_RINGS];
  for (int ring = 0; ring < crew->rings.count; ring++) {
    Builder before = builder_before(kernel, place_of_ring(design, ring));
    slots[ring] = build_acquire(&before, design, ring);
  }
  for (int i = 0; i < design->steps.count; i++)
    build_contract(design, &design->steps.items[i], slots);
  for (int ring = 0; ring < crew->rings.count; ring++) {
    Builder after = builder_after(kernel, place_of_ring(design, ring));
    build_operation(&after, IR_HOLD, (uint64_t)ring, 0, NULL);
  }
  for (int i = 0; i < design->steps.count; i++) {
    Node *reduced = design->steps.items[i].contraction.reduced;
    if (reduced->parent) remove_statement(reduced);
  }
  find_within(design->stage, forget_pipeline, NULL);
  find_within(design->stage->previous, forget_pipeline, NULL);
}
