// What the code of a `sim:` target calls. simulated.c writes these structures and calls as LLVM IR,
// and this folder is built apart and linked into each library that has such code.
#ifndef COMPILER_LLVM_SIMULATOR_INTERFACE_H
#define COMPILER_LLVM_SIMULATOR_INTERFACE_H

#include <stdint.h>

typedef struct Simulation Simulation;

typedef enum {
  DOES_READ,
  DOES_WRITE,
  DOES_ATOMIC,
  DOES_BARRIER,
  DOES_SHUFFLE,
  DOES_EXCHANGE
} Action;
// The first is private or a table, and the second global. The last is shared, and a barrier orders
// only its own warps.
typedef enum { IN_UNCONTENDED, IN_READ_ONLY, IN_GLOBAL, IN_SHARED, IN_PANELS } Memory;

// From ARRIVES on, the lanes of a warp act together.
typedef enum {
  NOT_OF_A_CREW,
  OPENS_SIGNAL,
  TRACKS,
  COPIES,
  WAITS,
  MEETS_CLUSTER,
  ARRIVES,
  EXPECTS,
  LOADS_BOX,
  STORES_BOX,
  AWAITS_BOXES,
  LOADS_MATRICES,
  MULTIPLIES,
  AWAITS_PRODUCTS,
  MEETS_WARP,
} CrewOperation;

// An access, barrier or shuffle in the code. Calls name it by its place in the stage's list.
typedef struct {
  const char *place;   // FILE:LINE
  const char *buffer;  // of an access
  int32_t action, memory;
  int32_t element_bytes, count;  // a barrier's count is of the first threads, or 0 for all
  int32_t crew;
} CodeSite;

typedef struct {
  void (*run_thread)(Simulation *simulation, const uint64_t *arguments, char *shared, int64_t block,
                     int32_t thread);
  const CodeSite *sites;
  int64_t site_count, threads, warp_width, shared_bytes, private_bytes;
  int64_t synchronizes;  // it has a barrier, a shuffle or clusters
  int64_t cluster;       // blocks that run together
  int64_t has_crew;
} SimulatedStage;

// `arguments[0]` is the address of the status word.
void tile_simulate(const SimulatedStage *stage, const uint64_t *arguments, int64_t first,
                   int64_t end);

// These do not return after a finding. A buffer has the elements from `low` up to `end`. `trip`
// is equal in the threads that are in the same trip of every loop around the access.
void tile_simulate_access(Simulation *simulation, int32_t site, const char *buffer, int64_t index,
                          int64_t low, int64_t end, uint64_t trip);
void tile_simulate_barrier(Simulation *simulation, int32_t site);
uint32_t tile_simulate_shuffle(Simulation *simulation, int32_t site, uint32_t word,
                               int32_t lane_mask);
void tile_simulate_exchange(Simulation *simulation, int32_t site, const char *array, int64_t index,
                            uint64_t word);
void tile_simulate_fence(Simulation *simulation);
void tile_simulate_crew(Simulation *simulation, int32_t site, int64_t *words);  // see crews.h

// Whoever loads the library may set this, to get each access's counts when a stage ends: see
// docs/simulator.md.
enum { TALLY_REQUESTS, TALLY_SECTORS, TALLY_BYTES, TALLY_CONFLICTS, TALLY_COUNT };
typedef void TrafficObserver(const char *place, const char *buffer, const char *memory,
                             const char *action, const uint64_t tally[TALLY_COUNT]);
extern __attribute__((visibility("default"))) TrafficObserver *tilec_traffic_observer;

// `f32` instructions that are right to within a few ulp (`tanh`: 2^-11), and that take subnormal
// operands and results for zero.
typedef enum {
  APPROXIMATE_RECIPROCAL,
  APPROXIMATE_SQRT,
  APPROXIMATE_RSQRT,
  APPROXIMATE_EXP2,
  APPROXIMATE_LOG2,
  APPROXIMATE_SIN,
  APPROXIMATE_COS,
  APPROXIMATE_TANH,
} Approximation;

float tile_simulate_approximation(int32_t function, float operand);

#endif
