// Gives each stage its `outline` for the manifest: where it is in the source, and the loops and
// accesses to look at first if it is slow. `tilerun profile` names them in its verdicts.
//   for n in N { y[n] = sum(x[m, n] for m in M @tile(256)); }
//   outline:  grid n 2 1  walk m 3 0  axis m 3 256  across x 3 0  along n 2 0
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/slope.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/tiles/traffic.h"

enum { SECTOR_BYTES = 32 };

typedef struct {
  Kernel *kernel;
  const Node *stage;
  Nodes grid, statements;
  Text text;
} Outliner;

static bool is_named(const Node *loop, const char *name) {
  return name && loop->loop->name && strcmp(loop->loop->name, name) == 0;
}

// What was inlined from another file is put on the stage's own line.
static void add_mark(Outliner *outliner, const char *kind, const char *name, const Node *node,
                     int64_t number) {
  Span span =
      node->span.source == outliner->stage->span.source ? node->span : outliner->stage->span;
  text_format(&outliner->text, " %s ", kind);
  for (const char *at = name && *name ? name : "?"; *at; at++)
    text_format(&outliner->text, "%c", *at > ' ' && *at <= '~' && *at != '%' ? *at : '_');
  text_format(&outliner->text, " %d %" PRId64, span_line(span), number);
}

// 0 if the stage has tiles, but none that goes by this loop's name.
static int64_t tile_length(const Outliner *outliner, const Node *loop) {
  int64_t length = 1;
  for (int i = 0; i < outliner->statements.count; i++) {
    const Node *node = outliner->statements.items[i];
    if (node->operation != IR_FOR || !node->loop->over_block) continue;
    if (is_named(node, loop->loop->name)) return loop_bound(node);
    if (node->loop->carries == CARRIES_NOTHING) length = 0;
  }
  return length;
}

static void mark_grid(Outliner *outliner) {
  for (int i = 0; i < outliner->grid.count; i++) {
    const Node *loop = outliner->grid.items[i];
    const char *name = loop->loop->name;
    bool is_split = name && strncmp(name, PARTS_OF, strlen(PARTS_OF)) == 0;
    add_mark(outliner, is_split ? "split" : "grid", is_split ? name + strlen(PARTS_OF) : name, loop,
             is_split ? 0 : tile_length(outliner, loop));
  }
}

static void mark_long_loop(Outliner *outliner) {
  for (int i = 0; i < outliner->statements.count; i++) {
    const Node *node = outliner->statements.items[i];
    if (!runs(node, RUNS_IN_ORDER) || loop_bound(node) < WORTH_A_SPLIT) continue;
    if (node->loop->serial && node->loop->carries != CARRIES_DEPENDENCE) {
      add_mark(outliner, "serial", node->loop->name, node, 0);
    } else if (node->loop->carries > CARRIES_ORDERED_REDUCTION) {
      add_mark(outliner, "chain", node->loop->name, node, 0);
    } else {
      add_mark(outliner, "walk", node->loop->name, node,
               !is_named(node, outliner->stage->stage->splittable));
    }
    return;
  }
}

// The source has no such loop: `split-loops` adds it.
static bool is_over_parts(const Node *loop) { return is_named(loop, "part"); }

// The axis that gives a thread most elements, and the largest array of a thread's own.
static void mark_registers(Outliner *outliner) {
  const Node *axis = NULL, *array = NULL;
  for (int i = 0; i < outliner->statements.count; i++) {
    const Node *node = outliner->statements.items[i];
    if (runs(node, RUNS_AS_AXIS) && !is_over_parts(node) &&
        (!axis || layout_size(&node->loop->layout, FROM_REGISTER) >
                      layout_size(&axis->loop->layout, FROM_REGISTER)))
      axis = node;
    if (node->operation == IR_ARRAY && node->buffer->rank && is_private(node) &&
        !node->buffer->dealt && (!array || array_bytes(node) > array_bytes(array)))
      array = node;
  }
  if (axis) add_mark(outliner, "axis", axis->loop->name, axis, loop_bound(axis));
  if (array) add_mark(outliner, "array", array->buffer->name, array, array_bytes(array));
}

// How many lanes of a warp take different iterations of a loop.
static int lanes_along(const Outliner *outliner, const Target *target, const Node *loop) {
  if (runs(loop, RUNS_AS_AXIS)) return layout_size(&loop->loop->layout, FROM_LANE);
  bool is_last = outliner->grid.count && loop == outliner->grid.items[outliner->grid.count - 1];
  return is_last && !outliner->stage->stage->tiled ? target->warp_width : 1;
}

// False if the lanes of a warp touch whole sectors together, or seem to.
static bool mark_access(Outliner *outliner, const Target *target, const Node *access) {
  const Buffer *buffer = access->operands[0]->buffer;
  Node *offset = access_offset(outliner->kernel, access);
  const Node *along = NULL;
  bool is_strided = false, is_gathered = false;
  for (const Node *loop = owner_of(access); loop != outliner->stage; loop = owner_of(loop)) {
    if (loop->operation != IR_FOR) continue;
    double slope = fabs(slope_along(outliner->kernel, offset, loop, NULL));
    int lanes = lanes_along(outliner, target, loop);
    if (lanes > 1) is_gathered |= isnan(slope), is_strided |= slope > LONGEST_RECORD;
    if (along || !(slope > 0 && slope <= 1)) continue;
    along = loop;
    int vector = runs(loop, RUNS_AS_AXIS) ? layout_vector(&loop->loop->layout) : 1;
    if (lanes > 1 && lanes * vector * type_bytes(buffer->element) >= SECTOR_BYTES) return false;
  }
  if (!is_strided && !(is_gathered && depends_on_operation(offset, IR_LOAD))) return false;
  bool is_store = access->operation == IR_STORE;
  add_mark(outliner, is_strided ? "across" : "gather", buffer->name, access, is_store);
  if (along && is_strided && along->loop->carries != CARRIES_DEPENDENCE)
    add_mark(outliner, "along", along->loop->name, along, is_store);
  return true;
}

// Of the loads, or the stores, that waste sectors, the one that most loops repeat.
static void mark_worst_access(Outliner *outliner, const Target *target, bool of_stores) {
  Text before = outliner->text, worst = {.arena = before.arena};
  int deepest = -1;
  for (int i = 0; i < outliner->statements.count; i++) {
    const Node *node = outliner->statements.items[i];
    if (!may_move_wide(node) || node->operands[0]->buffer->space != SPACE_GLOBAL) continue;
    if ((node->operation == IR_STORE) != of_stores) continue;
    int depth = 0;
    for (const Node *owner = owner_of(node); owner; owner = owner_of(owner))
      depth += owner->operation == IR_FOR;
    outliner->text = (Text){.arena = before.arena};
    if (depth <= deepest || !mark_access(outliner, target, node)) continue;
    worst = outliner->text;
    deepest = depth;
  }
  outliner->text = before;
  text_format(&outliner->text, "%s", text_string(&worst));
}

bool outline_stages(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    const Node *stage = stages.items[i];
    Outliner outliner = {kernel, stage, grid_loops(kernel, stage),
                         collect_statements(kernel->arena, stage->regions[0]),
                         (Text){.arena = kernel->arena}};
    mark_grid(&outliner);
    mark_long_loop(&outliner);
    if (compilation->target->level == LEVEL_THREADS) {
      mark_registers(&outliner);
      for (int of_stores = 0; of_stores < 2 && !stage->stage->crew; of_stores++)
        mark_worst_access(&outliner, compilation->target, of_stores);
    }
    stage->stage->outline = text_string(&outliner.text);
  }
  return true;
}
