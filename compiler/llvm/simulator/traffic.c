// Counts what warps ask of memory. The lanes that run an access in the same trip of every loop
// around it make one request.
//   - Global memory serves a request in sectors: as many as its lanes touch.
//   - Shared memory serves it 128 bytes' worth of lanes at a time, and each such group takes as
//     many passes as the most different words that it wants from one bank.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { BANK_COUNT = 32, WORD_BYTES = 4, SECTOR_BYTES = 32 };

TrafficObserver *tilec_traffic_observer;

typedef struct {
  int site, group;  // the second, of lanes that shared memory serves together
  uint64_t trip;
  uintptr_t address;
} LaneAccess;

typedef struct Traffic {
  uint64_t (*tallies)[TALLY_COUNT];  // for each site
  GROWING(LaneAccess) accesses;
  bool prints;
} Traffic;

void create_traffic(Simulation *simulation) {
  const char *log = getenv("TILERT_LOG");
  bool prints = log && strstr(log, "banks");
  if (!prints && !tilec_traffic_observer) return;
  Traffic *traffic = simulation->traffic = allocate(simulation, sizeof(Traffic));
  traffic->prints = prints;
  traffic->tallies =
      allocate(simulation, (size_t)simulation->stage->site_count * sizeof *traffic->tallies);
}

static bool is_box(const CodeSite *code) {
  return code->crew == LOADS_BOX || code->crew == STORES_BOX;
}

static bool is_banked(const CodeSite *code) {
  return (code->memory == IN_SHARED || code->memory == IN_PANELS) && !is_box(code);
}

void note_traffic(Simulation *simulation, int site, uint64_t trip, uintptr_t address) {
  const CodeSite *code = &simulation->stage->sites[site];
  int words = (code->count * code->element_bytes + WORD_BYTES - 1) / WORD_BYTES;
  int lane = simulation->thread % (int)simulation->stage->warp_width;
  *PUSH(simulation, simulation->traffic->accesses) =
      (LaneAccess){site, is_banked(code) ? lane * words / BANK_COUNT : 0, trip, address};
}

#define ORDER_OF(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_requests(const LaneAccess *left, const LaneAccess *right) {
  return left->site != right->site ? left->site - right->site : ORDER_OF(left->trip, right->trip);
}

static int compare_accesses(const void *first, const void *second) {
  const LaneAccess *left = first, *right = second;
  int order = compare_requests(left, right);
  if (!order) order = left->group - right->group;
  return order ? order : ORDER_OF(left->address, right->address);
}

// Being aligned, wide accesses that share one bank share all: the first word stands for the rest.
static uint64_t conflicts_of(const LaneAccess *lanes, size_t count) {
  uint64_t conflicts = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    int wanted[BANK_COUNT] = {0}, passes = 1;
    for (; end < count && lanes[end].group == lanes[first].group; end++) {
      uintptr_t word = lanes[end].address / WORD_BYTES;
      if (end > first && word == lanes[end - 1].address / WORD_BYTES) continue;  // a broadcast
      if (++wanted[word % BANK_COUNT] > passes) passes++;
    }
    conflicts += (uint64_t)passes - 1;
  }
  return conflicts;
}

// An access is aligned and at most a sector long, so it lies in one. Lanes that want the same bytes
// each count them, as in the hardware's counters, until the sectors are full.
static void tally_request(const CodeSite *code, const LaneAccess *lanes, size_t count,
                          uint64_t *tally) {
  tally[TALLY_REQUESTS]++;
  if (is_banked(code)) {
    tally[TALLY_CONFLICTS] += conflicts_of(lanes, count);
    return;
  }
  uint64_t bytes = (uint64_t)code->element_bytes * (is_box(code) ? 1 : (uint64_t)code->count);
  uint64_t sectors = 0;
  for (size_t i = 0; i < count; i++)
    sectors += !i || lanes[i].address / SECTOR_BYTES != lanes[i - 1].address / SECTOR_BYTES;
  tally[TALLY_SECTORS] += sectors;
  tally[TALLY_BYTES] +=
      bytes * count < sectors * SECTOR_BYTES ? bytes * count : sectors * SECTOR_BYTES;
}

void count_traffic(Simulation *simulation) {
  Traffic *traffic = simulation->traffic;
  const LaneAccess *accesses = traffic->accesses.items;
  size_t count = traffic->accesses.count;
  if (count) qsort(traffic->accesses.items, count, sizeof(LaneAccess), compare_accesses);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && !compare_requests(&accesses[first], &accesses[end])) end++;
    int site = accesses[first].site;
    tally_request(&simulation->stage->sites[site], accesses + first, end - first,
                  traffic->tallies[site]);
  }
  traffic->accesses.count = 0;
}

static void print_conflicts(const SimulatedStage *stage, uint64_t (*tallies)[TALLY_COUNT]) {
  for (int64_t site = 0; site < stage->site_count; site++) {
    if (!tallies[site][TALLY_REQUESTS] || !is_banked(&stage->sites[site])) continue;
    uint64_t requests = 0, conflicts = 0;
    for (int64_t other = site; other < stage->site_count; other++) {
      const CodeSite *code = &stage->sites[other];
      if (!is_banked(code) || strcmp(code->place, stage->sites[site].place) != 0) continue;
      requests += tallies[other][TALLY_REQUESTS];
      conflicts += tallies[other][TALLY_CONFLICTS];
      tallies[other][TALLY_REQUESTS] = 0;
    }
    fprintf(stderr,
            "%s: simulator: %" PRIu64 " bank conflicts in %" PRIu64 " requests to shared memory\n",
            stage->sites[site].place, conflicts, requests);
  }
}

void report_traffic(const Simulation *simulation) {
  static const char *const actions[] = {
      [DOES_READ] = "read", [DOES_WRITE] = "write", [DOES_ATOMIC] = "atomic"};
  const SimulatedStage *stage = simulation->stage;
  const Traffic *traffic = simulation->traffic;
  for (int64_t site = 0; tilec_traffic_observer && site < stage->site_count; site++) {
    const CodeSite *code = &stage->sites[site];
    if (!traffic->tallies[site][TALLY_REQUESTS]) continue;
    // A box's site has what it does to shared memory.
    int action = !is_box(code) ? code->action : code->crew == LOADS_BOX ? DOES_READ : DOES_WRITE;
    tilec_traffic_observer(code->place, code->buffer, is_banked(code) ? "shared" : "global",
                           actions[action], traffic->tallies[site]);
  }
  if (traffic->prints) print_conflicts(stage, traffic->tallies);
}
