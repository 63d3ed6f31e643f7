// Gives each block its own copy of a small tensor that it only updates atomically, as a histogram
// does, and adds that to the tensor once. Where there is room, each lane has a copy in its own
// bank.
//   before:  for i { atomic.add count[x[i]], 1 }
//   after:   shared bins[256 * 32] = 0;  for i { atomic.add bins[32 * x[i] + lane], 1 }
//            for b in 256 { atomic.add count[b], sum(bins[32 * b + copy] for copy in 32) }
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/combine.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/extent.h"

enum { MOST_BYTES = 32 << 10, UPDATES_PER_CELL = 4, FEWEST_CELLS = 32 };

typedef struct {
  Kernel *kernel;
  Node *tensor, *shared;
  Nodes updates;
  const Combiner *combiner;
  Node *fits, *bins, *copies;  // host values; there are no bins unless it fits
} Bins;

static void note_uses(Arena *arena, NodeMap *used, const Node *node) {
  for (int i = 0; i < node->operand_count; i++) {
    Node *operand = node->operands[i];
    if (map_get(used, operand)) continue;
    map_put(arena, used, operand, operand);
    if (has_trait(operand, PURE)) note_uses(arena, used, operand);
  }
}

static bool find_updates(Bins *bins, Nodes statements, const NodeMap *used) {
  for (int i = 0; i < statements.count; i++) {
    Node *access = statements.items[i];
    if (!is_access(access) || !may_share_memory(access->operands[0], bins->tensor)) continue;
    if (access->operation != IR_ATOMIC || access->operands[0] != bins->tensor ||
        access->number != bins->combiner->kind || map_get(used, access))
      return false;
    APPEND(bins->kernel->arena, bins->updates, access);
  }
  return true;
}

// How often one block may run it, if its threads do so side by side; else 0.
static double count_runs(const Node *statement) {
  double count = 1;
  bool side_by_side = false;
  for (const Node *loop = owner_of(statement); loop->operation != IR_STAGE; loop = owner_of(loop)) {
    if (runs(loop, RUNS_IN_ORDER)) count *= (double)loop_bound(loop);
    side_by_side |= may_be_axis(loop);
  }
  return side_by_side ? count : 0;
}

static Node *open_cells(Builder *builder, Node *count) {
  Kernel *kernel = builder->kernel;
  Node *piece = build_counted(builder, make_with(kernel, IR_CDIV, count, USUAL_THREADS),
                              &(Loop){.name = "bin", .walks = true});
  *builder = builder_in(builder, piece->regions[0]);
  Node *first = make_with(kernel, IR_MUL, piece, USUAL_THREADS);
  Node *own = build_counted(
      builder, make_with(kernel, IR_MIN, make_sub(kernel, count, first), USUAL_THREADS),
      &(Loop){.name = "bin", .over_block = true});
  *builder = builder_in(builder, own->regions[0]);
  return make_add(kernel, first, own);
}

static Node *neutral_of(const Bins *bins) {
  return make_neutral(bins->kernel, bins->combiner, 0, bins->tensor->buffer->element);
}

static Node *cell_of(const Bins *bins, Node *bin, Node *copy) {
  Kernel *kernel = bins->kernel;
  return make_add(kernel, make_mul(kernel, bin, bins->copies),
                  make_and(kernel, copy, make_with(kernel, IR_SUB, bins->copies, 1)));
}

static void build_flush(const Bins *bins, Builder builder) {
  Kernel *kernel = bins->kernel;
  Node *bin = open_cells(&builder, bins->bins), *neutral = neutral_of(bins);
  Node *total = build_variable(&builder, "total", neutral);
  Node *copy = build_counted(&builder, bins->copies,
                             &(Loop){.name = "copy", .carries = CARRIES_REDUCTION, .serial = true});
  Builder each = builder_in(&builder, copy->regions[0]);
  // Neighbouring lanes start at different copies, and so in different banks.
  Node *part =
      build_load(&each, bins->shared, (Node *[]){cell_of(bins, bin, make_add(kernel, bin, copy))});
  build_accumulate(&each, bins->combiner, &total, NULL, &part);
  Node *value = build_load(&builder, total, NULL), *indices[MAX_RANK];
  Type bits = type_bytes(value->type) == 8 ? TYPE_U64 : TYPE_U32;
  builder = build_when(&builder, make_binary(kernel, IR_NE, make_bitcast(kernel, bits, value),
                                             make_bitcast(kernel, bits, neutral)));
  for (int axis = bins->tensor->buffer->rank - 1; axis >= 0; axis--) {
    Node *extent = buffer_extent(bins->tensor, axis);
    indices[axis] = axis ? make_binary(kernel, IR_REM, bin, extent) : bin;
    bin = make_binary(kernel, IR_DIV, bin, extent);
  }
  build_atomic(&builder, bins->combiner->kind, bins->tensor, indices, &value);
}

static void redirect(const Bins *bins, const Target *target, Node *update) {
  Kernel *kernel = bins->kernel;
  Node *bin = make_index(kernel, 0);
  for (int axis = 0; axis < access_rank(update); axis++) {
    bin = make_add(kernel, make_mul(kernel, bin, buffer_extent(bins->tensor, axis)),
                   access_indices(update)[axis]);
  }
  Node *thread = make_convert(kernel, TYPE_I64, make_thread_index(kernel, target->max_threads));
  Builder here = builder_before(kernel, update);
  Node *choice = is_constant(bins->fits) ? NULL : build_if(&here, bins->fits, TYPE_VOID);
  if (choice) here = builder_in(&here, choice->regions[0]);
  build_atomic(&here, bins->combiner->kind, bins->shared, (Node *[]){cell_of(bins, bin, thread)},
               access_values(update));
  remove_statement(update);
  if (choice) insert_statement(choice->regions[1], NULL, update);
}

// False if the tensor is sure to have more elements than `cells`.
static bool count_bins(Bins *bins, const Target *target, int64_t cells) {
  Kernel *kernel = bins->kernel;
  Node *count = make_index(kernel, 1), *zero = make_index(kernel, 0);
  for (int axis = 0; axis < bins->tensor->buffer->rank; axis++) {
    Node *extent = make_with(kernel, IR_MAX, buffer_extent(bins->tensor, axis), 0);
    count = make_with(kernel, IR_MIN, make_mul(kernel, count, extent), cells + 1);
  }
  bins->fits = make_with(kernel, IR_LE, count, cells);
  bins->bins = make_select(kernel, bins->fits, count, zero);
  bins->copies = make_index(kernel, 1);
  for (int copies = 2; copies <= target->warp_width; copies *= 2) {
    bins->copies = make_select(kernel, make_with(kernel, IR_LE, count, cells / copies),
                               make_index(kernel, copies), bins->copies);
  }
  return is_host_value(count) && !is_integer_constant(bins->fits, false);
}

// Gives the shared memory that it takes.
static int64_t privatize(Bins *bins, const Target *target, Region *body, int64_t room) {
  Kernel *kernel = bins->kernel;
  const Buffer *tensor = bins->tensor->buffer;
  double updates = 0;
  for (int i = 0; i < bins->updates.count; i++) updates += count_runs(bins->updates.items[i]);
  int64_t cells = room / type_bytes(tensor->element);
  if (updates < (double)cells * UPDATES_PER_CELL) cells = (int64_t)updates / UPDATES_PER_CELL;
  if (cells < FEWEST_CELLS || !count_bins(bins, target, cells)) return 0;
  Node *used = make_with(kernel, IR_MIN, make_mul(kernel, bins->bins, bins->copies), cells);
  Builder builder = builder_before(kernel, body->first);
  builder.span = bins->updates.items[0]->span;
  Buffer buffer = {tensor->name, tensor->element, 1, .space = SPACE_SHARED};
  bins->shared = build_array(&builder, new_buffer(kernel, buffer),
                             (Node *[]){make_index(kernel, used->range.high)});
  add_remark(
      kernel, builder.span, "each block keeps its own '%s' in shared memory%s", tensor->name,
      is_constant(bins->fits)
          ? ""
          : arena_format(kernel->arena, ", if it has at most %lld elements", (long long)cells));
  build_flush(bins, builder_in(&builder, body));
  Node *cell = open_cells(&builder, used);
  build_store(&builder, bins->shared, &cell, neutral_of(bins));
  for (int i = 0; i < bins->updates.count; i++) redirect(bins, target, bins->updates.items[i]);
  return array_bytes(bins->shared);
}

static void privatize_in_stage(Kernel *kernel, const Target *target, const Node *stage) {
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  NodeMap used = {0}, tried = {0};
  int64_t room = MOST_BYTES;
  for (int i = 0; i < statements.count; i++) {
    const Node *statement = statements.items[i];
    note_uses(kernel->arena, &used, statement);
    if (statement->operation == IR_FOR && statement->loop->by_ticket) return;
    if (statement->operation == IR_ARRAY && statement->buffer->rank) room -= array_bytes(statement);
    if (room <= 0) return;
  }
  for (int i = 0; i < statements.count; i++) {
    const Node *update = statements.items[i];
    if (update->operation != IR_ATOMIC || update->number >= COMBINE_MIN_AT) continue;
    Bins bins = {kernel, update->operands[0],
                 .combiner = builtin_combiner((CombineKind)update->number)};
    if (bins.tensor->operation != IR_TENSOR || map_get(&tried, bins.tensor) ||
        type_bytes(bins.tensor->buffer->element) < 4 || !is_host_value(tensor_address(bins.tensor)))
      continue;
    map_put(kernel->arena, &tried, bins.tensor, bins.tensor);
    if (find_updates(&bins, statements, &used))
      room -= privatize(&bins, target, grid_body(stage), room);
  }
}

bool privatize_scatters(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    privatize_in_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
