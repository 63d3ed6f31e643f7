// Runs the blocks of a cluster in turns. An exchange orders nothing but its own values, so each
// block keeps its own stretch of the clock, and the others' accesses all look unordered to it.
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { TICKS_FOR_EACH = 1 << 14 };

typedef struct Member {
  char *shared;
  struct Fibers *fibers;
  Time now, block_start, last_barrier;
  // Of the exchange at which it waits.
  int site;
  int64_t array, index;  // the first, from the start of shared memory
  uint64_t word;
} Member;

void create_members(Simulation *simulation) {
  const SimulatedStage *stage = simulation->stage;
  simulation->members = allocate(simulation, (size_t)stage->cluster * sizeof(Member));
  for (int rank = 0; rank < stage->cluster; rank++) {
    simulation->members[rank].shared = allocate(simulation, (size_t)stage->shared_bytes);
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

// Gives whether it waits at an exchange.
static bool run_member(Simulation *simulation, Member *member) {
  const SimulatedStage *stage = simulation->stage;
  bool waits = stage->synchronizes && run_fibers(simulation);
  for (int thread = 0; !stage->synchronizes && thread < stage->threads; thread++) {
    simulation->thread = thread;
    run_thread(simulation);
    if (simulation->banks && (thread + 1) % stage->warp_width == 0) count_conflicts(simulation);
  }
  if (stage->cluster > 1 && simulation->now - member->block_start >= TICKS_FOR_EACH)
    report_finding(simulation, -1, "a cluster is too long to follow");
  member->now = simulation->now;
  member->last_barrier = simulation->last_barrier;
  return waits;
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

void run_cluster(Simulation *simulation, int64_t first_block) {
  int blocks = (int)simulation->stage->cluster, waiting = 0;
  for (int rank = 0; rank < blocks; rank++) {
    Member *member = &simulation->members[rank];
    for (int ticks = rank ? TICKS_FOR_EACH : 1; ticks > 0; ticks--) tick(simulation);
    member->now = member->block_start = member->last_barrier = simulation->now;
    *PUSH(simulation, simulation->blocks) = (BlockStart){simulation->now, first_block + rank};
  }
  do {
    for (int rank = 0; waiting && rank < blocks; rank++) {
      enter(simulation, &simulation->members[rank], first_block + rank);
      deliver(simulation, &simulation->members[rank]);
    }
    waiting = 0;
    for (int rank = 0; rank < blocks; rank++) {
      enter(simulation, &simulation->members[rank], first_block + rank);
      if (simulation->now == simulation->block_start) order_at_barrier(simulation);
      waiting += run_member(simulation, &simulation->members[rank]);
    }
    if (waiting && waiting < blocks)
      report_finding(simulation, -1, "a block ended while its cluster waits for it");
  } while (waiting);
}
