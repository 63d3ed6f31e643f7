// Runs the blocks of a cluster in turns. An exchange orders nothing but its own values, so each
// block keeps its own stretch of the clock, and the others' accesses all look unordered to it.
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { TICKS_FOR_EACH = 1 << 14, TICKS_FOR_A_CREW = 1 << 25, SHARED_ALIGNMENT = 1024 };

typedef struct Member {
  char *shared;
  struct Fibers *fibers;
  Time now, block_start, last_barrier;
  Stop stop;
  // Of the exchange at which it waits.
  int site;
  int64_t array, index;  // the first, from the start of shared memory
  uint64_t word;
} Member;

void create_members(Simulation *simulation) {
  const SimulatedStage *stage = simulation->stage;
  simulation->members = allocate(simulation, (size_t)stage->cluster * sizeof(Member));
  for (int rank = 0; rank < stage->cluster; rank++) {
    char *memory = allocate(simulation, (size_t)stage->shared_bytes + SHARED_ALIGNMENT);
    simulation->members[rank].shared = memory + (-(uintptr_t)memory & (SHARED_ALIGNMENT - 1));
    if (stage->synchronizes) create_fibers(simulation);
    simulation->members[rank].fibers = simulation->fibers;
  }
}

void free_members(Simulation *simulation) {
  for (int rank = 0; simulation->members && rank < simulation->stage->cluster; rank++) {
    simulation->fibers = simulation->members[rank].fibers;
    free_fibers(simulation);
  }
}

char *member_shared(const Simulation *simulation, int rank) {
  return simulation->members[rank].shared;
}

Time member_start(const Simulation *simulation, int rank) {
  return simulation->members[rank].block_start;
}

static Time ticks_for_each(const SimulatedStage *stage) {
  return stage->has_crew ? TICKS_FOR_A_CREW : TICKS_FOR_EACH;
}

void tile_simulate_exchange(Simulation *simulation, int32_t site, const char *array, int64_t index,
                            uint64_t word) {
  int64_t blocks = simulation->stage->cluster;
  Member *member = &simulation->members[simulation->block % blocks];
  if (index != simulation->block % blocks)
    report_finding(simulation, site, "an exchange writes another block's element");
  if (simulation->thread && word != member->word)
    report_finding(simulation, site, "the threads of a block offer different values");
  member->site = site;
  member->array = array - member->shared;
  member->index = index;
  member->word = word;
  wait_at(simulation, site);
}

static void enter(Simulation *simulation, const Member *member, int64_t block) {
  simulation->block = block;
  simulation->shared = member->shared;
  simulation->fibers = member->fibers;
  simulation->now = member->now;
  simulation->block_start = member->block_start;
  simulation->last_barrier = member->last_barrier;
}

static void run_member(Simulation *simulation, Member *member) {
  const SimulatedStage *stage = simulation->stage;
  member->stop = stage->synchronizes ? run_fibers(simulation) : HAS_ENDED;
  for (int thread = 0; !stage->synchronizes && thread < stage->threads; thread++) {
    simulation->thread = thread;
    run_thread(simulation);
    if (simulation->traffic &&
        ((thread + 1) % stage->warp_width == 0 || thread + 1 == stage->threads))
      count_traffic(simulation);
  }
  if (stage->cluster > 1 && simulation->now - member->block_start >= ticks_for_each(stage))
    report_finding(simulation, -1, "a cluster is too long to follow");
  member->now = simulation->now;
  member->last_barrier = simulation->last_barrier;
}

static void deliver(Simulation *simulation, const Member *member) {
  int bytes = simulation->stage->sites[member->site].element_bytes;

  for (int rank = 0; rank < simulation->stage->cluster; rank++) {
    const Member *sender = &simulation->members[rank];
    if (sender->array != member->array)
      report_finding(simulation, member->site,
                     "the blocks of a cluster wait at different exchanges");
    char *element = member->shared + member->array + sender->index * bytes;
    memcpy(element, &sender->word, (size_t)bytes);
    note_delivery(simulation, member->site, element);
  }
}

// Runs the blocks until each has ended or meets the others. Gives how many do the second.
static int run_until_they_meet(Simulation *simulation, int64_t first_block) {
  int blocks = (int)simulation->stage->cluster;
  for (int rank = 0; rank < blocks; rank++) simulation->members[rank].stop = AWAITS_SIGNAL;
  for (;;) {
    uint64_t progress = simulation->progress;
    int meeting = 0, waiting = -1;
    for (int rank = 0; rank < blocks; rank++) {
      Member *member = &simulation->members[rank];
      enter(simulation, member, first_block + rank);
      if (simulation->now == simulation->block_start) order_at_barrier(simulation);
      if (member->stop == AWAITS_SIGNAL) run_member(simulation, member);
      meeting += member->stop == MEETS_OTHERS;
      if (member->stop == AWAITS_SIGNAL) waiting = rank;
    }
    if (waiting < 0) return meeting;
    if (progress != simulation->progress) continue;
    enter(simulation, &simulation->members[waiting], first_block + waiting);
    report_deadlock(simulation);
  }
}

void run_cluster(Simulation *simulation, int64_t first_block) {
  const SimulatedStage *stage = simulation->stage;
  int blocks = (int)stage->cluster;
  for (int rank = 0; rank < blocks; rank++) {
    Member *member = &simulation->members[rank];
    if (rank) simulation->now += ticks_for_each(stage);
    if (rank && simulation->now < ticks_for_each(stage))
      simulation->now = UINT32_MAX;  // it wrapped
    tick(simulation);
    member->now = member->block_start = member->last_barrier = simulation->now;
    *PUSH(simulation, simulation->blocks) = (BlockStart){simulation->now, first_block + rank};
  }
  if (stage->has_crew) start_signals(simulation);
  for (int meeting; (meeting = run_until_they_meet(simulation, first_block));) {
    if (meeting < blocks)
      report_finding(simulation, -1, "a block ended while its cluster waits for it");
    for (int rank = 0; !stage->has_crew && rank < blocks; rank++) {
      enter(simulation, &simulation->members[rank], first_block + rank);
      deliver(simulation, &simulation->members[rank]);
    }
  }
  if (stage->has_crew) finish_signals(simulation);
}
