// Turns the code of a block into that of one thread: axes become registers, and conditions and
// ragged edges become masks. A full tile takes a path with no masks for its edges.
//   before:  axis n in count {register 2, lane 32} { y[n] = x[n]; }
//   after:   if count == 64 { store_wide.1 y, 2 * lane, true, ...; and the same for the next }
//            else           { store_wide.1 y, 2 * lane, 2 * lane < count, ...; and the same }
// A stage that cannot be distributed gets back the code that it had before it was tiled.
#include "compiler/ir/notation.h"
#include "compiler/ir/products.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/threads/block.h"

static void distribute_statement(Block *block, Node *statement);

static bool distribute_versions(Block *block, Node *axis, bool *took_the_rest);

// From `first` up to `end`, or to the end of its region. Gives the value that is yielded, if any.
static const Tile *distribute_from(Block *block, Node *first, const Node *end) {
  bool done = false;
  for (Node *statement = first; statement != end && !done; statement = statement->next) {
    if (statement->operation == IR_YIELD) return tile_of(block, statement->operands[0]);
    block->builder.span = statement->span;
    if (!distribute_versions(block, statement, &done)) distribute_statement(block, statement);
  }
  return NULL;
}

static const Tile *distribute_region(Block *block, const Region *region) {
  return distribute_from(block, region->first, NULL);
}

static Builder enter(Block *block, Region *region) {
  Builder outer = block->builder;
  block->builder = builder_in(&outer, region);
  return outer;
}

static void distribute_into(Block *block, const Region *region, Region *destination) {
  Builder outer = enter(block, destination);
  distribute_region(block, region);
  block->builder = outer;
}

static const Tile *distribute_masked(Block *block, const Region *region, const Tile *condition) {
  APPEND(block->kernel->arena, block->conditions, condition);
  const Tile *result = distribute_region(block, region);
  block->conditions.count--;
  return result;
}

static void distribute_if(Block *block, Node *choice) {
  Kernel *kernel = block->kernel;
  const Tile *condition = tile_of(block, choice->operands[0]);
  if (!condition->axes && choice->type == TYPE_VOID) {
    Node *copy = build_if(&block->builder, condition->registers[0], TYPE_VOID);
    for (int i = 0; i < 2; i++) distribute_into(block, choice->regions[i], copy->regions[i]);
    return;
  }
  const Tile *if_true = distribute_masked(block, choice->regions[0], condition);
  const Tile *if_false = distribute_masked(block, choice->regions[1],
                                           tile_of(block, make_not(kernel, choice->operands[0])));
  if (choice->type == TYPE_VOID) return;
  Tile *result = new_tile(block, condition->axes | if_true->axes | if_false->axes);
  EACH_POINT (point, block, result->axes, (Point){0}) {
    *register_at(block, result, point) =
        make_select(kernel, value_at(block, condition, point), value_at(block, if_true, point),
                    value_at(block, if_false, point));
  }
  bind_tile(block, choice, result);
}

// Where counts differ, a thread runs for the longest of its own elements, and masks the others.
static void distribute_for(Block *block, Node *loop) {
  Kernel *kernel = block->kernel;
  const Tile *count = tile_of(block, loop_count(loop)), *mask = active_mask(block, count->axes);
  bool in_step = !count->axes && (!block->conditions.count ||
                                  (mask->axes && holds_trait(loop->regions[0], TOGETHER)));
  Node *zero = make_index(kernel, 0), *longest = in_step ? count->registers[0] : zero;
  if (!in_step) {
    EACH_POINT (point, block, mask->axes, (Point){0}) {
      Node *own =
          make_select(kernel, value_at(block, mask, point), value_at(block, count, point), zero);
      longest = make_binary(kernel, IR_MAX, longest, own);
    }
  }
  Node *copy = build_counted(&block->builder, longest, loop->loop);
  bind_tile(block, loop, uniform_tile(block, copy));
  bool was_divergent = block->is_divergent;
  block->is_divergent |= !in_step && mask->axes;
  Builder outer = enter(block, copy->regions[0]);
  if (count->axes) {
    distribute_masked(block, loop->regions[0],
                      tile_of(block, make_binary(kernel, IR_LT, loop, loop_count(loop))));
  } else {
    distribute_region(block, loop->regions[0]);
  }
  block->builder = outer;
  block->is_divergent = was_divergent;
}

static const Tile *load_flags(Block *block, const Tile *flags) {
  Tile *values = new_tile(block, flags->axes);
  EACH_POINT (point, block, flags->axes, (Point){0}) {
    *register_at(block, values, point) =
        build_load(&block->builder, value_at(block, flags, point), NULL);
  }
  return values;
}

static void distribute_while(Block *block, Node *loop) {
  const Tile *mask = active_mask(block, open_axes(block));
  Tile *flags = new_tile(block, mask->axes), *continues = new_tile(block, mask->axes);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    *register_at(block, flags, point) =
        build_variable(&block->builder, "active", value_at(block, mask, point));
  }
  bool was_divergent = block->is_divergent;
  block->is_divergent |= block->depth > 0;
  Node *copy = build(&block->builder, IR_WHILE, TYPE_VOID, 0, NULL);
  Builder outer = enter(block, copy->regions[0]);
  const Tile *active = load_flags(block, flags),
             *condition = distribute_masked(block, loop->regions[0], active);
  EACH_POINT (point, block, mask->axes, (Point){0}) {
    Node *own =
        make_and(block->kernel, value_at(block, active, point), value_at(block, condition, point));
    build_store(&block->builder, value_at(block, flags, point), NULL, own);
    *register_at(block, continues, point) = own;
  }
  build_yield(&block->builder, any_of(block, continues));
  enter(block, copy->regions[1]);
  distribute_masked(block, loop->regions[1], load_flags(block, flags));
  block->builder = outer;
  block->is_divergent = was_divergent;
}

static const Version *version_of(const Block *block, const Node *axis) {
  for (int i = 0; i < block->versions.count; i++) {
    if (block->versions.items[i].count == loop_count(axis)) return &block->versions.items[i];
  }
  return NULL;
}

static const Tile *count_of(Block *block, const Node *axis) {
  const Version *version = version_of(block, axis);
  return version && version->is_full
             ? uniform_tile(block, make_index(block->kernel, loop_bound(axis)))
             : tile_of(block, loop_count(axis));
}

// The condition that the axis is full, unless that is known, or differs between elements.
static Node *open_version(Block *block, const Node *axis) {
  Kernel *kernel = block->kernel;
  const Tile *count = count_of(block, axis);
  if (count->axes || is_constant(count->registers[0]) || version_of(block, axis))
    return make_bool(kernel, true);
  APPEND(kernel->arena, block->versions, ((Version){loop_count(axis), false}));
  return make_with(kernel, IR_EQ, count->registers[0], loop_bound(axis));
}

static bool is_twin_of(Node *node, void *axis) { return are_twins(node, axis); }

// One test serves an axis and its later twins, so that values can stay in registers between them.
static bool versions_the_rest(const Block *block, Node *axis) {
  enum { MOST_VERSIONS = 3 };
  if (is_constant(loop_count(axis)) || version_of(block, axis) ||
      block->versions.count >= MOST_VERSIONS || axis->parent->last->operation == IR_YIELD)
    return false;
  for (Node *later = axis->next; later; later = later->next) {
    if (find_within(later, is_twin_of, axis)) return true;
  }
  return false;
}

// False if the statement is no innermost axis, or there is nothing to test.
static bool distribute_versions(Block *block, Node *axis, bool *took_the_rest) {
  if (!runs(axis, RUNS_AS_AXIS) || holds_axis(axis->regions[0]) || axis->loop->seldom_full)
    return false;
  const Node *end = versions_the_rest(block, axis) ? NULL : axis->next;
  int first = block->versions.count;
  Node *is_full = open_version(block, axis);
  for (int depth = 0; depth < block->depth; depth++)
    is_full = make_and(block->kernel, is_full, open_version(block, block->axes[depth].loop));
  if (first == block->versions.count) return false;
  Node *choice = build_if(&block->builder, is_full, TYPE_VOID);
  for (int ragged = 0; ragged < 2; ragged++) {
    for (int i = first; i < block->versions.count; i++) block->versions.items[i].is_full = !ragged;
    for (int depth = 0; depth < block->depth; depth++)
      block->axes[depth].count = count_of(block, block->axes[depth].loop);
    Builder outer = enter(block, choice->regions[ragged]);
    distribute_from(block, axis, end);
    block->builder = outer;
  }
  block->versions.count = first;
  *took_the_rest = !end;
  return true;
}

static void distribute_axis(Block *block, Node *loop) {
  Kernel *kernel = block->kernel;
  const Layout *layout = &loop->loop->layout;
  Axis axis = {loop, layout_size(layout, FROM_REGISTER), gather_digits(block, layout),
               count_of(block, loop)};
  block->axes[block->depth++] = axis;
  Tile *elements = new_tile(block, 1U << (block->depth - 1));
  for (int i = 0; i < axis.registers; i++) {
    elements->registers[i] = make_with(kernel, IR_ADD, make_convert(kernel, TYPE_I64, axis.first),
                                       register_offset(&axis, i));
  }
  bind_tile(block, loop, elements);
  distribute_region(block, loop->regions[0]);
  block->depth--;
}

static void distribute_together(Block *block, Node *statement) {
  if (block->is_divergent)
    give_up(block,
            "threads would wait for each other in a loop that differs from element to element");
  Node **operands = NEW_ARRAY(block->kernel->arena, Node *, statement->operand_count);
  for (int i = 0; i < statement->operand_count; i++)
    operands[i] = tile_of(block, statement->operands[i])->registers[0];
  Node *copy = build(&block->builder, statement->operation, statement->type,
                     statement->operand_count, operands);
  copy->number = statement->number;
  if (statement->operation == IR_MAP) copy->box = statement->box;
  bind_tile(block, statement, uniform_tile(block, copy));
}

static void distribute_statement(Block *block, Node *statement) {
  switch (statement->operation) {
    case IR_FOR:
      (runs(statement, RUNS_AS_AXIS) ? distribute_axis : distribute_for)(block, statement);
      break;
    case IR_WHILE: distribute_while(block, statement); break;
    case IR_IF: distribute_if(block, statement); break;
    case IR_ARRAY: distribute_array(block, statement); break;
    case IR_LOAD: distribute_load(block, statement); break;
    case IR_STORE: distribute_store(block, statement); break;
    case IR_ACCUMULATE: distribute_accumulation(block, statement); break;
    case IR_COMBINE_THREADS: distribute_combination(block, statement); break;
    case IR_SCAN: distribute_scan(block, statement); break;
    case IR_CONTRACT: distribute_contract(block, statement); break;
    case IR_STORE_TILE: distribute_store_tile(block, statement); break;
    case IR_ACQUIRE:
    case IR_HOLD:
    case IR_RELEASE:
    case IR_MAP:
    case IR_EXPECT:
    case IR_LOAD_BOX:
    case IR_BARRIER:
    case IR_TICKET:
    case IR_EXCHANGE:
    case IR_ARRIVE: distribute_together(block, statement); break;
    default: distribute_effect(block, statement); break;
  }
}

static void describe_axes(const Kernel *kernel, Text *text, Node *stage) {
  Nodes statements = collect_within(kernel->arena, stage);
  for (int i = 0; i < statements.count; i++) {
    const Node *node = statements.items[i];
    if (!runs(node, RUNS_AS_AXIS)) continue;
    const Layout *layout = &node->loop->layout;
    text_format(text, "\naxis %s, %s: %lld elements on %d lanes x %d warps x %d registers",
                node->loop->name, place_text(kernel, node->span), (long long)loop_bound(node),
                layout_size(layout, FROM_LANE), layout_size(layout, FROM_WARP),
                layout_size(layout, FROM_REGISTER));
    if (node->loop->carries != CARRIES_NOTHING)
      text_format(text, node->loop->carries == CARRIES_SCAN ? ", scanned" : ", reduced");
  }
}

// The rings give way to the workers' other arrays, and to the signals and tickets still to come.
static void make_room(Block *block, Crew *crew) {
  int64_t others = block->shared_bytes + (int64_t)sizeof(uint64_t) * (crew->first_turn + 8);
  others = round_up(others, PANEL_ALIGNMENT);
  if (others > block->target->shared_bytes || !fit_rings(crew, crew->most_bytes - others))
    give_up(block, "its tiles and arrays do not fit in shared memory together");
  crew->other_bytes = (int)others;
}

static void distribute_stage(Kernel *kernel, const Target *target, Node *node) {
  Stage *stage = node->stage;
  Region *result = new_region(kernel);
  Block block = {kernel,         target,      {kernel, result, NULL, node->span},
                 stage->threads, stage->crew, .depth = 0};
  distribute_region(&block, node->regions[0]);
  if (stage->crew && !stage->fills) make_room(&block, stage->crew);
  INVARIANT(!stage->fills || !block.obstacle, "fillers cannot go on: %s", block.obstacle);
  Text description = {.arena = kernel->arena};
  if (block.obstacle) {
    add_remark(kernel, block.obstacle_span, "the stage takes the fallback: %s", block.obstacle);
    result = new_region(kernel);
    rewrite_into(&(Rewriter){.builder = {.kernel = kernel}}, stage->fallback, result);
    if (stage->crew) remove_statement(node->previous);
    stage->crew = NULL;
    stage->tiled = false;
    stage->cluster = stage->most_registers = 0;
  } else {
    if (stage->cluster) text_format(&description, ", clusters of %d", stage->cluster);
    if (block.shared_bytes && !stage->crew)
      text_format(&description, ", %lld bytes of shared memory", (long long)block.shared_bytes);
    if (stage->crew && !stage->fills) text_format(&description, "%s", stage->description);
    describe_axes(kernel, &description, node);
  }
  stage->description = text_string(&description);
  stage->fallback = NULL;
  replace_statements(node->regions[0], result);
}

bool distribute(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++)
    distribute_stage(kernel, compilation->target, stages.items[i]);
  return true;
}
