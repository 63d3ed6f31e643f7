// A stack for each thread of a block, and the barriers and shuffles that switch between them.
// ucontext starts a fiber; __builtin_longjmp resumes it, with no system call.
#include <sys/mman.h>
#include <ucontext.h>

#include "compiler/llvm/simulator/simulation.h"

enum {
  ENDED = -1,
  STACK_MARGIN = 512 << 10,  // for spills, and for printing a finding
  STACK_STAGGER = 64 * 67,   // keeps the stacks' tops out of each other's cache sets
};

typedef struct {
  Resumption resumption;
  int waits_at;  // a site, or ENDED
  uint32_t offered, received;
  int lane_mask;
  int64_t *words;   // that it brings to a meeting
  bool is_at_rest;  // in a warp's first fiber: the warp has ended, or waits for the others
} Fiber;

typedef struct Fibers {
  Resumption scheduler;
  char *stacks;
  size_t stack_bytes;
  Fiber threads[MAX_THREADS];
} Fibers;

static void jump(Resumption resumption) { __builtin_longjmp(resumption, 1); }

// Hidden from the optimiser, which would otherwise conclude that a switch reads and changes
// nothing.
static void (*const volatile resume)(Resumption resumption) = jump;

__attribute__((noinline)) static void switch_to(Resumption next, Resumption saved) {
  if (!__builtin_setjmp(saved)) resume(next);
}

static Fiber *running_fiber(Simulation *simulation) {
  return &simulation->fibers->threads[simulation->thread];
}

void wait_at(Simulation *simulation, int site) {
  Fiber *fiber = running_fiber(simulation);
  fiber->waits_at = site;
  switch_to(simulation->fibers->scheduler, fiber->resumption);
}

void tile_simulate_barrier(Simulation *simulation, int32_t site) { wait_at(simulation, site); }

uint32_t tile_simulate_shuffle(Simulation *simulation, int32_t site, uint32_t word,
                               int32_t lane_mask) {
  Fiber *fiber = running_fiber(simulation);
  fiber->offered = word;
  fiber->lane_mask = lane_mask;
  wait_at(simulation, site);
  return fiber->received;
}

bool meet_warp(Simulation *simulation, int site, int64_t *words, int64_t **lanes) {
  Fiber *fiber = running_fiber(simulation);
  fiber->words = words;
  wait_at(simulation, site);
  if (simulation->thread % simulation->stage->warp_width) return false;
  for (int lane = 0; lane < simulation->stage->warp_width; lane++) lanes[lane] = fiber[lane].words;
  return true;
}

// makecontext passes only `int`s.
static void fiber_main(unsigned high, unsigned low) {
  Simulation *simulation = (Simulation *)((uintptr_t)high << 32 | low);
  for (;;) {
    wait_at(simulation, ENDED);
    run_thread(simulation);
  }
}

__attribute__((noinline)) static void start_fiber(Simulation *simulation, ucontext_t *context) {
  if (!__builtin_setjmp(simulation->fibers->scheduler)) setcontext(context);
}

void create_fibers(Simulation *simulation) {
  Fibers *fibers = simulation->fibers = allocate(simulation, sizeof(Fibers));
  size_t threads = (size_t)simulation->stage->threads;
  fibers->stack_bytes =
      ((size_t)simulation->stage->private_bytes & ~(size_t)63) + STACK_MARGIN + STACK_STAGGER;
  void *stacks = mmap(NULL, threads * fibers->stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stacks == MAP_FAILED) report_finding(simulation, -1, "out of memory");
  fibers->stacks = stacks;
  madvise(stacks, threads * fibers->stack_bytes, MADV_NOHUGEPAGE);  // little of each is touched
  ucontext_t context;
  getcontext(&context);
  uintptr_t address = (uintptr_t)simulation;
  for (size_t thread = 0; thread < threads; thread++) {
    context.uc_stack = (stack_t){.ss_sp = fibers->stacks + thread * fibers->stack_bytes,
                                 .ss_size = fibers->stack_bytes};
    context.uc_link = NULL;
    makecontext(&context, (void (*)(void))fiber_main, 2, (unsigned)(address >> 32),
                (unsigned)address);
    simulation->thread = (int)thread;
    start_fiber(simulation, &context);
  }
}

void free_fibers(Simulation *simulation) {
  const Fibers *fibers = simulation->fibers;
  if (fibers && fibers->stacks)
    munmap(fibers->stacks, (size_t)simulation->stage->threads * fibers->stack_bytes);
}

static bool is_shuffle(const Simulation *simulation, int site) {
  return site != ENDED && simulation->stage->sites[site].action == DOES_SHUFFLE;
}

static CrewOperation operation_at(const Simulation *simulation, int site) {
  return site == ENDED ? NOT_OF_A_CREW : (CrewOperation)simulation->stage->sites[site].crew;
}

// Gives the site at which threads `first` up to `end` all wait.
static int common_site(Simulation *simulation, int first, int end) {
  const Fiber *threads = simulation->fibers->threads;
  for (int thread = first + 1; thread < end; thread++) {
    if (threads[thread].waits_at == threads[first].waits_at) continue;
    bool blames_first =
        threads[thread].waits_at == ENDED || is_shuffle(simulation, threads[first].waits_at);
    simulation->thread = blames_first ? first : thread;
    int other = blames_first ? thread : first;
    int site = threads[simulation->thread].waits_at, elsewhere = threads[other].waits_at;
    report_finding(simulation, site, "divergent %s: thread %d %s%s",
                   is_shuffle(simulation, site) ? "shuffle" : "barrier", other,
                   elsewhere == ENDED ? "ended without reaching it" : "waits at ",
                   elsewhere == ENDED ? "" : simulation->stage->sites[elsewhere].place);
  }
  return threads[first].waits_at;
}

// Until it ends, or reaches a barrier or a signal that it must wait for.
static void run_warp(Simulation *simulation, int first, int end) {
  Fibers *fibers = simulation->fibers;
  for (;;) {
    for (int thread = first; thread < end; thread++) {
      simulation->thread = thread;
      switch_to(fibers->threads[thread].resumption, fibers->scheduler);
    }
    if (simulation->traffic) count_traffic(simulation);
    int site = common_site(simulation, first, end);
    if (operation_at(simulation, site) >= ARRIVES) continue;
    fibers->threads[first].is_at_rest = operation_at(simulation, site) != WAITS;
    if (!is_shuffle(simulation, site)) return;
    for (int thread = first; thread < end; thread++) {
      int source = first + ((thread - first) ^ fibers->threads[thread].lane_mask);
      if (source >= end)
        report_finding(simulation, site, "a shuffle reads a lane that is not there");
      fibers->threads[thread].received = fibers->threads[source].offered;
    }
  }
}

// The first thread before `end` whose warp waits for a signal, or -1.
static int find_waiting(const Simulation *simulation, int end) {
  for (int first = 0; first < end; first += (int)simulation->stage->warp_width) {
    if (!simulation->fibers->threads[first].is_at_rest) return first;
  }
  return -1;
}

void report_deadlock(Simulation *simulation) {
  simulation->thread = find_waiting(simulation, (int)simulation->stage->threads);
  report_finding(simulation, running_fiber(simulation)->waits_at,
                 "deadlock: nothing will end the phase that this waits for");
}

Stop run_fibers(Simulation *simulation) {
  int threads = (int)simulation->stage->threads, width = (int)simulation->stage->warp_width;
  Fiber *fibers = simulation->fibers->threads;
  for (;;) {
    uint64_t progress = simulation->progress;
    for (int first = 0; first < threads; first += width) {
      if (!fibers[first].is_at_rest)
        run_warp(simulation, first, first + width < threads ? first + width : threads);
    }
    int site = fibers[0].waits_at, end = threads;
    if (site != ENDED && simulation->stage->sites[site].action == DOES_BARRIER &&
        simulation->stage->sites[site].count)
      end = simulation->stage->sites[site].count;
    if (find_waiting(simulation, end) >= 0) {
      if (progress == simulation->progress) return AWAITS_SIGNAL;
      continue;
    }
    common_site(simulation, 0, end);
    for (int first = 0; first < end; first += width) fibers[first].is_at_rest = false;
    if (site == ENDED) return HAS_ENDED;
    if (simulation->stage->sites[site].action == DOES_EXCHANGE) return MEETS_OTHERS;
    order_warps(simulation, 0, end);
    simulation->last_barrier = tick(simulation);
    order_at_barrier(simulation);
    if (operation_at(simulation, site) == MEETS_CLUSTER) return MEETS_OTHERS;
  }
}
