// Leaves each asynchronous product in flight until the next is issued or its results are needed,
// and releases its slots only then.
//   before:  for t { acquire; multiply s; hold }  load s
//   after:   for t { acquire; multiply s; await 1; release; hold }  await 0; release; load s
// Groups of workers then take turns at the matrix units, so that one's other work is hidden behind
// another's products: from tile to tile if they are teams, and otherwise from wait to wait.
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/passes/passes.h"

// What may be so at some point.
typedef struct {
  uint64_t totals;  // a bit for each buffer that a product in flight accumulates in
  unsigned held;    // and for each ring
  unsigned spent;   // those of the held that no product in flight reads
  unsigned taken;   // rings that have moved on since the last drain
} Flight;

typedef struct {
  Kernel *kernel;
  Crew *crew;
  LIST(const Buffer *) totals;
  bool inserts;  // or only looks
  int depth;     // of loops
  bool streams;  // products may run through a ring with no drain, so a turn would never end
  bool drains_in_loop;
} Placer;

static bool is_asynchronous(Node *statement, void *unused) {
  (void)unused;
  return statement->operation == IR_MULTIPLY && statement->product->method == BY_GROUP;
}

static uint64_t bit_of(Placer *placer, const Node *array) {
  int number = 0;
  while (number < placer->totals.count && placer->totals.items[number] != array->buffer) number++;
  if (number == placer->totals.count) APPEND(placer->kernel->arena, placer->totals, array->buffer);
  return (uint64_t)1 << number % 64;
}

static void insert(const Placer *placer, Builder *builder, Operation operation, int number) {
  if (placer->inserts) build_operation(builder, operation, (uint64_t)number, 0, NULL);
}

static void release(const Placer *placer, Builder *builder, Flight *flight, unsigned rings) {
  for (int ring = 0; ring < placer->crew->rings.count; ring++) {
    if (rings >> ring & 1) insert(placer, builder, IR_RELEASE, ring);
  }
  flight->held &= ~rings;
  flight->spent &= ~rings;
}

static void pass_turn(const Placer *placer, Builder builder) {
  if (!placer->crew->alternates && placer->crew->teams == 1) return;
  Node *last = last_built(&builder);
  while (last && !find_within(last, is_asynchronous, NULL)) last = last->previous;
  if (last && is_asynchronous(last, NULL)) builder = builder_after(placer->kernel, last);
  insert(placer, &builder, IR_TURN, 0);
}

static void drain(Placer *placer, Builder builder, Flight *flight) {
  if (flight->totals) {
    placer->drains_in_loop |= placer->depth > 0;
    pass_turn(placer, builder);
    release(placer, &builder, flight, flight->spent);
    insert(placer, &builder, IR_AWAIT, 0);
  }
  flight->totals = flight->taken = 0;
  release(placer, &builder, flight, flight->held);
}

typedef struct {
  Placer *placer;
  const Flight *flight;
} Need;

static bool needs_results(Node *statement, void *state) {
  const Need *need = state;
  if (statement->operation == IR_BARRIER || statement->operation == IR_ARRIVE) return true;
  if (statement->operation == IR_ACQUIRE) {
    const Ring *ring = &need->placer->crew->rings.items[statement->number];
    return need->flight->held >> statement->number & 1 && (ring->depth == 1 || ring->is_hoisted);
  }
  return is_access(statement) && statement->operands[0]->buffer->is_awaited &&
         need->flight->totals & bit_of(need->placer, statement->operands[0]);
}

static void issue(Placer *placer, Node *multiply, Flight *flight) {
  Builder before = builder_before(placer->kernel, multiply);
  Builder after = builder_after(placer->kernel, multiply);
  uint64_t own = bit_of(placer, multiply->operands[0]);
  placer->streams |= (flight->totals & own) != 0;
  if (placer->crew->alternates) insert(placer, &before, IR_TURN, 1);
  if (flight->totals) insert(placer, &after, IR_AWAIT, 1);
  // An assembler moves a wait up to the branch before it, ahead of the work that a product was put
  // off to run beside. So the branch of a release goes between them.
  if (multiply->number) flight->spent = flight->held;
  if (!multiply->number) release(placer, &after, flight, flight->held);
  flight->totals = own;
}

static void hold(Placer *placer, Node *statement, Flight *flight) {
  Builder after = builder_after(placer->kernel, statement);
  unsigned ring = 1U << statement->number;
  // Only one slot is remembered, and no product may have followed the last to release it.
  if (flight->held & ring) drain(placer, builder_before(placer->kernel, statement), flight);
  placer->streams |= (flight->taken & ring) != 0;
  if (flight->totals) flight->taken |= ring;
  flight->held |= ring;
  flight->spent &= ~ring;
  if (!flight->totals) release(placer, &after, flight, flight->held);
}

static Flight either(Flight first, Flight second) {
  return (Flight){
      first.totals | second.totals, first.held | second.held,
      (first.spent | ~first.held) & (second.spent | ~second.held) & (first.held | second.held),
      first.taken | second.taken};
}

static Flight place_in(Placer *placer, const Region *region, Flight flight);

static Flight place_in_loop(Placer *placer, const Node *loop, Flight entry) {
  bool inserts = placer->inserts;
  placer->inserts = false;
  placer->depth++;
  for (Flight earlier = {.held = ~0U}; earlier.totals != entry.totals ||
                                       earlier.held != entry.held || earlier.spent != entry.spent ||
                                       earlier.taken != entry.taken;) {
    earlier = entry;
    entry = either(entry, place_in(placer, loop->regions[0], entry));
  }
  placer->inserts = inserts;
  if (inserts) place_in(placer, loop->regions[0], entry);
  placer->depth--;
  return entry;
}

static bool concerns_rings(Node *statement, void *unused) {
  return statement->operation == IR_HOLD || is_asynchronous(statement, unused);
}

static Flight place_in(Placer *placer, const Region *region, Flight flight) {
  EACH_STATEMENT (statement, region) {
    if (is_asynchronous(statement, NULL)) {
      issue(placer, statement, &flight);
    } else if (statement->operation == IR_HOLD) {
      hold(placer, statement, &flight);
    } else if (!find_within(statement, concerns_rings, NULL)) {
      if (flight.totals && find_within(statement, needs_results, &(Need){placer, &flight}))
        drain(placer, builder_before(placer->kernel, statement), &flight);
    } else if (statement->operation == IR_FOR) {
      flight = place_in_loop(placer, statement, flight);
    } else {
      Flight taken = place_in(placer, statement->regions[0], flight);
      flight = either(taken, place_in(placer, statement->regions[1], flight));
    }
  }
  return flight;
}

static bool is_shared_by_team(Node *statement, void *unused) {
  (void)unused;
  return statement->operation == IR_BARRIER || statement->operation == IR_ARRIVE ||
         (statement->operation == IR_ARRAY && statement->buffer->space == SPACE_SHARED &&
          !statement->buffer->panels);
}

static void place_in_stage(Kernel *kernel, const Target *target, const Node *stage) {
  Crew *crew = stage->stage->crew;
  Region *body = grid_body(stage);
  Placer placer = {kernel, crew, .inserts = false};
  place_in(&placer, body, (Flight){0});
  bool cooperates = find_statement(body, is_shared_by_team, NULL) != NULL;
  if (cooperates || placer.drains_in_loop) crew->teams = 1;
  crew->alternates = placer.drains_in_loop && !placer.streams && !cooperates &&
                     crew->workers > GROUP_WARPS * target->warp_width;
  placer.inserts = true;
  Builder start = builder_before(kernel, body->first), end = {kernel, body, NULL, stage->span};
  Flight left = place_in(&placer, body, (Flight){0});
  if (crew->teams > 1) insert(&placer, &start, IR_TURN, 1);
  drain(&placer, end, &left);
  if (crew->teams > 1) insert(&placer, &end, IR_TURN, 0);
  if (cooperates) insert(&placer, &end, IR_BARRIER, 0);  // the next tile uses the same arrays
}

bool place_waits(Compilation *compilation, Kernel *kernel) {
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    const Stage *stage = stages.items[i]->stage;
    if (stage->crew && !stage->fills) place_in_stage(kernel, compilation->target, stages.items[i]);
  }
  return true;
}
