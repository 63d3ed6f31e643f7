// Gives each factor a tile in shared memory, and the tiles that are filled at one place a ring.
// A factor that a loop does not change is filled once, ahead of it.
#include <string.h>

#include "compiler/passes/products/design.h"

enum { USUAL_DEPTH = 4, DEEPEST = 16, MULTICAST_RESULTS = 128 * 128 };

// The rest is for signals, and the workers' smallest arrays.
int64_t panel_budget(const Crew *crew) { return crew->most_bytes - PANEL_ALIGNMENT; }

const Buffer *new_panels(Kernel *kernel, const char *name, Type element, Panels panels) {
  panels.element_bytes = type_bytes(element);
  return new_buffer(kernel, (Buffer){.name = name,
                                     .element = element,
                                     .rank = 1,
                                     .space = SPACE_SHARED,
                                     .panels = arena_copy(kernel->arena, &panels, sizeof panels)});
}

Node *declare_panels(Builder *builder, const Buffer *buffer, int slots) {
  Node *extent = make_index(builder->kernel, (int64_t)slots * slot_elements(buffer->panels));
  return build_array(builder, buffer, &extent);
}

static int reduced_depth(const Design *design, const Step *step) {
  int depth = (int)loop_bound(step->contraction.reduced);
  if (step->product->is_held) {
    Layout layout = column_layout(design, depth);
    return layout_extent(&layout);
  }
  for (int side = 0; side < 2; side++)
    depth = (int)round_up(depth, NARROWEST_SPAN / type_bytes(tile_type(step, side)));
  return (int)round_up(depth, SWIZZLE_LINES);
}

static Panels choose_panels(const Design *design, const Step *step, int side) {
  const Factor *factor = &step->contraction.factors[side];
  Layout layout = side ? column_layout(design, loop_bound(factor->axis)) : row_layout(design);
  int bytes = type_bytes(tile_type(step, side)), extent = layout_extent(&layout);
  Panels panels = {extent, step->product->depth,
                   .is_turned = is_turned(design->kernel, step, side)};
  if (panels.is_turned) panels.lines = panels.length, panels.length = extent;
  panels.length = (int)round_up(panels.length, NARROWEST_SPAN / bytes);
  // A group's columns start with a panel. Elsewhere, a little padding buys wide ones.
  bool is_cut =
      side && panels.is_turned && step->product->method == BY_GROUP && column_warps(design) > 1;
  int padded = (int)round_up(panels.length, WIDEST_SPAN / bytes);
  if (!is_cut && 4 * padded <= 5 * panels.length) panels.length = padded;
  panels.span = span_for(panels.length * bytes / (is_cut ? column_warps(design) : 1));
  return panels;
}

static bool is_same_factor(const Factor *factor, const Factor *other) {
  const Node *load = factor->value, *twin = other->value;
  return load == twin ||
         (load->operation == IR_LOAD && twin->operation == IR_LOAD &&
          load->operands[0] == twin->operands[0] &&
          !memcmp(load->operands, twin->operands, sizeof(Node *) * (size_t)load->operand_count));
}

bool is_side_of_any(const Design *design, const Node *loop) {
  for (int i = 0; i < design->steps.count; i++) {
    if (design->steps.items[i].contraction.factors[1].axis == loop) return true;
  }
  return loop == design->rows;
}

static void hoist(const Design *design, Operand *operand) {
  Kernel *kernel = design->kernel;
  operand->place = operand->reduced;
  operand->needed = make_bool(kernel, true);
  for (Node *loop = owner_of(operand->reduced); runs(loop, RUNS_IN_ORDER); loop = owner_of(loop)) {
    if (varies_within(loop_count(operand->factor->axis), loop) ||
        varies_within(loop_count(operand->reduced), loop) || varies_within(operand->needed, loop))
      return;
    if (is_side_of_any(design, loop)) continue;
    if (slice_holds(&operand->factor->slice, loop)) return;
    operand->place = loop;
    operand->needed = make_and(kernel, operand->needed,
                               make_binary(kernel, IR_LT, make_index(kernel, 0), loop_count(loop)));
  }
}

// The indices may come from memory, if they are the same for the whole tile.
static bool has_fixed_loads(const Design *design, const TileAccess *tile, const Node *reduced) {
  Slice indices = {design->kernel, &design->written, .is_opaque = false};
  for (int i = 0; i < access_rank(tile->access); i++)
    extend_slice(&indices, access_indices(tile->access)[i]);
  for (int i = 0; i < indices.statements.count; i++) {
    Slice own = slice_of(design->kernel, &design->written, indices.statements.items[i]);
    if (slice_holds(&own, tile->loops[ALONG]) || slice_holds(&own, tile->loops[DOWN]) ||
        !reduced->loop->over_block || reduced->loop->may_be_empty)
      return false;
  }
  return true;
}

static void find_operand_box(Design *design, Operand *operand) {
  const Panels *panels = operand->buffer->panels;
  Node *value = operand->factor->value;
  if (value->operation == IR_NARROW && value->number == operand->buffer->element)
    value = value->operands[0];
  TileAccess tile = {0};
  tile.access = plain_load(value, &tile.guard);
  int reduced = panels->is_turned ? DOWN : ALONG;
  tile.loops[reduced] = operand->reduced;
  tile.loops[!reduced] = operand->factor->axis;
  tile.extents[reduced] = operand->depth;
  tile.is_exact[reduced] = true;
  operand->has_box = design->target->has_copy_engine && tile.access &&
                     tile.access->operands[0]->buffer->element == operand->buffer->element &&
                     (panels->lines <= MOST_BOX_LINES || panels->lines % 32 == 0) &&
                     has_fixed_loads(design, &tile, operand->reduced) &&
                     find_box(design->kernel, &tile, &operand->box) &&
                     (!design->is_fast || demand(design, operand->box.condition));
}

static int asked_depth(Kernel *kernel, const Operand *operand) {
  int depth = 2;
  for (const Node *loop = owner_of(operand->place); loop; loop = owner_of(loop)) {
    if (!runs(loop, RUNS_IN_ORDER) || !slice_holds(&operand->factor->slice, loop) ||
        loop == operand->factor->axis || !stage_around(loop))
      continue;
    if (loop->loop->pipeline) {
      depth = loop->loop->pipeline < DEEPEST ? (int)loop->loop->pipeline : DEEPEST;
      add_expected(kernel, loop->span, ANNOTATION_PIPELINE,
                   "the product's tiles have a ring of up to %d slots", depth);
      return depth;
    }
    depth = USUAL_DEPTH;
  }
  return depth;
}

Node *place_of_ring(const Design *design, int ring) {
  for (int i = 0; i < design->operands.count; i++) {
    const Operand *operand = design->operands.items[i];
    if (operand->place && operand->ring == ring) return operand->place;
  }
  return NULL;
}

static void join_ring(Design *design, Operand *operand) {
  Arena *arena = design->kernel->arena;
  Crew *crew = design->crew;
  int number = 0;
  while (number < crew->rings.count && place_of_ring(design, number) != operand->place) number++;
  if (number == crew->rings.count) {
    int asked = asked_depth(design->kernel, operand);
    APPEND(arena, crew->rings, ((Ring){asked, asked, crew->first_turn, .slot_bytes = 0}));
    crew->first_turn += 2 * asked;
  }
  Ring *ring = &crew->rings.items[operand->ring = number];
  ring->is_hoisted |= operand->place != operand->reduced;
  ring->slot_bytes += slot_elements(operand->buffer->panels) * type_bytes(operand->buffer->element);
  ring->by_threads |= !operand->has_box || !design->is_fast;
  APPEND(arena, ring->tiles, operand->buffer);
}

static Operand *plan_operand(Design *design, const Step *step, int side) {
  Kernel *kernel = design->kernel;
  const Factor *factor = &step->contraction.factors[side];
  const char *name = factor->load ? factor->load->operands[0]->buffer->name : "factor";
  const Buffer *buffer = new_panels(kernel, arena_format(kernel->arena, "tile of %s", name),
                                    tile_type(step, side), choose_panels(design, step, side));
  for (const Step *earlier = design->steps.items; earlier < step; earlier++) {
    const Operand *other = earlier->operands[side];
    if (other && other->place && is_same_factor(factor, other->factor) &&
        other->reduced == step->contraction.reduced && other->depth == step->product->depth &&
        other->buffer->element == buffer->element &&
        other->buffer->panels->is_turned == buffer->panels->is_turned)
      return earlier->operands[side];
  }
  Operand *operand = NEW(kernel->arena, Operand);
  *operand = (Operand){factor, step->contraction.reduced, step->product->depth, buffer, .ring = -1};
  if (is_portable(&factor->slice)) {
    hoist(design, operand);
    find_operand_box(design, operand);
    join_ring(design, operand);
  } else {
    design->crew->fixed_bytes += slot_elements(buffer->panels) * type_bytes(buffer->element);
  }
  APPEND(kernel->arena, design->operands, operand);
  return operand;
}

Node *build_acquire(Builder *builder, const Design *design, int ring) {
  Nodes tiles = {0};
  for (int i = 0; i < design->operands.count; i++) {
    if (design->operands.items[i]->ring == ring)
      APPEND(builder->kernel->arena, tiles, design->operands.items[i]->array);
  }
  Node *slot = build(builder, IR_ACQUIRE, TYPE_I32, tiles.count, tiles.items);
  slot->number = (uint64_t)ring;
  return slot;
}

// Whether the blocks along a grid loop differ in how many slots they take.
static bool steers(const Design *design, const Node *grid_loop) {
  for (int i = 0; i < design->steps.count; i++) {
    for (const Node *owner = owner_of(design->steps.items[i].contraction.reduced);
         !runs(owner, RUNS_ON_GRID); owner = owner_of(owner)) {
      if (is_side_of_any(design, owner)) continue;
      Slice way =
          slice_of(design->kernel, &design->written, owner->operands[owner->operation == IR_FOR]);
      if (slice_holds(&way, grid_loop)) return true;
    }
  }
  return false;
}

static bool is_shared_along(const Operand *operand, const Node *grid_loop) {
  return operand->has_box && operand->place == operand->reduced &&
         operand->buffer->panels->lines % (4 * SWIZZLE_LINES) == 0 &&
         !slice_holds(&operand->factor->slice, grid_loop);
}

// Neighbours along the grid loop that shares the most bytes each copy half of those.
static void pair_blocks(Design *design, Nodes grid) {
  Crew *crew = design->crew;
  const Step *first = design->steps.items;
  bool is_large = loop_bound(design->rows) * loop_bound(first->contraction.factors[1].axis) >=
                  MULTICAST_RESULTS;
  int cluster = design->kernel->cluster, most = 0;
  // A split is for few tiles, which gain nothing from it.
  if (!design->is_fast || crew->method != BY_GROUP || (cluster ? cluster == 1 : !is_large) ||
      find_operation(design->stage->regions[0], IR_ARRIVE))
    return;
  for (int i = 0; i < grid.count; i++) {
    int shared = 0;
    for (int j = 0; j < design->operands.count; j++) {
      const Operand *operand = design->operands.items[j];
      if (is_shared_along(operand, grid.items[i]))
        shared += slot_elements(operand->buffer->panels) * type_bytes(operand->buffer->element);
    }
    if (shared > most && !steers(design, grid.items[i])) most = shared, crew->paired = i;
  }
  if (!most) return;
  Node *count = loop_count(grid.items[crew->paired]);
  crew->is_paired =
      make_with(design->kernel, IR_EQ, make_with(design->kernel, IR_AND, count, 1), 0);
  for (int i = 0; i < design->operands.count; i++) {
    Operand *operand = design->operands.items[i];
    operand->is_multicast = is_shared_along(operand, grid.items[crew->paired]);
    if (operand->is_multicast) crew->rings.items[operand->ring].is_multicast = true;
  }
}

// A warp's results already lie as the next product wants 16-bit factors, if it has whole rows.
static bool stays_in_registers(const Design *design, const Product *product) {
  return product->is_held && product->method != BY_FMA && type_bytes(product->types[0]) == 2 &&
         column_warps(design) == 1 && design->target->matrix_run == design->target->matrix_depth;
}

bool plan_operands(Design *design) {
  Crew *crew = design->crew;
  for (Step *step = design->steps.items; step < design->steps.items + design->steps.count; step++) {
    step->product->depth = reduced_depth(design, step);
    for (int side = stays_in_registers(design, step->product); side < 2; side++)
      step->operands[side] = plan_operand(design, step, side);
  }
  if (design->operands.count > MAX_RINGS) return decline(design, "there are too many");
  Nodes grid = grid_loops(design->kernel, design->stage);
  crew->is_uneven = grid.count && steers(design, grid.items[grid.count - 1]);
  pair_blocks(design, grid);
  return fit_rings(crew, panel_budget(crew)) ||
         decline(design, "its tiles do not fit in shared memory");
}
