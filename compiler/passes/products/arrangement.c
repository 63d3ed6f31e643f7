// Chooses the instructions for a stage's products, and shares the results among the workers as
// those instructions want them. For matrix instructions a warp holds 16 rows by 8 columns so:
//
//   rows     {lane, 8, 4} {register, 2, 1}       columns  {register, 2, 1} {lane, 4, 1}
//
// and a wave 16 by 16 so, for a run of 4:
//
//   rows     {lane, 16, 1}                       columns  {register, 4, 1} {lane, 4, 16}
#include "compiler/passes/products/design.h"

enum {
  GROUP_ROWS = GROUP_WARPS * FRAGMENT_ROWS,
  GROUP_COLUMNS = 256,  // the most
  MOST_WARPS = 16,
  FMA_COLUMN_LANES = 8,
  MOST_KEPT = 224,          // registers of accumulators and held factors
  MOST_KEPT_BY_WAVE = 160,  // whose factors take more, and whose fillers hand none over
};

static int share_of(int64_t value, int parts, int grain) {
  return (int)round_up((value + parts - 1) / parts, grain);
}

static int64_t columns_of(const Step *step) {
  return loop_bound(step->contraction.factors[1].axis);
}

static int warps_of(const Design *design) {
  return design->crew->workers / design->target->warp_width;
}

int column_warps(const Design *design) {
  const Crew *crew = design->crew;
  return warps_of(design) / crew->row_warps / (crew->method == BY_GROUP ? GROUP_WARPS : 1);
}

Type tile_type(const Step *step, int side) {
  Type type = step->product->types[side];
  return type == TYPE_TF32 ? TYPE_F32 : type;
}

// A warp's and a group's matrix instructions can transpose, but only 16-bit elements.
bool is_turned(Kernel *kernel, const Step *step, int side) {
  const Factor *factor = &step->contraction.factors[side];
  return is_portable(&factor->slice) && is_contiguous_along(kernel, factor->load, factor->axis) &&
         (step->product->method == BY_FMA ||
          (step->product->method != BY_WAVE && type_bytes(tile_type(step, side)) == 2));
}

// With `fma`, a thread takes neighbours where they are neighbours in the tile.
static int fma_vector(const Design *design, int side, int64_t extent, int registers) {
  const Step *step = design->steps.items, *end = step + design->steps.count;
  while (step < end && loop_bound(step->contraction.factors[side].axis) != extent) step++;
  if (step < end && !is_turned(design->kernel, step, side)) return 1;
  int vector = CHUNK_BYTES / type_bytes(value_type(design->steps.items[0].product->types[side]));
  while (registers % vector) vector /= 2;
  return vector;
}

Layout row_layout(const Design *design) {
  const Crew *crew = design->crew;
  int64_t rows = loop_bound(design->rows);
  Layout layout = {0};
  if (crew->method == BY_FMA) {
    int lanes = crew->warp_width / FMA_COLUMN_LANES;
    int registers = share_of(rows, crew->row_warps * lanes, 2);
    int vector = fma_vector(design, 0, rows, registers);
    layout_append(&layout, (Digit){FROM_REGISTER, vector, 1});
    layout_append(&layout, (Digit){FROM_LANE, lanes, FMA_COLUMN_LANES});
    layout_append(&layout, (Digit){FROM_REGISTER, registers / vector, vector});
    layout_append(&layout, (Digit){FROM_WARP, crew->row_warps, 1});
    return layout;
  }
  if (crew->method == BY_WAVE) {
    layout_append(&layout, (Digit){FROM_LANE, FRAGMENT_ROWS, 1});
    layout_append(&layout,
                  (Digit){FROM_REGISTER, share_of(rows, crew->row_warps * FRAGMENT_ROWS, 1), 1});
    layout_append(&layout, (Digit){FROM_WARP, crew->row_warps, 1});
    return layout;
  }
  int together = crew->method == BY_GROUP ? GROUP_WARPS : 1;
  layout_append(&layout, (Digit){FROM_LANE, 8, 4});
  layout_append(&layout, (Digit){FROM_REGISTER, 2, 1});
  layout_append(&layout, (Digit){FROM_WARP, together, 1});
  layout_append(&layout, (Digit){FROM_REGISTER,
                                 share_of(rows, crew->row_warps * together * FRAGMENT_ROWS, 1), 2});
  layout_append(&layout, (Digit){FROM_WARP, crew->row_warps, together});
  return layout;
}

Layout column_layout(const Design *design, int64_t columns) {
  Method method = design->crew->method;
  int warps = column_warps(design), apart = method == BY_WAVE ? FRAGMENT_ROWS : 1;
  int lanes = method == BY_FMA    ? FMA_COLUMN_LANES
              : method == BY_WAVE ? design->crew->warp_width / apart
                                  : 4;
  int registers = share_of(columns, warps, design->column_grain) / lanes;
  int vector = method == BY_FMA    ? fma_vector(design, 1, columns, registers)
               : method == BY_WAVE ? design->target->matrix_run
                                   : 2;
  Layout layout = {0};
  layout_append(&layout, (Digit){FROM_REGISTER, vector, 1});
  layout_append(&layout, (Digit){FROM_LANE, lanes, apart});
  layout_append(&layout, (Digit){FROM_REGISTER, registers / vector, vector});
  layout_append(&layout, (Digit){FROM_WARP, warps, warps_of(design) / warps});
  return layout;
}

static Type stored_type(const Factor *factor) {
  Node *guard;
  const Node *load = plain_load(factor->value, &guard);
  return load && is_portable(&factor->slice) ? load->operands[0]->buffer->element
                                             : factor->value->type;
}

static Method warp_method(const Target *target) { return target->matrix_run ? BY_WAVE : BY_WARP; }

// Gives whether it can use matrix instructions.
static bool open_product(Design *design, Step *step) {
  Kernel *kernel = design->kernel;
  const Factor *factors = step->contraction.factors;
  Product *product = step->product = NEW(kernel->arena, Product);
  product->is_held = !is_portable(&factors[0].slice);
  if (kernel->math != MATH_STRICT &&
      choose_matrix_types(factors, design->target->matrix_types, product->types)) {
    product->method = warp_method(design->target);
    product->is_coarse = is_coarse(kernel, product->types[0]);
    return true;
  }
  for (int side = 0; side < 2; side++) product->types[side] = stored_type(&factors[side]);
  return false;
}

static int usual_warps(Method method, int64_t rows, int64_t columns, bool keeps_rows) {
  if (method == BY_GROUP) {
    int groups = share_of(rows, GROUP_ROWS, 1);
    return GROUP_WARPS * (groups == 3 ? 3 : groups > 1 || columns > GROUP_COLUMNS ? 2 : 1);
  }
  int64_t wanted = keeps_rows ? rows / FRAGMENT_ROWS : rows * columns / 2048;
  int warps = rows * columns >= 1024 ? 4 : 2;
  while (warps < 8 && 2 * warps <= wanted) warps *= 2;
  return warps;
}

// Each warp reads its rows and its columns, so a square share is best. One whose rows are whole
// reduces them, and feeds them to the next product, without the others.
static int choose_row_warps(Method method, int warps, int64_t rows, int64_t columns,
                            bool keeps_rows) {
  if (method == BY_GROUP) {
    int groups = warps / GROUP_WARPS, most = share_of(rows, GROUP_ROWS, 1), best = groups;
    while (best > most || groups % best) best--;
    return best;
  }
  if (keeps_rows && rows >= (int64_t)warps * (method == BY_FMA ? 8 : FRAGMENT_ROWS)) return warps;
  int best = 1, least = INT32_MAX;
  for (int down = 1; down <= warps; down++) {
    if (warps % down) continue;
    int high = share_of(rows, down, method == BY_FMA ? 8 : FRAGMENT_ROWS);
    int wide = share_of(columns, warps / down, 16);
    int cost = high * wide + (method == BY_FMA ? 2 : 1) * high + wide;
    if (cost < least) least = cost, best = down;
  }
  return best;
}

static int count_kept(const Design *design) {
  Layout rows = row_layout(design);
  int kept = 0;
  for (int i = 0; i < design->steps.count; i++) {
    const Step *step = &design->steps.items[i];
    Layout columns = column_layout(design, columns_of(step));
    Layout reduced = column_layout(design, loop_bound(step->contraction.reduced));
    kept += layout_size(&columns, FROM_REGISTER) * (step->product->is_coarse ? 2 : 1) *
            type_bytes(step->contraction.factors[0].value->type) / 4;
    if (step->product->is_held) kept += layout_size(&reduced, FROM_REGISTER) / 2;
  }
  return kept * layout_size(&rows, FROM_REGISTER);
}

// A group's products cannot run with their accumulators spilled.
static bool suits_groups(const Design *design, int64_t columns) {
  enum { LEAST_SPARE = 32 };
  static const int available[] = {0, 255, 232, 152, 104};
  return share_of(columns, column_warps(design), design->column_grain) <= GROUP_COLUMNS &&
         count_kept(design) + LEAST_SPARE <= available[warps_of(design) / GROUP_WARPS];
}

static void share_out(Design *design, Method method, int warps, int64_t columns, bool keeps_rows) {
  Crew *crew = design->crew;
  int64_t rows = loop_bound(design->rows);
  if (!warps) warps = usual_warps(method, rows, columns, keeps_rows);
  crew->method = method;
  crew->workers = warps * design->target->warp_width;
  crew->row_warps = choose_row_warps(method, warps, rows, columns, keeps_rows);
  for (int i = 0; i < design->steps.count; i++) {
    if (design->steps.items[i].product->method != BY_FMA)
      design->steps.items[i].product->method = method;
  }
}

bool arrange_workers(Design *design) {
  static const int spare[] = {[BY_FMA] = 72, [BY_WARP] = 56, [BY_WAVE] = 56, [BY_GROUP] = 56};
  int room = design->target->max_threads / design->target->warp_width - GROUP_WARPS;  // for fillers
  if (room > MOST_WARPS) room = MOST_WARPS;
  if (design->kernel->warps > room)
    return decline(design, arena_format(design->kernel->arena, "there are over %d warps", room));
  bool has_matrices = false, holds = false, has_bytes = false, keeps_rows = false;
  int64_t columns = 0;
  for (Step *step = design->steps.items; step < design->steps.items + design->steps.count; step++) {
    has_matrices |= open_product(design, step);
    holds |= step->product->is_held;
    has_bytes |= type_bytes(tile_type(step, 0)) == 1 || type_bytes(tile_type(step, 1)) == 1;
    keeps_rows |= step->contraction.factors[1].axis->loop->carries != CARRIES_NOTHING;
    if (columns_of(step) > columns) columns = columns_of(step);
  }
  keeps_rows |= holds;
  design->column_grain = holds && has_bytes ? 32 : 16;
  bool by_group = has_matrices && design->target->has_groups &&
                  4 * loop_bound(design->rows) >= 3 * GROUP_ROWS &&
                  design->kernel->warps % GROUP_WARPS == 0;
  if (by_group) share_out(design, BY_GROUP, design->kernel->warps, columns, keeps_rows);
  if (!by_group || !suits_groups(design, columns))
    share_out(design, has_matrices ? warp_method(design->target) : BY_FMA, design->kernel->warps,
              columns, keeps_rows);
  if (design->crew->method == BY_WAVE && count_kept(design) > MOST_KEPT_BY_WAVE &&
      2 * warps_of(design) <= room) {
    share_out(design, BY_WAVE, 2 * warps_of(design), columns, keeps_rows);
    add_remark(design->kernel, design->steps.items[0].contraction.accumulation->span,
               "the product takes %d warps, since half as many would spill", warps_of(design));
  }
  int kept = count_kept(design);
  design->crew->registers = kept + spare[design->crew->method];
  return kept <= MOST_KEPT || decline(design, "its results do not fit the registers");
}
