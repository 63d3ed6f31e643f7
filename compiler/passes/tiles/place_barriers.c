// Separates accesses that may conflict and may come from different threads of a block. Within an
// innermost axis there is no need: it carries no dependence, and each element has one thread.
//   before:  axis i { s[i] = x[i]; }           axis i { y[i] = s[127 - i]; }
//   after:   axis i { s[i] = x[i]; }  barrier  axis i { y[i] = s[127 - i]; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/build.h"
#include "compiler/passes/passes.h"

static bool meets(const Nodes *buffers, const Nodes *others) {
  for (int i = 0; i < buffers->count; i++) {
    if (!is_private(buffers->items[i]) && holds_buffer(others, buffers->items[i])) return true;
  }
  return false;
}

static bool conflicts(const Footprint *earlier, const Footprint *later) {
  return meets(&earlier->written, &later->read) || meets(&earlier->written, &later->written) ||
         meets(&earlier->read, &later->written);
}

// The analysis saw shared arrays as private to an iteration, and accumulations as no conflict.
static bool may_be_carried(const Node *loop, const Node *buffer) {
  if (!loop || loop->operation == IR_WHILE) return true;
  if (!runs(loop, RUNS_IN_ORDER)) return false;
  Carries carries = loop->loop->carries;
  return buffer->buffer->space == SPACE_SHARED || carries > CARRIES_ORDERED_REDUCTION ||
         (carries != CARRIES_NOTHING && buffer->buffer->rank == 0);
}

// All of `from`, or with a statement, what one pass through its regions may leave to the next.
static void merge(Arena *arena, Footprint *into, const Footprint *from, const Node *loop) {
  for (int i = 0; i < from->read.count; i++) {
    if (may_be_carried(loop, from->read.items[i]))
      add_buffer(arena, &into->read, from->read.items[i]);
  }
  for (int i = 0; i < from->written.count; i++) {
    if (may_be_carried(loop, from->written.items[i]))
      add_buffer(arena, &into->written, from->written.items[i]);
  }
}

// `pending` holds the accesses since the last barrier.
static void place_in(Kernel *kernel, const Region *region, Footprint *pending) {
  Arena *arena = kernel->arena;
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_EXCHANGE) continue;  // it waits for what it writes
    if (statement->operation == IR_ARRIVE || statement->operation == IR_TICKET) {
      *pending = (Footprint){0};  // it is a barrier too
      continue;
    }
    Footprint own = {0};
    add_footprint(arena, &own, statement);
    bool is_apart = runs(statement, RUNS_AS_AXIS) && statement->loop->apart;
    if (!is_apart && conflicts(pending, &own)) {
      Builder here = builder_before(kernel, statement);
      build(&here, IR_BARRIER, TYPE_VOID, 0, NULL);
      *pending = (Footprint){0};
    }
    bool is_innermost_axis = runs(statement, RUNS_AS_AXIS) && !holds_axis(statement->regions[0]);
    int regions =
        is_innermost_axis || has_combiner(statement) ? 0 : operations[statement->operation].regions;
    if (!regions) merge(arena, pending, &own, NULL);
    for (int i = 0; i < regions; i++) {
      Footprint inside = {0};
      merge(arena, &inside, &own, statement);
      place_in(kernel, statement->regions[i], &inside);
      merge(arena, pending, &inside, NULL);
    }
  }
}

bool place_barriers(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    if (!stages.items[i]->stage->fills)
      place_in(kernel, stages.items[i]->regions[0], &(Footprint){0});
  }
  return true;
}
