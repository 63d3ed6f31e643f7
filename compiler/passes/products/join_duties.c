// Makes one stage of a crew's two, and turns its rings and turns into signals.
//   before:  stage { acquire; fill; hold; release }  stage { acquire; multiply; hold; release }
//   after:   stage { open the signals; barrier;
//                    if warp < workers { wait full[slot]; multiply; signal empty[slot] }
//                    else              { wait empty[slot]; fill; signal full[slot] } }
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

typedef struct {
  Node *slot, *parity;  // variables: the next to acquire
  Node *latest, *held;  // the second is -1 for none
} Cursor;

typedef struct {
  Kernel *kernel;
  const Target *target;
  const Crew *crew;
  Builder top;  // where the arrays of both duties go
  Nodes arrays;
  Node *signals, *handed;  // the second: where each team left the ring
  Node *thread, *warp;
  bool has_copies;
  // Of the duty in hand.
  bool fills;
  Cursor cursors[MAX_RINGS];
  Node *has_turn, *turn_parity;
} Joiner;

static Node *small(Kernel *kernel, int value) { return make_integer(kernel, TYPE_I32, value); }

static int count_parties(const Joiner *joiner) {
  const Crew *crew = joiner->crew;
  return crew->alternates  ? crew->workers / joiner->target->warp_width / GROUP_WARPS
         : crew->teams > 1 ? crew->teams
                           : 0;
}

// One lane can arrive for its warp. But compute-sanitizer would then report races for the others'
// accesses, so where threads touch the tiles and the hardware has signals, every lane arrives.
static int arrivals_of_warp(const Joiner *joiner, bool fills) {
  const Crew *crew = joiner->crew;
  bool touches = crew->method != BY_GROUP && (!fills || fills_by_threads(crew));
  return touches && joiner->target->copies_in_flight ? crew->warp_width : 1;
}

static void build_on_signal(const Joiner *joiner, Builder *builder, Operation operation,
                            Node *index, int first, Node *last_or_null) {
  Node *operands[] = {joiner->signals, make_with(joiner->kernel, IR_ADD, index, first),
                      last_or_null};
  bool by_all = operation == IR_SIGNAL && arrivals_of_warp(joiner, joiner->fills) > 1;
  build_operation(builder, operation, by_all, last_or_null ? 3 : 2, operands);
}

// A signal that has yet to end a phase lets a wait for parity 1 pass.
static Node *acquire(const Joiner *joiner, Builder *builder, int number) {
  Kernel *kernel = joiner->kernel;
  const Ring *ring = &joiner->crew->rings.items[number];
  const Cursor *cursor = &joiner->cursors[number];
  Node *slot = build_load(builder, cursor->slot, NULL);
  Node *parity = build_load(builder, cursor->parity, NULL);
  build_on_signal(joiner, builder, IR_WAIT, slot, ring->first_signal + joiner->fills * ring->asked,
                  make_with(kernel, IR_XOR, parity, joiner->fills));
  if (!joiner->fills && joiner->has_copies && joiner->crew->method == BY_GROUP)
    build_operation(builder, IR_PUBLISH, 0, 0, NULL);
  Node *wraps = make_with(kernel, IR_EQ, slot, ring->depth - 1);
  build_store(builder, cursor->slot, NULL,
              make_select(kernel, wraps, small(kernel, 0), make_with(kernel, IR_ADD, slot, 1)));
  build_store(builder, cursor->parity, NULL,
              make_binary(kernel, IR_XOR, parity, make_convert(kernel, TYPE_I32, wraps)));
  build_store(builder, cursor->latest, NULL, slot);
  return slot;
}

static void signal_slot(const Joiner *joiner, Builder *builder, const Ring *ring, Node *slot) {
  if (joiner->fills && ring->by_threads) {
    if (joiner->has_copies)
      build_on_signal(joiner, builder, IR_TRACK_COPIES, slot, ring->first_signal, NULL);
    if (joiner->crew->method == BY_GROUP) build_operation(builder, IR_PUBLISH, 0, 0, NULL);
  }
  build_on_signal(joiner, builder, IR_SIGNAL, slot,
                  ring->first_signal + !joiner->fills * ring->asked,
                  ring->is_multicast && !joiner->fills ? joiner->crew->is_paired
                                                       : make_bool(joiner->kernel, false));
}

static void release(const Joiner *joiner, Builder *builder, const Node *statement) {
  Kernel *kernel = joiner->kernel;
  const Cursor *cursor = &joiner->cursors[statement->number];
  const Node *before = statement->previous;
  Node *slot = build_load(builder, cursor->held, NULL);
  bool is_sure = before && before->operation == IR_HOLD && before->number == statement->number;
  Builder held =
      is_sure ? *builder : build_when(builder, make_binary(kernel, IR_LE, small(kernel, 0), slot));
  signal_slot(joiner, &held, &joiner->crew->rings.items[statement->number], slot);
  build_store(builder, cursor->held, NULL, small(kernel, -1));
}

// A team goes on in the ring from where the other stopped.
static void hand_on_position(const Joiner *joiner, Builder *builder, Node *party, bool takes) {
  Kernel *kernel = joiner->kernel;
  const Cursor *cursor = &joiner->cursors[0];
  Node *index = make_convert(kernel, TYPE_I64, party);
  if (takes) {
    Node *position = build_load(builder, joiner->handed, &index);
    build_store(builder, cursor->slot, NULL, make_with(kernel, IR_SHR, position, 1));
    build_store(builder, cursor->parity, NULL, make_with(kernel, IR_AND, position, 1));
    return;
  }
  Node *position =
      make_add(kernel, make_with(kernel, IR_MUL, build_load(builder, cursor->slot, NULL), 2),
               build_load(builder, cursor->parity, NULL));
  Builder first = build_when(
      builder, make_with(kernel, IR_EQ,
                         make_with(kernel, IR_REM, joiner->thread, joiner->crew->workers), 0));
  build_store(&first, joiner->handed, &index, position);
}

static void change_turn(const Joiner *joiner, Builder *builder, bool takes) {
  Kernel *kernel = joiner->kernel;
  Node *has_turn = build_load(builder, joiner->has_turn, NULL);
  Builder changes = build_when(builder, takes ? make_not(kernel, has_turn) : has_turn);
  Node *party = make_with(kernel, IR_DIV, joiner->warp, GROUP_WARPS);
  if (takes) {
    Node *parity = build_load(&changes, joiner->turn_parity, NULL);
    build_on_signal(joiner, &changes, IR_WAIT, party, joiner->crew->first_turn, parity);
    build_store(&changes, joiner->turn_parity, NULL, make_with(kernel, IR_XOR, parity, 1));
  } else {
    party = make_with(kernel, IR_REM, make_with(kernel, IR_ADD, party, 1), count_parties(joiner));
  }
  if (joiner->crew->teams > 1) hand_on_position(joiner, &changes, party, takes);
  if (!takes)
    build_on_signal(joiner, &changes, IR_SIGNAL, party, joiner->crew->first_turn,
                    make_bool(kernel, false));
  build_store(builder, joiner->has_turn, NULL, make_bool(kernel, takes));
}

// The rings may have lost slots since their tiles were declared.
static Node *common_array(Joiner *joiner, const Node *array) {
  for (int i = 0; i < joiner->arrays.count; i++) {
    if (joiner->arrays.items[i]->buffer == array->buffer) return joiner->arrays.items[i];
  }
  Node *extent = array->operands[0];
  for (int i = 0; i < joiner->crew->rings.count; i++) {
    const Ring *ring = &joiner->crew->rings.items[i];
    for (int j = 0; j < ring->tiles.count; j++) {
      if (ring->tiles.items[j] == array->buffer)
        extent =
            make_index(joiner->kernel, (int64_t)ring->depth * slot_elements(array->buffer->panels));
    }
  }
  Node *common = build_array(&joiner->top, array->buffer, &extent);
  APPEND(joiner->kernel->arena, joiner->arrays, common);
  return common;
}

static bool join_statement(Rewriter *rewriter, Node *statement) {
  Joiner *joiner = rewriter->state;
  Builder *builder = &rewriter->builder;
  switch (statement->operation) {
    case IR_ARRAY:
      if (!statement->buffer->panels && statement->buffer != joiner->crew->signals) return false;
      rewriter_bind(rewriter, statement, common_array(joiner, statement));
      break;
    case IR_ACQUIRE:
      rewriter_bind(rewriter, statement, acquire(joiner, builder, (int)statement->number));
      break;
    case IR_HOLD:
      build_store(builder, joiner->cursors[statement->number].held, NULL,
                  build_load(builder, joiner->cursors[statement->number].latest, NULL));
      break;
    case IR_RELEASE: release(joiner, builder, statement); break;
    case IR_TURN: change_turn(joiner, builder, statement->number != 0); break;
    case IR_BARRIER:
      copy_head(rewriter, statement)->number = (uint64_t)joiner->crew->workers;
      break;
    default: return false;
  }
  return true;
}

static Node *number_in_duty(Rewriter *rewriter, Node *node) {
  const Joiner *joiner = rewriter->state;
  const Crew *crew = joiner->crew;
  if (node->operation != IR_THREAD_INDEX || (!joiner->fills && crew->teams == 1)) return NULL;
  // Any rotation of the fillers' numbers will do.
  return make_with(joiner->kernel, IR_REM, joiner->thread,
                   joiner->fills ? crew->fillers : crew->workers);
}

static void build_duty(Joiner *joiner, Builder builder, const Node *stage) {
  Kernel *kernel = joiner->kernel;
  const Crew *crew = joiner->crew;
  joiner->fills = stage->stage->fills;
  if (crew->worker_registers)
    build_operation(&builder, IR_KEEP_REGISTERS,
                    (uint64_t)(joiner->fills ? crew->filler_registers : crew->worker_registers), 0,
                    NULL);
  if (joiner->fills && !fills_by_threads(crew))
    builder =
        build_when(&builder, make_with(kernel, IR_EQ, joiner->warp,
                                       crew->teams * crew->workers / joiner->target->warp_width));
  for (int i = 0; i < crew->rings.count; i++) {
    Cursor *cursor = &joiner->cursors[i];
    cursor->slot = build_variable(&builder, "slot", small(kernel, 0));
    cursor->parity = build_variable(&builder, "parity", small(kernel, 0));
    cursor->latest = build_variable(&builder, "latest", small(kernel, 0));
    cursor->held = build_variable(&builder, "held", small(kernel, -1));
  }
  joiner->has_turn = build_variable(&builder, "has_turn", make_bool(kernel, false));
  joiner->turn_parity = build_variable(
      &builder, "parity",
      make_convert(kernel, TYPE_I32, make_with(kernel, IR_LT, joiner->warp, GROUP_WARPS)));
  Rewriter rewriter = {builder, join_statement, number_in_duty, .state = joiner};
  rewrite_statements(&rewriter, stage->regions[0]);
  // What is in flight must end before the block's shared memory does.
  if (find_operation(stage->regions[0], IR_STORE_BOX))
    build_operation(&builder, IR_AWAIT_BOXES, 0, 0, NULL);
  if (joiner->fills && joiner->has_copies) build_operation(&builder, IR_AWAIT_COPIES, 0, 0, NULL);
}

static void open_signals(const Joiner *joiner, Builder builder) {
  Kernel *kernel = joiner->kernel;
  const Crew *crew = joiner->crew;
  int width = joiner->target->warp_width;
  builder = build_when(&builder, make_with(kernel, IR_EQ, joiner->thread, 0));
  for (int i = 0; i < crew->rings.count; i++) {
    const Ring *ring = &crew->rings.items[i];
    Node *fillers = small(kernel, (fills_by_threads(crew) ? crew->fillers / width : 1) *
                                          arrivals_of_warp(joiner, true) +
                                      (ring->by_threads && joiner->has_copies ? crew->fillers : 0));
    Node *workers = small(kernel, crew->workers / width * arrivals_of_warp(joiner, false));
    if (ring->is_multicast)
      workers = make_select(kernel, joiner->crew->is_paired, make_with(kernel, IR_MUL, workers, 2),
                            workers);
    for (int slot = 0; slot < ring->depth; slot++) {
      build_on_signal(joiner, &builder, IR_OPEN_SIGNAL, small(kernel, slot), ring->first_signal,
                      fillers);
      build_on_signal(joiner, &builder, IR_OPEN_SIGNAL, small(kernel, slot),
                      ring->first_signal + ring->asked, workers);
    }
  }
  for (int party = 0; party < count_parties(joiner); party++)
    build_on_signal(joiner, &builder, IR_OPEN_SIGNAL, small(kernel, party), crew->first_turn,
                    small(kernel, GROUP_WARPS));
  if (crew->teams > 1)
    build_store(&builder, joiner->handed, (Node *[]){make_index(kernel, 0)}, small(kernel, 0));
  if (joiner->target->has_copy_engine) build_operation(&builder, IR_PUBLISH, 0, 0, NULL);
}

static const char *describe_crew(Arena *arena, const Crew *crew, int threads) {
  Text text = {.arena = arena};
  text_format(&text, "%d threads and %lld bytes of shared memory a block, %d to a processor",
              threads, (long long)panel_bytes(crew) + crew->other_bytes, crew->resident);
  text_format(&text, "\n%d fillers; %s%d workers%s", crew->fillers,
              crew->teams > 1 ? "2 teams of " : "", crew->workers,
              crew->alternates ? ", whose groups take turns" : "");
  if (crew->worker_registers)
    text_format(&text, "\nthe fillers keep %d registers each, so that a worker has %d",
                crew->filler_registers, crew->worker_registers);
  for (int i = 0; i < crew->rings.count; i++) {
    const Ring *ring = &crew->rings.items[i];
    text_format(&text, "\nring of %d slots for", ring->depth);
    for (int j = 0; j < ring->tiles.count; j++)
      text_format(&text, "%s the %s", j ? " and" : "", ring->tiles.items[j]->name);
  }
  return text_string(&text);
}

static void join(Kernel *kernel, const Target *target, Node *fillers, Node *workers) {
  Stage *stage = workers->stage;
  const Crew *crew = stage->crew;
  int threads = crew->teams * crew->workers + crew->fillers;
  Builder builder = {kernel, new_region(kernel), NULL, workers->span};
  Joiner joiner = {kernel, target, crew, .thread = make_thread_index(kernel, threads),
                   .has_copies = find_operation(fillers->regions[0], IR_COPY) != NULL};
  joiner.warp = make_leaf(kernel, IR_WARP_INDEX, TYPE_I32, 0,
                          (Range){0, threads / target->warp_width - 1, 0});
  joiner.signals = build_array(&builder, crew->signals,
                               (Node *[]){make_index(kernel, crew->first_turn + GROUP_WARPS)});
  APPEND(kernel->arena, joiner.arrays, joiner.signals);
  joiner.top = builder_before(kernel, joiner.signals);
  Buffer handed = {.name = "position", .element = TYPE_I32, .rank = 1, .space = SPACE_SHARED};
  joiner.handed = build_array(&builder, new_buffer(kernel, handed),
                              (Node *[]){make_index(kernel, crew->teams)});
  open_signals(&joiner, builder);
  build_operation(&builder, crew->paired >= 0 ? IR_CLUSTER_BARRIER : IR_BARRIER, 0, 0, NULL);
  stage->is_early = target->starts_early;
  if (stage->is_early) build_operation(&builder, IR_FOLLOW, 0, 0, NULL);
  Node *works =
      make_with(kernel, IR_LT, joiner.warp, (threads - crew->fillers) / target->warp_width);
  Node *choice = build_if(&builder, works, TYPE_VOID);
  build_duty(&joiner, builder_in(&builder, choice->regions[0]), workers);
  build_duty(&joiner, builder_in(&builder, choice->regions[1]), fillers);
  // Until then, the other block may still signal to this one.
  if (crew->paired >= 0) build_operation(&builder, IR_CLUSTER_BARRIER, 0, 0, NULL);
  replace_statements(workers->regions[0], builder.region);
  remove_statement(fillers);
  stage->threads = threads;
  stage->cluster = crew->paired >= 0 ? 2 : 0;
  stage->description = arena_format(kernel->arena, "%s\n%s", stage->description,
                                    describe_crew(kernel->arena, crew, threads));
}

bool join_duties(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    if (stages.items[i]->stage->fills)
      join(kernel, compilation->target, stages.items[i], stages.items[i + 1]);
  }
  return true;
}
