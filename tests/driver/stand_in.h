// A stand-in for libcuda, for machines with no GPU. It is strict where the real driver is, and also
// where the real one would let a mistake pass unseen:
//   - queued work runs only when its stream is waited for, so a missing wait shows;
//   - new memory is not zero, and copies must stay within one allocation;
//   - a destroyed stream's handle is reused at once;
//   - during a capture in the global mode, what allocates, loads or waits ruins the capture unless
//     its thread is in the relaxed mode;
//   - a graph's nodes run as late as their dependencies let them, so a missing one shows.
// A kernel is whatever `stand_in.kernel` does, and takes the time that it returns.
// stand_in_hip.h adds two AMD GPUs to the same model.
#ifndef TESTS_DRIVER_STAND_IN_H
#define TESTS_DRIVER_STAND_IN_H

#include <stdbool.h>

#include "runtime/cuda_driver.h"

#define AS_PROTOTYPE(name, ...) GpuResult name(__VA_ARGS__);
#define AS_CUDA_PROTOTYPE(name, cuda, hip, ...) AS_PROTOTYPE(cuda, __VA_ARGS__)
SHARED_FUNCTIONS(AS_CUDA_PROTOTYPE)
LATER_FUNCTIONS(AS_CUDA_PROTOTYPE)
CUDA_FUNCTIONS(AS_PROTOTYPE)

#define STAND_IN_PER_THREAD ((GpuStream)2)

typedef struct {
  const char *symbol;
  unsigned blocks, threads;
  const uint64_t *arguments;
  int argument_count;
  bool is_cache_cold;  // the stream's last work was the runtime's eviction kernel, or a large fill
} StandInLaunch;

typedef struct {
  int device_count, capability;
  int amd_count;
  const char *amd_arches[2];
  size_t memory_bytes;
  double (*kernel)(const StandInLaunch *launch);  // returns microseconds
  void (*on_eviction)(void);                      // the runtime's own kernel has run
  int local_bytes;                                // of each thread of each kernel
  const char *too_large;                          // a kernel that cannot launch
  long failing_call;                              // counts down; the call that takes it to 0 fails
  bool discards_launches;                         // for timing the host's side alone
  // What it has seen.
  int prefetched_to, maps, early_launches;
  size_t largest_fill;
  const char *mistake;  // the first, or NULL
  int live_objects;     // allocations, modules, streams, events and references to contexts
} StandIn;

extern StandIn stand_in;

void stand_in_reset(void);  // two devices of sm_90, two of gfx90a, and no calls counted
long stand_in_calls(const char *function);
CudaContext stand_in_own_context(void);  // an application's, on device 1

void stand_in_begin_capture(GpuStream stream);
GpuGraph stand_in_end_capture(GpuStream stream);  // NULL if the capture was ruined
int stand_in_node_count(GpuGraph graph);
void stand_in_replay(GpuGraph graph);  // and waits
void stand_in_destroy_graph(GpuGraph graph);

#endif
