// One launch of one stage. Blocks run one after another, and so do the threads of a block, each
// until it ends or must wait. So nothing here needs a lock, and every run finds the same faults.
#ifndef COMPILER_LLVM_SIMULATOR_SIMULATION_H
#define COMPILER_LLVM_SIMULATOR_SIMULATION_H

#include <stdbool.h>
#include <stddef.h>

#include "compiler/llvm/simulator/interface.h"

enum { MAX_THREADS = 1024, MAX_WARP_WIDTH = 64 };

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
  struct Banks *banks;        // NULL unless conflicts are to be counted
};

// simulate.c. Memory is zeroed and lasts as long as the simulation.
void *allocate(Simulation *simulation, size_t size);
void *grow_list(Simulation *simulation, void *items, size_t count, size_t *capacity,
                size_t item_size);
Time tick(Simulation *simulation);
void run_thread(Simulation *simulation);
// Prints the finding against the running thread, and ends the simulation.
_Noreturn void report_finding(Simulation *simulation, int site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// fibers.c: the threads of a stage that synchronises.
void create_fibers(Simulation *simulation);
bool run_fibers(Simulation *simulation);  // one block, until it ends or, if true, exchanges
void free_fibers(Simulation *simulation);
void wait_at(Simulation *simulation, int site);

// clusters.c: blocks that take turns, from one exchange to the next. A lone block is a cluster too.
void create_members(Simulation *simulation);
void run_cluster(Simulation *simulation, int64_t first_block);
void free_members(Simulation *simulation);

// races.c
void create_shadow(Simulation *simulation);
void note_delivery(Simulation *simulation, int site,
                   const char *element);  // all threads may read it

// ordering.c: what fences and atomics order between blocks. A release is a number from 1.
void order_at_barrier(Simulation *simulation);
void order_at_atomic(Simulation *simulation, uint32_t *release_at_location);
bool is_acquired(Simulation *simulation, Time time, int thread);  // an earlier block's access

// banks.c
void create_banks(Simulation *simulation);
void note_shared_access(Simulation *simulation, int site, uintptr_t address);
void count_conflicts(Simulation *simulation);  // once a warp's threads have all stopped
void print_conflicts(const Simulation *simulation);

#endif
