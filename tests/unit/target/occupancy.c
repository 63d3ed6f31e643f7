#include "compiler/target/occupancy.h"

#include "tests/unit/unit.h"

static Occupancy occupancy_on(const char *name, int threads, int registers, int shared_bytes) {
  Arena *arena = arena_create(NULL);
  Occupancy occupancy = find_occupancy(find_target(arena, name), threads, registers, shared_bytes);
  arena_free(arena);
  return occupancy;
}

static void each_resource_can_be_the_limit(void) {
  const struct {
    const char *target;
    int threads, registers, shared_bytes, blocks;
    Limit limit;
  } cases[] = {
      {"sm_90", 256, 32, 0, 8, LIMIT_WARPS},        {"sm_90", 32, 32, 0, 32, LIMIT_BLOCKS},
      {"sm_90", 256, 33, 0, 6, LIMIT_REGISTERS},    {"sm_90", 256, 32, 48 * 1024, 4, LIMIT_SHARED},
      {"gfx942", 64, 64, 0, 32, LIMIT_WARPS},       {"gfx942", 256, 84, 0, 5, LIMIT_REGISTERS},
      {"gfx1100", 128, 97, 0, 12, LIMIT_REGISTERS}, {"gfx1100", 128, 32, 40000, 3, LIMIT_SHARED}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Occupancy found =
        occupancy_on(cases[i].target, cases[i].threads, cases[i].registers, cases[i].shared_bytes);
    CU_ASSERT_EQUAL(found.blocks, cases[i].blocks);
    CU_ASSERT(found.limits >> cases[i].limit & 1);
  }
}

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>

static int blocks_by_nvidia(const Target *target, int threads, int registers, int shared_bytes) {
  const Capacity *capacity = &target->capacity;
  cudaOccDeviceProp device = {
      .computeMajor = target->generation / 10,
      .computeMinor = target->generation % 10,
      .maxThreadsPerBlock = target->max_threads,
      .maxThreadsPerMultiprocessor = capacity->warps * target->warp_width,
      .regsPerBlock = target->registers,
      .regsPerMultiprocessor = target->registers,
      .warpSize = target->warp_width,
      .sharedMemPerBlock = (size_t)target->shared_bytes,
      .sharedMemPerMultiprocessor = (size_t)capacity->shared_bytes,
      .numSms = 1,
      .sharedMemPerBlockOptin = (size_t)(capacity->shared_bytes - capacity->shared_overhead),
      .reservedSharedMemPerBlock = (size_t)capacity->shared_overhead};
  cudaOccFuncAttributes function = {.maxThreadsPerBlock = target->max_threads,
                                    .numRegs = registers,
                                    .sharedSizeBytes = (size_t)shared_bytes,
                                    .numBlockBarriers = 1};
  cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
  cudaOccResult result = {0};
  CU_ASSERT_EQUAL(
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads, 0),
      CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

static void the_count_of_blocks_is_that_of_nvidias_calculator(void) {
  const char *names[] = {"sm_75", "sm_80",  "sm_86",  "sm_87",  "sm_88",  "sm_89",
                         "sm_90", "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"};
  Arena *arena = arena_create(NULL);
  int differences = 0;
  for (int i = 0; i < COUNT_OF(names); i++) {
    const Target *target = find_target(arena, names[i]);
    for (int threads = 32; threads <= 1024; threads += 96) {
      for (int registers = 10; registers < 256; registers += 7) {
        for (int bytes = 0; bytes <= target->shared_bytes; bytes += 3001)
          differences += find_occupancy(target, threads, registers, bytes).blocks !=
                         blocks_by_nvidia(target, threads, registers, bytes);
      }
    }
  }
  CU_ASSERT_EQUAL(differences, 0);
  arena_free(arena);
}

UNIT_SUITE(UNIT_TEST(each_resource_can_be_the_limit),
           UNIT_TEST(the_count_of_blocks_is_that_of_nvidias_calculator))
#else
UNIT_SUITE(UNIT_TEST(each_resource_can_be_the_limit))
#endif
