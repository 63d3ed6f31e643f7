// One launch of one stage. Blocks run one after another, and so do the threads of a block, each
// until it ends or must wait. So nothing here needs a lock, and every run finds the same faults.
#ifndef COMPILER_LLVM_SIMULATOR_SIMULATION_H
#define COMPILER_LLVM_SIMULATOR_SIMULATION_H

#include <stdbool.h>
#include <stddef.h>

#include "compiler/llvm/simulator/crews.h"

enum { MAX_THREADS = 1024, MAX_WARP_WIDTH = 64, CHUNK = 16 };  // the last, in bytes
enum { COPY_ENGINE = MAX_THREADS - 1 };                        // as a thread, which no crew has

// A clock that ticks at each block's start, barrier and fence. 0 is never.
typedef uint32_t Time;

typedef void *Resumption[5];  // as __builtin_setjmp fills it

// Makes room for one more item in a list with `items`, `count` and `capacity`, and gives it.
#define PUSH(simulation, list)                                                                    \
  ((list).items =                                                                                 \
       grow_list(simulation, (list).items, (list).count, &(list).capacity, sizeof *(list).items), \
   &(list).items[(list).count++])
#define GROWING(Type)       \
  struct {                  \
    Type *items;            \
    size_t count, capacity; \
  }

typedef struct {
  Time time;
  int64_t number;
} BlockStart;

struct Simulation {
  const SimulatedStage *stage;
  const uint64_t *arguments;
  uint32_t *status;
  char *shared;
  Resumption abandon;  // where a finding goes
  struct Allocation *allocations;

  int64_t block;
  int thread;
  Time now, block_start, last_barrier;  // the block's start counts as a barrier
  GROWING(BlockStart) blocks;

  struct Member *members;  // of the running cluster
  struct Fibers *fibers;
  struct Shadow *shadow;
  struct Ordering *ordering;  // NULL until a thread fences
  struct Traffic *traffic;    // NULL unless it is to be counted
  // Of a crew.
  struct Signals *signals;
  struct Copies *copies;
  struct Products *products;
  uint64_t progress;  // grows with all that may let a waiting warp go on
};

// simulate.c. Memory is zeroed and lasts as long as the simulation.
void *allocate(Simulation *simulation, size_t size);
void *grow_list(Simulation *simulation, void *items, size_t count, size_t *capacity,
                size_t item_size);
Time tick(Simulation *simulation);
static inline int rank_of(const Simulation *simulation) {  // of the running block, in its cluster
  return (int)(simulation->block % simulation->stage->cluster);
}
void run_thread(Simulation *simulation);
// Prints the finding against the running thread, and ends the simulation.
_Noreturn void report_finding(Simulation *simulation, int site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// fibers.c: the threads of a stage that synchronises.
void create_fibers(Simulation *simulation);
typedef enum { HAS_ENDED, MEETS_OTHERS, AWAITS_SIGNAL } Stop;
Stop run_fibers(Simulation *simulation);  // one block, for as long as it can go on alone
_Noreturn void report_deadlock(Simulation *simulation);
void free_fibers(Simulation *simulation);
void wait_at(Simulation *simulation, int site);
// True in the first lane, which then has every lane's words, until it next waits.
bool meet_warp(Simulation *simulation, int site, int64_t *words, int64_t **lanes);

// clusters.c: blocks that take turns, from one exchange to the next. A lone block is a cluster too.
void create_members(Simulation *simulation);
void run_cluster(Simulation *simulation, int64_t first_block);
void free_members(Simulation *simulation);
char *member_shared(const Simulation *simulation, int rank);
Time member_start(const Simulation *simulation, int rank);

// races.c
void create_shadow(Simulation *simulation);
void note_delivery(Simulation *simulation, int site,
                   const char *element);  // all threads may read it

// These take the site's count of elements, at `address`.
void note_read(Simulation *simulation, int site, const char *address);
void note_global_write(Simulation *simulation, int site, const char *address);
void note_pending_read(Simulation *simulation, int site, const char *address, bool starts);
void note_takeoff(Simulation *simulation, int site, const char *address, int rank);  // of a write
void note_landing(Simulation *simulation, int site, const char *address);

// What a copy in flight will write.
typedef struct {
  char *address;
  int site, bytes;
  char content[CHUNK];
} Landing;
typedef GROWING(Landing) Landings;

// signals.c
void start_signals(Simulation *simulation);  // for each cluster
void finish_signals(Simulation *simulation);
bool is_signalled(Simulation *simulation, Time time,
                  int thread);                                 // before the running warp's present
void order_warps(Simulation *simulation, int first, int end);  // of these threads, which have met
void open_signal(Simulation *simulation, int site, const OnSignal *call);
void arrive(Simulation *simulation, int site, const OnSignal *call);
void arrive_alone(Simulation *simulation, int site, const Location *signal);  // a thread
void wait_for_phase(Simulation *simulation, int site, const OnSignal *call);
void expect_bytes(Simulation *simulation, int site, const OnSignal *call);
// The signal is in the block of that rank. If it `counts`, the bytes are among those expected.
void track(Simulation *simulation, int site, const Location *at, int rank, Landing landing,
           bool counts);

// copies.c
char *swizzled(char *address, int64_t span);
char *locate(Simulation *simulation, int site, const Location *place, int64_t bytes,
             int64_t alignment);
void land(Simulation *simulation, const Landing *landing);
void copy_vector(Simulation *simulation, int site, const VectorCopy *copy);
void track_copies(Simulation *simulation, int site, const OnSignal *call);
void load_box(Simulation *simulation, int site, const BoxCopy *box);
void store_box(Simulation *simulation, int site, const BoxCopy *box);
void await_boxes(Simulation *simulation, int64_t left);

// matrices.c
void load_matrices(Simulation *simulation, int site, int64_t *const *lanes);
void multiply(Simulation *simulation, int site, int64_t *const *lanes);
void await_products(Simulation *simulation, int64_t left);

// ordering.c: what fences and atomics order between blocks. A release is a number from 1.
void order_at_barrier(Simulation *simulation);
void order_at_atomic(Simulation *simulation, uint32_t *release_at_location);
bool is_acquired(Simulation *simulation, Time time, int thread);  // an earlier block's access

// traffic.c
void create_traffic(Simulation *simulation);  // if anyone wants it
void note_traffic(Simulation *simulation, int site, uint64_t trip, uintptr_t address);
void count_traffic(Simulation *simulation);  // once a warp's threads have all stopped
void report_traffic(const Simulation *simulation);

#endif
