// Runs a grid, and ends it at the first finding.
#include <inttypes.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

#define STATUS_FINDING UINT32_MAX

typedef struct Allocation {
  struct Allocation *next;
  alignas(16) char bytes[];
} Allocation;

static _Noreturn void abandon(Simulation *simulation) {
  *simulation->status = STATUS_FINDING;
  __builtin_longjmp(simulation->abandon, 1);
}

void report_finding(Simulation *simulation, int site, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (site < 0)
    fprintf(stderr, "simulator: %s\n", message);
  else
    fprintf(stderr, "%s: simulator: %s (thread %d of block %" PRId64 ")\n",
            simulation->stage->sites[site].place, message, simulation->thread, simulation->block);
  abandon(simulation);
}

void *allocate(Simulation *simulation, size_t size) {
  Allocation *allocation = calloc(1, sizeof(Allocation) + size);
  if (!allocation) report_finding(simulation, -1, "out of memory");
  allocation->next = simulation->allocations;
  simulation->allocations = allocation;
  return allocation->bytes;
}

void *grow_list(Simulation *simulation, void *items, size_t count, size_t *capacity,
                size_t item_size) {
  if (count < *capacity) return items;
  *capacity = 2 * count + 16;
  void *larger = allocate(simulation, *capacity * item_size);
  return count ? memcpy(larger, items, count * item_size) : larger;
}

Time tick(Simulation *simulation) {
  if (simulation->now == UINT32_MAX)
    report_finding(simulation, -1, "a launch is too long to follow");
  return ++simulation->now;
}

void run_thread(Simulation *simulation) {
  simulation->stage->run_thread(simulation, simulation->arguments, simulation->shared,
                                simulation->block, simulation->thread);
}

static uint64_t greatest_common_divisor(uint64_t first, uint64_t second) {
  return second ? greatest_common_divisor(second, first % second) : first;
}

// In steps of about five eighths of the grid, so that no result can rest on the blocks' order.
__attribute__((noinline)) static void run_grid(Simulation *simulation, int64_t first, int64_t end) {
  create_traffic(simulation);
  create_shadow(simulation);
  create_members(simulation);
  int64_t cluster = simulation->stage->cluster;
  uint64_t count = (uint64_t)((end - first) / cluster), stride = count / 2 + count / 8 + 1;
  while (greatest_common_divisor(count, stride) != 1) stride++;
  for (uint64_t done = 0, position = count / 2; done < count; done++) {
    run_cluster(simulation, first + (int64_t)position * cluster);
    position = (position + stride) % count;
  }
  if (simulation->traffic) report_traffic(simulation);
}

void tile_simulate(const SimulatedStage *stage, const uint64_t *arguments, int64_t first,
                   int64_t end) {
  Simulation simulation = {.stage = stage, .arguments = arguments};
  memcpy(&simulation.status, arguments, sizeof simulation.status);
  // After a finding, later stages would only report what follows from it.
  if (first >= end || *simulation.status == STATUS_FINDING) return;
  if (!__builtin_setjmp(simulation.abandon)) run_grid(&simulation, first, end);
  free_members(&simulation);
  for (Allocation *allocation = simulation.allocations, *next; allocation; allocation = next) {
    next = allocation->next;
    free(allocation);
  }
}
