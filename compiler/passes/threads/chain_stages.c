// Lets each stage of a launch start while the one before it ends. Ahead of its wait it loads the
// inputs that no stage writes, and asks the L2 cache for the rest of what it will read.
//   before:  stage { t = ...; }  stage { load t; if full { load w, i } else { load w, i, i < N } }
//   after:   stage { follow; t = ...; }  stage { load w, i, full || i < N;  follow;  load t; ... }
// The runtime starts the first stage of a launch in the usual way, so its inputs are complete.
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum {
  MOST_HELD = 64,    // words in a thread, across the wait
  MOST_HINTS = 32,   // prefetches in a thread
  EARLY_BLOCKS = 8,  // for each processor. Later ones will not have to wait
};

// One load, or the same one in the branches of an `if`.
typedef struct {
  Nodes loads;
  Node *offset, *mask;  // as they would be at the top of the stage
  bool repeats;         // it is in a loop, and these are the first iteration's
} Read;
typedef LIST(Read) Reads;

static Reads find_reads(Kernel *kernel, const Region *region);

static Read *find_same(const Reads *reads, const Read *read) {
  const Node *load = read->loads.items[0];
  for (Read *other = reads->items; other < reads->items + reads->count; other++) {
    const Node *model = other->loads.items[0];
    if (other->mask && other->offset == read->offset && other->repeats == read->repeats &&
        model->operands[0] == load->operands[0] && model->number == load->number)
      return other;
  }
  return NULL;
}

static void add_branches(Kernel *kernel, Reads *reads, const Node *choice) {
  Node *condition = choice->operands[0];
  Reads taken = find_reads(kernel, choice->regions[0]),
        others = find_reads(kernel, choice->regions[1]);
  for (int i = 0; i < taken.count; i++) {
    Read read = taken.items[i], *same = find_same(&others, &read);
    read.mask =
        make_select(kernel, condition, read.mask, same ? same->mask : make_bool(kernel, false));
    for (int j = 0; same && j < same->loads.count; j++)
      APPEND(kernel->arena, read.loads, same->loads.items[j]);
    if (same) same->mask = NULL;
    APPEND(kernel->arena, *reads, read);
  }
  for (int i = 0; i < others.count; i++) {
    Read read = others.items[i];
    if (!read.mask) continue;
    read.mask = make_and(kernel, make_not(kernel, condition), read.mask);
    APPEND(kernel->arena, *reads, read);
  }
}

static void add_first_iteration(Kernel *kernel, Reads *reads, Node *loop) {
  Rewriter first = {.builder = {.kernel = kernel}};
  rewriter_bind(&first, loop, loop->operands[0]);
  Node *runs = make_binary(kernel, IR_LT, loop->operands[0], loop->operands[1]);
  Reads inner = find_reads(kernel, loop->regions[0]);
  for (int i = 0; i < inner.count; i++) {
    Read read = inner.items[i];
    read.offset = rewrite_value(&first, read.offset);
    read.mask = make_and(kernel, runs, rewrite_value(&first, read.mask));
    read.repeats = true;
    APPEND(kernel->arena, *reads, read);
  }
}

// Workspace was written a moment ago, so it is in the cache.
static bool loads_argument(const Node *node) {
  return node->operation == IR_LOAD_WIDE && node->operands[0]->operation == IR_TENSOR &&
         !depends_on_operation(tensor_address(node->operands[0]), IR_CONTEXT);
}

static Reads find_reads(Kernel *kernel, const Region *region) {
  Reads reads = {0};
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_IF) add_branches(kernel, &reads, statement);
    if (statement->operation == IR_FOR) add_first_iteration(kernel, &reads, statement);
    if (!loads_argument(statement)) continue;
    Read read = {.offset = statement->operands[1], .mask = statement->operands[2]};
    APPEND(kernel->arena, read.loads, statement);
    APPEND(kernel->arena, reads, read);
  }
  return reads;
}

typedef struct {
  const Node *stage;
  NodeMap moved;  // the loads that are now ahead of the wait
} Chain;

static bool comes_after_wait(Node *node, void *state) {
  const Chain *chain = state;
  return !has_trait(node, PURE) && is_inside(node, chain->stage) && !map_get(&chain->moved, node);
}

static bool is_known(Chain *chain, const Read *read) {
  return !find_operand(read->loads.items[0]->operands[0], comes_after_wait, chain) &&
         !find_operand(read->offset, comes_after_wait, chain) &&
         !find_operand(read->mask, comes_after_wait, chain);
}

static int move_loads(Rewriter *rewriter, const Reads *reads, int room) {
  Chain *chain = rewriter->state;
  int moved = 0;
  for (const Read *read = reads->items; read < reads->items + reads->count; read++) {
    const Node *model = read->loads.items[0];
    const Buffer *buffer = model->operands[0]->buffer;
    int words = ((int)model->number * type_bytes(buffer->element) + 3) / 4;
    if (!buffer->read_only || read->repeats || words > room || !is_known(chain, read)) continue;
    Node *operands[] = {rewrite_value(rewriter, model->operands[0]),
                        rewrite_value(rewriter, read->offset), rewrite_value(rewriter, read->mask)};
    Builder builder = rewriter->builder;
    builder.span = model->span;
    Node *early = build_wide(&builder, IR_LOAD_WIDE, (int)model->number, 3, operands);
    for (int i = 0; i < read->loads.count; i++) {
      rewriter_bind(rewriter, read->loads.items[i], early);
      map_put(builder.kernel->arena, &chain->moved, read->loads.items[i], early);
    }
    room -= words;
    moved += words;
  }
  return moved;
}

// A hint is right whatever is written later. What all blocks read, only the first asks for.
static void add_hints(Rewriter *rewriter, const Reads *reads) {
  Kernel *kernel = rewriter->builder.kernel;
  Chain *chain = rewriter->state;
  Node *block = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, INT64_MAX, 0});
  Node *processors = make_processor_count(kernel);
  Builder builder = build_when(
      &rewriter->builder,
      make_binary(kernel, IR_LT, block, make_with(kernel, IR_MUL, processors, EARLY_BLOCKS)));
  for (int i = 0, hints = 0; i < reads->count && hints < MOST_HINTS; i++) {
    const Read *read = &reads->items[i];
    const Node *model = read->loads.items[0];
    if (map_get(&chain->moved, model) || !is_known(chain, read)) continue;
    Node *mask = rewrite_value(rewriter, read->mask);
    if (!depends_on_operation(read->offset, IR_BLOCK_INDEX))
      mask = make_and(kernel, mask, make_with(kernel, IR_EQ, block, 0));
    Node *operands[] = {rewrite_value(rewriter, model->operands[0]),
                        rewrite_value(rewriter, read->offset), mask};
    builder.span = model->span;
    build(&builder, IR_PREFETCH, TYPE_VOID, COUNT_OF(operands), operands);
    hints++;
  }
}

static bool drop_moved(Rewriter *rewriter, Node *statement) {
  return map_get(&((Chain *)rewriter->state)->moved, statement) != NULL;
}

static void chain_stage(Kernel *kernel, Node *node, bool may_wait) {
  Stage *stage = node->stage;
  Region *result = new_region(kernel);
  Rewriter rewriter = {
      {kernel, result, NULL, node->span}, drop_moved, .state = &(Chain){node, {0}}};
  if (may_wait && stage->tiled) {
    Reads reads = find_reads(kernel, node->regions[0]);
    int words = move_loads(&rewriter, &reads, stage->most_registers ? 0 : MOST_HELD);
    add_hints(&rewriter, &reads);
    Text text = {.arena = kernel->arena};
    text_format(&text, "%s\nstarts early", stage->description);
    if (words) text_format(&text, ", and loads %d bytes a thread before it waits", 4 * words);
    stage->description = text_string(&text);
  }
  build(&rewriter.builder, IR_FOLLOW, TYPE_VOID, 0, NULL);
  rewrite_statements(&rewriter, node->regions[0]);
  replace_statements(node->regions[0], result);
  stage->is_chained = true;
}

static bool is_stage(Node *node, void *unused) {
  (void)unused;
  return node->operation == IR_STAGE;
}

// Whether one launch may run another stage before this one, or else after it.
static bool has_neighbour(Node *stage, bool before) {
  for (Node *node = stage; node; node = owner_of(node)) {
    if (node != stage && node->operation != IR_IF) return true;  // a loop
    for (Node *other = node; (other = before ? other->previous : other->next);) {
      if (find_within(other, is_stage, NULL)) return true;
    }
  }
  return false;
}

bool chain_stages(Compilation *compilation, Kernel *kernel) {
  Nodes stages = compilation->target->starts_early ? collect_stages(kernel) : (Nodes){0};
  for (int i = 0; i < stages.count; i++) {
    Node *stage = stages.items[i];
    bool may_wait = has_neighbour(stage, true);
    // A crew has its own wait.
    if (!stage->stage->crew && (may_wait || has_neighbour(stage, false)))
      chain_stage(kernel, stage, may_wait);
  }
  return true;
}
