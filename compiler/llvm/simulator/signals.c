// Signals, and what they order. Each warp has a clock that tells, for every warp of its pair of
// blocks and for their copy engines, the time before which their accesses precede its own. An
// arrival passes the clock on, and a wait takes it in.
//
// Copies land as late as they can: when a warp waits for the phase that tracks them.
#include <inttypes.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { WARPS = 32, PARTIES = 2 * WARPS };

typedef struct {
  Time before[PARTIES];
} Clock;

typedef struct {
  const char *address;
  int64_t count, pending, phase;
  int64_t awaited_bytes;  // expected, less those of the copies that have started
  Clock gathered, released;
  Landings landings;
} Signal;

typedef struct Signals {
  Clock clocks[PARTIES];
  GROWING(Signal) all;
} Signals;

static int party_of(const Simulation *simulation, int rank, int thread) {
  return rank * WARPS + thread / (int)simulation->stage->warp_width;
}

static void merge(Clock *into, const Clock *from) {
  for (int party = 0; party < PARTIES; party++) {
    if (from->before[party] > into->before[party]) into->before[party] = from->before[party];
  }
}

static Clock *clock_of(Simulation *simulation, int thread) {
  return &simulation->signals->clocks[party_of(simulation, rank_of(simulation), thread)];
}

void start_signals(Simulation *simulation) {
  if (!simulation->signals) simulation->signals = allocate(simulation, sizeof(Signals));
  memset(simulation->signals->clocks, 0, sizeof simulation->signals->clocks);
  simulation->signals->all.count = 0;
}

void finish_signals(Simulation *simulation) {
  for (size_t i = 0; i < simulation->signals->all.count; i++) {
    const Landings *landings = &simulation->signals->all.items[i].landings;
    if (landings->count)
      report_finding(simulation, landings->items[0].site,
                     "a block ends while this copy is in flight");
  }
}

bool is_signalled(Simulation *simulation, Time time, int thread) {
  if (!simulation->signals || time < member_start(simulation, 0)) return false;
  int rank = simulation->stage->cluster > 1 && time >= member_start(simulation, 1);
  return time <
         clock_of(simulation, simulation->thread)->before[party_of(simulation, rank, thread)];
}

void order_warps(Simulation *simulation, int first, int end) {
  if (!simulation->signals) return;
  Clock common = {0};
  int width = (int)simulation->stage->warp_width;
  Time now = tick(simulation);
  for (int thread = first; thread < end; thread += width) {
    merge(&common, clock_of(simulation, thread));
    common.before[party_of(simulation, rank_of(simulation), thread)] = now;
  }
  for (int thread = first; thread < end; thread += width) *clock_of(simulation, thread) = common;
}

static const char *address_of(Simulation *simulation, int site, const Location *signal) {
  if (signal->index < 0 || signal->index >= signal->extent)
    report_finding(simulation, site, "there is no signal %" PRId64, signal->index);
  return signal->array + signal->index * (int64_t)sizeof(uint64_t);
}

static Signal *find_signal(Simulation *simulation, int site, const Location *signal, int rank) {
  const char *address =
      member_shared(simulation, rank) + (address_of(simulation, site, signal) - simulation->shared);
  for (size_t i = 0; i < simulation->signals->all.count; i++) {
    if (simulation->signals->all.items[i].address == address)
      return &simulation->signals->all.items[i];
  }
  report_finding(simulation, site, "signal %" PRId64 " is not open", signal->index);
}

void open_signal(Simulation *simulation, int site, const OnSignal *call) {
  *PUSH(simulation, simulation->signals->all) =
      (Signal){address_of(simulation, site, &call->signal), call->number, call->number, .phase = 0};
}

static void end_phase(Simulation *simulation, Signal *signal) {
  for (size_t i = 0; i < signal->landings.count; i++) land(simulation, &signal->landings.items[i]);
  if (signal->landings.count)
    signal->gathered.before[party_of(simulation, rank_of(simulation), COPY_ENGINE)] =
        tick(simulation);
  signal->landings.count = 0;
  signal->released = signal->gathered;
  signal->pending = signal->count;
  signal->phase++;
}

static void arrive_at(Simulation *simulation, int site, Signal *signal) {
  if (!signal->pending) report_finding(simulation, site, "a signal has an arrival too many");
  merge(&signal->gathered, clock_of(simulation, simulation->thread));
  if (!--signal->pending && !signal->awaited_bytes && !signal->landings.count)
    end_phase(simulation, signal);
}

void arrive(Simulation *simulation, int site, const OnSignal *call) {
  int rank = rank_of(simulation);
  order_warps(simulation, simulation->thread, simulation->thread + 1);
  arrive_at(simulation, site, find_signal(simulation, site, &call->signal, rank));
  if (call->number)
    arrive_at(simulation, site, find_signal(simulation, site, &call->signal, !rank));
  simulation->progress++;
}

void arrive_alone(Simulation *simulation, int site, const Location *signal) {
  arrive_at(simulation, site, find_signal(simulation, site, signal, rank_of(simulation)));
}

void wait_for_phase(Simulation *simulation, int site, const OnSignal *call) {
  for (;; wait_at(simulation, site)) {
    Signal *signal = find_signal(simulation, site, &call->signal, rank_of(simulation));
    if (!signal->pending && !signal->awaited_bytes) end_phase(simulation, signal);
    if ((signal->phase & 1) == call->number) continue;
    if (simulation->thread % simulation->stage->warp_width == 0)
      merge(clock_of(simulation, simulation->thread), &signal->released);
    simulation->progress++;
    return;
  }
}

void expect_bytes(Simulation *simulation, int site, const OnSignal *call) {
  find_signal(simulation, site, &call->signal, rank_of(simulation))->awaited_bytes += call->number;
}

void track(Simulation *simulation, int site, const Location *at, int rank, Landing landing,
           bool counts) {
  Signal *signal = find_signal(simulation, site, at, rank);
  *PUSH(simulation, signal->landings) = landing;
  if (counts) signal->awaited_bytes -= landing.bytes;
  simulation->progress++;
}
