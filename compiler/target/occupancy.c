#include "compiler/target/occupancy.h"

enum { QUARTERS = 4 };

Occupancy find_occupancy(const Target *target, int threads, int registers, int64_t shared_bytes) {
  const Capacity *capacity = &target->capacity;
  int warps = (threads + target->warp_width - 1) / target->warp_width;
  int64_t taken = round_up(shared_bytes + capacity->shared_overhead, capacity->shared_grain);
  int64_t in_quarter =
      capacity->quarter_registers / round_up(registers ? registers : 1, capacity->register_grain);
  // What limits AMD's blocks is their barriers, and a block of one wave has none.
  bool is_counted = target->code != CODE_AMDGPU || warps > 1;
  int64_t allowed[LIMIT_COUNT] = {
      [LIMIT_WARPS] = capacity->warps / warps,
      [LIMIT_BLOCKS] = is_counted ? capacity->blocks : INT32_MAX,
      [LIMIT_REGISTERS] = QUARTERS * in_quarter / warps,
      [LIMIT_SHARED] = taken ? capacity->shared_bytes / taken : INT32_MAX};
  int64_t blocks = INT32_MAX;
  for (int limit = 0; limit < LIMIT_COUNT; limit++) {
    if (allowed[limit] < blocks) blocks = allowed[limit];
  }
  Occupancy occupancy = {(int)blocks, (int)blocks * warps, 0};
  for (int limit = 0; limit < LIMIT_COUNT; limit++) {
    if (allowed[limit] == blocks) occupancy.limits |= 1U << limit;
  }
  return occupancy;
}
