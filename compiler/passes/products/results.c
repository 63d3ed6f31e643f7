// Matrix instructions leave a thread two neighbours in each of many rows, which make poor stores.
// So each warp passes its results through a tile of its own, from which the copy engine or its
// lanes write whole rows. Other accesses beside the products get the alignment that they can use.
//   before:  axis m { axis n { store c, m, n, value } }
//   after:   axis m { axis n { store_tile staging, value, c, map, coordinates } }
#include <string.h>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/notation.h"
#include "compiler/passes/products/design.h"

enum { MOST_STAGED = 4 };  // with the operands, that is as many maps as a launch takes

static bool is_uniform(const Design *design, Node *value, const Node *columns) {
  Slice slice = slice_of(design->kernel, &design->written, value);
  return is_portable(&slice) && !slice_holds(&slice, design->rows) && !slice_holds(&slice, columns);
}

static bool runs_everywhere(const Design *design, const Node *store, const Node *columns) {
  for (const Node *owner = owner_of(store); owner != design->stage; owner = owner_of(owner)) {
    bool is_for = owner->operation == IR_FOR;
    if ((!is_for && (owner->operation != IR_IF || owner->type != TYPE_VOID)) ||
        !is_uniform(design, owner->operands[is_for], columns))
      return false;
    // Another iteration could write the same elements, from another lane.
    if (runs(owner, RUNS_IN_ORDER) && owner->loop->carries > CARRIES_REDUCTION) return false;
  }
  return true;
}

// The store will happen later, and in another thread.
static bool is_last_access(Nodes statements, const Node *store) {
  bool is_past = false;
  for (int i = 0; i < statements.count; i++) {
    const Node *other = statements.items[i];
    is_past |= other == store;
    bool is_staged = other->operation == IR_STORE_TILE;
    if (other == store || !(is_access(other) || is_staged) ||
        !may_share_memory(other->operands[is_staged ? 2 : 0], store->operands[0]))
      continue;
    if (is_past || other->operation != IR_LOAD || axis_around(other) != axis_around(store) ||
        other->operands[0] != store->operands[0] ||
        memcmp(other->operands, store->operands, sizeof(Node *) * (size_t)other->operand_count) !=
            0)
      return false;
  }
  return true;
}

// Adds the offset of the tile, and the stride of its rows.
static bool add_strides(const Design *design, const Node *store, const Node *columns, Nodes *list) {
  Kernel *kernel = design->kernel;
  Polynomial offset = polynomial_of(kernel, access_offset(kernel, store));
  take_multiples(kernel, &offset, columns);
  Node *stride = make_polynomial(kernel, take_multiples(kernel, &offset, design->rows));
  Node *origin = make_polynomial(kernel, offset);
  APPEND(kernel->arena, *list, origin);
  APPEND(kernel->arena, *list, stride);
  return is_uniform(design, origin, columns) && is_uniform(design, stride, columns);
}

// As many as the rings can spare, up to one for each piece; 0 if the rings need the room.
static int count_buffers(Design *design, int bytes, int pieces) {
  Crew *crew = design->crew;
  int64_t budget = panel_budget(crew), least = crew->fixed_bytes + bytes;
  for (int i = 0; i < crew->rings.count; i++) {
    const Ring *ring = &crew->rings.items[i];
    least += (int64_t)ring->slot_bytes * (ring->depth > 1 && !ring->is_hoisted ? 2 : 1);
  }
  if (least > budget) return 0;
  fit_rings(crew, budget - bytes);
  int buffers = (int)((budget - panel_bytes(crew)) / bytes);
  return buffers < 2 || pieces < 2 ? 1 : 2;
}

static bool stage_store(Design *design, Node *store, Node *columns) {
  Kernel *kernel = design->kernel;
  Crew *crew = design->crew;
  Type element = store->operands[0]->buffer->element;
  const Layout *across = &columns->loop->layout, *down = &design->rows->loop->layout;
  int bytes = layout_extent(across) / column_warps(design) * type_bytes(element);
  int span = span_for(bytes);
  TileAccess tile = {store,
                     NULL,
                     {columns, design->rows},
                     {layout_extent(across), layout_extent(down)},
                     {true, true}};
  TensorBox box;
  Nodes strides = {0}, operands = {0};
  if (!span || element == TYPE_BOOL || !add_strides(design, store, columns, &strides)) return false;
  bool has_box = design->is_fast && design->target->has_copy_engine &&
                 design->staged < MOST_STAGED && find_box(kernel, &tile, &box) &&
                 demand(design, box.condition);
  if (design->is_fast && !has_box) return false;
  const Buffer *buffer = new_panels(
      kernel, arena_format(kernel->arena, "tile of %s", store->operands[0]->buffer->name), element,
      (Panels){FRAGMENT_ROWS, span / type_bytes(element), span, .is_turned = false});
  int warps = crew->teams * crew->workers / design->target->warp_width;
  int each = warps * slot_elements(buffer->panels) * type_bytes(element);
  int pieces = bytes / span * layout_size(down, FROM_REGISTER) / 2;
  int buffers = count_buffers(design, each, has_box ? pieces : 1);
  if (!buffers) return false;
  crew->fixed_bytes += buffers * each;
  design->staged++;
  Builder top = builder_before(kernel, grid_body(design->stage)->first);
  APPEND(kernel->arena, operands, declare_panels(&top, buffer, warps * buffers));
  APPEND(kernel->arena, operands, access_values(store)[0]);
  APPEND(kernel->arena, operands, store->operands[0]);
  if (has_box) {
    APPEND(kernel->arena, operands, build_map(&top, &box, span, FRAGMENT_ROWS, false));
    add_coordinates(kernel, &box, 0, 0, &operands);
  }
  for (int i = 0; !has_box && i < strides.count; i++)
    APPEND(kernel->arena, operands, strides.items[i]);
  Builder here = builder_before(kernel, store);
  build_operation(&here, IR_STORE_TILE, (uint64_t)buffers, operands.count, operands.items);
  text_format(&design->description, "\nwrites %s, %s: through shared memory, by %s",
              store->operands[0]->buffer->name, place_text(kernel, store->span),
              has_box ? "the copy engine" : "threads");
  remove_statement(store);
  return true;
}

static void demand_vectors(Design *design, const Node *access, const Node *columns) {
  Kernel *kernel = design->kernel;
  int vector = layout_vector(&columns->loop->layout);
  int width = CHUNK_BYTES / type_bytes(access->operands[0]->buffer->element);
  Node *offset = substitute(kernel, access_offset(kernel, access), columns, make_index(kernel, 0));
  if (demand(design, alignment_condition(kernel, access->operands[0], offset,
                                         width < vector ? width : vector)))
    demand_multiple(design, loop_count(columns), vector);
}

void plan_results(Design *design) {
  Arena *arena = design->kernel->arena;
  Nodes inside = collect_within(arena, design->rows);
  for (int i = 0; i < inside.count; i++) {
    Node *access = inside.items[i], *columns = axis_around(access);
    if ((access->operation != IR_LOAD && access->operation != IR_STORE) ||
        access->operands[0]->operation != IR_TENSOR || columns == design->rows ||
        !is_contiguous_along(design->kernel, access, columns))
      continue;
    Method method = design->crew->method;
    bool is_staged = access->operation == IR_STORE && (method == BY_WARP || method == BY_GROUP) &&
                     runs_everywhere(design, access, columns) &&
                     is_last_access(collect_within(arena, design->stage), access) &&
                     stage_store(design, access, columns);
    if (!is_staged) demand_vectors(design, access, columns);
  }
}
