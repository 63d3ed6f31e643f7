// Builds the fillers' stage: the loops and conditions on the way to each product, with the filling
// of a slot in place of the product.
//   before:  axis m { axis n { for t { for k { s += a[m, 64 * t + k] * b[64 * t + k, n]; } } } }
//   after:   for t { slot = acquire; expect; load_box a ...; load_box b ...; hold; release }
#include "compiler/passes/products/design.h"

typedef struct {
  Design *design;
  Slice way;  // what the loops and conditions need
  Node *signals;
  Node **maps;  // for each operand
} Filler;

static int box_lines(const Operand *operand) {
  const Panels *panels = operand->buffer->panels;
  int count = panels->length / panel_length(panels);
  bool is_halved = panels->lines > MOST_BOX_LINES || (operand->is_multicast && count % 2);
  return panels->lines / (is_halved ? 2 : 1);
}

typedef struct {
  Rewriter *rewriter;  // which has the statements that the coordinates name
  const Operand *operand;
  Node *map, *signals, *slot, *signal;
} Copying;

// Of every `stride` boxes, the one at `first`. With a stride, they go to both blocks.
static void build_boxes(const Copying *copying, Builder builder, int first, int stride) {
  Kernel *kernel = builder.kernel;
  const Operand *operand = copying->operand;
  const Panels *panels = operand->buffer->panels;
  int lines = box_lines(operand), down = panels->lines / lines;
  for (int box = first; box < down * panels->length / panel_length(panels); box += stride) {
    int line = box % down * lines, position = box / down * panel_length(panels);
    Node *head[] = {operand->array,
                    make_panel_offset(kernel, panels, copying->slot, (Coordinate){NULL, line},
                                      (Coordinate){NULL, position}),
                    copying->map, copying->signals, copying->signal};
    Nodes operands = {0};
    for (int i = 0; i < COUNT_OF(head); i++) APPEND(kernel->arena, operands, head[i]);
    add_coordinates(kernel, &operand->box, line, position, &operands);
    for (int i = COUNT_OF(head); i < operands.count; i++)
      operands.items[i] = rewrite_value(copying->rewriter, operands.items[i]);
    build_operation(&builder, IR_LOAD_BOX, stride > 1, operands.count, operands.items);
  }
}

static Node *take_from_outer(Rewriter *rewriter, Node *node) {
  return node->operation == IR_FOR ? rewrite_value(rewriter->state, node) : NULL;
}

static void fill_by_boxes(const Filler *filler, Rewriter *outer, int number, Node *slot) {
  const Design *design = filler->design;
  Kernel *kernel = design->kernel;
  const Operand *operand = design->operands.items[number];
  const Ring *ring = &design->crew->rings.items[operand->ring];
  Node *warp = make_with(kernel, IR_DIV, make_thread_index(kernel, design->crew->fillers),
                         design->target->warp_width);
  Node *leads =
      fills_by_threads(design->crew) ? make_with(kernel, IR_EQ, warp, 0) : make_bool(kernel, true);
  Rewriter rewriter = {build_when(&outer->builder, leads), .expression_hook = take_from_outer,
                       .state = outer};
  Slice origins = {kernel, &design->written, .is_opaque = false};
  Nodes coordinates = {0};
  add_coordinates(kernel, &operand->box, 0, 0, &coordinates);
  for (int i = 0; i < coordinates.count; i++) extend_slice(&origins, coordinates.items[i]);
  copy_slice(&rewriter, &origins, NULL);
  Copying copying = {&rewriter,       operand, filler->maps[number],
                     filler->signals, slot,    make_with(kernel, IR_ADD, slot, ring->first_signal)};
  Builder *builder = &rewriter.builder;
  const Panels *panels = operand->buffer->panels;
  build_operation(builder, IR_EXPECT,
                  (uint64_t)panels->lines * (uint64_t)(panels->length * panels->element_bytes), 2,
                  (Node *[]){filler->signals, copying.signal});
  if (!operand->is_multicast) {
    build_boxes(&copying, *builder, 0, 1);
    return;
  }
  Node *paired = build_if(builder, design->crew->is_paired, TYPE_VOID);
  Builder together = builder_in(builder, paired->regions[0]);
  Node *block = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, INT32_MAX, 0});
  Node *rank = build_if(&together, make_with(kernel, IR_EQ, make_with(kernel, IR_AND, block, 1), 0),
                        TYPE_VOID);
  for (int i = 0; i < 2; i++) build_boxes(&copying, builder_in(builder, rank->regions[i]), i, 2);
  build_boxes(&copying, builder_in(builder, paired->regions[1]), 0, 1);
}

static void fill_operand(const Filler *filler, Rewriter *rewriter, int number, Node *slot) {
  Design *design = filler->design;
  const Operand *operand = design->operands.items[number];
  Builder outer = rewriter->builder;
  outer.span = operand->factor->load ? operand->factor->load->span : operand->reduced->span;
  Builder needed = rewriter->builder = build_when(&outer, rewrite_value(rewriter, operand->needed));
  if (!operand->has_box) {
    fill_by_threads(design, rewriter, operand, slot);
  } else if (design->is_fast) {
    fill_by_boxes(filler, rewriter, number, slot);
  } else {
    Node *choice = build_if(&needed, operand->box.condition, TYPE_VOID);
    rewriter->builder = builder_in(&outer, choice->regions[0]);
    fill_by_boxes(filler, rewriter, number, slot);
    rewriter->builder = builder_in(&outer, choice->regions[1]);
    fill_by_threads(design, rewriter, operand, slot);
  }
  rewriter->builder = outer;
}

static void fill_ring(const Filler *filler, Rewriter *rewriter, int ring) {
  const Design *design = filler->design;
  Node *slot = build_acquire(&rewriter->builder, design, ring);
  for (int i = 0; i < design->operands.count; i++) {
    if (design->operands.items[i]->ring == ring) fill_operand(filler, rewriter, i, slot);
  }
  build_operation(&rewriter->builder, IR_HOLD, (uint64_t)ring, 0, NULL);
  build_operation(&rewriter->builder, IR_RELEASE, (uint64_t)ring, 0, NULL);
}

static bool follow_way(Rewriter *rewriter, Node *statement) {
  const Filler *filler = rewriter->state;
  const Design *design = filler->design;
  bool leads_on = false;
  for (int ring = 0; ring < design->crew->rings.count; ring++) {
    if (place_of_ring(design, ring) == statement) fill_ring(filler, rewriter, ring);
    leads_on |= is_inside(place_of_ring(design, ring), statement);
  }

  if (leads_on && is_side_of_any(design, statement)) {
    rewrite_statements(rewriter, statement->regions[0]);
  } else if (leads_on) {
    copy_statement(rewriter, statement);
  } else if (statement->operation != IR_FOR && slice_holds(&filler->way, statement)) {
    rewriter->hook = NULL;
    copy_statement(rewriter, statement);
    rewriter->hook = follow_way;
  }
  return true;
}

static void find_way(Filler *filler) {
  const Design *design = filler->design;
  for (int i = 0; i < design->operands.count; i++) {
    const Operand *operand = design->operands.items[i];
    if (!operand->place) continue;
    for (const Node *owner = operand->reduced; owner != design->stage; owner = owner_of(owner))
      extend_slice(&filler->way, owner->operands[owner->operation == IR_FOR]);
  }
}

static void declare_arrays(Filler *filler, Builder *builder) {
  const Design *design = filler->design;
  Kernel *kernel = design->kernel;
  filler->signals = build_array(builder, design->crew->signals,
                                (Node *[]){make_index(kernel, design->crew->first_turn)});
  filler->maps = NEW_ARRAY(kernel->arena, Node *, design->operands.count);
  for (int i = 0; i < design->operands.count; i++) {
    Operand *operand = design->operands.items[i];
    if (!operand->place) continue;
    operand->array =
        declare_panels(builder, operand->buffer, design->crew->rings.items[operand->ring].depth);
    if (operand->has_box)
      filler->maps[i] = build_map(builder, &operand->box, operand->buffer->panels->span,
                                  box_lines(operand), !design->is_fast);
  }
}

Node *build_fillers(Design *design) {
  Kernel *kernel = design->kernel;
  Filler filler = {design, .way = {kernel, &design->written, .is_opaque = false}};
  find_way(&filler);
  Rewriter rewriter = {builder_before(kernel, design->stage), follow_way, .state = &filler};
  Node *stage = copy_head(&rewriter, design->stage);
  stage->stage->fills = true;
  stage->stage->threads = design->crew->fillers;
  rewriter.builder = builder_in(&rewriter.builder, stage->regions[0]);
  Nodes grid = grid_loops(kernel, design->stage);
  for (int i = 0; i < grid.count; i++)
    rewriter.builder =
        builder_in(&rewriter.builder, copy_head(&rewriter, grid.items[i])->regions[0]);
  declare_arrays(&filler, &rewriter.builder);
  rewrite_statements(&rewriter, grid_body(design->stage));
  return stage;
}
