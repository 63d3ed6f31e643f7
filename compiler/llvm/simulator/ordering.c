// What orders one thread's accesses before another's, besides a barrier: a chain of
//
//   access, fence, atomic on x   (a release)       atomic on x, fence, access   (an acquisition)
//
// in which neighbours in one block are in one thread, or have a barrier between them. A release
// passes on the earlier releases at its location, and what its own block has acquired.

#include "compiler/llvm/simulator/simulation.h"

typedef struct {
  Time time, block_start;
  const Time *horizons;  // for each thread of its block: what it did before this is released
  uint32_t previous;     // at the same location
  uint32_t first_acquisition, end_acquisition;  // of its block so far
  uint32_t visit;
} Release;

typedef struct {
  Time time;
  int thread;
  uint32_t release;
} Acquisition;

typedef struct {
  Time time, barrier_before;
} Fence;

typedef struct Ordering {
  Fence fences[MAX_THREADS];  // each thread's last
  Time settled[MAX_THREADS];  // and its last before the latest barrier
  Time settled_barrier;       // the latest barrier with a fence after it and before another
  Time last_fence;            // of any thread
  GROWING(Release) releases;  // in order of time
  GROWING(Acquisition) acquisitions;
  uint32_t first_acquisition;  // of the running block
  // The releases that `visited_from` passes on have `visit` as their own.
  uint32_t visited_from, visit;
  GROWING(uint32_t) pending;
} Ordering;

static Time later(Time first, Time second) { return first > second ? first : second; }

// A fence lies between the running thread's present and what `thread` did before this time. Times
// left from earlier blocks are before everything that this block did.
static Time horizon(const Simulation *simulation, int thread) {
  const Ordering *ordering = simulation->ordering;
  const Fence *own = &ordering->fences[simulation->thread];
  return later(thread == simulation->thread ? own->time : ordering->settled[thread],
               later(own->barrier_before, ordering->settled_barrier));
}

static Ordering *ordering_of(Simulation *simulation) {
  if (!simulation->ordering) simulation->ordering = allocate(simulation, sizeof(Ordering));
  return simulation->ordering;
}

void tile_simulate_fence(Simulation *simulation) {
  Ordering *ordering = ordering_of(simulation);
  ordering->last_fence = tick(simulation);
  ordering->fences[simulation->thread] = (Fence){simulation->now, simulation->last_barrier};
}

void order_at_barrier(Simulation *simulation) {
  Ordering *ordering = simulation->ordering;
  if (!ordering) return;
  if (simulation->last_barrier == simulation->block_start)
    ordering->first_acquisition = (uint32_t)ordering->acquisitions.count;
  for (int thread = 0; thread < simulation->stage->threads; thread++) {
    ordering->settled[thread] = ordering->fences[thread].time;
    ordering->settled_barrier =
        later(ordering->settled_barrier, ordering->fences[thread].barrier_before);
  }
}

void order_at_atomic(Simulation *simulation, uint32_t *release_at_location) {
  Ordering *ordering = simulation->ordering;
  if (!ordering) return;
  if (*release_at_location)
    *PUSH(simulation, ordering->acquisitions) =
        (Acquisition){simulation->now, simulation->thread, *release_at_location};
  if (ordering->last_fence < simulation->block_start) return;
  int threads = (int)simulation->stage->threads;
  Time *horizons = allocate(simulation, (size_t)threads * sizeof(Time));
  for (int thread = 0; thread < threads; thread++) horizons[thread] = horizon(simulation, thread);
  *PUSH(simulation, ordering->releases) =
      (Release){.time = simulation->now,
                .block_start = simulation->block_start,
                .horizons = horizons,
                .previous = *release_at_location,
                .first_acquisition = ordering->first_acquisition,
                .end_acquisition = (uint32_t)ordering->acquisitions.count};
  *release_at_location = (uint32_t)ordering->releases.count;
}

static void visit_from(Simulation *simulation, uint32_t start) {
  Ordering *ordering = simulation->ordering;
  if (ordering->visited_from == start) return;
  ordering->visited_from = start;
  ordering->visit++;
  *PUSH(simulation, ordering->pending) = start;
  while (ordering->pending.count) {
    Release *release =
        &ordering->releases.items[ordering->pending.items[--ordering->pending.count] - 1];
    if (release->visit == ordering->visit) continue;
    release->visit = ordering->visit;
    if (release->previous) *PUSH(simulation, ordering->pending) = release->previous;
    for (uint32_t index = release->first_acquisition; index < release->end_acquisition; index++) {
      const Acquisition *acquisition = &ordering->acquisitions.items[index];
      if (acquisition->time < release->horizons[acquisition->thread])
        *PUSH(simulation, ordering->pending) = acquisition->release;
    }
  }
}

// Whether a visited release covers the access. Its block's are the first that are later than it.
static bool is_released(const Ordering *ordering, Time time, int thread) {
  size_t low = 0, high = ordering->releases.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (ordering->releases.items[middle].time <= time)
      low = middle + 1;
    else
      high = middle;
  }
  for (; low < ordering->releases.count && ordering->releases.items[low].block_start <= time;
       low++) {
    const Release *release = &ordering->releases.items[low];
    if (release->visit == ordering->visit && time < release->horizons[thread]) return true;
  }
  return false;
}

bool is_acquired(Simulation *simulation, Time time, int thread) {
  const Ordering *ordering = simulation->ordering;
  if (!ordering) return false;
  for (size_t index = ordering->acquisitions.count; index-- > ordering->first_acquisition;) {
    const Acquisition *acquisition = &ordering->acquisitions.items[index];
    if (acquisition->time >= horizon(simulation, acquisition->thread)) continue;
    visit_from(simulation, acquisition->release);
    if (is_released(ordering, time, thread)) return true;
  }
  return false;
}
