// Applies `@pipeline`: each load from an input also asks the L2 cache for what a later iteration
// will load. That takes no registers, so more bytes can be on their way than a block could hold.
//   before:  for t in T @pipeline(3) { load_wide x, 1024 * t + i }
//   after:   for t in T { prefetch x, 1024 * (t + 2) + i, t + 3 < T;  load_wide x, 1024 * t + i }
// On the grid, a step is as many blocks as the device has processors.
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum {
  SECTOR_BYTES = 32,  // that one prefetch brings, at the least
  FEWEST_BYTES = 4,   // of a load that repays a second instruction
};

typedef struct {
  Rewriter ahead;  // from this iteration's values to that one's
  const Node *loop;
  Node *iterator, *exists;
  bool has_ticket;
  const Node *last;  // the latest load that has its prefetch
} Lead;

static bool is_beside(Kernel *kernel, const Node *load, const Node *other) {
  if (load->operands[0] != other->operands[0] || load->parent != other->parent) return false;
  Node *gap = make_sub(kernel, load->operands[1], other->operands[1]);
  int64_t reach = SECTOR_BYTES / type_bytes(load->operands[0]->buffer->element);
  return gap->range.low > -reach && gap->range.high < reach;
}

static bool is_unknown_ahead(Node *node, void *state) {
  const Lead *lead = state;
  return !has_trait(node, PURE) && node->operation != IR_FOR && node != lead->iterator &&
         is_inside(node, lead->loop);
}

static Node *drop_low_bits(Rewriter *rewriter, Node *node) {
  bool is_skew = node->operation == IR_AND && node->type == TYPE_I64 && node->range.low >= 0 &&
                 node->range.high < SECTOR_BYTES;
  return is_skew ? make_index(rewriter->builder.kernel, 0) : NULL;
}

// Such data are in the cache already, and all blocks would ask for the same lines. Each peeled row
// reads them from a skew of its own, which does not count.
static bool is_loaded_by_other_blocks(Kernel *kernel, const Node *load) {
  Node *offset = rewrite_value(&(Rewriter){{.kernel = kernel}, .expression_hook = drop_low_bits},
                               load->operands[1]);
  for (const Node *grid = owner_of(load); grid->operation != IR_STAGE; grid = owner_of(grid)) {
    if (runs(grid, RUNS_ON_GRID) && loop_bound(grid) > 1 && !depends_on(offset, grid)) return true;
  }
  return false;
}

static bool fetch_for(Node *access, void *state) {
  Lead *lead = state;
  if (access->operation != IR_LOAD_WIDE) return false;
  Node *const *place = access->operands;
  Node *mask = access->operands[2];
  if (place[0]->buffer->space != SPACE_GLOBAL ||
      (int)access->number * type_bytes(place[0]->buffer->element) < FEWEST_BYTES ||
      !depends_on(place[1], lead->iterator) || find_operand(place[1], is_unknown_ahead, lead) ||
      find_operand(mask, is_unknown_ahead, lead))
    return false;
  Builder builder = builder_after(lead->ahead.builder.kernel, access);
  if ((lead->last && is_beside(builder.kernel, access, lead->last)) ||
      (!lead->has_ticket && is_loaded_by_other_blocks(builder.kernel, access)))
    return false;
  Node *operands[] = {place[0], rewrite_value(&lead->ahead, place[1]),
                      make_and(builder.kernel, lead->exists, mask)};
  build(&builder, IR_PREFETCH, TYPE_VOID, COUNT_OF(operands), operands);
  lead->last = access;
  return false;
}

static Node *distance_of(Kernel *kernel, const Node *loop) {
  Node *distance = make_index(kernel, loop->loop->pipeline - 1);
  if (!runs(loop, RUNS_ON_GRID)) return distance;
  distance = make_mul(kernel, distance, make_processor_count(kernel));
  for (const Node *inner = loop->regions[0]->first; runs(inner, RUNS_ON_GRID);
       inner = inner->regions[0]->first)
    distance = make_binary(kernel, IR_CDIV, distance, loop_count(inner));
  return distance;
}

static bool pipeline_loop(Node *loop, void *state) {
  Kernel *kernel = state;
  if (loop->operation != IR_FOR || loop->loop->pipeline <= 1) return false;
  Node *ticket = runs(loop, RUNS_ON_GRID) ? find_operation(loop->regions[0], IR_TICKET) : NULL;
  Lead lead = {
      {.builder = {.kernel = kernel}}, loop, ticket ? ticket : loop, NULL, ticket != NULL, NULL};
  Node *later = make_add(kernel, lead.iterator,
                         make_convert(kernel, lead.iterator->type, distance_of(kernel, loop)));
  rewriter_bind(&lead.ahead, lead.iterator, later);
  // The last tile may be ragged, where this one's masks do not fit.
  lead.exists = make_binary(kernel, IR_LT,
                            make_with(kernel, IR_ADD, make_convert(kernel, TYPE_I64, later), 1),
                            loop_count(loop));
  find_statement(loop->regions[0], fetch_for, &lead);
  if (lead.last)
    add_outcome(kernel, loop->span, ANNOTATION_PIPELINE,
                "'%s' fetches %lld ahead, into the L2 cache", loop->loop->name,
                (long long)loop->loop->pipeline - 1);
  return false;
}

bool fetch_ahead(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) find_within(stages.items[i], pipeline_loop, kernel);
  return true;
}
