// Counts bank conflicts. The n-th time that each lane of a warp runs an access is one request. It
// is served 128 bytes' worth of lanes at a time, and each such group takes as many passes as the
// most different words that it wants from one bank.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { BANK_COUNT = 32, WORD_BYTES = 4 };

typedef struct {
  int site, turn, group;  // equal in the accesses that are served together
  uintptr_t word;
} LaneAccess;

typedef struct {
  uint64_t requests, conflicts;
  int thread, turns;  // the last to run it, and how often
} Tally;

typedef struct Banks {
  Tally *tallies;  // for each site
  GROWING(LaneAccess) accesses;
} Banks;

void create_banks(Simulation *simulation) {
  simulation->banks = allocate(simulation, sizeof(Banks));
  simulation->banks->tallies =
      allocate(simulation, (size_t)simulation->stage->site_count * sizeof(Tally));
}

void note_shared_access(Simulation *simulation, int site, uintptr_t address) {
  Tally *tally = &simulation->banks->tallies[site];
  if (tally->thread != simulation->thread) tally->turns = 0;
  tally->thread = simulation->thread;
  const CodeSite *code = &simulation->stage->sites[site];
  int words = (code->count * code->element_bytes + WORD_BYTES - 1) / WORD_BYTES;
  int lane = simulation->thread % (int)simulation->stage->warp_width;
  // Being aligned, wide accesses that share one bank share all: the first word stands for the rest.
  *PUSH(simulation, simulation->banks->accesses) =
      (LaneAccess){site, tally->turns++, lane * words / BANK_COUNT, address / WORD_BYTES};
}

static int compare_groups(const LaneAccess *left, const LaneAccess *right) {
  if (left->site != right->site) return left->site - right->site;
  return left->turn != right->turn ? left->turn - right->turn : left->group - right->group;
}

static int compare_accesses(const void *first, const void *second) {
  const LaneAccess *left = first, *right = second;
  int order = compare_groups(left, right);
  return order ? order : (left->word > right->word) - (left->word < right->word);
}

void count_conflicts(Simulation *simulation) {
  Banks *banks = simulation->banks;
  const LaneAccess *accesses = banks->accesses.items;
  size_t count = banks->accesses.count;
  if (count) qsort(banks->accesses.items, count, sizeof(LaneAccess), compare_accesses);
  for (size_t first = 0, end = 0; first < count; first = end) {
    int wanted[BANK_COUNT] = {0}, passes = 1;
    for (; end < count && !compare_groups(&accesses[first], &accesses[end]); end++) {
      if (end > first && accesses[end].word == accesses[end - 1].word) continue;  // a broadcast
      if (++wanted[accesses[end].word % BANK_COUNT] > passes) passes++;
    }
    Tally *tally = &banks->tallies[accesses[first].site];
    tally->requests += !first || accesses[first - 1].site != accesses[first].site ||
                       accesses[first - 1].turn != accesses[first].turn;
    tally->conflicts += (uint64_t)passes - 1;
    tally->turns = 0;
  }
  banks->accesses.count = 0;
}

void print_conflicts(const Simulation *simulation) {
  const SimulatedStage *stage = simulation->stage;
  Tally *tallies = simulation->banks->tallies;
  for (int64_t site = 0; site < stage->site_count; site++) {
    Tally line = tallies[site];
    if (!line.requests) continue;
    for (int64_t other = site + 1; other < stage->site_count; other++) {
      if (strcmp(stage->sites[other].place, stage->sites[site].place) != 0) continue;
      line.requests += tallies[other].requests;
      line.conflicts += tallies[other].conflicts;
      tallies[other] = (Tally){0};
    }
    fprintf(stderr,
            "%s: simulator: %" PRIu64 " bank conflicts in %" PRIu64 " requests to shared memory\n",
            stage->sites[site].place, line.conflicts, line.requests);
  }
}
