#include "lang/arena.h"

#include <stdalign.h>
#include <stdint.h>

#include "tests/unit/unit.h"

static void allocations_are_zeroed_and_aligned_at_any_size(void) {
  Arena *arena = arena_create(NULL);
  for (size_t size = 1; size < (1 << 22); size = size * 3 + 1) {
    unsigned char *bytes = arena_allocate(arena, size);
    CU_ASSERT_EQUAL((uintptr_t)bytes % alignof(max_align_t), 0);
    CU_ASSERT(bytes[0] == 0 && bytes[size - 1] == 0);
    bytes[0] = bytes[size - 1] = 1;
  }
  arena_free(arena);
}

UNIT_SUITE(UNIT_TEST(allocations_are_zeroed_and_aligned_at_any_size))
