//   before:  for m in M { ...; for n in N { y[n] += e; } }
//   after:   for p in P {
//              var own[n in N] = -0.0;
//              for m in p..M step P @serial { ...; for n in N { own[n] += e; } }
//              for n in N { partial[p, n] = own[n]; }
//            }
//            for n in N { y[n] += sum(partial[p, n] for p in P); }
// Where `own` would not stay on the chip, a part accumulates straight into `partial`. Where even
// that is too large, the loop stays as it is: its rows are then long enough to fill the device.
#include "compiler/passes/schedule/partial_arrays.h"

#include "compiler/analysis/dependence.h"
#include "compiler/analysis/nest.h"
#include "compiler/ir/combine.h"
#include "compiler/passes/schedule/branches.h"
#include "compiler/passes/schedule/strides.h"

enum {
  OWN_BYTES = 1 << 16,      // of all the arrays that a part keeps on the chip
  MOST_ELEMENTS = 1 << 17,  // of one part's arrays
  ALL_ELEMENTS = 1 << 24,   // and of all the parts'
  BLOCK_ELEMENTS = 4096,    // parts with fewer share a block
  BLOCKS_PER_PROCESSOR = 4,
  BLOCKS_WITH_OWN = 2,  // whose arrays fill a processor's registers
  ROWS_AHEAD = 2,       // that so few blocks must fetch, to keep memory busy
  HOST_PARTS = 64,      // fixed, so that the bits do not depend on the number of threads
};

typedef struct {
  Node *model;  // one of the accumulations
  int rank;
  int axes[MAX_RANK];  // of the buffer: those along which the accumulations move
  Node *extents[MAX_RANK];
  Node *partial, *own;
} Sum;

typedef struct {
  Kernel *kernel;
  const Target *target;
  Nodes rows;
  LIST(Sum) sums;
  Carries carries;  // what is left for the parts
  bool scatters;
  Node *count, *parts, *part;
} Cut;

static bool is_like(const Node *access, const Node *model) {
  return access->operation == IR_ACCUMULATE && access->operands[0] == model->operands[0] &&
         access->combiner->count == 1 && access->combiner->commutative &&
         same_combiner(access->combiner, model->combiner) &&
         access_values(access)[0]->type == model->operands[0]->buffer->element;
}

static bool add_sum(Cut *cut, Accesses accesses) {
  Sum sum = {.model = accesses.items[0].statement};
  for (int i = 0; i < accesses.count; i++) {
    if (!is_like(accesses.items[i].statement, sum.model)) return false;
  }
  for (int axis = 0; axis < access_rank(sum.model); axis++) {
    Node *index = access_indices(sum.model)[axis];
    bool moves = varies_within(index, cut->rows.items[0]);
    for (int i = 0; i < accesses.count; i++)
      moves |= access_indices(accesses.items[i].statement)[axis] != index;
    if (!moves) continue;
    sum.axes[sum.rank] = axis;
    sum.extents[sum.rank] = buffer_extent(sum.model->operands[0], axis);
    if (!is_launch_value(sum.extents[sum.rank++])) return false;
  }
  APPEND(cut->kernel->arena, cut->sums, sum);
  return sum.rank < MAX_RANK;
}

static bool find_sums(const Survey *survey, Cut *cut) {
  Node *first = cut->rows.items[0];
  Nodes buffers = buffers_written_in(survey, first);
  for (int i = 0; i < buffers.count; i++) {
    Carries carries = CARRIES_NOTHING;
    bool scatters = false;
    for (int level = 0; level < cut->rows.count; level++) {
      Carried carried = carried_through(survey, cut->rows.items[level], buffers.items[i]);
      // What only an inner loop reduces into is another element for each outer iteration.
      if (level > 0 && carried.carries == CARRIES_REDUCTION && carries == CARRIES_NOTHING)
        carried.carries = CARRIES_ARRAY_REDUCTION;
      if (carried.carries > carries) carries = carried.carries;
      scatters |= carried.scatter;
    }
    if (carries == CARRIES_ARRAY_REDUCTION) {
      if (!add_sum(cut, accesses_in(survey, buffers.items[i], stretch_of(survey, first))))
        return false;
      continue;
    }
    cut->scatters |= scatters;
    if (carries > cut->carries) cut->carries = carries;
  }
  return cut->sums.count && cut->carries <= CARRIES_REDUCTION;
}

static Node *make_clamped(Kernel *kernel, Node *value, int64_t least, int64_t most) {
  return make_with(kernel, IR_MIN, make_with(kernel, IR_MAX, value, least), most);
}

// Of the largest of one part's arrays.
static Node *count_elements(const Cut *cut) {
  Kernel *kernel = cut->kernel;
  Node *largest = NULL;
  for (const Sum *sum = cut->sums.items; sum < cut->sums.items + cut->sums.count; sum++) {
    Node *elements = make_index(kernel, 1);
    for (int i = 0; i < sum->rank; i++) elements = make_mul(kernel, elements, sum->extents[i]);
    largest = largest ? make_binary(kernel, IR_MAX, largest, elements) : elements;
  }
  return largest;
}

static Node *count_parts(const Cut *cut, Node *elements, Node *fits) {
  Kernel *kernel = cut->kernel;
  elements = make_with(kernel, IR_MAX, elements, 1);
  int64_t asked = cut->rows.items[0]->loop->parts;
  Node *wanted = make_index(kernel, asked ? asked : HOST_PARTS);
  if (!asked && cut->target->level == LEVEL_THREADS) {
    Node *processors = make_processor_count(kernel);
    Node *together = make_binary(kernel, IR_DIV, make_index(kernel, BLOCK_ELEMENTS), elements);
    Node *blocks = make_select(kernel, fits, make_index(kernel, BLOCKS_WITH_OWN),
                               make_index(kernel, BLOCKS_PER_PROCESSOR));
    wanted = make_mul(kernel, make_clamped(kernel, processors, 1, 1024),
                      make_mul(kernel, make_clamped(kernel, together, 1, 256), blocks));
  }
  Node *affordable = make_binary(kernel, IR_DIV, make_index(kernel, ALL_ELEMENTS), elements);
  return make_binary(kernel, IR_MIN, make_binary(kernel, IR_MIN, wanted, affordable),
                     make_with(kernel, IR_CDIV, cut->count, 2));
}

static Node *neutral_of(Kernel *kernel, const Sum *sum) {
  return make_neutral(kernel, sum->model->combiner, 0, access_values(sum->model)[0]->type);
}

static Node *build_like(Builder *builder, const Sum *sum, int rank, Node *const *extents) {
  const Buffer *model = sum->model->operands[0]->buffer;
  Buffer buffer = {.name = model->name, .element = model->element, .rank = rank};
  return build_array(builder, new_buffer(builder->kernel, buffer), extents);
}

// Loops over the elements of a part's array, named as the source names them. Their iterators
// follow the part's number in `indices`.
static Builder open_elements(Builder builder, const Sum *sum, Node **indices) {
  Header *header = NEW(builder.kernel->arena, Header);
  *header = (Header){.span = builder.span, .iterators = sum->rank};
  for (int i = 0; i < sum->rank; i++) {
    const Node *index = access_indices(sum->model)[sum->axes[i]];
    Loop loop = {.name = index->operation == IR_FOR ? index->loop->name : "element",
                 .header = header,
                 .position = i};
    indices[1 + i] = build_counted(&builder, sum->extents[i], &loop);
    builder = builder_in(&builder, indices[1 + i]->regions[0]);
  }
  return builder;
}

static bool redirect(Rewriter *rewriter, Node *statement) {
  const Cut *cut = rewriter->state;
  for (const Sum *sum = cut->sums.items; sum < cut->sums.items + cut->sums.count; sum++) {
    if (statement->operation != IR_ACCUMULATE || statement->operands[0] != sum->model->operands[0])
      continue;
    Node *indices[MAX_RANK] = {cut->part}, *buffer = sum->own ? sum->own : sum->partial;
    for (int i = 0; i < sum->rank; i++)
      indices[1 + i] = rewrite_value(rewriter, access_indices(statement)[sum->axes[i]]);
    Node *value = rewrite_value(rewriter, access_values(statement)[0]);
    build_accumulate_like(&rewriter->builder, statement, &buffer, indices + !!sum->own, &value);
    return true;
  }
  return false;
}

// Parts take turns at the rows, so that neighbouring parts read neighbouring memory.
static void build_rows(Cut *cut, Builder builder) {
  Kernel *kernel = cut->kernel;
  const Node *last = cut->rows.items[cut->rows.count - 1];
  Loop in_order = {.name = last->loop->name, .carries = CARRIES_ARRAY_REDUCTION, .serial = true};
  if (cut->sums.items[0].own) in_order.pipeline = 1 + ROWS_AHEAD;
  Node *turn =
      build_counted(&builder, make_binary(kernel, IR_CDIV, cut->count, cut->parts), &in_order);
  builder = builder_in(&builder, turn->regions[0]);
  Node *first = make_clamped(kernel, make_mul(kernel, turn, cut->parts), 0, INT64_MAX / 2);
  Node *row = make_add(kernel, first, cut->part);
  Rewriter rewriter = {build_when(&builder, make_binary(kernel, IR_LT, row, cut->count)),
                       .hook = redirect, .state = cut};
  for (int level = cut->rows.count - 1; level >= 0; level--) {
    Node *loop = cut->rows.items[level], *count = count_of_loop(kernel, loop);
    Node *own = level ? make_binary(kernel, IR_REM, row, count) : row;
    row = make_binary(kernel, IR_DIV, row, count);
    rewriter_bind(&rewriter, loop,
                  make_add(kernel, loop->operands[0], make_mul(kernel, own, loop->operands[2])));
  }
  rewrite_statements(&rewriter, last->regions[0]);
}

// The analysis cannot see that two parts have different rows, so it is promised.
static const Header *header_of_parts(const Cut *cut, Span span) {
  Header *header = NEW(cut->kernel->arena, Header);
  *header = (Header){.span = span, .iterators = 1};
  if (!cut->scatters) {
    APPEND(cut->kernel->arena, header->annotations,
           (Annotation){ANNOTATION_INDEPENDENT, .span = span});
  }
  return header;
}

// With no room, there is no `own`.
static void build_parts(Cut *cut, Builder builder, int64_t room) {
  Kernel *kernel = cut->kernel;
  Loop parts = {.name = arena_format(kernel->arena, PARTS_OF "%s", cut->rows.items[0]->loop->name),
                .header = header_of_parts(cut, builder.span),
                .carries = cut->carries};
  Node *indices[MAX_RANK] = {cut->part = build_counted(&builder, cut->parts, &parts)};
  builder = builder_in(&builder, cut->part->regions[0]);
  for (Sum *sum = cut->sums.items; sum < cut->sums.items + cut->sums.count; sum++) {
    Node *extents[MAX_RANK];
    for (int i = 0; i < sum->rank; i++)
      extents[i] = make_with(kernel, IR_MIN, sum->extents[i], room);
    sum->own = room ? build_like(&builder, sum, sum->rank, extents) : NULL;
    Builder inside = open_elements(builder, sum, indices);
    build_store(&inside, room ? sum->own : sum->partial, indices + !!room, neutral_of(kernel, sum));
  }
  build_rows(cut, builder);
  for (Sum *sum = cut->sums.items; room && sum < cut->sums.items + cut->sums.count; sum++) {
    Builder inside = open_elements(builder, sum, indices);
    build_store(&inside, sum->partial, indices, build_load(&inside, sum->own, indices + 1));
  }
}

// An element that no part has changed is not touched: adding -0 could still change a `nan`.
static void build_total(const Cut *cut, Builder builder, const Sum *sum) {
  Kernel *kernel = cut->kernel;
  Node *indices[MAX_RANK], *place[MAX_RANK], *neutral = neutral_of(kernel, sum);
  builder = open_elements(builder, sum, indices);
  Node *total = build_variable(&builder, "total", neutral);
  indices[0] =
      build_counted(&builder, cut->parts, &(Loop){.name = "part", .carries = CARRIES_REDUCTION});
  if (cut->target->level == LEVEL_THREADS && sum->rank) {
    for (int i = 1; i < sum->rank; i++) indices[i]->loop->fused = true;
    indices[1]->loop->tile = 32;
    indices[0]->loop->tile = 128;
    indices[0]->loop->parts = 64;
  }
  Builder inside = builder_in(&builder, indices[0]->regions[0]);
  Node *value = build_load(&inside, sum->partial, indices);
  build_accumulate_like(&inside, sum->model, &total, NULL, &value);
  value = build_load(&builder, total, NULL);
  builder = build_when(
      &builder, make_binary(kernel, IR_NE, make_bits(kernel, value), make_bits(kernel, neutral)));
  for (int axis = 0; axis < access_rank(sum->model); axis++)
    place[axis] = access_indices(sum->model)[axis];
  for (int i = 0; i < sum->rank; i++) place[sum->axes[i]] = indices[1 + i];
  build_accumulate_like(&builder, sum->model, sum->model->operands, place, &value);
}

// How many elements each array may have for all to stay on the chip; 0 if they never will.
static int64_t room_on_chip(const Cut *cut) {
  int64_t bytes = 0, room = OWN_BYTES;
  for (const Sum *sum = cut->sums.items; sum < cut->sums.items + cut->sums.count; sum++) {
    int unknown = 0;
    for (int i = 0; i < sum->rank; i++) unknown += !is_constant(sum->extents[i]);
    if (unknown > 1 || cut->target->level != LEVEL_THREADS) return 0;
    bytes += type_bytes(sum->model->operands[0]->buffer->element);
  }
  while (room * bytes > OWN_BYTES) room /= 2;
  return room;
}

static void build_cut(Cut *cut, Builder builder, Node *elements) {
  Kernel *kernel = cut->kernel;
  int64_t room = room_on_chip(cut);
  Node *fits = room ? make_at_most(kernel, elements, room) : make_bool(kernel, false);
  cut->parts = count_parts(cut, elements, fits);
  for (Sum *sum = cut->sums.items; sum < cut->sums.items + cut->sums.count; sum++) {
    Node *extents[MAX_RANK] = {cut->parts};
    for (int i = 0; i < sum->rank; i++) extents[1 + i] = sum->extents[i];
    sum->partial = build_like(&builder, sum, 1 + sum->rank, extents);
  }
  Node *choice = build_if(&builder, fits, TYPE_VOID);
  if (room) build_parts(cut, builder_in(&builder, choice->regions[0]), room);
  build_parts(cut, builder_in(&builder, choice->regions[1]), 0);
  for (int i = 0; i < cut->sums.count; i++) build_total(cut, builder, &cut->sums.items[i]);
}

bool cut_into_parts(const Survey *survey, const Target *target, Nodes rows) {
  Kernel *kernel = survey->kernel;
  Node *first = rows.items[0];
  Cut cut = {.kernel = kernel, .target = target, .rows = rows, .count = make_index(kernel, 1)};
  for (int i = 0; i < rows.count; i++)
    cut.count = make_with(kernel, IR_MAX,
                          make_mul(kernel, cut.count, count_of_loop(kernel, rows.items[i])), 0);
  if (!is_launch_value(cut.count) || cut.count->range.high <= HOST_PARTS ||
      !find_sums(survey, &cut))
    return false;
  Node *elements = count_elements(&cut);
  Builder builder = builder_before(kernel, first);
  Node *choice = build_if(&builder, make_at_most(kernel, elements, MOST_ELEMENTS), TYPE_VOID);
  build_cut(&cut, builder_in(&builder, choice->regions[0]), elements);
  move_statement(choice->regions[1], NULL, first);
  add_outcome(kernel, first->span, ANNOTATION_SPLIT,
              "'%s' is cut into parts, which each accumulate on their own", first->loop->name);
  return true;
}
