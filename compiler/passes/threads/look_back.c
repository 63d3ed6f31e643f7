// Passes the totals of a scan's tiles from block to block, as scans/links.h lays out. A warp takes
// each level, and its lanes each wait for one entry.
#include "compiler/passes/scans/links.h"
#include "compiler/passes/threads/block.h"

#define WRITTEN ((int64_t)1 << 32)

typedef struct {
  Block *block;
  const Node *scan;
  Node *link[LINK_OPERANDS];
  int radix, levels, words;
} Links;

static Type type_of(const Links *links, int part) {
  return links->scan->operands[part]->buffer->element;
}

static Type bits_of(Type type) { return words_in(type) == 2 ? TYPE_U64 : TYPE_U32; }

// The tile's own entry on a level.
static Node *entry_on(const Links *links, Node *level) {
  Kernel *kernel = links->block->kernel;
  return make_binary(kernel, IR_SHR, links->link[LINK_TILE],
                     make_with(kernel, IR_MUL, level, __builtin_ctz((unsigned)links->radix)));
}

static Node *first_word(const Links *links, Node *level, Node *entry) {
  Kernel *kernel = links->block->kernel;
  entry =
      make_add(kernel, entries_below(kernel, links->link[LINK_TILES], links->radix, level), entry);
  return make_add(kernel, links->link[LINK_FIRST_WORD],
                  make_with(kernel, IR_MUL, entry, links->words));
}

static void publish(const Links *links, Node *condition, int level_number, const Tuple *total) {
  Kernel *kernel = links->block->kernel;
  Builder builder = build_when(&links->block->builder, condition);
  Node *level = make_index(kernel, level_number),
       *at = first_word(links, level, entry_on(links, level));
  for (int part = 0; part < links->scan->combiner->count; part++) {
    Node *bits = make_convert(kernel, TYPE_U64, make_bits(kernel, total->parts[part]));
    for (int half = 0; half < words_in(type_of(links, part)); half++) {
      Node *word = make_with(kernel, IR_AND, make_with(kernel, IR_SHR, bits, (int64_t)32 * half),
                             UINT32_MAX);
      word = make_with(kernel, IR_OR, word, WRITTEN);
      build_atomic(&builder, COMBINE_EXCHANGE, links->link[LINK_WORDS], &at, &word);
      at = make_with(kernel, IR_ADD, at, 1);
    }
  }
}

// Stores the entry in `variables`, once all its words are written.
static void await(const Links *links, Builder builder, Node *at, Node *const *variables) {
  Kernel *kernel = builder.kernel;
  Node *loop = build(&builder, IR_WHILE, TYPE_VOID, 0, NULL);
  Node *zero = make_integer(kernel, TYPE_U64, 0), *waits = make_bool(kernel, false);
  builder = builder_in(&builder, loop->regions[0]);
  for (int part = 0; part < links->scan->combiner->count; part++) {
    Type type = type_of(links, part);
    Node *bits = zero;
    for (int half = 0; half < words_in(type); half++) {
      Node *word = build_atomic(&builder, COMBINE_READ, links->link[LINK_WORDS], &at, &zero);
      waits = make_binary(kernel, IR_OR, waits, make_with(kernel, IR_LT, word, WRITTEN));
      word = make_with(kernel, IR_SHL, make_with(kernel, IR_AND, word, UINT32_MAX),
                       (int64_t)32 * half);
      bits = make_binary(kernel, IR_OR, bits, word);
      at = make_with(kernel, IR_ADD, at, 1);
    }
    build_store(&builder, variables[part], NULL,
                is_float(type)
                    ? make_bitcast(kernel, type, make_convert(kernel, bits_of(type), bits))
                    : make_convert(kernel, type, bits));
  }
  build_yield(&builder, waits);
}

// The total of the entries that precede the tile's own in its group.
static Tuple gather_level(const Links *links, Node *level, Node *lane) {
  Block *block = links->block;
  Kernel *kernel = block->kernel;
  Tuple sum = neutral_tuple(kernel, links->scan);
  Node *variables[MAX_TUPLE], *own = entry_on(links, level);
  int parts = links->scan->combiner->count;
  for (int i = 0; i < parts; i++)
    variables[i] = build_variable(&block->builder, "entry", sum.parts[i]);
  Node *entry = make_add(kernel, make_with(kernel, IR_AND, own, -links->radix), lane);
  await(links, build_when(&block->builder, make_binary(kernel, IR_LT, entry, own)),
        first_word(links, level, entry), variables);
  for (int i = 0; i < parts; i++) sum.parts[i] = build_load(&block->builder, variables[i], NULL);
  combine_lanes(block, links->scan, &sum, links->radix - 1);
  return sum;
}

// Whether the tile is the last under its entry on a level.
static Node *completes(const Links *links, int level) {
  Kernel *kernel = links->block->kernel;
  int64_t below = ((int64_t)1 << (level * __builtin_ctz((unsigned)links->radix))) - 1;
  return make_with(kernel, IR_EQ, make_with(kernel, IR_AND, links->link[LINK_TILE], below), below);
}

static void gather_levels(const Links *links, Node *const *sums, const Tuple *total) {
  Block *block = links->block;
  Kernel *kernel = block->kernel;
  int warps = block->threads / links->radix;
  Node *lane = make_convert(kernel, TYPE_I64, thread_number(block, FROM_LANE));
  Node *warp = make_convert(kernel, TYPE_I64, thread_number(block, FROM_WARP));
  Node *left =
      make_with(kernel, IR_MAX, make_sub(kernel, make_index(kernel, links->levels), warp), 0);
  Builder outer = block->builder;
  Node *turn =
      build_counted(&outer, make_with(kernel, IR_CDIV, left, warps), &(Loop){.name = "level"});
  block->builder = builder_in(&outer, turn->regions[0]);
  Node *level = make_add(kernel, warp, make_with(kernel, IR_MUL, turn, warps));
  Tuple sum = gather_level(links, level, lane);
  block->builder = build_when(&block->builder, make_with(kernel, IR_EQ, lane, 0));
  for (int i = 0; i < links->scan->combiner->count; i++)
    build_store(&block->builder, sums[i], &level, sum.parts[i]);
  // The next group is already waiting for this entry, so it must not wait for the higher levels.
  if (links->levels > 1) {
    Tuple group = combined(block, links->scan, &sum, total);
    publish(links, make_and(kernel, make_with(kernel, IR_EQ, level, 0), completes(links, 1)), 1,
            &group);
  }
  block->builder = outer;
}

Tuple look_back(Block *block, const Node *scan, const Tuple *total) {
  Kernel *kernel = block->kernel;
  int parts = scan->combiner->count;
  Links links = {block, scan, .radix = block->target->warp_width};
  for (int i = 0; i < LINK_OPERANDS; i++)
    links.link[i] = tile_of(block, scan->operands[2 * parts + i])->registers[0];
  links.levels = count_levels(links.link[LINK_TILES], links.radix);
  Node *sums[MAX_TUPLE],
      *is_first = make_with(kernel, IR_EQ, make_thread_index(kernel, block->threads), 0);
  for (int i = 0; i < parts; i++) {
    links.words += words_in(type_of(&links, i));
    Buffer buffer = {"levels", type_of(&links, i), 1, .space = SPACE_SHARED};
    sums[i] = build_shared(block, new_buffer(kernel, buffer),
                           (Node *[]){make_index(kernel, links.levels)});
  }
  publish(&links, is_first, 0, total);
  gather_levels(&links, sums, total);
  build(&block->builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  Tuple earlier = {0}, sum = {0};
  for (int level = 0; level < links.levels; level++) {
    if (level > 1) {
      Tuple group = combined(block, scan, &earlier, total);
      publish(&links, make_and(kernel, is_first, completes(&links, level)), level, &group);
    }
    for (int i = 0; i < parts; i++)
      sum.parts[i] = build_load(&block->builder, sums[i], (Node *[]){make_index(kernel, level)});
    earlier = level ? combined(block, scan, &sum, &earlier) : sum;
  }
  return earlier;
}
